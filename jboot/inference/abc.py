"""The ABC interval: BCa's limits from derivatives, with no resampling."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, is_tracing, namespace, pad_rows, row_dots, safe_sqrt, take
from jboot.core.kernel import Kernel
from jboot.core.normal import normal_quantile
from jboot.core.segments import pick
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference.delta import Design, design_of
from jboot.inference.evaluators import Evaluator, Setting, evaluator_for
from jboot.inference.influence import scaled
from jboot.inference.intervals import Interval, Sides
from jboot.inference.job import Job
from jboot.inference.run import answer_interval
from jboot.schemes import Scheme
from jboot.schemes.sampler import Sampler

# Past this many units the bias comes from random directions, which moves a limit by about
# 0.001 standard errors.
_MOST_DIRECTIONS = 2048
_RANDOM_DIRECTIONS = 256


def abc_interval(
    data: Any,
    statistic: Any,
    *,
    level: float = 0.95,
    alternative: str = "two-sided",
    scheme: Scheme | None = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
) -> Interval:
    """Nearly the BCa interval, with no key and no Monte Carlo error (DiCiccio and Efron 1992).

    It uses the first and second derivatives of the statistic with respect to the weights of the
    rows, so it needs a smooth built-in or `weighted` function. The other arguments are those of
    `bootstrap` and `Result.interval`.

    >>> np.round(jboot.abc_interval([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487], np.mean), 1)
    array([ 57.2, 226.7])
    """
    sides = Sides.of(alternative)
    tail = sides.tail(level)
    job = Job.of(data, statistic, 0, scheme, range(1), paired, nan_policy).of_units("abc_interval")
    with np.errstate(all="ignore"):
        evaluator, bound = evaluator_for(statistic, job.data, Setting(job.engine)), job.bind()
        with evaluator.context():
            limits = _limits(evaluator, [each.sampler for each in bound], tail)
    if not is_tracing() and not np.isfinite(limits).all():
        warn(
            "The statistic is undefined, or too far from linear for ABC at this level, so a "
            "limit is NaN. Use bootstrap.",
            BootstrapWarning,
        )
    return answer_interval(job, bound, evaluator, sides.opened(limits))


def _limits(evaluator: Evaluator, samplers: list[Sampler], tail: Any) -> Array:
    plain = [sampler.textbook() for sampler in samplers]
    if not evaluator.is_smooth or (found := design_of(evaluator, plain)) is None:
        raise TypeError(
            "abc_interval needs derivatives with respect to the weights of the rows. Use a "
            "built-in other than a quantile, or a JAX function marked jboot.weighted that does not "
            "sort, take extremes or loop with while. For other statistics use bootstrap."
        )
    kernel, drawn, undrawn = found

    def run(function: Any, count: int, *arguments: Any) -> Any:
        call = Partial(function, kernel.function, undrawn, *arguments)
        sized = Kernel(call, 2 * kernel.footprint, 3 * kernel.cost, False, kernel.factorises)
        return evaluator.engine.run(sized, range(count))

    stretches = [_stretch(sampler, units.n) for sampler, units in zip(samplers, drawn, strict=True)]
    each = zip(run(_influences, 1), stretches, strict=True)
    scale, influences = scaled([(u[0] * stretch).astype(u.dtype) for u, stretch in each])
    xp, size = namespace(scale), len(scale)
    norm = safe_sqrt(sum(row_dots(u, u) for u in influences))
    directions = [u / xp.where(norm == 0, 1, norm)[:, None] for u in influences]
    error = xp.where(norm == 0, 1, scale * norm)
    a: Array = sum(row_dots(d * d, d) for d in directions) / 6
    directions = [(d * s).astype(d.dtype) for d, s in zip(directions, stretches, strict=True)]

    if (count := sum(sampler.n for sampler in undrawn)) <= _MOST_DIRECTIONS:
        bias = run(_along_unit, count).sum(axis=0) / 2
    else:
        bias = run(_along_resample, _RANDOM_DIRECTIONS, drawn).mean(axis=0) / 2
    curvature = run(_along_influence, 2 * size, directions, xp.zeros(2 * size, a.dtype))[2][::2] / 2

    z = (a + (curvature - bias) / error)[:, None] + normal_quantile(xp.asarray([tail, 1 - tail]))
    steps = (z / (1 - a[:, None] * z) ** 2).astype(a.dtype)
    limits, slopes, _ = run(_along_influence, 2 * size, directions, steps.ravel())
    limits, slopes = limits.reshape(size, 2), slopes.reshape(size, 2)
    # Far enough out, the formula or the statistic turns back, and a limit would mean nothing.
    moved = (limits - evaluator.estimate[:, None]) * steps / error[:, None]
    turned = (abs(a[:, None] * z) >= 1) | (slopes < 0) | (moved < -1e-3)
    return xp.where(turned & (norm > 0)[:, None], np.nan, limits)


def _stretch(sampler: Sampler, room: int) -> Array:
    """For each unit, how much the bootknife widens its stratum's spread."""
    strata = sampler.units.strata
    if strata is None or sampler.textbook() is sampler:
        return 1.0
    sizes = pad_rows(pick(strata.sizes(), strata.codes), room, 1)
    return (sizes / namespace(sizes).maximum(sizes - 1, 1)) ** 0.5


def _ones(undrawn: list[Sampler]) -> list[Array]:
    return [sampler.weights(np.uint32(0)).astype(float) for sampler in undrawn]


def _derivatives(design: Design, weights: list[Array], direction: list[Array]) -> Any:
    """The values at `weights`, and their first and second derivatives along `direction`."""
    direction = [d.astype(w.dtype) for d, w in zip(direction, weights, strict=True)]
    (values, _), (first, changes) = jax.jvp(design.on_units, [weights], [direction])
    each = zip(design.groupings, changes, direction, strict=True)
    along = ((grouping.on_rows(d), change) for grouping, change, d in each)
    return values, first, sum(jnp.where(d == 0, 0, change * d).sum(axis=1) for d, change in along)


def _influences(design: Design, undrawn: list[Sampler], _: Array) -> list[Array]:
    return design(_ones(undrawn))[1]


def _along_unit(design: Design, undrawn: list[Sampler], number: Array) -> Array:
    ones, direction, first = _ones(undrawn), [], 0
    for grouping, weights in zip(design.groupings, ones, strict=True):
        unit = weights * (first + np.arange(len(weights), dtype=np.uint32) == number)
        direction.append(weights * grouping.centred(unit[None], weights)[0])
        first += len(weights)
    return _derivatives(design, ones, direction)[2]


def _along_resample(
    design: Design, undrawn: list[Sampler], drawn: list[Sampler], number: Array
) -> Array:
    ones = _ones(undrawn)
    direction = [sampler.weights(number) - w for sampler, w in zip(drawn, ones, strict=True)]
    return _derivatives(design, ones, direction)[2]


def _along_influence(
    design: Design, undrawn: list[Sampler], directions: list[Array], steps: Array, number: Array
) -> list[Array]:
    """Output number // 2, a step along its own direction, and its derivatives there."""
    output = number // 2
    direction = [take(each, output) for each in directions]
    weights = [w + take(steps, number) * d for w, d in zip(_ones(undrawn), direction, strict=True)]
    return [take(each, output) for each in _derivatives(design, weights, direction)]
