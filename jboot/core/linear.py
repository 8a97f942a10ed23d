"""Least squares that stays accurate on badly scaled and nearly collinear columns."""

from typing import NamedTuple

import numpy as np
from jax import lax

from jboot.core import blas
from jboot.core.arrays import Array, is_traced, magnitude, matmul, namespace


class Basis(NamedTuple):
    """Orthonormal columns with the span of X, so that X @ to_coefficients = q."""

    q: Array
    to_coefficients: Array

    @classmethod
    def of(cls, x: Array) -> "Basis":
        """If the columns are dependent, raises; under a trace, `to_coefficients` is NaN."""
        xp, (n, p) = namespace(x), x.shape
        if n < p:
            raise ValueError(f"{n:,} rows cannot determine {p:,} coefficients.")
        scale = magnitude(x, axis=0)
        with blas.without_threads(n * p * p):
            q, r = xp.linalg.qr(x / scale)
        norms = xp.sqrt((r * r).sum(axis=0))
        independent = xp.abs(xp.diagonal(r)) > 4 * xp.finfo(x.dtype).eps * (p + n**0.5) * norms
        if not is_traced(independent) and not independent.all():
            raise ValueError(
                f"Column {int(np.argmin(independent))} of X is zero or a combination of the "
                "columns before it, so the coefficients are not determined. Drop it."
            )
        inverse = xp.linalg.inv(r) / scale[:, None]
        return cls(q, xp.where(independent.all(), inverse, np.nan))

    def residuals(self, y: Array) -> Array:
        return y - matmul(self.q, matmul(self.q.T, y))

    def coefficients(self, y: Array) -> Array:
        return matmul(self.to_coefficients, matmul(self.q.T, y))

    @property
    def leverages(self) -> Array:
        return (self.q * self.q).sum(axis=1)


def solve_gram(gram: Array, right: Array, least_pivot: float | None = None) -> Array:
    """Solve with a positive definite matrix on a scale near 1; NaN if it is singular.

    `right` is a vector or a matrix.
    """
    xp = namespace(gram, right)
    share = xp.finfo(gram.dtype).eps ** 0.6 if least_pivot is None else least_pivot
    tolerance = share * xp.diagonal(gram).max()
    if xp is np:
        regular = np.isfinite(gram).all() and np.linalg.eigvalsh(gram)[0] > tolerance
        return np.linalg.solve(gram, right) if regular else np.full_like(right, np.nan)
    lower = lax.linalg.cholesky(gram, symmetrize_input=False)
    solution = right.reshape(len(right), -1)
    for transpose in (False, True):
        solution = lax.linalg.triangular_solve(
            lower, solution, left_side=True, lower=True, transpose_a=transpose
        )
    return xp.where(
        (xp.diagonal(lower) ** 2 > tolerance).all(), solution.reshape(right.shape), np.nan
    )


def solve_penalised(gram: Array, right: Array) -> Array:
    """The same on any scale. A trace of penalty stands in for one lost in rounding."""
    xp, diagonal = namespace(gram, right), gram.diagonal()
    scale = xp.where(diagonal > 0, diagonal, 1) ** -0.5
    trace = 8 * len(gram) * xp.finfo(gram.dtype).eps * xp.eye(len(gram), dtype=gram.dtype)
    return (solve_gram(gram * scale * scale[:, None] + trace, (right.T * scale).T, 0).T * scale).T
