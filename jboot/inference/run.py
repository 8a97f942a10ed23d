"""One bootstrap of checked data: bind the scheme, evaluate the statistic, collect the result."""

import functools
import operator
import zlib
from typing import Any

import numpy as np

from jboot.core.arrays import Array, is_traced, namespace, rows_contiguous
from jboot.inference.about import About, Status
from jboot.inference.evaluators import Evaluator, Setting, evaluator_for
from jboot.inference.job import Job
from jboot.inference.result import Result
from jboot.schemes.base import Bound


def run(job: Job, statistic: Any, setting: Setting) -> Result:
    evaluator = evaluator_for(statistic, job.data, setting)
    bound = job.bind(evaluator.influence)
    samplers, rescale = [each.sampler for each in bound], _common_rescale(job, bound)
    replicates = evaluator.replicates(samplers, job.numbers)
    acceleration = evaluator.acceleration(samplers) if "bca" in job.scheme.methods else np.nan

    xp, dtype, (_, size) = namespace(replicates), replicates.dtype, replicates.shape
    origin, refusal = evaluator.origin, _refusal(job, bound)
    if is_traced(refusal):
        origin, replicates = (xp.where(refusal == 0, each, np.nan) for each in (origin, replicates))

    def vector(values: Array) -> Array:
        return xp.full(size, values, dtype)

    return Result(
        _origin=vector(origin),
        _estimate=vector(evaluator.estimate),
        _offsets=rows_contiguous(replicates.T),
        _acceleration=vector(acceleration),
        _rescale=None if rescale is None else vector(rescale),
        _key=job.key,
        _refusal=refusal,
        chosen=_chosen(bound),
        about=_about(job, evaluator, bound, dtype),
    )


def _about(job: Job, evaluator: Evaluator, bound: list[Bound], dtype: np.dtype) -> About:
    return About(
        layout=evaluator.layout,
        name=evaluator.name,
        sizes=tuple(sample.n for sample in job.data.samples),
        scheme=repr(job.scheme),
        methods=tuple(m for m in job.scheme.methods if m != "bca" or evaluator.has_jackknife),
        probabilities=evaluator.probabilities,
        dtype=(job.data.precision.half or dtype).name,
        cautions=tuple(caution for each in bound for caution in each.cautions),
        failure_hint=evaluator.failure_hint,
        labels=checksum(job),
    )


def checksum(job: Job) -> int | None:
    codes = [labels.codes for sample in job.data.samples for labels in sample.labels.values()]
    if any(map(is_traced, codes)):
        return None
    return zlib.crc32(b"".join(np.asarray(each, "<i4").tobytes() for each in codes))


def _refusal(job: Job, bound: list[Bound]) -> Array:
    """What would have raised, had the values been known."""
    bad_labels = functools.reduce(operator.or_, (each.bad_labels for each in bound))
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


def _common_rescale(job: Job, bound: list[Bound]) -> float | None:
    factors = [each.rescale for each in bound if each.rescale is not None]
    if not factors:
        return None
    # A fraction of the rows gives factors that differ only by its rounding.
    if max(factors) > 1.05 * min(factors) and getattr(job.scheme, "m", 1) >= 1:
        raise ValueError(
            "These samples differ in size, so one m shrinks them by different factors, which no "
            "rescaling can undo. Give m as a fraction of the rows, such as 0.2."
        )
    return sum(factors) / len(factors)
