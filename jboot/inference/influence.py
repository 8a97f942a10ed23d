"""What the jackknife says about the shape of a statistic's distribution."""

import functools
from typing import NamedTuple

import numpy as np

from jboot.core.arrays import (
    Array,
    constant,
    fused,
    is_traced,
    magnitude,
    namespace,
    row_dots,
    rows_contiguous,
    safe_sqrt,
)
from jboot.core.segments import pick, segment_sum
from jboot.inputs.labels import Labels

# The root mean square of u over its mean size: 1.25 for a normal law and 1.7 for a lognormal one.
# With an infinite variance it grows without bound.
_HEAVY = 2.3


class Jackknife(NamedTuple):
    """One sample's jackknife.

    Attributes:
        changes: How the values change as each part is left out; NaN where they are undefined.
        strata: Each part's stratum, if any.
        repeats: How many identical parts each row of `changes` stands for, if not one.
    """

    changes: Array
    strata: Labels | None = None
    repeats: Array | None = None


@fused
def shape_of(samples: list[Jackknife]) -> Array:
    """Two rows: the acceleration, and how few rows carry the variance if the tails are heavy.

    The first is Σu³ / (6 (Σu²)^1.5), as in Efron and Tibshirani (1993), section 15.3. The second
    is (Σu²)² / Σu⁴, or infinite where the tails are light.
    """
    _, influences = scaled([_influence(sample, 1) for sample in samples])
    xp = namespace(*influences)
    light = second = third = fourth = 0
    for sample, u in zip(samples, influences, strict=True):
        weighted = u if sample.repeats is None else u * sample.repeats
        squares, count = (
            weighted * u,
            u.shape[1] if sample.repeats is None else sample.repeats.sum(),
        )
        second, third = second + squares.sum(axis=1), third + row_dots(squares, u)
        fourth = fourth + row_dots(squares, u * u)
        light = light + (_HEAVY * abs(weighted).sum(axis=1)) ** 2 / count
    divisor = xp.where(second == 0, 1, second)
    dominant = xp.where(second > light, divisor**2 / xp.where(second == 0, 1, fourth), np.inf)
    return xp.stack([third / (6 * divisor**1.5), constant(dominant)])


@fused
def jackknife_error(samples: list[Jackknife]) -> Array:
    """The standard error of each value: √(Σ (n − 1)/n × (change − its mean)²), by stratum."""
    scale, influences = scaled([_influence(sample, 0.5) for sample in samples])
    return scale * safe_sqrt(sum(row_dots(u, u) for u in influences))


def scaled(influences: list[Array]) -> tuple[Array, list[Array]]:
    """A scale for each value, and the samples' influences over it: their powers cannot overflow."""
    scale = functools.reduce(namespace(*influences).maximum, (magnitude(u, 1) for u in influences))
    return scale, [u / scale[:, None] for u in influences]


def _influence(sample: Jackknife, power: float) -> Array:
    """u for each value and part: its stratum's mean change less its own, × ((n − 1)/n) ** power."""
    changes, strata, repeats = sample
    xp = namespace(changes, strata and strata.codes)
    defined = xp.isfinite(changes)
    if strata is None and repeats is None and not is_traced(defined) and defined.all():
        by_value = rows_contiguous(changes.T)
        mean = by_value.sum(axis=1, keepdims=True) / len(changes)
        return (mean - by_value) * (1 - 1 / len(changes)) ** power

    def total(values: Array) -> Array:
        if strata is None:
            return values.sum(axis=0)
        return pick(segment_sum(values, strata.codes, strata.count), strata.codes)

    changes = xp.where(defined, changes, 0)
    shares = defined.astype(changes.dtype) * (1 if repeats is None else repeats[:, None])
    count = xp.maximum(total(shares), 1)
    return xp.where(
        defined, (total(changes * shares) / count - changes) * (1 - 1 / count) ** power, 0
    ).T
