"""`studentize=`: a standard error beside each replicate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jboot.core.arrays import Array, is_traced, namespace
from jboot.inference.evaluators import Evaluator, evaluator_for
from jboot.inference.evaluators.base import Studentized
from jboot.inference.job import Job
from jboot.schemes.base import Bound, Scheme
from jboot.schemes.sampler import Sampler


def check_studentize(studentize: Any, scheme: Scheme) -> Any:
    studentize = bool(studentize) if isinstance(studentize, np.bool_) else studentize
    if not isinstance(studentize, bool | dict) and not callable(studentize):
        raise TypeError(
            "studentize must be True, False or a function of the data that gives the standard "
            f"error, not {studentize!r}."
        )
    if studentize is True and "bca" not in scheme.methods:
        raise ValueError(
            f"studentize=True works with independent rows, strata and clusters, not {scheme!r}. "
            "Pass a function of one resample that gives its standard error: studentize=function."
        )
    return studentize


def studentized(
    job: Job, evaluator: Evaluator, bound: list[Bound], studentize: Any
) -> tuple[Array, Studentized]:
    """The replicates; and standard errors, with the replicates that they belong to."""
    if bound[0].rescale is not None:
        raise ValueError(f"{job.scheme!r} rescales its replicates, and cannot be studentized.")
    samplers = [each.sampler for each in bound]
    plain = [sampler.textbook() for sampler in samplers]
    if studentize is True:
        found = evaluator.studentized(plain, job.numbers)
    else:
        found = _by_function(job, evaluator, plain, studentize)
    if all(a is b for a, b in zip(samplers, plain, strict=True)):
        return found.values, found
    return evaluator.replicates(samplers, job.numbers), found


def _by_function(
    job: Job, evaluator: Evaluator, samplers: Sequence[Sampler], function: Any
) -> Studentized:
    errors = evaluator_for(function, job.data, evaluator.setting)
    ours, theirs = evaluator.layout, errors.layout
    # One array, such as a Series, is read in the order of the outputs.
    if ours != theirs and not (len(theirs.shapes) == 1 and ours.size == theirs.size):
        raise ValueError(
            "The function given as studentize must return a standard error for each output, "
            f"with shapes {ours.shown()}, but it returned {theirs.shown()}."
        )
    error = errors.origin + errors.estimate
    if not is_traced(error) and not (error >= 0).all():
        raise ValueError(f"The function given as studentize returned {error}: no standard error.")
    each = errors.origin + errors.replicates(samplers, job.numbers)
    each = namespace(each).where(each < 0, np.nan, each)
    return Studentized(evaluator.replicates(samplers, job.numbers), each, error)
