"""What the jackknife says about the shape of a statistic's distribution."""

from typing import NamedTuple

from jboot.core.arrays import (
    Array,
    fused,
    is_traced,
    magnitude,
    namespace,
    row_dots,
    rows_contiguous,
)
from jboot.core.segments import pick, segment_sum
from jboot.inputs.labels import Labels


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
def acceleration(samples: list[Jackknife]) -> Array:
    """Σu³ / (6 (Σu²)^1.5) over all samples, as in Efron and Tibshirani (1993), section 15.3."""
    influences = list(map(_influence, samples))
    xp = namespace(*influences)
    scale = xp.stack([magnitude(u, axis=1) for u in influences]).max(axis=0)[:, None]
    second = third = 0
    for sample, influence in zip(samples, influences, strict=True):
        u = influence / scale
        weighted = u if sample.repeats is None else u * sample.repeats
        second, third = second + row_dots(weighted, u), third + row_dots(weighted * u, u)
    return third / (6 * xp.where(second == 0, 1, second) ** 1.5)


def _influence(sample: Jackknife) -> Array:
    """u for each value and part: the mean change less its own, times (n − 1)/n, by stratum."""
    changes, strata, repeats = sample
    xp = namespace(changes, strata and strata.codes)
    defined = xp.isfinite(changes)
    if strata is None and repeats is None and not is_traced(defined) and defined.all():
        by_value = rows_contiguous(changes.T)
        return (by_value.mean(axis=1, keepdims=True) - by_value) * (1 - 1 / len(changes))

    def total(values: Array) -> Array:
        if strata is None:
            return values.sum(axis=0)
        return pick(segment_sum(values, strata.codes, strata.count), strata.codes)

    changes = xp.where(defined, changes, 0)
    shares = defined.astype(changes.dtype) * (1 if repeats is None else repeats[:, None])
    count = xp.maximum(total(shares), 1)
    return xp.where(defined, (total(changes * shares) / count - changes) * (1 - 1 / count), 0).T
