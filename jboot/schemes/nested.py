"""Resamples of resamples."""

import dataclasses
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.segments import pick
from jboot.core.trees import Value
from jboot.draws import Stream
from jboot.schemes.gather import FEW_COLUMNS, gather_sums
from jboot.schemes.independent import IndependentRows, Uniform
from jboot.schemes.sampler import RowSampler, Sampler


class Nested(RowSampler):
    """Replicate r takes the rows of outer[r // each] that `inner` draws.

    Attributes:
        first: The number of `inner`'s replicate for r = 0.
        period: After how many replicates `inner` starts again.
    """

    outer: Array
    inner: RowSampler
    each: Array
    first: Array
    period: Array

    @property
    def size(self) -> int | None:
        return self.inner.size

    @property
    def live(self) -> Array:
        return self.inner.live

    def with_capacity(self, rows: int) -> Self:
        outer = pad_rows(self.outer.T, rows).T
        return dataclasses.replace(self, n=rows, outer=outer, inner=self.inner.with_capacity(rows))

    def indices(self, replicate: Array) -> Array:
        start, number = self._locate(replicate)
        return take(self.outer.ravel(), start + self.inner.indices(number))

    def sums(self, table: Array, platform: str) -> Kernel:
        """The outer resamples' rows, end to end, are the table that the inner draws read."""
        inner = self.inner
        if table.shape[1] > FEW_COLUMNS or not isinstance(inner, IndependentRows):
            return super().sums(table, platform)
        drawn = pick(table, self.outer.ravel())
        kernel = gather_sums(drawn, inner.draws, inner.length, inner.seed, platform)
        return kernel._replace(function=Partial(_shifted_sums, self, kernel.function))

    def _locate(self, replicate: Array) -> tuple[Array, Array]:
        """Where its outer resample begins, and its inner number."""
        which = jnp.minimum(replicate // self.each, len(self.outer) - 1).astype(jnp.int32)
        return which * self.n, (self.first + replicate) % self.period


def reseeded(sampler: Any, stream: int) -> Sampler:
    """The same law, on a stream of its own."""
    seed = namespace(sampler.seed).concatenate([sampler.seed, np.array([0, stream], np.uint32)])
    return dataclasses.replace(sampler, seed=seed)


class _Shifted(Value):
    draws: Uniform
    start: Array

    @property
    def size(self) -> Array:
        return self.draws.size

    @property
    def lanes(self) -> int:
        return self.draws.lanes

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        return [rows + self.start for rows in self.draws.by_word(stream, words)]


def _shifted_sums(sampler: Nested, sums: Any, replicate: Array) -> tuple[Array, Array]:
    start, number = sampler._locate(replicate)
    return dataclasses.replace(sums, draws=_Shifted(sums.draws, start))(number)
