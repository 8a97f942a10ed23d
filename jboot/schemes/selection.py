"""The sums of a random subset, in one pass with no sort and no gather.

Each row in turn is taken with probability (places still free) / (rows still to come), which is
Knuth's selection sampling (The Art of Computer Programming, section 3.4.2, algorithm S).
"""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, ceil_div, is_tracing, pad_rows, take
from jboot.core.segments import pick
from jboot.core.trees import Value, static
from jboot.draws import lanes_for
from jboot.inputs.labels import Labels
from jboot.schemes.gather import table_rows
from jboot.schemes.sampler import stream_of

_ROWS_PER_STEP = 8


class Selection(Value):
    """The column sums of as many rows of each block as are among the first `size` of the table.

    Number 0 takes those very rows. Arrays have an entry for each step, in the order of blocks.

    Attributes:
        left: The rows to come in this row's block, itself included.
        quota: At a block's first row, how many of its rows to take.
    """

    seed: Array
    table: Array
    left: Array
    quota: Array
    steps: Array
    lanes: int = static()

    @classmethod
    def of(cls, table: Array, blocks: Labels, size: int, seed: Array) -> Self:
        n, order, sizes = len(table), blocks.order(), blocks.sizes()
        ends, quota = np.cumsum(sizes), np.zeros(n, np.int32)
        quota[ends - sizes] = np.bincount(blocks.codes[:size], minlength=blocks.count)
        left = (np.repeat(ends, sizes) - np.arange(n)).astype(np.uint32)
        room = ceil_div(n if is_tracing() else table_rows(n), _ROWS_PER_STEP)

        def by_step(array: Array, fill: int = 0) -> Array:
            padded = pad_rows(array, room * _ROWS_PER_STEP, fill)
            return padded.reshape(room, _ROWS_PER_STEP, *array.shape[1:])

        arrays = by_step(pick(table, order)), by_step(left, 1), by_step(quota)
        return cls(seed, *arrays, ceil_div(n, _ROWS_PER_STEP), lanes_for(n))

    def __call__(self, replicate: Array) -> Array:
        stream = stream_of(self.seed, replicate)

        def step(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            free, sums = state
            rows, left, quota = (take(each, number) for each in (self.table, self.left, self.quota))
            words = _ROWS_PER_STEP // self.lanes
            for word, first in enumerate(range(0, _ROWS_PER_STEP, self.lanes)):
                position = jnp.asarray(number, jnp.uint32) * words + word
                bounds = [left[first + lane] for lane in range(self.lanes)]
                for i, draw in enumerate(stream.digits(position, bounds), first):
                    free = free + quota[i]
                    taken = jnp.where(replicate == 0, 0, draw) < free
                    free, sums = free - taken, sums + jnp.where(taken, rows[i], 0)
            return free, sums

        start = jnp.int32(0), jnp.zeros(self.table.shape[2], self.table.dtype)
        return lax.fori_loop(0, self.steps, step, start)[1]
