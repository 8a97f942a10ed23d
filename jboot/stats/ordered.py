"""Statistics of order: the data are sorted once, and a resample is a weight at each place."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, bucket, is_traced, is_tracing, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.segments import for_each, inverse, pick, segment_sum
from jboot.core.trees import Value, static
from jboot.schemes.sampler import Sampler
from jboot.stats.fit import Fit


class OnCells(Fit):
    """`weighted` takes the total weight in each cell, not each row's own.

    Drawing rows straight into their cells is faster than counting them and then reordering.

    Attributes:
        cells: One or more ways of putting the rows in cells, shaped (ways, n).
    """

    cells: Array
    n_cells: int

    def at(self, weights: Array) -> Array:
        return self.weighted(self.n)(cell_totals(weights, self.cells, self.n_cells))

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        sampler = sampler.padded()
        value, cells = self.narrow(self.weighted(sampler.n)), pad_rows(self.cells.T, sampler.n).T
        return self.sized(_FromTotals(value, sampler, cells, self.n_cells), sampler)

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        cells, unit = pad_rows(self.cells.T, rows).T, np.ones((), self.dtype)
        return _Linearised(self.weighted(rows), cells, unit, self.n_cells)


class InOrder(OnCells):
    """Each column has its own cells: its rows' places in ascending order."""

    def __init__(self, matrix: Array, dtype: np.dtype) -> None:
        super().__init__(len(matrix), dtype)
        self.matrix, self.xp = matrix, namespace(matrix)
        self.n_cells, self.width = room_for(self.n), 2 * matrix.shape[1]

    def at(self, weights: Array) -> Array:
        if not is_traced(weights) and weights.sum() < 1.5 and (weights % 1).any():
            raise ValueError(
                "Weights are on the scale of counts, and these sum to about one row. "
                "Multiply them by the number of rows."
            )
        return super().at(weights)

    @functools.cached_property
    def ascending(self) -> Array:
        return self.xp.sort(self.matrix, axis=0)

    @functools.cached_property
    def cells(self) -> Array:
        order = self.xp.argsort(self.matrix.T, axis=1)
        return np.stack(list(map(inverse, order))) if self.xp is np else jax.vmap(inverse)(order)


def room_for(cells: int) -> int:
    return cells if is_tracing() else bucket(cells)


def dense_ranks(column: Array) -> tuple[Array, Array, int]:
    """The order of the rows, the rank of each among distinct values, and a bound on those."""
    xp = namespace(column)
    order = xp.argsort(column)
    ascending = column[order]
    rises = xp.concatenate([np.zeros(1, np.int32), ascending[1:] != ascending[:-1]])
    ranks = xp.cumsum(rises, dtype=np.int32)
    return order, pick(ranks, inverse(order)), int(ranks[-1]) + 1 if xp is np else len(column)


class _FromTotals(Value):
    value: Callable[[Array], Array]
    sampler: Sampler
    cells: Array
    count: int = static()

    def __call__(self, replicate: Array) -> Array:
        return self.value(self.sampler.totals(replicate, self.cells, self.count))


def cell_totals(weights: Array, cells: Array, count: int) -> Array:
    return for_each(lambda each: segment_sum(weights, each, count), cells)


class _Linearised(Value):
    """Either there is one value, or value j depends only on the j-th way of making cells."""

    value: Callable[[Array], Array]
    cells: Array
    unit: Array
    count: int = static()

    def __call__(self, weights: Array) -> tuple[Array, Array]:
        totals = cell_totals(weights, self.cells, self.count).astype(self.unit.dtype)
        values, back = jax.vjp(self.value, totals)
        slopes = jax.vmap(take)(back(jnp.ones_like(values))[0], self.cells)
        return values, slopes if len(values) > 1 else slopes.sum(axis=0, keepdims=True)
