"""Efron's bootstrap: rows drawn independently, with replacement."""

import dataclasses
from typing import ClassVar, Self

import jax.numpy as jnp

from jboot.core.arrays import Array, bucket, stored, take
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for
from jboot.schemes import pieces
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme
from jboot.schemes.gather import gather_sums, suits
from jboot.schemes.sampler import RowSampler, stream_of


class IID(Scheme, Value):
    """The default: n of the n rows, with replacement (Efron 1979). For independent rows.

    >>> jboot.indices(4, key=0, n_resamples=3, scheme=schemes.IID()).shape
    (3, 4)
    """

    methods: ClassVar = WITH_JACKKNIFE

    def bind(self, request: Request) -> Bound:
        return Bound(IndependentRows.of(request.sample.n, request.seed))


class Uniform(Value):
    """`size` draws from n rows. Neither is part of a compiled program's identity."""

    n: Array
    size: Array
    lanes: int = static()

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        return stream.integers_by_word(words, self.n, self.lanes)


class IndependentRows(RowSampler):
    seed: Array
    draws: Uniform
    length: int = static()

    @classmethod
    def of(cls, n: int, seed: Array, size: int | None = None) -> Self:
        return cls(n, seed, Uniform(n, size or n, lanes_for(n)), size or n)

    @property
    def size(self) -> int:
        return self.length

    @property
    def live(self) -> Array:
        return self.draws.size

    @property
    def stands_for(self) -> Array:
        return self.draws.n / self.draws.size

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows, length=min(bucket(self.length), rows))

    def indices(self, replicate: Array) -> Array:
        positions = jnp.arange(self.length, dtype=jnp.uint32)
        return stream_of(self.seed, replicate).integers_at(
            positions, self.draws.n, self.draws.lanes
        )

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        # The arrays fix n already, and a constant makes the draw faster.
        rows = stream_of(self.seed, replicate).integers(self.n, self.length)
        rows = stored(rows) if len(arrays) > 1 else rows
        return [take(array, rows) for array in arrays]

    def sums(self, table: Array, platform: str) -> Kernel:
        if not suits(table, platform):
            return super().sums(table, platform)
        return gather_sums(table, self.draws, self.length, self.seed, platform)

    def lone_sums(self, table: Array, platform: str) -> Kernel:
        if self.length == self.n and pieces.suits(table):
            return pieces.sums_by_piece(table, self.seed, platform)
        return self.sums(table, platform)
