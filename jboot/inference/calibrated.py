"""The double bootstrap."""

from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, rows_contiguous
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import nesting
from jboot.inference.distribution import Distribution
from jboot.inference.evaluators import Setting, evaluator_for
from jboot.inference.intervals import Interval, Sides
from jboot.inference.job import Job
from jboot.inference.run import answer_interval
from jboot.schemes import Scheme


def calibrated_interval(
    data: Any,
    statistic: Any,
    *,
    key: Any,
    level: float = 0.95,
    alternative: str = "two-sided",
    n_resamples: int = 1999,
    n_inner: int = 999,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> Interval:
    """A percentile interval whose levels are corrected by a second bootstrap (Beran 1987).

    Each resample is resampled `n_inner` times, to find the levels at which its percentile limits
    would miss the estimate as often as `level` allows. It needs no standard error, and its limits
    stay within the statistic's range, which suits correlations and proportions. The other
    arguments are those of `bootstrap` and `Result.interval`.

    >>> low, high = jboot.calibrated_interval(np.arange(21), np.mean, key=0)
    >>> round(low), round(high)
    (7, 13)
    """
    sides = Sides.of(alternative)
    tail, n_inner = sides.tail(level), checks.count("n_inner", n_inner, least=2)
    numbers = range(checks.count("n_resamples", n_resamples, least=2))
    job = Job.of(
        data, statistic, key, scheme, numbers, paired, nan_policy, batch_size, progress, devices
    ).of_units("calibrated_interval")
    with np.errstate(all="ignore"):
        evaluator = evaluator_for(statistic, job.data, Setting(job.engine, alone=False))
        bound = job.bind()
        samplers = [each.sampler.textbook() for each in bound]
        values = rows_contiguous(evaluator.replicates(samplers, numbers).T)
        outer = Distribution(evaluator.estimate.astype(values.dtype), values)
        xp, estimate, tie = outer.xp, outer.estimate, outer.rounding

        def share_below(values: list[Array]) -> Array:
            (inner,) = values
            below, above = (xp.count_nonzero(f, axis=-1) for f in (inner < low, inner > high))
            defined = n_inner - xp.count_nonzero(xp.isnan(inner), axis=-1)
            return 0.5 + 0.5 * (below - above) / xp.maximum(defined, 1)

        low, high = estimate - tie, estimate + tie
        inners = [nesting.Inner.bootstrap(samplers, n_inner)]
        shares = nesting.summarised(evaluator, samplers, numbers, inners, share_below).T
        levels = Distribution(shares[:, 0], shares).quantile(xp.asarray([tail, 1 - tail]))
        limits = outer.quantile(levels)
    if not is_tracing():
        _warn_of(outer, sides.opened(levels))
    return answer_interval(job, bound, evaluator, sides.opened(limits))


def _warn_of(outer: Distribution, levels: tuple[Array, Array]) -> None:
    if failed := (~outer.valid).any(axis=0).sum():
        warn(
            f"{failed:,} replicates failed (NaN or infinite), so the limits are NaN. bootstrap "
            "says more.",
            BootstrapWarning,
        )
    elif np.isin(levels, (0, 1)).any():
        warn(
            "No level is high enough to calibrate a limit, so it is the most extreme replicate, "
            "and may still miss too often. bootstrap(…, studentize=True) can reach further.",
            BootstrapWarning,
        )
