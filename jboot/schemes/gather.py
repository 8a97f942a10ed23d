"""The fused kernel behind means and moments: draw, gather and add, storing no resample."""

import math
from typing import Protocol

import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import (
    Array,
    bucket,
    ceil_div,
    is_tracing,
    padded,
    power_of_two,
    take,
    x64_enabled,
)
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream
from jboot.schemes import tiles
from jboot.schemes.sampler import stream_of

FEW_COLUMNS, MOST_COLUMNS = 8, 32
# Longer samples come in small batches, and get more running sums to keep each step busy.
_MOST_STEPS = 1024


class Draws(Protocol):
    """A pytree that says which rows a resample holds, `lanes` of them for each random word."""

    @property
    def size(self) -> Array: ...

    @property
    def lanes(self) -> int: ...

    def by_word(self, stream: Stream, words: Array) -> list[Array]: ...


def suits(table: Array, platform: str) -> bool:
    """Whether gathering this table's rows is faster than counting them and multiplying."""
    cached = platform == "cpu" and table.size <= tiles.CACHED_VALUES
    return bool(table.shape[1] <= (MOST_COLUMNS if cached else FEW_COLUMNS))


def table_rows(n: int) -> int:
    """Room for n rows and one more, padded so that nearby n share a compiled program."""
    if n >= 2**18:
        return n + 1 if is_tracing() else bucket(n + 1)
    # Padding here is never read, so it can be generous until its memory matters.
    return power_of_two(n + 1 if is_tracing() else max(n + 1, 2**12))


def gather_sums(
    table: Array, draws: Draws, most: int, seed: Array, platform: str, total: Array = None
) -> Kernel:
    """A kernel for the column sums of the drawn rows of `table`, and the number of rows summed.

    Args:
        most: A bound on `draws.size`, which may be traced.
        total: The number of rows summed, if that is not the number drawn.
    """
    (n, columns), room = table.shape, table.shape[1]
    tile = (tiles.WORDS, 4) if x64_enabled() else (1, 8)
    if platform == "cpu":
        each = math.prod(tile)
        # Under a trace only long loops are spread over cores. Two sums' words make whole vectors.
        least = 1536 // each if is_tracing() and most > 2**14 else 1 + x64_enabled()
        width = max(least, power_of_two(ceil_div(most, each * _MOST_STEPS)))
        steps = ceil_div(most, each * width)
        footprint = width * max(20 * each, 4 * table[:1].nbytes)
        # Padding pays until it pushes the table far out of the cache.
        most_values = (2 if columns == 2 else 16) * tiles.CACHED_VALUES
        if x64_enabled() and n * tiles.vector_width(columns) <= most_values:
            room = tiles.vector_width(columns)
    else:
        # One step, which fuses into one reduction: a loop would launch a kernel for each.
        words = ceil_div(most, draws.lanes)
        width, steps = words if is_tracing() else bucket(words), None
        # Partial sums; but in a user's loop XLA may store the rows drawn.
        footprint = max(8 * most if is_tracing() else columns * (width // 32 + 16), 64)
    # Draws past the end of a resample are pointed at a last row of zeros.
    table, total = padded(table, (table_rows(n), room)), draws.size if total is None else total
    function = GatherSums(table, draws, seed, steps, total, width, columns, tile)
    return Kernel(function, footprint, most * ceil_div(columns, 4))


class GatherSums(Value):
    """On a CPU there are `width` running sums. On a GPU there are that many words, and no steps."""

    table: Array
    draws: Draws
    seed: Array
    steps: Array | None
    total: Array
    width: int = static()
    columns: int = static()
    # In a step, each sum takes this many entries from each of that many vectors of rows.
    tile: tuple[int, int] = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        return self.of(stream_of(self.seed, replicate)), jnp.asarray(self.total, self.table.dtype)

    def of(self, stream: Stream) -> Array:
        return self._at_once(stream) if self.steps is None else self._in_steps(stream)

    def _at_once(self, stream: Stream) -> Array:
        """The one form that XLA fuses whole on a GPU, for any number of columns.

        Each column works out its own draws, and each entry reads at most two rows; work that is
        shared more widely gets stored. Draws go on the minor axis, which reduces fastest.
        """
        columns, parts = self.columns, 1 if self.draws.lanes <= 2 else self.draws.lanes
        places = lax.broadcasted_iota(jnp.uint32, (columns, self.width * parts), 1)
        drawn = self._rows(stream, places // parts)
        if parts > 1:
            drawn = [lax.select_n((places % parts).astype(jnp.int32), *drawn)]
        wide = int if self.table.size >= 2**31 else jnp.int32
        offsets = jnp.arange(columns, dtype=wide)[:, None]
        entries = [rows.astype(wide) * columns + offsets for rows in drawn]
        return tiles.added([take(self.table.ravel(), each) for each in entries]).sum(axis=1)

    def _in_steps(self, stream: Stream) -> Array:
        words, rows = self.tile
        size, turns = self.width * words, rows // self.draws.lanes

        def step(number: Array) -> Array:
            first = jnp.asarray(number, jnp.uint32) * (turns * size)
            places = first + jnp.arange(size, dtype=jnp.uint32)
            drawn = [each for i in range(turns) for each in self._rows(stream, places + i * size)]
            return tiles.sum_of_rows(self.table, drawn, self.width)

        zeros = jnp.zeros((self.width, self.table.shape[1]), self.table.dtype)
        return tiles.accumulated(step, self.steps, zeros, self.width > 32).sum(axis=0)[
            : self.columns
        ]

    def _rows(self, stream: Stream, words: Array) -> list[Array]:
        """The rows drawn by those words, one array for each lane."""
        size, lanes = jnp.asarray(self.draws.size, jnp.uint32), self.draws.lanes
        return [
            jnp.where(words * lanes + lane < size, rows, len(self.table) - 1)
            for lane, rows in enumerate(self.draws.by_word(stream, words))
        ]
