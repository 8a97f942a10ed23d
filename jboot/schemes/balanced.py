"""Resamples that use every row equally often."""

import dataclasses
import math
from typing import ClassVar, Self

import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import Array
from jboot.core.trees import Value
from jboot.draws import Stream
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme
from jboot.schemes.blocks import wrapped
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import RowSampler


class Balanced(Scheme, Value):
    """Every row appears exactly B times in the B resamples (Davison, Hinkley, Schechtman 1986).

    That removes most of the simulation error from the bias, and does little for intervals. The
    resamples depend on `n_resamples`, so a run cannot be resumed.

    >>> jboot.weights(3, key=0, n_resamples=100, scheme=schemes.Balanced()).sum(axis=0)
    array([100, 100, 100])
    """

    methods: ClassVar = WITH_JACKKNIFE
    resumable: ClassVar = False

    def bind(self, request: Request) -> Bound:
        n, copies = request.sample.n, request.n_resamples
        # Each round leaves two entries related with a chance of about 1 / min(n, B).
        rounds = max(math.ceil(20 / math.log2(max(min(n, copies), 2))), 3)
        return Bound(_Shuffled(n, request.seed, n, copies, rounds))


class _Shuffled(RowSampler):
    """B copies of the rows under a keyed permutation, which is never stored.

    It is a Feistel network on (row, copy): each coordinate in turn is shifted by a random function
    of the other (Black and Rogaway 2002).
    """

    seed: Array
    rows: Array
    copies: Array
    rounds: Array

    @property
    def live(self) -> Array:
        return self.rows

    def textbook(self) -> IndependentRows:
        return IndependentRows.of(self.n, self.seed)

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows)

    def indices(self, replicate: Array) -> Array:
        stream = Stream.from_seed(self.seed)

        def mix(number: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
            row, copy = pair
            shift = stream.child(2 * number).integers_at(row, self.copies, 1)
            copy = wrapped(copy, shift, self.copies)
            shift = stream.child(2 * number + 1).integers_at(copy, self.rows, 1)
            return wrapped(row, shift, self.rows), copy

        row = jnp.minimum(jnp.arange(self.n), self.rows - 1).astype(jnp.int32)
        copy = jnp.full(self.n, replicate % self.copies, jnp.int32)
        return lax.fori_loop(0, self.rounds, mix, (row, copy))[0]
