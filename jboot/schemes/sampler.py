"""The forms in which statistics read a resample: rows, weights or sums."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax.tree_util import Partial

from jboot.core.arrays import Array, matmul, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream


class Weigher(NamedTuple):
    """A pytree function from a replicate's number to `rows` weights, zero past the sample's end."""

    function: Callable[[Array], Array]
    rows: int


class Sampler(Value):
    """Every resample of one sample of n rows, by number.

    A subclass defines `indices`. The other forms follow from it, and may be overridden for speed.
    """

    n: int = static()

    @property
    def size(self) -> int:
        """Rows in a resample."""
        return self.n

    def indices(self, replicate: Array) -> Array:
        raise NotImplementedError

    def weights(self, replicate: Array) -> Array:
        return tally(self.indices(replicate), self.n)

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        rows = self.indices(replicate)
        return [take(array, rows) for array in arrays]

    def weigher(self) -> Weigher:
        """`weights`, padded if that lets samples of other lengths share a compiled program."""
        return Weigher(Partial(type(self).weights, self), self.n)

    def sums(self, table: Array, platform: str) -> Kernel:
        """A kernel for the column sums of the resampled `table`, and the number of rows summed."""
        weights, rows = self.weigher()
        function = Partial(_weighted_sums, weights, pad_rows(table, rows))
        # A product with many columns is only efficient over many replicates at once.
        footprint = rows * table.dtype.itemsize // min(table.shape[1], 16)
        return Kernel(function, footprint, rows * (4 + table.shape[1] // 16))


class RandomSampler(Sampler):
    seed: Array

    def stream(self, replicate: Array) -> Stream:
        return Stream.from_seed(self.seed).child(replicate)


def tally(rows: Array, n: int, amount: Array = 1) -> Array:
    """How often each of n rows occurs. Integer, since a GPU adds floats in no fixed order."""
    counts = jnp.zeros(n, jnp.int32).at[rows]
    return counts.add(amount, mode="promise_in_bounds", wrap_negative_indices=False)


def _weighted_sums(
    weigh: Callable[[Array], Array], table: Array, replicate: Array
) -> tuple[Array, Array]:
    weights = weigh(replicate)
    return matmul(weights.astype(table.dtype), table), weights.sum().astype(table.dtype)
