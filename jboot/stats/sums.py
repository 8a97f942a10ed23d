"""Statistics that are a function of column sums, and the centring that keeps them accurate."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, constant, fused, magnitude, matmul, namespace, pad_rows
from jboot.core.kernel import Kernel
from jboot.core.segments import segment_sum, tally
from jboot.schemes.sampler import Sampler, Units
from jboot.stats.fit import Fit, changes

# Past this many rows, leaving one out changes a float32 sum by too few bits to measure.
_RESOLVED_IN_FLOAT32 = 4096


class Sums(Fit):
    """The value is `finish(sums of the table's rows, their number)`.

    `finish` is a pytree function that broadcasts over leading axes.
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
        sums = sampler.sums(self.narrow(self.table), platform)
        factor = namespace(sampler.stands_for).asarray(sampler.stands_for, self.dtype)
        function = Partial(_from_sums, self.narrow(self.finish), sums.function, factor)
        return sums._replace(function=function)

    def leave_out(self, units: Units) -> Array:
        parts, sizes = self.table, self.table.dtype.type(1)
        if units.of_row is not None:
            parts = segment_sum(parts, units.of_row, units.number)
            sizes = tally(units.of_row, units.number).astype(parts.dtype)[:, None]
        if parts.dtype == np.float64 or units.number <= _RESOLVED_IN_FLOAT32:
            return changes(self.finish(self.totals - parts, self.n - sizes), self.estimate())
        _, change = jax.linearize(self.finish, self.totals, parts.dtype.type(self.n))
        return -jax.vmap(change)(parts, jnp.broadcast_to(sizes, (len(parts), 1))[:, 0])


@fused
def centred(matrix: Array) -> tuple[Array, Array, Array]:
    """Each column as (z, centre, scale), with column = centre + scale × z and |z| < 2.

    The centre is a rough median, not the mean: it is one of the values, so integers stay exact,
    and an outlier cannot cost precision to the resamples that miss it.
    """
    xp = namespace(matrix)
    some = xp.sort(constant(matrix[:: len(matrix) // 127 + 1]), axis=0)
    centre = some[len(some) // 2]
    deviations = matrix - centre
    scale = magnitude(deviations, axis=0)
    return deviations / scale, centre, scale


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
