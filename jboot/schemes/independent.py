"""Efron's bootstrap: rows drawn independently, with replacement."""

import dataclasses

import jax.numpy as jnp

from jboot.core.arrays import Array, bucket, is_tracing
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for
from jboot.inputs import Sample
from jboot.schemes.base import Scheme
from jboot.schemes.gather import MOST_COLUMNS, gather_sums
from jboot.schemes.sampler import RandomSampler, Sampler, Weigher, tally


@dataclasses.dataclass(frozen=True)
class IID(Scheme):
    """The default: n of the n rows, with replacement (Efron 1979). For independent rows."""

    def sampler(self, sample: Sample, seed: Array) -> Sampler:
        return IndependentRows(sample.n, seed)


class Uniform(Value):
    """`size` draws from n rows. Neither is part of a compiled program's identity."""

    n: Array
    size: Array
    lanes: int = static()

    @classmethod
    def of(cls, n: int, size: int) -> "Uniform":
        return cls(n, size, lanes_for(n))

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        return stream.integers_by_word(words, self.n, self.lanes)


class IndependentRows(RandomSampler):
    def indices(self, replicate: Array) -> Array:
        return self.stream(replicate).integers(self.n, self.size)

    def weigher(self) -> Weigher:
        if is_tracing():
            return super().weigher()
        rows = bucket(self.n)
        return Weigher(_Counts(Uniform.of(self.n, self.size), self.seed, rows), rows)

    def sums(self, table: Array, platform: str) -> Kernel:
        if table.shape[1] > MOST_COLUMNS:
            return super().sums(table, platform)
        return gather_sums(table, Uniform.of(self.n, self.size), self.seed, platform)


class _Counts(Value):
    draws: Uniform
    seed: Array
    rows: int = static()

    def __call__(self, replicate: Array) -> Array:
        stream = Stream.from_seed(self.seed).child(replicate)
        positions = jnp.arange(self.rows, dtype=jnp.int32)
        drawn = stream.integers_at(positions, self.draws.n, self.draws.lanes)
        return tally(drawn, self.rows, (positions < self.draws.size).astype(jnp.int32))
