"""Least squares, and the weighted cross-products that it shares with logistic regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, magnitude, matmul, namespace, pad_rows
from jboot.core.kernel import Kernel
from jboot.core.linear import Basis, solve_gram
from jboot.core.trees import Value
from jboot.inputs import Argument
from jboot.schemes.regression import NewResponse
from jboot.schemes.sampler import Sampler, Units, stream_of
from jboot.stats.base import Builtin, per_column
from jboot.stats.fit import Fit
from jboot.stats.totals import Totals

# Products of every pair of columns are stored while they take no more elements than this.
_MOST_PRODUCTS = 2**25


class Regression(Builtin):
    """One coefficient for each column of X, which is used as given: add a column of ones."""

    parameters = ("X", "y")

    def output(self, arguments: list[Argument]) -> Any:
        if (width := sum(column.width for column in arguments[1].columns)) != 1:
            raise ValueError(f"{self!r} takes (X, y) with one column of y, not {width}.")
        return per_column(arguments[0])


class LeastSquares(Regression):
    """The coefficients that minimise Σ(y − Xβ)². X is used as given: add a column of ones.

    X is orthogonalised once, so badly scaled and nearly collinear columns cost no accuracy. A
    resample whose X is singular counts as failed.

    >>> stats.ols([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    array([1., 2.])
    """

    name = "ols"
    is_summed = True
    failure_hint = (
        "A regression fails on a resample that misses every row of a dummy column. For cluster "
        "or group dummies, demean X and y within each group instead."
    )

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        return _LeastSquares(columns[0], columns[1][:, 0], dtype)

    def pairs(self, width: int) -> np.ndarray:
        return np.array(np.triu_indices(width))

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        # The sums are the cross-products of u = (1, X − centre, y − centre), and (X, y) = u @ mix.
        size = 1 + len(totals.centre)
        mix = np.vstack([totals.centre, np.eye(size - 1)])
        whole = symmetric(totals.sums[0], size)
        scale = np.sqrt(np.diagonal(whole)) + (np.diagonal(whole) == 0)
        values, vectors = np.linalg.eigh(whole / scale / scale[:, None])
        # A few rows with the cross-products of them all.
        root = np.sqrt(np.where(values > 1e-14 * size, values, 0))[:, None] * vectors.T
        rows = root * np.sqrt(np.diagonal(whole)) @ mix
        basis = Basis.of(rows[:, :-1])
        origin = basis.coefficients(rows[:, -1])
        to_z = np.column_stack([mix[:, :-1] @ basis.to_coefficients, mix @ np.append(-origin, 1)])
        grams = (to_z.T @ symmetric(sums, size) @ to_z for sums in totals.sums)
        return origin, np.array([_offsets(gram, basis.to_coefficients) for gram in grams])


class Design(Value):
    """A matrix z, with the products of its pairs of columns if they fit in memory.

    Stored products make z′Wz one large matrix product for a whole batch of replicates.
    """

    z: Array
    products: Array | None

    @classmethod
    def of(cls, z: Array) -> "Design":
        first, second = np.triu_indices(z.shape[1])
        return cls(z, z[:, first] * z[:, second] if cls.fits(*z.shape) else None)

    @staticmethod
    def fits(rows: int, columns: int) -> bool:
        return rows * columns * (columns + 1) // 2 <= _MOST_PRODUCTS

    def gram(self, weights: Array) -> Array:
        if self.products is None:
            return matmul(self.z.T * weights, self.z)
        return symmetric(matmul(weights, self.products), self.z.shape[1])


def symmetric(upper: Array, size: int) -> Array:
    """A symmetric matrix from its upper triangle."""
    first, second = np.triu_indices(size)
    entry = np.empty((size, size), np.int32)
    entry[first, second] = entry[second, first] = np.arange(len(first))
    return upper[entry]


def score_slopes(information: Array, x: Array, residuals: Array, to_offsets: Array) -> Array:
    """How a root of Σ weight × residual × x moves with each weight."""
    return matmul(solve_gram(information, to_offsets.T).T, x.T) * residuals


class _LeastSquares(Fit):
    """A resample moves the coefficients by the regression of the residuals on the basis."""

    def __init__(self, x: Array, y: Array, dtype: np.dtype) -> None:
        super().__init__(len(x), dtype)
        self.basis = basis = Basis.of(x)
        self.origin, self.residuals = basis.coefficients(y), basis.residuals(y)
        self.y, self.width, self.factorises = y, 2 + x.shape[1], x.shape[1]

    def estimate(self) -> Array:
        return 0 * self.origin

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        z, to_offsets = self._scaled()
        return Partial(_from_weights, Design(pad_rows(z, rows), None), to_offsets)

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        z, to_offsets = self._scaled()
        return Partial(_linearised, Design.of(pad_rows(z, rows)), to_offsets)

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        z, to_offsets = self.narrow(self._scaled())
        products = Design.of(z).products
        if products is None:
            return super().kernel(sampler, platform, alone)
        sums = (sampler.lone_sums if alone else sampler.sums)(products, platform)
        footprint = max(sums.footprint, 4 * products.shape[1] * self.dtype.itemsize)
        function = Partial(_from_sums, sums.function, to_offsets)
        return Kernel(function, footprint, sums.cost + 2000, sums.sorts, len(to_offsets))

    def kernel_on_values(self, sampler: Sampler) -> Kernel | None:
        if not isinstance(sampler, NewResponse):
            return None
        solve = matmul(self.basis.to_coefficients, self.basis.q.T)
        shift = matmul(solve, sampler.fitted[:, 0] - self.y)
        function = Partial(_from_errors, sampler, *self.narrow((solve, shift)))
        return Kernel(function, self.n * self.dtype.itemsize, 4 * self.n)

    def leave_out(self, units: Units) -> Array | None:
        if units.of_row is not None:
            return None
        xp, slack = namespace(self.origin), 1 - self.basis.leverages
        determined = slack > xp.finfo(slack.dtype).eps ** 0.6
        pull = xp.where(determined, self.residuals / xp.where(determined, slack, 1), np.nan)
        return -matmul(self.basis.q, self.basis.to_coefficients.T) * pull[:, None]

    def _scaled(self) -> tuple[Array, Array]:
        """The basis and the residuals side by side, and the map from a solution to offsets."""
        scale = magnitude(self.residuals, axis=0)
        z = namespace(self.origin).column_stack([self.basis.q, self.residuals / scale])
        return z, self.basis.to_coefficients * scale


def _offsets(gram: Array, to_offsets: Array) -> Array:
    return matmul(to_offsets, solve_gram(gram[:-1, :-1], gram[:-1, -1]))


def _from_weights(design: Design, to_offsets: Array, weights: Array) -> Array:
    return _offsets(design.gram(weights.astype(to_offsets.dtype)), to_offsets)


def _linearised(design: Design, to_offsets: Array, weights: Array) -> tuple[Array, Array]:
    gram, x = design.gram(weights.astype(to_offsets.dtype)), design.z[:, :-1]
    solution = solve_gram(gram[:-1, :-1], gram[:-1, -1])
    residuals = design.z[:, -1] - matmul(x, solution)
    return matmul(to_offsets, solution), score_slopes(gram[:-1, :-1], x, residuals, to_offsets)


def _from_sums(sums: Callable[[Array], Any], to_offsets: Array, replicate: Array) -> Array:
    return _offsets(symmetric(sums(replicate)[0], len(to_offsets) + 1), to_offsets)


def _from_errors(sampler: NewResponse, solve: Array, shift: Array, replicate: Array) -> Array:
    return shift + matmul(solve, sampler.new_errors(stream_of(sampler.seed, replicate))[:, 0])


ols = LeastSquares()
