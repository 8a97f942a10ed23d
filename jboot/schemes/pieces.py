"""The sums of a long sample's resample, drawn a cache-sized piece at a time.

Drawing n rows from anywhere waits on memory for each. The same law comes from first splitting the
n draws among the pieces multinomially. Given their total, independent Poisson counts are
multinomial, so counts with a total just under n are topped up by draws from anywhere.
"""

import dataclasses
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, bucket, ceil_div, is_tracing, padded, stored, take, x64_enabled
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for, words
from jboot.draws.counts import Poisson
from jboot.schemes import gather, tiles
from jboot.schemes.sampler import stream_of

# A word holds five rows of a piece, with no multiplication. A spare bit marks those not drawn.
_PIECE, _BITS, _LANES = 2**10, 11, 5
_PLACES = tuple(range(0, _BITS * _LANES, _BITS))
_ROW_BITS = sum(_PIECE - 1 << place for place in _PLACES)
# These hold more draws than a piece's law ever gives.
_WORDS = 248
# The Poisson total exceeds n with a chance below 2⁻³², which is the resolution of its law.
_MARGIN = 6.3


def suits(table: Array) -> bool:
    """Whether the table would overflow the cache. It must not depend on the device or the type."""
    n, columns = table.shape
    overflows = n * tiles.vector_width(columns) > tiles.CACHED_VALUES
    return bool(overflows and n >= 8 * _PIECE and columns <= gather.MOST_COLUMNS)


def sums_by_piece(table: Array, seed: Array, platform: str) -> Kernel:
    """A kernel for the column sums of n rows drawn with replacement, and for n."""
    (n, columns), margin = table.shape, _MARGIN * math.sqrt(len(table))
    (whole, left), share = divmod(n, _PIECE), 1 - margin / n
    laws = Poisson.of(share * _PIECE), Poisson.of(share * left, like=_PIECE)
    # The rows past the last whole piece, and the draws that top up, are few.
    draws = _Rest(n, whole * _PIECE, 0, 0, min(lanes_for(n), 2))
    most = laws[1].largest + int(2 * margin) + 2
    rest = gather.gather_sums(table, draws, most, seed, platform, n)
    room = whole if is_tracing() else bucket(whole)
    function = _ByPiece(rest.function, laws, whole, room)
    if platform == "cpu":
        footprint = max(_WORDS * (8 + 2 * columns), 4 * room)
    else:
        footprint = 8 * n if is_tracing() else columns * n // 16
    return Kernel(function, footprint, n * ceil_div(columns, 4) // 2)


class _Rest(Value):
    """The first `in_last` draws are from the rows past `start`, and then some are from all n."""

    n: Array
    start: Array
    in_last: Array
    anywhere: Array
    lanes: int = static()

    @property
    def size(self) -> Array:
        return self._words * self.lanes + self.anywhere

    @property
    def _words(self) -> Array:
        return ceil_div(self.in_last, self.lanes)

    def by_word(self, stream: Stream, places: Array) -> list[Array]:
        n, start = (jnp.asarray(each, jnp.int32) for each in (self.n, self.start))
        places = places.astype(jnp.int32)
        is_last = places < self._words
        first = jnp.where(is_last, start, 0)
        return [
            jnp.where(is_last & (places * self.lanes + lane >= self.in_last), n, first + rows)
            for lane, rows in enumerate(stream.integers_by_word(places, n - first, self.lanes))
        ]


class _InPieces(Value):
    """The draws within every piece, end to end, for a GPU to add in one reduction."""

    counts: Array
    zero_row: int = static()

    size, lanes = np.uint32(2**32 - 1), _LANES

    def by_word(self, stream: Stream, places: Array) -> list[Array]:
        piece, within = jnp.divmod(places.astype(jnp.int32), _WORDS)
        count = take(self.counts, piece)
        return _rows(stream.words(places), within, count, piece * _PIECE, self.zero_row)


class _ByPiece(Value):
    rest: Any
    laws: tuple[Poisson, Poisson]
    pieces: Array
    room: int = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        rest, stream = self.rest, stream_of(self.rest.seed, replicate)
        real = jnp.arange(self.room, dtype=jnp.int32) < self.pieces
        counts = stored(jnp.where(real, self.laws[0].draw(stream.child(0), self.room), 0))
        (in_last,) = self.laws[1].draw(stream.child(1), 1)
        missing = jnp.asarray(rest.draws.n, jnp.int32) - counts.sum(dtype=jnp.int32) - in_last
        draws = dataclasses.replace(rest.draws, in_last=in_last, anywhere=jnp.maximum(missing, 0))
        if rest.steps is None:
            every, size = _InPieces(counts, len(rest.table) - 1), self.room * _WORDS
            sums = dataclasses.replace(rest, draws=every, width=size).of(stream.child(2))
        else:
            sums = self._in_turn(counts, stream.child(2))
        sums += dataclasses.replace(rest, draws=stored(draws)).of(stream.child(3))
        return sums, jnp.asarray(rest.total, sums.dtype)

    def _in_turn(self, counts: Array, stream: Stream) -> Array:
        table, columns = self.rest.table, self.rest.columns
        places = jnp.arange(_WORDS, dtype=jnp.int32)
        width, room = (
            (_WORDS // 8, tiles.vector_width(columns)) if x64_enabled() else (_WORDS, columns)
        )

        def piece(number: Array) -> Array:
            number = jnp.asarray(number, jnp.int32)
            own = lax.dynamic_slice_in_dim(table, number * _PIECE, _PIECE)
            own = stored(padded(own, (2 * _PIECE, room)))
            word, count = stream.words(number * _WORDS + places), take(counts, number)
            if not x64_enabled():
                return tiles.sum_of_rows(own, _rows(word, places, count, 0, len(own) - 1), width)
            # Fields past the count are filled with ones, which name a row of zeros.
            used = _BITS * (count - _LANES * places).clip(0, _LANES)
            word = word & np.uint64(_ROW_BITS) | np.uint64(2**64 - 1) << used.astype(jnp.uint64)
            return tiles.sum_of_fields(own, [(word, _PLACES)], width)

        zeros = jnp.zeros((width, room), table.dtype)
        return tiles.accumulated(piece, self.pieces, zeros, self.room > 256).sum(axis=0)[:columns]


def _rows(word: words.Word, places: Array, count: Array, first: Array, spare: int) -> list[Array]:
    """For each lane, the rows of the piece that begins at `first`; past its count, `spare`."""
    return [
        jnp.where(places * _LANES + lane < count, first + words.field(word, at, _BITS - 1), spare)
        for lane, at in enumerate(_PLACES)
    ]
