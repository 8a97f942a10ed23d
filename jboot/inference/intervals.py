"""The interval methods. Each gives confidence limits, and the p-values that invert them.

The formulas are those of Davison and Hinkley (1997), "Bootstrap Methods and their Application",
chapter 5.
"""

from typing import Any, NamedTuple

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, namespace
from jboot.core.normal import normal_cdf, normal_quantile
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference.distribution import Distribution

METHODS = ("percentile", "basic", "normal", "bc", "bca", "studentized")
ALTERNATIVES = ("two-sided", "less", "greater")
TITLES = {"bc": "BC", "bca": "BCa", "abc": "ABC"}


class Interval(NamedTuple):
    """Confidence limits, each shaped like the estimate."""

    low: Any
    high: Any


class Sides(NamedTuple):
    """Which tails an interval or a test is about."""

    alternative: str

    @classmethod
    def of(cls, alternative: Any) -> "Sides":
        return cls(checks.choice("alternative", alternative, ALTERNATIVES))

    def tail(self, level: Any) -> Any:
        """The probability beyond each finite limit."""
        return (1 - checks.level(level)) / (2 if self.alternative == "two-sided" else 1)

    def opened(self, limits: Array, fill: float = np.inf) -> tuple[Array, Array]:
        """The two limits on the last axis, with `fill` for the one that is not asked for."""
        xp, low, high = namespace(limits), limits[..., 0], limits[..., 1]
        if self.alternative == "less":
            low = xp.where(xp.isnan(high), high, 0 - fill)
        if self.alternative == "greater":
            high = xp.where(xp.isnan(low), low, fill)
        return low, high

    def p_value(self, tails: Array) -> Array:
        """From those for "greater" and "less", on the last axis."""
        if self.alternative == "two-sided":
            return namespace(tails).minimum(2 * tails.min(axis=-1), 1)
        return tails[..., int(self.alternative == "less")]


def check_enough(n_resamples: int, tail: Any) -> None:
    if not is_tracing() and (n_resamples + 1) * min(tail, 1 - tail) < 1 - 1e-9:
        warn(
            f"{n_resamples:,} replicates are too few for this level, so the limits are only their "
            f"extremes. Use at least {10 / min(tail, 1 - tail):,.0f}.",
            BootstrapWarning,
        )


class Percentile:
    """`ranked` is the distribution whose quantiles give the limits."""

    def __init__(self, replicates: Distribution) -> None:
        self.replicates, self.ranked, self.xp = replicates, replicates, replicates.xp

    def limits(self, p: Array) -> Array:
        """The limits that have probability p below them."""
        return self.replicates.quantile(self.read_at(p))

    def read_at(self, p: Array) -> Array:
        """The quantiles of the replicates on which those limits rest."""
        return p

    def tails(self, null: Array) -> Array:
        """The p-values for "greater" and for "less"."""
        return self.replicates.tails(null)


class Basic(Percentile):
    def limits(self, p: Array) -> Array:
        return 2 * self.replicates.estimate - self.replicates.quantile(1 - p)

    def tails(self, null: Array) -> Array:
        return self.replicates.tails(2 * self.replicates.estimate - null)[..., ::-1]


class Normal(Percentile):
    def limits(self, p: Array) -> Array:
        return self._centre() + normal_quantile(p) * self.replicates.standard_error

    def read_at(self, p: Array) -> Array:
        return 0 * p + 0.5

    def tails(self, null: Array) -> Array:
        gap, error = null - self._centre(), self.replicates.standard_error
        tails = normal_cdf(self.xp.concatenate([gap, -gap], axis=-1) / error)
        return self.xp.where(error == 0, self.replicates.tails(null), tails)

    def _centre(self) -> Array:
        return 2 * self.replicates.estimate - self.replicates.mean


class Accelerated(Percentile):
    def __init__(self, replicates: Distribution, acceleration: Array) -> None:
        super().__init__(replicates)
        # An estimate beyond every replicate counts as half a replicate in, which keeps z₀ finite.
        self.margin = 0.5 / self.xp.maximum(replicates.count, 1)
        self.a, self.z0 = acceleration, self._z(replicates.share_below(replicates.estimate))

    def read_at(self, p: Array) -> Array:
        z = self.z0 + normal_quantile(p)
        return normal_cdf(self.z0 + z / self._before_pole(1 - self.a * z))

    def tails(self, null: Array) -> Array:
        plain, sign = self.replicates.tails(null), np.array([1, -1], np.float32)
        w = sign * self._z(plain) - self.z0
        adjusted = normal_cdf(sign * (w / self._before_pole(1 + self.a * w) - self.z0))
        # No limit lies outside the replicates, so beyond them all the plain value holds.
        least = 1 / (self.replicates.count + 1)
        beyond = (plain < 1.5 * least) | (plain == 1)
        return self.xp.where(beyond, plain, self.xp.maximum(adjusted, least))

    def _z(self, share: Array) -> Array:
        return normal_quantile(
            self.xp.minimum(self.xp.maximum(share, self.margin), 1 - self.margin)
        )

    def _before_pole(self, denominator: Array) -> Array:
        """Past it, the formula would jump to the other tail."""
        return self.xp.maximum(denominator, 1e-3)


class Studentized(Percentile):
    """Where the estimate's own standard error is zero, this is the percentile method."""

    def __init__(self, replicates: Distribution, pivots: Distribution, error: Array) -> None:
        super().__init__(replicates)
        self.ranked, self.error = pivots, error

    def limits(self, p: Array) -> Array:
        limits = self.replicates.estimate - self.error * self.ranked.quantile(1 - p)
        return self._unless_zero(limits, super().limits, p)

    def tails(self, null: Array) -> Array:
        observed = (self.replicates.estimate - null) / self.xp.where(self.error == 0, 1, self.error)
        return self._unless_zero(self.ranked.tails(observed)[..., ::-1], super().tails, null)

    def _unless_zero(self, values: Array, otherwise: Any, argument: Array) -> Array:
        if self.xp is np and self.error.all():
            return values
        return self.xp.where(self.error == 0, otherwise(argument), values)


def pivots(shifts: Array, errors: Array, error: Array, estimate: Array) -> Array:
    """Each replicate's distance from the estimate, in its own standard errors.

    One of zero, as in a resample with no events, counts as half the least variance among the rest.
    """
    xp = namespace(shifts, errors)
    eps = xp.finfo(errors.dtype).eps
    zero = errors <= max(32 * eps, 1e-11) * error + 2 * eps * abs(estimate)
    if xp is np and not zero.any():
        return shifts / errors
    least = xp.where(zero | xp.isnan(errors), np.inf, errors).min(axis=-1, keepdims=True)
    least = xp.where(xp.isinf(least), xp.where(error == 0, 1, error), least * 0.5**0.5)
    return shifts / xp.where(zero, least, errors)
