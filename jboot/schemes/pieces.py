"""The sums of a long sample's resample, drawn a cache-sized piece at a time.

Drawing n rows from anywhere waits on memory for each. The same law comes from first splitting the
n draws among the pieces multinomially. That split is made as in `draws.counts.Multinomial`: Poisson
counts with a total just under n, topped up by draws from anywhere.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, bucket, is_tracing, take
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for, words
from jboot.draws.counts import Poisson, just_under, until_just_under
from jboot.schemes.gather import added, gather_sums
from jboot.schemes.independent import Uniform
from jboot.schemes.sampler import stream_of

# Shorter samples gain a quarter, which is less than this takes to compile.
FEWEST_ROWS = 2**18
# A word holds five rows of a piece, with no multiplication.
_BITS, _LANES = 12, 5
_PIECE = 2**_BITS
# Two words for each of this many places hold more draws than a piece's table ever gives.
_WIDTH, _UNROLL = 456, 2


def sums_by_piece(table: Array, seed: Array, platform: str) -> Kernel:
    """A kernel for the column sums of n rows drawn with replacement, and for n."""
    n, (share, most_added) = len(table), just_under(len(table))
    whole, left = divmod(n, _PIECE)
    laws = Poisson.of(share * _PIECE), Poisson.of(share * left, like=_PIECE)
    # The rows past the last whole piece, and the draws that top up, are few.
    draws = _Rest(Uniform(n, 0, min(lanes_for(n), 2)), whole * _PIECE, 0)
    rest = gather_sums(table, draws, laws[1].largest + most_added + 2, seed, platform, n, narrow=0)
    room = whole if is_tracing() else bucket(whole)
    function = _ByPiece(seed, rest.function, laws, whole, most_added, room)
    footprint = max(16 * _WIDTH * table[:1].nbytes, 8 * room)
    return Kernel(function, footprint, n * (1 + table.shape[1] // 2))


class _Rest(Value):
    """The first `in_last` draws are from the rows past `start`, and then come `anywhere`'s."""

    anywhere: Uniform
    start: Array
    in_last: Array

    @property
    def lanes(self) -> int:
        return self.anywhere.lanes

    @property
    def size(self) -> Array:
        return self._words * self.lanes + self.anywhere.size

    @property
    def _words(self) -> Array:
        return (self.in_last + self.lanes - 1) // self.lanes

    def by_word(self, stream: Stream, places: Array) -> list[Array]:
        n, start = (jnp.asarray(each, jnp.int32) for each in (self.anywhere.n, self.start))
        first = jnp.where(places < self._words, start, 0)
        drawn = stream.integers_by_word(places, n - first, self.lanes)
        spare = [
            (places < self._words) & (places * self.lanes + i >= self.in_last)
            for i in range(self.lanes)
        ]
        return [jnp.where(flag, n, first + rows) for flag, rows in zip(spare, drawn, strict=True)]


class _ByPiece(Value):
    seed: Array
    rest: Any
    laws: tuple[Poisson, Poisson]
    pieces: Array
    most_added: Array
    room: int = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        stream, table, anywhere = (
            stream_of(self.seed, replicate),
            self.rest.table,
            self.rest.draws.anywhere,
        )
        # The root's first words are the rest's draws.
        splits, within = (stream.child(np.uint32(2**32 - i)) for i in (1, 2))

        def split(stream: Stream) -> tuple[Any, Array]:
            real = jnp.arange(self.room, dtype=jnp.int32) < self.pieces
            counts = jnp.where(real, self.laws[0].draw(stream.child(0), self.room), 0)
            (last,) = self.laws[1].draw(stream.child(1), 1)
            return (counts, last), jnp.asarray(anywhere.n, jnp.int32) - counts.sum(
                dtype=jnp.int32
            ) - last

        (counts, last), missing = until_just_under(split, splits, self.most_added)

        def piece(number: Array) -> Array:
            own, count = within.child(number), take(counts, number)
            first, parts = jnp.asarray(number, jnp.int32) * _PIECE, []
            for turn in range(_UNROLL):
                places = jnp.arange(turn * _WIDTH, (turn + 1) * _WIDTH, dtype=jnp.int32)
                word = own.words(places)
                for lane in range(_LANES):
                    rows = first + words.field(word, lane * _BITS, _BITS)
                    parts.append(
                        take(table, jnp.where(places * _LANES + lane < count, rows, len(table) - 1))
                    )
            return added(parts)

        # Differentiation would otherwise store every index.
        piece = jax.checkpoint(piece) if isinstance(self.pieces, int) else piece
        zeros = jnp.zeros((_WIDTH, table.shape[1]), table.dtype)
        partial = lax.fori_loop(0, self.pieces, lambda i, sums: sums + piece(i), zeros)
        draws = _Rest(dataclasses.replace(anywhere, size=missing), self.rest.draws.start, last)
        sums, total = dataclasses.replace(self.rest, draws=draws)(replicate)
        return sums + jnp.stack([column.sum() for column in partial.T]), total
