"""The bootstrap distribution of each output, and its summaries. Nothing here draws."""

import functools
from typing import Any

import numpy as np

from jboot.core.arrays import Array, constant, magnitude, namespace, safe_sqrt


class Distribution:
    """Replicates on the last axis. Summaries keep that axis, so that they broadcast against it.

    Unless failed replicates are dropped, they make every summary of their output NaN.
    """

    def __init__(self, estimate: Array, replicates: Array, drop_failed: bool = False) -> None:
        self.xp: Any = namespace(estimate, replicates)
        xp = self.xp
        self.estimate, self.replicates = estimate[..., None], replicates
        self.drop_failed = drop_failed
        self.valid = xp.isfinite(replicates)
        # The usual case needs no masks.
        self.complete = xp is np and replicates.shape[-1] > 1 and bool(self.valid.all())
        if self.complete:
            self.count = np.full((*replicates.shape[:-1], 1), replicates.shape[-1], np.int32)
        else:
            self.count = _count(self.valid)
        self.usable = self.count > 1 if drop_failed else self.count == replicates.shape[-1]
        self.eps = xp.finfo(replicates.dtype).eps

    @functools.cached_property
    def mean(self) -> Array:
        first, scale, scaled = self._scaled
        return self._if_usable(first + scale * (self._total(scaled) / self._float(self.count)))

    @functools.cached_property
    def deviations(self) -> tuple[Array, Array]:
        """Replicates less their mean, as (scale, scaled): squares of the latter cannot overflow."""
        _, scale, scaled = self._scaled
        centred = scaled - self._total(scaled) / self._float(self.count)
        return self._if_usable(scale), self._masked(centred, 0)

    @functools.cached_property
    def standard_error(self) -> Array:
        scale, scaled = self.deviations
        return scale * safe_sqrt(self._total(scaled * scaled) / self._float(self.count - 1))

    @functools.cached_property
    def ascending(self) -> Array:
        return self.xp.sort(self._masked(self.replicates, self.xp.inf), axis=-1)

    def quantile(self, p: Array) -> Array:
        """The replicate of rank (B + 1)p, interpolated, and kept within their range."""
        xp, last = self.xp, self.xp.maximum(self.count - 1, 0)
        position = (self.count + 1) * p - 1
        position = xp.minimum(xp.maximum(position, 0), last)
        # 0.025 is not a binary fraction, and must still pick rank 250 of 9,999 exactly.
        below = xp.fmax(position + 1e-9, 0).astype("int32")
        fraction = position - below
        low, high = self._ranked(below), self._ranked(xp.minimum(below + 1, last))
        return self._if_usable(
            low + (high - low) * self._float(xp.where(fraction < 1e-9, 0, fraction))
        )

    def _ranked(self, ranks: Array) -> Array:
        if ranks.size == ranks.shape[-1]:
            return self.ascending[..., ranks.ravel()]
        return self.xp.take_along_axis(self.ascending, ranks, axis=-1)

    def share_below(self, value: Array) -> Array:
        """The share of replicates below `value`, with ties counting half."""
        below, up_to = self._counts(value, self.rounding)
        return self.xp.where(self.xp.isnan(value), self.xp.nan, 0.5 * (below + up_to) / self.count)

    def tails(self, value: Array) -> Array:
        """(k + 1)/(B + 1) for the k replicates up to `value`, and for those from it up."""
        below, up_to = self._counts(value, self.tolerance(self.least_share))
        counts = self._float(self.xp.concatenate([up_to, self.count - below], axis=-1))
        shares = (counts + 1) / self._float(self.count + 1)
        return self._if_usable(self.xp.where(self.xp.isnan(value), self.xp.nan, shares))

    def _counts(self, value: Array, tie: Array) -> tuple[Array, Array]:
        ordered = self.ascending
        up_to = self.xp.minimum(_count(ordered <= value + tie), self.count)
        return _count(ordered < value - tie), up_to

    @functools.cached_property
    def rounding(self) -> Array:
        """How far apart two replicates can be that are equal in exact arithmetic."""
        return self.tolerance(max(256 * self.eps, 1e-8))

    def tolerance(self, share: Array) -> Array:
        """That share of the spread, and a few roundings of the estimate."""
        typical = self.quantile(self.xp.asarray([0.1, 0.9]))
        spread = typical[..., 1:] - typical[..., :1]
        return constant(share * spread + 4 * self.eps * self.xp.abs(self.estimate))

    @property
    def noise(self) -> Array:
        """A standard error up to this is only the rounding of a constant."""
        return 2 * self.eps * abs(self.estimate)

    @property
    def least_share(self) -> float:
        """For p-values. An outlier inflates the spread, and must not turn values into ties."""
        return max(4 * self.eps, 1e-12)

    @functools.cached_property
    def _scaled(self) -> tuple[Array, Array, Array]:
        """Replicates as first + scale × scaled. Equal replicates then have no spread at all."""
        first = constant(
            self.xp.where(self.valid[..., :1], self.replicates[..., :1], self.estimate)
        )
        shifted = self._masked(self.replicates - first, 0)
        scale = magnitude(shifted, axis=-1)[..., None]
        return first, scale, shifted / scale

    def _masked(self, values: Array, fill: float) -> Array:
        return values if self.complete else self.xp.where(self.valid, values, fill)

    def _total(self, values: Array) -> Array:
        return values.sum(axis=-1, keepdims=True)

    def _float(self, values: Array) -> Array:
        return values.astype(self.replicates.dtype)

    def _if_usable(self, values: Array) -> Array:
        return values if self.complete else self.xp.where(self.usable, values, self.xp.nan)


def _count(flags: Array) -> Array:
    return flags.sum(axis=-1, keepdims=True, dtype="int32")
