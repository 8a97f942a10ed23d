"""Reading some rows of data that may be far larger than memory, and inflating them to all."""

import dataclasses
import math
from typing import Any, NoReturn, Self

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array
from jboot.draws.counts import Multinomial
from jboot.draws.subsets import host_words
from jboot.inputs import Argument, Sample
from jboot.schemes.sampler import Sampler, stream_of


def distinct_rows(seed: Array, n: int, size: int) -> np.ndarray:
    """The first `size` distinct rows of a run of uniform draws, ascending. n may exceed 2³²."""
    if size > n // 2:
        return np.setdiff1d(np.arange(n), distinct_rows(seed, n, n - size), assume_unique=True)
    count = int(-1.05 * n * math.log1p(-size / n)) + 32
    while True:
        drawn = host_words(seed, count) % np.uint64(n)
        # Each round draws only as many as are missing, and so cannot pass the last one needed.
        rows, used = drawn[:0], 0
        while (missing := size - len(rows)) and used + missing <= count:
            rows, used = np.sort(np.append(rows, drawn[used : used + missing])), used + missing
            rows = rows[np.append(True, rows[1:] != rows[:-1])]
        if not missing:
            return rows.astype(np.int64)
        count *= 2


def taken(samples: list[Sample], rows: list[Any]) -> Any:
    """Some rows of each sample, as a user would pass them. No other row is read."""

    def own(argument: Argument, chosen: Any) -> Any:
        return argument.structure.unflatten([holder.select(chosen) for holder in argument.holders])

    return tuple(own(a, r) for s, r in zip(samples, rows, strict=True) for a in s.arguments)


class Inflated(Sampler):
    """Counts of a subset's rows that sum to the full size. Number 0 shares that out evenly."""

    seed: Array
    law: Multinomial
    even: Array

    @classmethod
    def of(cls, seed: Array, rows: int, total: int) -> Self:
        return cls(rows, seed, Multinomial.of(total, rows), total / rows)

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows)

    def weights(self, replicate: Array) -> Array:
        counts = self.law.draw(stream_of(self.seed, replicate), self.n).astype(float)
        even = jnp.where(jnp.arange(self.n, dtype=jnp.int32) < self.law.cells, self.even, 0)
        return jnp.where(replicate == 0, even, counts)

    def indices(self, replicate: Array) -> NoReturn:
        raise TypeError(
            "little_bootstraps holds each resample as counts, so it needs a built-in or a function "
            "of weights. For example, write lambda x: x.mean() as "
            "jboot.weighted(lambda x, weights: weights @ x / weights.sum())."
        )
