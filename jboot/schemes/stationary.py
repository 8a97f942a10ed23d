"""Blocks of random length, for time series."""

import dataclasses
import math
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_traced, is_tracing, pad_rows, stored, take
from jboot.core.kernel import Kernel
from jboot.core.segments import running_total, segment_sum
from jboot.core.trees import static
from jboot.draws import words
from jboot.draws.geometric import geometric
from jboot.schemes.blocks import BlockScheme, running_sums, wrapped
from jboot.schemes.gather import FEW_COLUMNS, table_rows
from jboot.schemes.sampler import RowSampler, Sampler, stream_of

_ALL_BITS = np.uint32(2**32 - 1)


class StationaryBlock(BlockScheme):
    """Join circular blocks of geometric length, with mean `length` (Politis and Romano 1994).

    A resample is then itself stationary, and results depend less on the length than with fixed
    blocks. With no length, one is chosen from the data.

    >>> jboot.indices(50, key=0, n_resamples=2, scheme=schemes.StationaryBlock(7.5)).shape
    (2, 50)
    """

    random_lengths: ClassVar = True

    def sampler(self, n: int, length: Array, seed: Array) -> Sampler:
        if is_traced(length):
            survival = _ALL_BITS - _ALL_BITS // length.astype(jnp.uint32)
            return RandomBlocks(n, seed, n, survival, n, min(n.bit_length(), 30))
        survival = _ALL_BITS - np.uint32(int(_ALL_BITS) // length)
        # There are 1 + Binomial(n − 1, 1/length) blocks. More than this has a chance below 10⁻¹².
        most = n / length + 7.5 * math.sqrt(n / length) + 10
        # A length beyond 22 means has a chance below 2⁻³², which is the sampler's resolution.
        digits = min(int(min(n, 22 * length)).bit_length(), 30)
        return RandomBlocks(n, seed, n, survival, _round_up(min(int(most), n)), digits)


class RandomBlocks(RowSampler):
    seed: Array
    rows: Array
    survival: Array
    most_blocks: int = static()
    digits: int = static()

    @property
    def live(self) -> Array:
        return self.rows

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows)

    def blocks(self, replicate: Array) -> tuple[Array, Array, Array]:
        """Each block's first row, its place in the resample and its length, which may be 0."""
        stream, n = stream_of(self.seed, replicate), jnp.asarray(self.rows, jnp.int32)
        numbers = jnp.arange(self.most_blocks, dtype=jnp.uint32)
        starts = stored(stream.child(0).integers_at(numbers, n, 1))
        lengths = geometric(words.high(stream.child(1).words(numbers)), self.survival, self.digits)
        lengths = stored(jnp.minimum(lengths, n))
        begins = stored(self._begins(lengths, n))
        return starts, begins, jnp.minimum(lengths, n - begins)

    def indices(self, replicate: Array) -> Array:
        starts, begins, _ = self.blocks(replicate)
        n = jnp.asarray(self.rows, jnp.int32)
        # Within a block, row less position is constant. It is the running sum of its jumps.
        jumps = stored(jnp.diff(stored(wrapped(starts, n - begins, n)), prepend=0))
        if self.n <= 2**18:
            marks = segment_sum(jumps.astype(jnp.float32), begins, self.n)
            shifts = running_total(marks, marks.dtype).astype(jnp.int32)
        else:
            shifts = jnp.cumsum(segment_sum(jumps, begins, self.n), dtype=jnp.int32)
        return wrapped(shifts, jnp.minimum(jnp.arange(self.n, dtype=jnp.int32), n - 1), n)

    def sums(self, table: Array, platform: str) -> Kernel:
        """Two look-ups for each block, in running sums."""
        if table.shape[1] > FEW_COLUMNS:
            return super().sums(table, platform)
        running, mean = (part.astype(table.dtype) for part in running_sums(table))
        sampler = self.with_capacity(self.n if is_tracing() else table_rows(self.n))
        function = Partial(_block_sums, sampler, pad_rows(running, table_rows(len(running))), mean)
        return Kernel(function, 32 * self.most_blocks * table.shape[1], 16 * self.most_blocks)

    def _begins(self, lengths: Array, n: Array) -> Array:
        """The sum of the lengths before each, up to n."""
        if self.n > 2**22:
            before = jnp.concatenate([jnp.zeros(1, jnp.int32), lengths[:-1]])
            limit = n.astype(jnp.uint32)
            add = lambda a, b: jnp.minimum(a + b, limit)  # noqa: E731
            return lax.associative_scan(add, before.astype(jnp.uint32)).astype(jnp.int32)
        # Sums up to n are exact in float32, and the others only need to exceed it.
        lengths = lengths.astype(jnp.float32)
        return jnp.minimum(running_total(lengths, lengths.dtype) - lengths, n).astype(jnp.int32)


def _round_up(blocks: int) -> int:
    return blocks if is_tracing() else bucket(blocks)


def _block_sums(
    sampler: RandomBlocks, running: Array, mean: Array, replicate: Array
) -> tuple[Array, Array]:
    starts, _, lengths = sampler.blocks(replicate)
    count = jnp.asarray(sampler.rows, running.dtype)
    ends = stored(starts + lengths)
    sums = [stored(take(each, ends) - take(each, starts)).sum() for each in running.T]
    return jnp.stack(sums) + count * mean, count
