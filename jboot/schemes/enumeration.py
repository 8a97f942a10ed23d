"""Every distinct arrangement, by number, with no table of them."""

import math
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, take
from jboot.core.segments import inverse
from jboot.inputs.labels import Labels
from jboot.schemes.arrangements import Arrangement

# In a longer block, products of two counts of rows would overflow 32 bits.
_LONGEST_BLOCK = 2**16 - 1


def ways_by_block(blocks: Labels, classes: np.ndarray, most: int) -> np.ndarray | None:
    """How many ways there are to fill each block; None if there are over `most` in all.

    Places of one class, such as those of one sample, are not told apart.
    """
    width = int(classes.max()) + 1
    cells, counts = np.unique(blocks.codes.astype(np.int64) * width + classes, return_counts=True)
    owners, sizes = cells // width, blocks.sizes()
    mixed = np.flatnonzero(np.bincount(owners) > 1)
    # Each further class in a block at least doubles the count.
    if len(cells) - len(np.unique(owners)) > 31 or (sizes[mixed] > _LONGEST_BLOCK).any():
        return None
    ways, total = np.ones(blocks.count, np.uint32), 1
    for block in mixed:
        own = counts[owners == block].tolist()
        if sum(own) - max(own) > 31:
            return None
        number = math.prod(math.comb(sum(own[: i + 1]), count) for i, count in enumerate(own))
        if (total := total * number) > most:
            return None
        ways[block] = number
    return ways


class Enumerated(Arrangement):
    """Number r + 1 deals the rows of each block to its classes in the r-th way, in mixed radix.

    Arrays by row go through the blocks in order, and tables have a row for each block.

    Attributes:
        left: The rows still to deal in this row's block, itself included.
        counts: The places of each class.
        ends: Where in `places` those end.
    """

    rows: Array
    block: Array
    left: Array
    strides: Array
    ways: Array
    counts: Array
    ends: Array
    places: Array

    @classmethod
    def of(cls, blocks: Labels, classes: np.ndarray, ways: np.ndarray, stride: int = 1) -> Self:
        n, rows = len(classes), blocks.order()
        block, places = blocks.codes[rows], np.lexsort((classes, blocks.codes)).astype(np.int32)
        left = (np.cumsum(blocks.sizes())[block] - np.arange(n)).astype(np.uint32)
        # Classes are renumbered within each block, so that the table stays narrow.
        rank = np.cumsum(np.append(False, (np.diff(classes[places]) != 0) | (np.diff(block) != 0)))
        rank -= rank[np.searchsorted(block, block)]
        counts = np.zeros((blocks.count, rank.max() + 1), np.uint32)
        np.add.at(counts, (block, rank), 1)
        ends = counts.cumsum(dtype=np.uint32).reshape(counts.shape)
        strides = np.cumprod(np.append(np.uint32(stride), ways[:-1])).astype(np.uint32)
        return cls(n, rows, block, left, strides, ways, counts, ends, places)

    def rearranged(self, replicate: Array) -> Array:
        def deal(state: tuple[Array, Array, Array], row: tuple[Array, Array]) -> Any:
            (block, left), total = row, take(self.ways, row[0])
            number = (replicate - 1) // take(self.strides, block) % total
            fresh, begins = (number, total, take(self.counts, block)), ~state[2].any()
            number, total, free = (
                jnp.where(begins, *both) for both in zip(fresh, state, strict=True)
            )
            # The ways that give this row to each class: total × free / left, without overflow.
            ways = total // left * free + total % left * free // left
            passed = jnp.cumsum(ways, dtype=jnp.uint32) <= number
            chosen = jnp.arange(len(free)) == passed.sum()

            def at(values: Array, flags: Array) -> Array:
                return jnp.where(flags, values, 0).sum(dtype=jnp.uint32)

            state = number - at(ways, passed), at(ways, chosen), free - chosen
            return state, at(take(self.ends, block) - free, chosen).astype(jnp.int32)

        start = np.uint32(0), np.uint32(0), np.zeros(self.counts.shape[1], np.uint32)
        dealt = lax.scan(deal, start, (self.block, self.left))[1]
        return take(self.rows, inverse(take(self.places, dealt)))
