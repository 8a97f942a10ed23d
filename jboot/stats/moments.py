"""Means, sums, variances, ratios and correlations."""

from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, constant, magnitude, namespace, row_dots, safe_sqrt
from jboot.inputs import Argument
from jboot.stats.base import Builtin, OnPairs, Scored
from jboot.stats.fit import Fit
from jboot.stats.sums import Sums, centred, side_by_side
from jboot.stats.totals import Totals


class Mean(Builtin):
    """The mean of each column.

    >>> float(stats.mean([1, 2, 4], weights=[2, 0, 1]))
    2.0
    """

    name = "mean"
    is_summed = True

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        z, centre, scale = centred(columns[0])
        return Sums(z, Partial(_mean, scale), centre, dtype)

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        return totals.centre, _mean(1.0, totals.first, totals.weight)


class Sum(Builtin):
    """The sum of each column.

    >>> float(stats.sum([1, 2, 4]))
    7.0
    """

    name = "sum"
    is_summed = True

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        z, centre, scale = centred(columns[0])
        return Sums(z, Partial(_sum, centre, scale, float(len(z))), len(z) * centre, dtype)

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        n = totals.weight[0]
        return n * totals.centre, _sum(totals.centre, 1.0, n, totals.first, totals.weight)


class _Spread(Builtin):
    finish: Any
    is_summed = True

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        z, _, scale = centred(columns[0])
        return Sums(side_by_side(z, z * z), Partial(self.finish, scale), 0.0, dtype)

    def pairs(self, width: int) -> np.ndarray:
        return np.tile(np.arange(width), (2, 1))

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        return 0.0, self.finish(1.0, totals.sums[:, 1:], totals.weight)


class Var(_Spread):
    """The variance of each column, with divisor n.

    >>> float(stats.var([1, 3]))
    1.0
    """

    name = "var"

    @staticmethod
    def finish(scale: Array, sums: Array, count: Array) -> Array:
        return _variance(sums, count) * scale * scale


class Std(_Spread):
    """The standard deviation of each column, with divisor n.

    >>> float(stats.std([1, 5]))
    2.0
    """

    name = "std"

    @staticmethod
    def finish(scale: Array, sums: Array, count: Array) -> Array:
        return safe_sqrt(_variance(sums, count)) * scale


class Ratio(OnPairs):
    """Σa / Σb over the same rows, such as revenue per visit from per-user totals.

    >>> float(stats.ratio([1, 5], [1, 2]))
    2.0
    """

    name = "ratio"
    is_summed = True
    parameters = ("a", "b")

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        a, b = columns
        xp = namespace(a, b)
        # Σa/Σb = r + Σ(a − rb)/Σb for any r. With 12 bits, products with integers stay exact.
        rough = constant(a.sum(axis=0) / b.sum(axis=0))
        fraction, exponent = xp.frexp(xp.where(xp.isfinite(rough), rough, 0))
        rough = xp.ldexp(xp.round(fraction * 4096), exponent - 12)
        scale = magnitude(b, axis=0)
        return Sums(side_by_side(a - rough * b, b) / scale, Partial(_ratio), rough, dtype)

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        return 0.0, _ratio(totals.uncentred, totals.weight)


class Correlation(Scored):
    """Pearson's correlation. A resample in which a column is constant counts as failed.

    >>> float(stats.correlation([1, 2, 3], [6, 4, 2]))
    -1.0
    """

    name = "correlation"
    is_summed = True
    parameters = ("x", "y")

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        x, y = (centred(column)[0] for column in columns)
        return Sums(side_by_side(x, y, x * x, y * y, x * y), Partial(_correlation), 0.0, dtype)

    def pairs(self, width: int) -> np.ndarray:
        return np.array([[0, 1, 0], [0, 1, 1]])

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        return 0.0, _correlation(totals.sums[:, 1:], totals.weight)

    def scores(self, x: Array, y: Array) -> tuple[Array, Array]:
        return _unit_length(x), _unit_length(y)


def _unit_length(column: Array) -> Array:
    z = centred(column[:, None])[0][:, 0]
    z = z - z.mean()
    return z / row_dots(z, z) ** 0.5


def _mean(scale: Array, sums: Array, count: Array) -> Array:
    return sums / count * scale


def _sum(centre: Array, scale: Array, n: Array, sums: Array, count: Array) -> Array:
    return sums * scale + (count - n) * centre


def _variance(sums: Array, count: Array) -> Array:
    """From the sums of some columns, followed by the sums of their squares."""
    xp, half = namespace(sums), sums.shape[-1] // 2
    first, second = sums[..., :half] / count, sums[..., half:] / count
    variance = second - first * first
    # What cancellation leaves of a constant resample is rounding error of either sign.
    return xp.where(variance <= 16 * xp.finfo(sums.dtype).eps * second, 0, variance)


def _ratio(sums: Array, count: Array) -> Array:
    return sums[..., :1] / sums[..., 1:]


def _correlation(sums: Array, count: Array) -> Array:
    xp = namespace(sums)
    variances = _variance(sums[..., :4], count)
    spread = safe_sqrt(variances[..., :1]) * safe_sqrt(variances[..., 1:])
    covariance = (sums[..., 4:] - sums[..., :1] * sums[..., 1:2] / count) / count
    value = xp.clip(covariance / xp.where(spread == 0, 1, spread), -1, 1)
    return xp.where(spread == 0, xp.nan, value)


mean, sum, var, std = Mean(), Sum(), Var(), Std()
ratio, correlation = Ratio(), Correlation()
