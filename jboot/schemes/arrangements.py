"""Permutations of rows within blocks. Number 0 is always the order that was observed."""

from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, take
from jboot.core.segments import inverse
from jboot.core.trees import Value, static
from jboot.draws.subsets import shuffled, stable_order
from jboot.inputs.labels import Labels
from jboot.schemes.sampler import RowSampler, stream_of


class Arrangement(Value):
    n: int = static()

    sorts: ClassVar = False

    def order(self, replicate: Array) -> Array:
        """The row that moves to each place."""
        unmoved = jnp.arange(self.n, dtype=jnp.int32)
        return jnp.where(replicate == 0, unmoved, self.rearranged(replicate))

    def rearranged(self, replicate: Array) -> Array:
        raise NotImplementedError

    def shares(self, replicate: Array, start: int) -> Array | None:
        """Which rows move to the sample that begins at `start`, if that is known directly."""
        return None


class Shuffled(Arrangement):
    """Any order within each block, all equally likely."""

    seed: Array
    blocks: Array | None
    places: Array | None

    sorts: ClassVar = True

    @classmethod
    def of(cls, blocks: Labels, seed: Array) -> Self:
        n = len(blocks.codes)
        if blocks.count == 1:
            return cls(n, seed, None, None)
        return cls(n, seed, blocks.codes, inverse(blocks.order()))

    def rearranged(self, replicate: Array) -> Array:
        order = shuffled(stream_of(self.seed, replicate), self.n)
        if self.blocks is None:
            return order
        return take(order, take(stable_order(take(self.blocks, order)), self.places))


class Swapped(Arrangement):
    """Row i of the first half trades places with row i of the second, on the toss of a coin."""

    seed: Array

    def rearranged(self, replicate: Array) -> Array:
        moves = self.n // 2 * self._swaps(replicate)
        return jnp.arange(self.n, dtype=jnp.int32) + jnp.concatenate([moves, -moves])

    def shares(self, replicate: Array, start: int) -> Array:
        swaps = self._swaps(replicate)
        return jnp.concatenate([swaps, 1 - swaps] if start else [1 - swaps, swaps])

    def _swaps(self, replicate: Array) -> Array:
        return stream_of(self.seed, replicate).integers(2, self.n // 2) * (replicate != 0)


class Part(RowSampler):
    """One sample's places in an arrangement of the pooled rows."""

    arrangement: Arrangement
    start: int = static()
    length: int = static()

    @property
    def sorts(self) -> bool:  # type: ignore[override]
        return self.arrangement.sorts

    @property
    def size(self) -> int:
        return self.length

    def indices(self, replicate: Array) -> Array:
        return self.arrangement.order(replicate)[self.start : self.start + self.length]

    def weights(self, replicate: Array) -> Array:
        shares = self.arrangement.shares(replicate, self.start)
        return super().weights(replicate) if shares is None else shares


def parts(arrangement: Arrangement, sizes: list[int]) -> list[Part]:
    starts = np.cumsum([0, *sizes]).tolist()
    return [Part(arrangement.n, arrangement, *each) for each in zip(starts, sizes, strict=False)]
