"""Evaluating a statistic on resamples of each resample, a bounded number at a time."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, power_of_two, widest_precision
from jboot.core.kernel import Kernel
from jboot.engine.progress import Progress
from jboot.inference.distribution import Distribution
from jboot.inference.influence import Jackknife, jackknife_error
from jboot.schemes.deletion import Deletions, Original
from jboot.schemes.nested import Nested, reseeded
from jboot.schemes.sampler import Sampler

if TYPE_CHECKING:
    from jboot.inference.evaluators import Evaluator

# The noise in a standard error from this many resamples widens an interval by about 1%.
INNER_RESAMPLES = 100
_RESAMPLES_FOR_THE_ESTIMATE = 2000
_MOST_FOR_A_JACKKNIFE = 200
_VALUES_AT_ONCE = 2**19
_ROWS_AT_ONCE = 2**17


class Inner(NamedTuple):
    """`each` resamples of every outer one, from a sampler of units for each sample.

    Attributes:
        fresh: Whether each outer resample gets new ones.
    """

    samplers: list[Any]
    each: int
    fresh: bool

    @classmethod
    def bootstrap(cls, samplers: Sequence[Sampler], count: int) -> "Inner":
        return cls([reseeded(sampler.of_units, 1) for sampler in samplers], count, True)


def summarised(
    evaluator: "Evaluator",
    samplers: Sequence[Sampler],
    numbers: range,
    inners: list[Inner],
    summarise: Callable[[list[Array]], Array],
) -> Array:
    """One row for each outer resample.

    Args:
        summarise: Takes the values of each inner scheme, shaped (outer, output, inner).
    """
    most = max(inner.each for inner in inners)
    checks.count("The number of resamples times that of inner resamples", numbers.stop * most)
    units = [sampler.of_units for sampler in samplers]
    total = sum(sampler.n for sampler in units)
    limit = min(_VALUES_AT_ONCE // (most * evaluator.layout.size), _ROWS_AT_ONCE // total)
    chunk = min(power_of_two(limit + 1) // 2 or 1, power_of_two(len(numbers)))

    def compute(start: Array, size: int = chunk) -> Array:
        with widest_precision():
            kernel = Kernel(Partial(_indices, units, start), 8 * total, total)
            outers = evaluator.engine.run(kernel, range(chunk))
        values = []
        for inner in inners:
            each, first = np.uint32(inner.each), start * np.uint32(inner.each)
            period = np.uint32(2**31) if inner.fresh else each
            nested = [
                sampler.over_units(Nested(drawn.n, outer, drawn, each, first, period))
                for sampler, outer, drawn in zip(samplers, outers, inner.samplers, strict=True)
            ]
            flat = evaluator.replicates(nested, range(size * inner.each))
            values.append(flat.reshape(size, inner.each, -1).swapaxes(1, 2))
        return summarise(values)

    starts = np.arange(numbers.start, numbers.stop, chunk, dtype=np.uint32)
    if is_tracing():
        stacked = lax.map(jax.checkpoint(compute), jnp.asarray(starts))
        return stacked.reshape(-1, *stacked.shape[2:])[: len(numbers)]
    parts = []
    with Progress(len(numbers), evaluator.engine.progress if len(starts) > 1 else False) as bar:
        for start in starts:
            parts.append(compute(start, min(chunk, numbers.stop - int(start))))
            bar.advance(len(parts[-1]))
    return np.concatenate(parts)


def suits_a_jackknife(samplers: Sequence[Sampler]) -> bool:
    """Whether leaving out every unit costs little more than an inner bootstrap."""
    units = [sampler.units for sampler in samplers]
    known = all(each.present is None for each in units)
    return known and sum(each.number for each in units) <= _MOST_FOR_A_JACKKNIFE


def jackknife_errors(
    evaluator: "Evaluator", samplers: Sequence[Sampler], numbers: range
) -> tuple[Array, Array]:
    """The standard error of each replicate, and of the estimate."""
    units = [sampler.units for sampler in samplers]
    error = jackknife_error([evaluator.jackknife(*e, exact=True) for e in enumerate(samplers)])
    whole = [Original.of(each.number) for each in units]
    inners = [
        Inner([*whole[:i], Deletions.of(each), *whole[i + 1 :]], each.number, False)
        for i, each in enumerate(units)
    ]

    def errors(values: list[Array]) -> Array:
        by_unit = [(v - v[..., :1]).reshape(-1, v.shape[-1]).T for v in values]
        samples = [Jackknife(v, each.strata) for v, each in zip(by_unit, units, strict=True)]
        return jackknife_error(samples).reshape(values[0].shape[:2])

    return summarised(evaluator, samplers, numbers, inners, errors), error


def bootstrap_errors(
    evaluator: "Evaluator", samplers: Sequence[Sampler], numbers: range
) -> tuple[Array, Array]:
    """The standard error of each replicate, and of the estimate."""

    def errors(values: list[Array]) -> Array:
        return Distribution(values[0][..., 0], values[0], drop_failed=True).standard_error[..., 0]

    apart = [sampler.over_units(reseeded(sampler.of_units, 2)) for sampler in samplers]
    error = errors([evaluator.replicates(apart, range(_RESAMPLES_FOR_THE_ESTIMATE)).T])
    inners = [Inner.bootstrap(samplers, INNER_RESAMPLES)]
    return summarised(evaluator, samplers, numbers, inners, errors), error


def _indices(samplers: list[Sampler], start: Array, replicate: Array) -> list[Array]:
    return [sampler.indices(start + replicate) for sampler in samplers]
