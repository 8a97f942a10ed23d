"""Statistics that are a function of column sums, and the centring that keeps them accurate."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import (
    Array,
    constant,
    fused,
    magnitude,
    matmul,
    namespace,
    pad_rows,
    rows_contiguous,
    safe_sqrt,
)
from jboot.core.kernel import Kernel
from jboot.core.segments import segment_sum, tally
from jboot.core.trees import Value, static
from jboot.schemes.sampler import Sampler, Units
from jboot.stats.fit import Fit, changes

# Past this many rows, leaving one out changes a float32 sum by too few bits to measure.
_RESOLVED_IN_FLOAT32 = 4096
_PROBES = 3**4


class Sums(Fit):
    """The value is `finish(sums of the table's rows, their number)`.

    `finish` is a pytree function that broadcasts over leading axes. The table is blocks of
    columns side by side, and value j depends only on column j of each block.
    """

    def __init__(
        self, table: Array, finish: Callable[[Array, Array], Array], origin: Array, dtype: np.dtype
    ) -> None:
        super().__init__(len(table), dtype)
        self.table, self.finish, self.origin = table, finish, origin
        self.totals = column_sums(table)

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        return Partial(_from_weights, self.finish, pad_rows(self.table, rows))

    def estimate(self) -> Array:
        return self.finish(self.totals, float(self.n))

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        sums = (sampler.lone_sums if alone else sampler.sums)(self.narrow(self.table), platform)
        factor = namespace(sampler.stands_for).asarray(sampler.stands_for, self.dtype)
        function = Partial(_from_sums, self.narrow(self.finish), sums.function, factor)
        return sums._replace(function=function)

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        return Partial(_linearised, self.finish, rows_contiguous(pad_rows(self.table, rows).T))

    def kernels_with_errors(
        self, samplers: list[Sampler], units: Units, platform: str, alone: bool
    ) -> list[Kernel] | None:
        """With few blocks, the variance follows from sums of their products."""
        outputs, (parts, sizes) = len(self.estimate()), self._by_unit(units)
        blocks = [parts[:, i : i + outputs] for i in range(0, parts.shape[1], outputs)]
        if units.strata is not None or len(blocks) > 2:
            return None
        if units.of_row is not None:
            blocks.append(namespace(sizes).tile(sizes, outputs))
        products = [a * b for a, b in itertools.combinations_with_replacement(blocks, 2)]
        table, finish = self.narrow((side_by_side(*blocks, *products), self.finish))
        return [
            sums._replace(function=_WithErrors(finish, sums.function, outputs, parts.shape[1]))
            for sums in ((s.lone_sums if alone else s.sums)(table, platform) for s in samplers)
        ]

    def leave_out(self, units: Units) -> Array:
        parts, sizes = self._by_unit(units)
        if parts.dtype == np.float64 or units.number <= _RESOLVED_IN_FLOAT32:
            return changes(self.finish(self.totals - parts, self.n - sizes), self.estimate())
        _, change = jax.linearize(self.finish, self.totals, parts.dtype.type(self.n))
        return -jax.vmap(change)(parts, jnp.broadcast_to(sizes, (len(parts), 1))[:, 0])

    def _by_unit(self, units: Units) -> tuple[Array, Array]:
        """Each unit's sums, and its rows."""
        if units.of_row is None:
            return self.table, self.table.dtype.type(1)
        parts = segment_sum(self.table, units.of_row, units.number)
        return parts, tally(units.of_row, units.number).astype(parts.dtype)[:, None]


@fused
def centred(matrix: Array) -> tuple[Array, Array, Array]:
    """Each column as (z, centre, scale), with column = centre + scale × z and |z| < 2.

    The centre is a rough median, not the mean: it is one of the values, so integers stay exact,
    and an outlier cannot cost precision to the resamples that miss it.
    """
    centre = rough_median(matrix)
    deviations = matrix - centre
    scale = magnitude(deviations, axis=0)
    return deviations / scale, centre, scale


def rough_median(matrix: Array) -> Array:
    """Medians of three, over and over. A sort would cut a compiled kernel into stages."""
    xp, some = namespace(matrix), constant(matrix)[np.arange(_PROBES) * len(matrix) // _PROBES]
    while len(some) > 1:
        a, b, c = some.reshape(3, -1, *some.shape[1:])
        some = xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))
    return some[0]


def side_by_side(*blocks: Array) -> Array:
    return namespace(*blocks).concatenate(blocks, axis=1)


def column_sums(table: Array) -> Array:
    # NumPy sums down a narrow matrix a row at a time, ten times slower than einsum.
    return np.einsum("ij->j", table) if namespace(table) is np else table.sum(axis=0)


def _from_weights(finish: Callable[..., Array], table: Array, weights: Array) -> Array:
    weights = weights.astype(table.dtype)
    return finish(matmul(weights, table), weights.sum())


def _from_sums(finish: Any, sums: Callable[[Array], Any], factor: Array, replicate: Array) -> Array:
    totals, count = sums(replicate)
    return finish(totals * factor, count * factor)


def _slopes(finish: Any, sums: Array, count: Array) -> tuple[Array, Array]:
    """The values, and their derivatives with respect to each block's sums and then the count."""
    values, back = jax.vjp(finish, sums, jnp.asarray(count, sums.dtype))
    by_block = back(jnp.ones_like(values))[0].reshape(-1, len(values))
    by_count = jax.jvp(lambda n: finish(sums, n), (count,), (jnp.ones_like(count),))[1]
    return values, jnp.concatenate([by_block, by_count[None]])


def _linearised(finish: Any, columns: Array, weights: Array) -> tuple[Array, Array]:
    weights = weights.astype(columns.dtype)
    values, slopes = _slopes(finish, matmul(columns, weights), weights.sum())
    blocks = columns.reshape(-1, len(values), len(weights))
    terms = (slope[:, None] * block for slope, block in zip(slopes, blocks, strict=False))
    return values, sum(terms, slopes[-1][:, None])


class _WithErrors(Value):
    """`sums` gives the table's `columns`, any sizes of units, and the products of those blocks."""

    finish: Any
    sums: Any
    outputs: int = static()
    columns: int = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        totals, units = self.sums(replicate)
        blocks = totals.reshape(-1, self.outputs)
        # m blocks have m(m + 1)/2 products.
        m = (math.isqrt(8 * len(blocks) + 9) - 3) // 2
        rows = blocks[m - 1, 0] if m * self.outputs > self.columns else units
        values, slopes = _slopes(self.finish, totals[: self.columns], rows)
        scale, (first, second) = magnitude(slopes[:m], axis=0), np.triu_indices(m)
        slopes = slopes / scale
        factors = slopes[first] * slopes[second] * (1 + (first < second))[:, None].astype(np.int8)
        variance = (factors * (blocks[m:] - blocks[first] * blocks[second] / units)).sum(axis=0)
        noise = 16 * jnp.finfo(totals.dtype).eps * abs(factors * blocks[m:]).sum(axis=0)
        return values, scale * safe_sqrt(jnp.where(variance <= noise, 0, variance))
