"""Blocks of a fixed length, for time series."""

import dataclasses
import numbers
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, ceil_div, is_traced, namespace, pad_rows, stored
from jboot.core.kernel import Kernel
from jboot.core.segments import pick
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.block_length import chosen_length
from jboot.schemes.gather import gather_sums, suits
from jboot.schemes.independent import Uniform
from jboot.schemes.sampler import RowSampler, Sampler, stream_of


class BlockScheme(Scheme, Value):
    length: Any = static(default=None)

    random_lengths: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.length is None:
            return
        if not isinstance(self.length, numbers.Real) or isinstance(self.length, bool):
            raise TypeError(f"A block's length must be a fixed number, not {self.length!r}.")
        length = float(self.length)
        if not (length.is_integer() or self.random_lengths) or not 1 <= length < 2**31:
            kind = "number" if self.random_lengths else "whole number"
            raise ValueError(f"A block's length must be a {kind} from 1 up, not {self.length}.")
        object.__setattr__(self, "length", int(length) if length.is_integer() else length)

    def __repr__(self) -> str:
        return settings(self, length=self.length)

    def bind(self, request: Request) -> Bound:
        n, length = request.sample.n, self.length
        if length is None:
            data = request.sample.matrix(f"{type(self).__name__} with no length", strict=False)
            length = chosen_length(data, request.influence(), self.random_lengths)
        elif length > n:
            raise ValueError(
                f"A block of {length:,} rows is longer than the series of {n:,}. "
                "Use a shorter length, or leave it out to have it chosen from the data."
            )
        return Bound(self.sampler(n, length, request.seed), {"block length": length})

    def sampler(self, n: int, length: Array, seed: Array) -> Sampler:
        raise NotImplementedError


class MovingBlock(BlockScheme):
    """Join blocks of `length` consecutive rows from anywhere in the series (Künsch 1989).

    Rows near the ends are drawn less often, so the replicates are slightly off centre;
    `CircularBlock` avoids that. With no length, one is chosen from the data.

    >>> np.diff(jboot.indices(9, key=0, n_resamples=1, scheme=schemes.MovingBlock(3))[0, :3])
    array([1, 1], dtype=int32)
    """

    def sampler(self, n: int, length: Array, seed: Array) -> Sampler:
        return FixedBlocks.of(n, length, n - length + 1, seed)


class CircularBlock(BlockScheme):
    """Like `MovingBlock`, with the series wrapped into a circle (Politis and Romano 1992).

    Every row is then equally likely. With no length, one is chosen from the data.

    >>> result = jboot.bootstrap(np.sin(np.arange(200) / 3), np.mean, key=0,
    ...                          scheme=schemes.CircularBlock(10))
    >>> int(result.chosen["block length"])
    10
    """

    def sampler(self, n: int, length: Array, seed: Array) -> Sampler:
        return FixedBlocks.of(n, length, n, seed)


class FixedBlocks(RowSampler):
    """Position p of a resample is offsets[p] past the start of its block number blocks[p]."""

    seed: Array
    starts: Uniform
    rows: Array
    length: Array
    blocks: Array
    offsets: Array
    known_length: int | None = static()

    @classmethod
    def of(cls, n: int, length: Array, choices: Array, seed: Array) -> Self:
        blocks, offsets = namespace(length).divmod(np.arange(n, dtype=np.int32), length)
        starts = Uniform(choices, ceil_div(n, length), lanes_for(n))
        return cls(
            n, seed, starts, n, length, blocks, offsets, None if is_traced(length) else length
        )

    @property
    def live(self) -> Array:
        return self.rows

    def with_capacity(self, rows: int) -> Self:
        blocks, offsets = pad_rows(self.blocks, rows), pad_rows(self.offsets, rows)
        return dataclasses.replace(self, n=rows, blocks=blocks, offsets=offsets, known_length=None)

    def indices(self, replicate: Array) -> Array:
        stream = stream_of(self.seed, replicate)
        starts = stream.integers_at(self.blocks, self.starts.n, self.starts.lanes)
        return wrapped(starts, self.offsets, self.rows)

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        """Long enough blocks are copied whole."""
        if (length := self.known_length) is None or length < 8:
            return super().resample(replicate, arrays)
        numbers = jnp.arange(ceil_div(self.n, length), dtype=jnp.uint32)
        starts = stored(
            stream_of(self.seed, replicate).integers_at(numbers, self.starts.n, self.starts.lanes)
        )

        def joined(array: Array) -> Array:
            circle = stored(jnp.concatenate([array, array[: length - 1]]))
            blocks = jax.vmap(
                lambda start: lax.dynamic_slice_in_dim(
                    circle, start, length, allow_negative_indices=False
                )
            )(starts)
            return stored(blocks).reshape(-1, *array.shape[1:])[: self.n]

        return list(map(joined, arrays))

    def sums(self, table: Array, platform: str) -> Kernel:
        """One draw for each block, from a table of block sums."""
        if not suits(table, platform):
            return super().sums(table, platform)
        xp, n, blocks = namespace(table, self.length), self.n, self.starts.size
        running, mean = running_sums(table)
        last, starts = n - (blocks - 1) * self.length, np.arange(n, dtype=np.int32)
        windows = xp.concatenate(
            [
                pick(running, starts + size) - running[:n] + size * mean
                for size in (self.length, last)
            ]
        )
        most = n if is_traced(blocks) else blocks
        draws = _Blocks(self.starts, n)
        return gather_sums(windows.astype(table.dtype), draws, most, self.seed, platform, total=n)


class _Blocks(Value):
    """Starts, with the last block's moved on to the sums of blocks that are cut short."""

    starts: Uniform
    shift: Array

    @property
    def size(self) -> Array:
        return self.starts.size

    @property
    def lanes(self) -> int:
        return self.starts.lanes

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        last, shift = jnp.asarray(self.size - 1, jnp.uint32), jnp.asarray(self.shift, jnp.int32)
        return [
            rows + jnp.where(words * self.lanes + lane == last, shift, 0)
            for lane, rows in enumerate(self.starts.by_word(stream, words))
        ]


def wrapped(starts: Array, offsets: Array, n: Array) -> Array:
    """(starts + offsets) mod n, for both below n, with no division and no overflow."""
    n = jnp.asarray(n, jnp.int32)
    rows = starts - n + offsets
    return jnp.where(rows < 0, rows + n, rows)


def running_sums(table: Array) -> tuple[Array, Array]:
    """Sums of the first 0, …, 2n rows around the circle, less the mean row; and that mean.

    Without the mean the sums would grow, and their differences lose precision.
    """
    xp = namespace(table)
    table = table.astype(float, copy=False) if xp is np else table
    mean = table.mean(axis=0)
    once = xp.cumsum(table - mean, axis=0)
    return xp.concatenate([xp.zeros_like(once[:1]), once, once[-1] + once]), mean
