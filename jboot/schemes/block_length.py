"""Choosing a block length from the data."""

import math

import numpy as np

from jboot.core.arrays import (
    Array,
    ceil_div,
    constant,
    fused,
    magnitude,
    matmul,
    namespace,
    pad_rows,
)


@fused
def optimal_lengths(series: Array, stationary: bool) -> Array:
    """For each column, the length that minimises the error of the long-run variance.

    Politis and White (2004), as corrected by Patton, Politis and White (2009):
    (2G² / D)^⅓ n^⅓, where G = Σ|k|R(k), and D is 2g² for stationary blocks and 4g²/3 for fixed
    ones, with g = ΣR(k). Both sums use a flat-top window, twice as wide as the last lag whose
    autocorrelation stands out.
    """
    xp, n = namespace(series), len(series)
    quiet_lags = max(5, int(math.log10(n)))
    widest = min(math.ceil(math.sqrt(n)) + quiet_lags, n - 2)
    if widest <= quiet_lags:
        return xp.ones(series.shape[1])
    x = constant(series).T
    x = x - x.mean(axis=1, keepdims=True)
    x = x / magnitude(x, axis=1)[:, None]
    products = _lagged_products(x, widest + 1)

    squares = x * x
    head, tail = (xp.cumsum(part[:, : widest + 1], axis=1) for part in (squares, squares[:, ::-1]))
    total = squares.sum(axis=1, keepdims=True)
    threshold = 4 * math.log10(n) / n * (total - head) * (total - tail)
    loud = xp.cumsum(products**2 >= threshold, axis=1)
    # A run starts at lag 1 or later, since lag 0 always stands out.
    quiet_run = loud[:, quiet_lags:-1] == loud[:, : -quiet_lags - 1]
    window = xp.where(quiet_run.any(axis=1), 2 * (quiet_run.argmax(axis=1) + 1), widest)

    lags = np.arange(1, widest + 1)
    taper = xp.clip(2 * (1 - lags / xp.minimum(window, widest)[:, None]), 0, 1)
    bias = 2 * (taper * lags * products[:, 1:]).sum(axis=1)
    variance = products[:, 0] + 2 * (taper * products[:, 1:]).sum(axis=1)
    length = xp.cbrt((1 if stationary else 1.5) * n * (bias / variance) ** 2)
    return xp.minimum(xp.where(xp.isnan(length), 1, length), math.ceil(min(3 * n**0.5, n / 3)))


def _lagged_products(x: Array, lags: int) -> Array:
    """Σ x[t] x[t + k] for each row of x and each k below `lags`, from a product of its pieces.

    An FFT would do less work, but on a CPU two at once can deadlock XLA.
    """
    xp, n = namespace(x), x.shape[1]
    pieces = pad_rows(x.T, (ceil_div(n, lags) + 1) * lags).T.reshape(len(x), -1, lags)
    both = xp.concatenate([pieces[:, :-1], pieces[:, 1:]], axis=2)
    total = xp.zeros((len(x), lags), x.dtype)
    for start in range(0, lags, 512):
        # Entry (i, i + k) pairs place i of each piece with the value k steps later.
        pairs = matmul(pieces[:, :-1, start : start + 512].swapaxes(1, 2), both)
        places = np.arange(pairs.shape[1])[:, None]
        total += pairs[:, places, start + places + np.arange(lags)].sum(axis=1)
    return total


def squared_deviations(data: Array) -> Array:
    deviations = data - data.mean(axis=0)
    return (deviations / magnitude(deviations, axis=0)) ** 2


def chosen_length(data: Array, influence: Array | None, stationary: bool) -> Array:
    """The longest that the data or the statistic's influence values ask for, rounded up.

    Returns can be uncorrelated while their squares are not, and a volatility depends on those.
    Squared deviations stand in when the influence values are unknown.
    """
    xp = namespace(data, influence)
    influence = squared_deviations(data) if influence is None else influence
    both = xp.concatenate([data, influence], axis=1)
    longest = optimal_lengths(xp.where(xp.isfinite(both), both, 0), stationary).max()
    length = xp.maximum(xp.ceil(longest), 1).astype(np.int32)
    return int(length) if xp is np else length
