"""Medians and quantiles."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, is_traced, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout
from jboot.core.segments import running_total
from jboot.draws.order import adjacent_order_statistics
from jboot.inputs import Argument
from jboot.schemes.gather import table_rows
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler, Units, stream_of
from jboot.stats.base import Builtin, per_column
from jboot.stats.fit import Fit, changes
from jboot.stats.ordered import InOrder, cell_totals


class Quantile(Builtin):
    """The median of each column, or another of its quantiles: see `quantile`.

    >>> float(stats.median([1, 2, 10]))
    2.0
    """

    accepts_infinity = True

    def __init__(self, q: np.ndarray, name: str) -> None:
        self.q, self.name = q, name

    def __reduce__(self) -> Any:
        return Quantile, (self.q, self.name)

    def output(self, arguments: list[Argument]) -> Any:
        return per_column(arguments[0], self.q.shape)

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        # Values are computed as (probability, column), and listed one array of a table at a time.
        listed = Layout.of(per_column(arguments[0])).stacking_order(self.q.size).astype(np.int32)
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


class _Quantiles(InOrder):
    def __init__(self, columns: list[Array], dtype: np.dtype, q: Array, listed: Array) -> None:
        super().__init__(columns[0], dtype)
        self.q, self.listed = q, listed
        self.probabilities = tuple(q[listed // self.matrix.shape[1]].tolist())

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        return Partial(_weighted, pad_rows(self.ascending, self.n_cells).T, self.q, self.listed)

    def estimate(self) -> Array:
        lower, fraction = self._ranks(self.n)
        upper = np.minimum(lower + 1, self.n - 1)
        value = _between(self.ascending[lower], self.ascending[upper], fraction[:, None])
        # NaN sorts last, and must not be passed over.
        return self.xp.where(self.xp.isnan(self.ascending[-1]), np.nan, value).ravel()[self.listed]

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        whole = alone and sampler.size == self.n and self.matrix.shape[1] == 1
        if not (whole and isinstance(sampler, IndependentRows)):
            return super().kernel(sampler, platform, alone)
        lower, fraction = self._ranks(self.n)
        ranks, which = np.unique(lower, return_inverse=True)
        tables = self.narrow((pad_rows(self.ascending[:, 0], table_rows(self.n)), fraction))
        function = Partial(_from_order_statistics, sampler.seed, self.n, ranks, which, *tables)
        return Kernel(function, 256 * len(ranks), 400 * len(ranks))

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        ascending, columns = pad_rows(self.ascending, self.n_cells).T, pad_rows(self.matrix, rows).T
        cells = pad_rows(self.cells.T, rows).T
        return Partial(_linearised, ascending, columns, cells, self.q, self.listed)

    def leave_out(self, units: Units) -> Array | None:
        if units.of_row is not None:
            return None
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
    stream = stream_of(seed, replicate)
    pairs = take(ascending, take(adjacent_order_statistics(stream, n, ranks, float), which))
    return _between(pairs[:, 0], pairs[:, 1], fraction)


def _weighted(ascending: Array, q: Array, listed: Array, weights: Array) -> Array:
    """Lay the rows end to end, each as long as its weight, and average over a window of length 1.

    With whole weights that is NumPy's interpolation on the repeated rows. With others it is
    continuous in the weights. Arrays have one row for each column of the data.
    """
    xp = namespace(ascending, weights)
    weights = weights.astype(ascending.dtype) if weights.dtype.kind == "f" else weights
    ends = running_total(weights, ascending.dtype)
    start = xp.maximum(ends[:, -1:] - 1, 0) * q[:, None, None]
    if xp is not np and weights.dtype.kind == "i":
        return jax.vmap(_of_counts, (0, 0, 1), 1)(ascending, ends, start[..., 0]).ravel()[listed]
    share = xp.clip(ends - start, 0, 1) - xp.clip(ends - weights - start, 0, 1)
    least = xp.where(share > 0, ascending, math.inf).min(axis=-1, keepdims=True)
    excess = xp.where((share > 0) & (ascending != least), ascending - least, 0)
    return (least[..., 0] + (excess * share).sum(axis=-1) / share.sum(axis=-1)).ravel()[listed]


def _linearised(
    ascending: Array, columns: Array, cells: Array, q: Array, listed: Array, weights: Array
) -> tuple[Array, Array]:
    """A quantile has no derivative, so this is its influence function, with the density taken
    from the quantiles that bound its 95% interval (McKean and Schrader 1984)."""
    total = weights.sum().astype(q.dtype)
    reach = 1.96 * jnp.sqrt(q * (1 - q) / total)
    low, high = jnp.maximum(q - reach, 0), jnp.minimum(q + reach, 1)
    totals = cell_totals(weights, cells, ascending.shape[1])
    found = _weighted(ascending, jnp.concatenate([q, low, high]), slice(None), totals)
    values, lower, upper = found.reshape(3, len(q), len(columns), 1)
    sparsity = (upper - lower) / jnp.where(reach == 0, 1, high - low)[:, None, None]
    slopes = sparsity / (2 * total) * jnp.sign(columns - values)
    return values.ravel()[listed], slopes.reshape(len(listed), -1)[listed]


def _of_counts(ascending: Array, ends: Array, positions: Array) -> Array:
    """The same for whole weights, where the window meets two rows at most."""
    below = jnp.floor(positions)
    ranks = jnp.stack([below, jnp.minimum(below + 1, ends[-1] - 1)])
    lower, upper = take(ascending, jnp.searchsorted(ends, ranks, side="right"))
    return _between(lower, upper, positions - below)
