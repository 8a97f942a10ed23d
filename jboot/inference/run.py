"""One bootstrap of checked data: bind the scheme, evaluate the statistic, collect the result."""

import dataclasses
import functools
import operator
import zlib
from typing import Any

import numpy as np

from jboot.core.arrays import Array, is_traced, namespace, rows_contiguous
from jboot.inference.about import About, Status
from jboot.inference.evaluators import Evaluator, Setting, evaluator_for
from jboot.inference.intervals import Interval
from jboot.inference.job import Job
from jboot.inference.result import Result
from jboot.inference.studentize import studentized
from jboot.schemes.base import Bound


def run(job: Job, statistic: Any, setting: Setting) -> Result:
    evaluator = evaluator_for(statistic, job.data, setting)
    bound = job.bind(evaluator.influence)
    samplers, rescale = [each.sampler for each in bound], _common_rescale(bound)
    if job.studentize is False:
        replicates, found = evaluator.replicates(samplers, job.numbers), None
    else:
        replicates, found = studentized(job, evaluator, bound, job.studentize)
    shape = evaluator.shape(samplers) if "bca" in job.scheme.methods else (np.nan, np.nan)

    xp, dtype, (_, size) = namespace(replicates), replicates.dtype, replicates.shape
    refusal = refusal_of(job, bound)

    def unless_refused(values: Array) -> Array:
        return xp.where(refusal == 0, values, np.nan) if is_traced(refusal) else values

    def vector(values: Array) -> Array:
        return xp.full(size, values, dtype)

    def by_replicate(values: Array) -> Array:
        return rows_contiguous(unless_refused(values).T).astype(dtype, copy=False)

    errors = {}
    if found is not None:
        errors = {"_error": vector(found.error), "_errors": by_replicate(found.errors)}
        if found.values is not replicates:
            errors["_pivot_offsets"] = by_replicate(found.values)
    methods = [m for m in job.scheme.methods if m != "bca" or evaluator.has_jackknife]
    about = dataclasses.replace(
        about_of(job, evaluator, dtype),
        methods=tuple(["studentized"] * bool(errors) + methods),
        cautions=tuple(caution for each in bound for caution in each.cautions),
        labels=checksum(job),
    )
    return Result(
        _origin=vector(unless_refused(evaluator.origin)),
        _estimate=vector(evaluator.estimate),
        _offsets=by_replicate(replicates),
        _acceleration=vector(shape[0]),
        _dominant_rows=vector(shape[1]),
        _rescale=None if rescale is None else vector(rescale),
        _key=job.key,
        _refusal=refusal,
        chosen=_chosen(bound),
        about=about,
        **errors,
    )


def about_of(job: Job, evaluator: Evaluator, dtype: np.dtype) -> About:
    return About(
        layout=evaluator.layout,
        name=evaluator.name,
        sizes=tuple(sample.n for sample in job.data.samples),
        dtype=(job.data.precision.half or dtype).type.__name__,
        scheme=repr(job.scheme),
        probabilities=evaluator.probabilities,
        failure_hint=evaluator.failure_hint,
        entry_names=evaluator.entry_names,
    )


def answer_interval(
    job: Job, bound: list[Bound], evaluator: Evaluator, offsets: tuple[Array, Array]
) -> Interval:
    """Limits as the user holds them, from offsets from the evaluator's origin."""
    precision, refusal = job.data.precision, refusal_of(job, bound)
    xp, dtype = namespace(refusal, *offsets), precision.half or precision.dtype
    limits = (xp.where(refusal == 0, evaluator.origin + each, np.nan) for each in offsets)
    return precision.answer(
        Interval(*(evaluator.layout.unflatten(x.astype(dtype)) for x in limits))
    )


def checksum(job: Job) -> int | None:
    codes = [labels.codes for sample in job.data.samples for labels in sample.labels.values()]
    if any(map(is_traced, codes)):
        return None
    return zlib.crc32(b"".join(np.asarray(each, "<i4").tobytes() for each in codes))


def refusal_of(job: Job, bound: list[Bound]) -> Array:
    """What would have raised, had the values been known."""
    bad_labels = functools.reduce(operator.or_, (each.bad_labels for each in bound))
    if bad_labels is False and job.data.has_missing is False:
        return np.zeros((), np.int32)
    xp = namespace(bad_labels, job.data.has_missing)
    code = xp.where(bad_labels, Status.BAD_LABELS.value, Status.OK.value)
    return xp.where(job.data.has_missing, Status.MISSING_VALUES.value, code).astype(np.int32)


def _chosen(bound: list[Bound]) -> dict[str, Array]:
    """With several samples, each setting has one entry for each."""
    settings = {name: [each.chosen[name] for each in bound] for name in bound[0].chosen}
    return {
        name: namespace(*values).asarray(values if len(bound) > 1 else values[0])
        for name, values in settings.items()
    }


def _common_rescale(bound: list[Bound]) -> float | None:
    factors = [each.rescale for each in bound if each.rescale is not None]
    if not factors:
        return None
    if max(factors) > 1.05 * min(factors) and not bound[0].proportional:
        raise ValueError(
            "These samples differ in size, so one m shrinks them by different factors, which no "
            "rescaling can undo. Give m as a fraction of the rows, such as 0.2."
        )
    return sum(factors) / len(factors)
