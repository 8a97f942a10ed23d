"""Simulating a time series from a fitted autoregression."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core import checks
from jboot.core.arrays import Array, ceil_div, is_traced, matmul, namespace, stored, take
from jboot.core.linear import Basis
from jboot.core.trees import Value, static
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.sampler import ValueSampler, stream_of

_HIGHEST_ORDER = 30
# Steps simulated and dropped, at least, so that a series forgets its start.
_BURN_IN = 256


class Sieve(Scheme, Value):
    """Fit an autoregression, and drive it with resampled residuals (Bühlmann 1997).

    For one stationary series that is roughly linear. There it is more accurate than blocks, but
    it does not keep dependence in the volatility.

    Args:
        order: The number of lags. By default the best by AIC, up to 10 log₁₀ n, n/4 or 30.
        fit: `fit(lags, y)` returns the coefficients, in place of least squares. It gets the
            centred series, and column j of `lags` is j + 1 steps behind `y`.

    >>> x = np.convolve(np.random.default_rng(0).normal(size=300), 0.5 ** np.arange(20), "valid")
    >>> int(jboot.bootstrap(x, np.mean, key=0, scheme=schemes.Sieve(2)).chosen["order"])
    2
    """

    order: int | None = static(default=None)
    fit: Callable[..., Any] | None = static(default=None)

    def __post_init__(self) -> None:
        if self.order is not None:
            object.__setattr__(self, "order", checks.count("order", self.order, least=0))

    def __repr__(self) -> str:
        return settings(self, order=self.order, fit=self.fit)

    def bind(self, request: Request) -> Bound:
        series, n = request.sample.matrix("Sieve"), request.sample.n
        if series.shape[1] != 1 or len(request.sample.arrays) != 1:
            raise ValueError("Sieve takes one series. For several, use schemes.StationaryBlock.")
        most = self.order
        if most is None:
            most = min(int(10 * math.log10(n)), n // 4, _HIGHEST_ORDER)
        elif n < 2 * most + 2:
            raise ValueError(
                f"A series of {n:,} rows is too short for order {most}. Use a lower one."
            )
        xp, mean = namespace(series), series.mean()
        x = series[:, 0] - mean
        lags = xp.stack([x[most - lag : n - lag] for lag in range(most + 1)], axis=1)
        y, lags = lags[:, 0], lags[:, 1:]
        order, coefficients = self._fitted(lags, y, request)
        if not is_traced(coefficients) and (abs(np.roots([1, *-coefficients])) >= 1).any():
            raise ValueError(
                "The fitted autoregression is not stationary. Remove the trend or take "
                "differences first."
            )

        residuals = y - matmul(lags, coefficients)
        residuals = (residuals - residuals.mean()) * (len(y) / (len(y) - order - 1)) ** 0.5
        arrays: tuple[Array, ...] = (xp.asarray(mean), residuals, *_block_recursion(coefficients))
        arrays = tuple(array.astype(request.precision.dtype) for array in arrays)
        return Bound(_Filtered(n, request.seed, *arrays), {"order": order})

    def _fitted(self, lags: Array, y: Array, request: Request) -> tuple[Array, Array]:
        """The order, and the coefficients with zeros beyond it."""
        xp, (n, most) = namespace(y), lags.shape
        if most == 0:
            return 0, xp.zeros(0)
        try:
            basis = Basis.of(lags)
        except ValueError as error:
            raise ValueError(
                "The series is constant or exactly periodic: there are no residuals to draw."
            ) from error
        # The first k columns of an orthonormal basis span the first k lags.
        parts = matmul(basis.q.T, y)
        order: Any = self.order
        if order is None:
            unexplained = xp.cumsum(xp.append(parts**2, (basis.residuals(y) ** 2).sum())[::-1])[
                ::-1
            ]
            order = xp.argmin(n * xp.log(unexplained) + 2 * np.arange(most + 1))
        if self.fit is None:
            return order, matmul(basis.to_coefficients, parts * (np.arange(most) < order))
        if is_traced(order):
            raise TypeError("Under a trace, Sieve with your own fit needs a fixed order.")
        with request.precision.context():
            coefficients = xp.asarray(self.fit(lags[:, :order], y) if order else [], y.dtype)
        if coefficients.shape != (order,):
            raise ValueError(
                f"fit must return {order} coefficients, not shape {coefficients.shape}."
            )
        return order, xp.concatenate([coefficients, xp.zeros(most - order)])


def _block_recursion(coefficients: Array) -> tuple[Array, Array]:
    """Matrices that give a block of the series from its shocks, and from the block before it."""
    xp, size = namespace(coefficients), max(len(coefficients), 32)
    lags = size + np.arange(size)[:, None] - np.arange(2 * size)
    by_lag = xp.concatenate([xp.zeros(1), coefficients, xp.zeros(2 * size)])[np.maximum(lags, 0)]
    from_shocks = xp.linalg.inv(xp.eye(size) - by_lag[:, size:])
    return from_shocks, matmul(from_shocks, by_lag[:, :size])


class _Filtered(ValueSampler):
    seed: Array
    mean: Array
    residuals: Array
    from_shocks: Array
    from_before: Array

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        stream, size = stream_of(self.seed, replicate), len(self.from_shocks)
        length = size * ceil_div(self.n + max(self.n // 4, _BURN_IN), size)
        shocks = take(self.residuals, stream.integers(len(self.residuals), length))

        def advance(before: Array, driven: Array) -> tuple[Array, Array]:
            block = driven + matmul(self.from_before, before)
            return block, block

        driven = matmul(stored(shocks).reshape(-1, size), self.from_shocks.T)
        _, series = lax.scan(advance, jnp.zeros_like(driven[0]), driven)
        return [(self.mean + series.ravel()[-self.n :]).reshape(arrays[0].shape)]
