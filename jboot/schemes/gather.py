"""The fused kernel behind means and moments: draw, gather and add, storing no resample."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import Array, bucket, ceil_div, is_tracing, pad_rows, power_of_two, take
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream
from jboot.schemes.sampler import stream_of

# With more columns than this, counting the rows and multiplying is faster.
MOST_COLUMNS = 7
_SHORT = 4096
_DRAWS_PER_STEP = 8


class Draws(Protocol):
    """A pytree that says which rows a resample holds, `lanes` of them for each random word."""

    @property
    def size(self) -> Array: ...

    @property
    def lanes(self) -> int: ...

    def by_word(self, stream: Stream, words: Array) -> list[Array]: ...


def table_rows(n: int) -> int:
    """Room for n rows and one more, padded so that nearby n share a compiled program."""
    if is_tracing():
        return n + 1
    # Padding here is never read, so it can be generous until its memory matters.
    return bucket(n + 1) if n > 2**17 else power_of_two(max(n, _SHORT)) + 1


def gather_sums(
    table: Array,
    draws: Draws,
    most: int,
    seed: Array,
    platform: str,
    total: Array = None,
    narrow: int = _SHORT,
) -> Kernel:
    """A kernel for the column sums of the drawn rows of `table`, and the number of rows summed.

    Args:
        most: A bound on `draws.size`, which may be traced.
        total: The number of rows summed, if that is not the number drawn.
        narrow: Up to this many words, a CPU works across replicates rather than along rows.
    """
    words = ceil_div(most, draws.lanes)
    if platform == "cpu":
        # A short sample is vectorised across replicates. A long one is vectorised along its
        # rows, in few enough steps that float32 partial sums stay accurate.
        width = 1 if words <= narrow else max(power_of_two(words) // 2048, 128)
        unroll = _DRAWS_PER_STEP // draws.lanes
    else:
        # One step, which fuses into one reduction: a loop would launch a kernel for each.
        width, unroll = words if is_tracing() else bucket(words), 1
    # Draws past the end of a resample are pointed at a last row of zeros.
    table = pad_rows(table, table_rows(len(table)))
    row_bytes = table.shape[1] * table.dtype.itemsize
    if platform == "cpu":
        touched = width * unroll * draws.lanes * row_bytes
    else:
        # Partial sums; but in a user's loop XLA may store the rows drawn.
        touched = 8 * most if is_tracing() else table.shape[1] * (width // 32 + 16)
    steps = ceil_div(words, unroll * width) if platform == "cpu" else None
    total = draws.size if total is None else total
    function = _GatherSums(table, draws, seed, steps, total, width, unroll)
    return Kernel(function, max(touched, 64), most * ceil_div(table.shape[1], 2))


class _GatherSums(Value):
    table: Array
    draws: Draws
    seed: Array
    steps: Array | None
    total: Array
    width: int = static()
    unroll: int = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        stream = stream_of(self.seed, replicate)
        sums = self._at_once(stream) if self.steps is None else self._in_steps(stream, self.steps)
        return sums, jnp.asarray(self.total, self.table.dtype)

    def _at_once(self, stream: Stream) -> Array:
        """The one form that XLA fuses whole on a GPU, for any number of columns.

        Each column works out its own draws, and each entry reads at most two rows; work that is
        shared more widely gets stored. Draws go on the minor axis, which reduces fastest.
        """
        columns, parts = self.table.shape[1], 1 if self.draws.lanes <= 2 else self.draws.lanes
        places = lax.broadcasted_iota(jnp.uint32, (columns, self.width * parts), 1)
        drawn = self.rows(stream, places // parts)
        if parts > 1:
            drawn = [lax.select_n((places % parts).astype(jnp.int32), *drawn)]
        wide = int if self.table.size >= 2**31 else jnp.int32
        offsets = jnp.arange(columns, dtype=wide)[:, None]
        entries = [rows.astype(wide) * columns + offsets for rows in drawn]
        return added([take(self.table.ravel(), each) for each in entries]).sum(axis=1)

    def _in_steps(self, stream: Stream, steps: Array) -> Array:
        def step(number: Array) -> Array:
            first = jnp.asarray(number, jnp.uint32) * (self.unroll * self.width)
            return added([_tile(self, stream, first + i * self.width) for i in range(self.unroll)])

        # Differentiation would otherwise store every index.
        step = jax.checkpoint(step) if isinstance(steps, int) else step
        zeros = jnp.zeros((self.width, self.table.shape[1]), self.table.dtype)
        partial = lax.fori_loop(0, steps, lambda i, sums: sums + step(i), zeros)
        # XLA reduces down a narrow matrix ten times more slowly than along its columns.
        return jnp.stack([column.sum() for column in partial.T])

    def rows(self, stream: Stream, words: Array) -> list[Array]:
        """The rows drawn by those words, one array for each lane."""
        size, lanes = jnp.asarray(self.draws.size, jnp.uint32), self.draws.lanes
        return [
            jnp.where(words * lanes + lane < size, rows, len(self.table) - 1)
            for lane, rows in enumerate(self.draws.by_word(stream, words))
        ]


@jax.jit
def _tile(kernel: _GatherSums, stream: Stream, first: Array) -> Array:
    words = first + jnp.arange(kernel.width, dtype=jnp.uint32)
    return added([take(kernel.table, rows) for rows in kernel.rows(stream, words)])


def added(parts: list[Array]) -> Array:
    return sum(parts[1:], parts[0])
