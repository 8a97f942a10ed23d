"""Medians and quantiles."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, is_traced, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.draws import Stream
from jboot.draws.order import adjacent_order_statistics
from jboot.inputs import Argument
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler
from jboot.stats.base import Builtin, Fit, changes, padded, per_column


class Quantile(Builtin):
    accepts_infinity = True

    def __init__(self, q: np.ndarray, name: str) -> None:
        self.q, self.name = q, name

    def output(self, arguments: list[Argument]) -> Any:
        return per_column(arguments[0], self.q.shape)

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        # Values are computed as (probability, column), and listed one array of a table at a time.
        widths = [column.width for column in arguments[0].columns]
        entries = np.arange(self.q.size * sum(widths), dtype=np.int32).reshape(self.q.size, -1)
        listed = np.concatenate(np.split(entries, np.cumsum(widths)[:-1], axis=1), axis=None)
        return _Quantiles(columns, dtype, self.q.ravel(), listed)


def quantile(q: Any) -> Quantile:
    """The quantiles of each column at one probability or several, as `np.quantile` defines them.

    On its own and on one column, a replicate costs two order statistics for each probability,
    whatever n. They come from their exact joint law, not from the rows in `jboot.indices`.

    >>> stats.quantile([0.25, 0.75])([1, 2, 3, 4, 5])
    array([2., 4.])
    """
    if is_traced(q):
        raise TypeError("stats.quantile needs fixed probabilities; under jit, make q static.")
    levels = np.array(q)
    valid = levels.dtype.kind in "fiu" and levels.size and ((levels >= 0) & (levels <= 1)).all()
    if not valid or levels.ndim > 1:
        raise ValueError(
            "stats.quantile takes a probability from 0 to 1, or a list of them "
            f"(the 5th percentile is 0.05), not {q!r}."
        )
    return Quantile(levels.astype(float), f"quantile({levels.tolist()})")


median = Quantile(np.array(0.5), "median")


class _Quantiles(Fit):
    def __init__(self, columns: list[Array], dtype: np.dtype, q: Array, listed: Array) -> None:
        super().__init__(columns, dtype)
        self.matrix, self.xp = columns[0], namespace(columns[0])
        self.q, self.listed = q, listed
        self.probabilities = tuple(q[listed // self.matrix.shape[1]].tolist())

    @functools.cached_property
    def ascending(self) -> Array:
        return self.xp.sort(self.matrix, axis=0)

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        order = self.xp.argsort(self.matrix, axis=0).astype(np.int32)
        values = pad_rows(self.ascending, rows).T
        # Padding points at the last row, which is itself padding and has no weight.
        order = pad_rows(order, rows, fill=rows - 1).T
        return Partial(_weighted, values, order, self.q, self.listed)

    def estimate(self) -> Array:
        lower, fraction = self._ranks(self.n)
        upper = np.minimum(lower + 1, self.n - 1)
        value = _between(self.ascending[lower], self.ascending[upper], fraction[:, None])
        # NaN sorts last, and must not be passed over.
        return self.xp.where(self.xp.isnan(self.ascending[-1]), np.nan, value).ravel()[self.listed]

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        if not (alone and type(sampler) is IndependentRows and self.matrix.shape[1] == 1):
            return super().kernel(sampler, platform, alone)
        lower, fraction = self._ranks(self.n)
        ranks, which = np.unique(lower, return_inverse=True)
        tables = self.narrow((padded(self.ascending[:, 0]), fraction))
        function = Partial(_from_order_statistics, sampler.seed, self.n, ranks, which, *tables)
        return Kernel(function, 256 * len(ranks), 400 * len(ranks))

    def leave_one_out(self) -> Array:
        lower, fraction = self._ranks(self.n - 1)
        left_out = self.matrix[:, None, :]

        def at(rank: np.ndarray) -> Array:
            here, above = self.ascending[rank], self.ascending[rank + 1]
            return self.xp.where(left_out <= here, above, here)

        upper = np.minimum(lower + 1, self.n - 2)
        values = _between(at(lower), at(upper), fraction[:, None]).reshape(self.n, -1)
        return changes(values[:, self.listed], self.estimate())

    def _ranks(self, n: int) -> tuple[np.ndarray, Array]:
        """For each quantile of n values, the rank below it and how far it is towards the next."""
        position = (n - 1) * self.q
        lower = np.minimum(np.floor(position), max(n - 2, 0))
        return lower.astype(np.int32), (position - lower).astype(self.matrix.dtype)


def _between(lower: Array, upper: Array, fraction: Array) -> Array:
    """Linear interpolation that is exact at its ends, even beside an infinite value."""
    xp = namespace(lower, upper, fraction)
    inside = xp.where(fraction == 1, upper, lower + (upper - lower) * fraction)
    return xp.where((fraction == 0) | (lower == upper), lower, inside)


def _from_order_statistics(
    seed: Array,
    n: Array,
    ranks: Array,
    which: Array,
    ascending: Array,
    fraction: Array,
    replicate: Array,
) -> Array:
    stream = Stream.from_seed(seed).child(replicate)
    pairs = take(ascending, take(adjacent_order_statistics(stream, n, ranks, float), which))
    return _between(pairs[:, 0], pairs[:, 1], fraction)


def _weighted(ascending: Array, order: Array, q: Array, listed: Array, weights: Array) -> Array:
    """Lay the rows end to end, each as long as its weight, and average over a window of length 1.

    With whole weights that is NumPy's interpolation on the repeated rows. With others it is
    continuous in the weights.
    """
    xp = namespace(ascending, weights)
    ordered = weights[order] if xp is np else take(weights, order)
    ends = xp.cumsum(ordered, axis=1)
    start = (xp.maximum(ends[:, -1:] - 1, 0) * q[:, None, None]).astype(ascending.dtype)
    share = xp.clip(ends - start, 0, 1) - xp.clip(ends - ordered - start, 0, 1)
    least = xp.where(share > 0, ascending, math.inf).min(axis=-1, keepdims=True)
    excess = xp.where((share > 0) & (ascending != least), ascending - least, 0)
    return (least[..., 0] + (excess * share).sum(axis=-1) / share.sum(axis=-1)).ravel()[listed]
