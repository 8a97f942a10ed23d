"""The forms in which statistics read a resample: rows, weights or sums."""

from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_tracing, matmul, pad_rows, stored, take
from jboot.core.kernel import Kernel
from jboot.core.segments import for_each, segment_sum, tally
from jboot.core.trees import Value, static
from jboot.draws import Stream
from jboot.inputs.labels import Labels


class Units(NamedTuple):
    """What the jackknife leaves out: rows, or clusters of them.

    Attributes:
        of_row: Each row's unit, unless they are the rows themselves.
        strata: Each unit's stratum, if any.
        present: Which units have rows, where traced labels may leave some without.
    """

    number: int
    of_row: Array | None = None
    strata: Labels | None = None
    present: Array | None = None


class Sampler(Value):
    """Every resample of one sample of n rows, by number.

    Each form follows from `weights`, or in a `RowSampler` from `indices`, and may be overridden
    for speed.
    """

    n: int = static()

    has_rows: ClassVar[bool] = False
    changes_values: ClassVar[bool] = False
    sorts: ClassVar[bool] = False

    @property
    def size(self) -> int | None:
        """Rows in a resample; None if that varies."""
        return self.n

    @property
    def most_kept(self) -> int | None:
        """If every weight is 0 or 1, a bound on how many are 1."""
        return None

    @property
    def stands_for(self) -> Array:
        """How many of the sample's rows each drawn row represents."""
        return 1.0

    @property
    def units(self) -> Units:
        return Units(self.n)

    @property
    def of_units(self) -> "Sampler":
        """The sampler of units behind this one."""
        return self

    def textbook(self) -> "Sampler":
        """Efron's own draw from the same units, which studentizing and nesting assume."""
        return self

    def over_units(self, sampler: "Sampler") -> "Sampler":
        """A sampler of rows, from a sampler of units."""
        return sampler

    def padded(self) -> "Sampler":
        """The same weights followed by zeros, so that nearby lengths share a compiled program."""
        return self if is_tracing() else self.with_capacity(bucket(self.n))

    def with_capacity(self, rows: int) -> Self:
        return self

    def weights(self, replicate: Array) -> Array:
        raise NotImplementedError

    def indices(self, replicate: Array) -> Array:
        raise TypeError(
            "This scheme gives rows weights that are not whole numbers, so there are no resampled "
            "rows. Use a built-in statistic, or write yours as jboot.weighted(lambda x, weights: …)"
            "; jboot.weights shows the weights."
        )

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        rows = self.indices(replicate)
        return [take(array, rows) for array in arrays]

    def outline(self, replicate: Array) -> Array:
        """Something of fixed shape from which `expand` gives the rows, whose number may vary."""
        return self.indices(replicate)

    def expand(self, outline: np.ndarray) -> np.ndarray:
        return outline

    def totals(self, replicate: Array, cells: Array, count: int) -> Array:
        """The weight that falls in each of `count` cells, for each way of putting rows in cells."""
        weights = self.weights(replicate)
        return for_each(lambda each: segment_sum(weights, each, count), cells)

    def sums(self, table: Array, platform: str) -> Kernel:
        """A kernel for the column sums of the resampled `table`, and the number of rows summed."""
        return product_sums(self.padded(), table, platform, type(self).weights)

    def lone_sums(self, table: Array, platform: str) -> Kernel:
        """Sums with the same law, for when nothing else has to share their resamples."""
        return self.sums(table, platform)


class RowSampler(Sampler):
    """A resample is a list of rows."""

    has_rows: ClassVar[bool] = True

    @property
    def live(self) -> Array:
        """How many of `indices` count. The rest are padding."""
        return self.size

    def weights(self, replicate: Array) -> Array:
        return self._tally(self.indices(replicate), self.n)

    def totals(self, replicate: Array, cells: Array, count: int) -> Array:
        rows = self.indices(replicate) if len(cells) == 1 else stored(self.indices(replicate))
        return for_each(lambda each: self._tally(take(each, rows), count), cells)

    def _tally(self, codes: Array, count: int) -> Array:
        # In integers, since a GPU adds floats in no fixed order.
        real = jnp.arange(len(codes), dtype=jnp.int32) < self.live
        return tally(jnp.where(real, codes, count), count)


class ValueSampler(Sampler):
    """A resample has new values, and every row has weight 1. A subclass defines `resample`."""

    changes_values: ClassVar[bool] = True

    def weights(self, replicate: Array) -> Array:
        return jnp.ones(self.n, jnp.int32)

    def indices(self, replicate: Array) -> Array:
        """The rows that supply any columns that are not numbers."""
        return jnp.arange(self.n, dtype=jnp.int32)


def stream_of(seed: Array, replicate: Array) -> Stream:
    return Stream.from_seed(seed).child(replicate)


def product_sums(sampler: Sampler, table: Array, platform: str, weigh: Any) -> Kernel:
    """A kernel for `weigh(sampler, replicate) @ table`, and the weights' total."""
    function = Partial(_weighted_sums, Partial(weigh, sampler), pad_rows(table, sampler.n))
    # A product with many columns is only efficient over many replicates at once.
    sharing = min(table.shape[1] // 8 + 1, 32) if platform == "cpu" else 1
    output, cost = table[:1].nbytes, sampler.n * (4 + table.shape[1] // 64) + table.shape[1]
    footprint = max(2 * sampler.n * table.dtype.itemsize // sharing, 2 * output)
    return Kernel(function, footprint, cost, sampler.sorts, output=output)


def _weighted_sums(weigh: Any, table: Array, replicate: Array) -> tuple[Any, Any]:
    weights = weigh(replicate).astype(table.dtype)
    return matmul(weights, table), weights.sum()
