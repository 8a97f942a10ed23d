"""The fused kernel behind means and moments: draw, gather and add, storing no resample."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import Array, bucket, ceil_div, is_tracing, pad_rows, power_of_two, take
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.draws import Stream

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


def gather_sums(table: Array, draws: Draws, seed: Array, platform: str) -> Kernel:
    """A kernel for the column sums of the drawn rows of `table`, and their number."""
    words = ceil_div(draws.size, draws.lanes)
    if platform == "cpu":
        # A short sample is vectorised across replicates. A long one is vectorised along its
        # rows, in few enough steps that float32 partial sums stay accurate.
        width = 1 if words <= _SHORT else max(power_of_two(words) // 2048, 128)
        unroll = _DRAWS_PER_STEP // draws.lanes
    else:
        # One step, which fuses into one reduction: a loop would launch a kernel for each.
        width, unroll = words if is_tracing() else bucket(words), 1
    # Draws past the end of a resample are pointed at a last row of zeros.
    table = pad_rows(table, len(table) + 1 if is_tracing() else bucket(max(len(table), _SHORT) + 1))
    touched = (
        width * unroll * draws.lanes * table.shape[1] * table.dtype.itemsize
        if platform == "cpu"
        else 0
    )
    function = _GatherSums(table, draws, seed, width, unroll, looped=platform == "cpu")
    return Kernel(function, max(touched, 64), draws.size * ceil_div(table.shape[1], 2))


class _GatherSums(Value):
    table: Array
    draws: Draws
    seed: Array
    width: int = static()
    unroll: int = static()
    looped: bool = static()

    def __call__(self, replicate: Array) -> tuple[Array, Array]:
        stream = Stream.from_seed(self.seed).child(replicate)
        if self.looped:
            steps = ceil_div(ceil_div(self.draws.size, self.draws.lanes), self.unroll * self.width)
            # Differentiation would otherwise store every index.
            step = jax.checkpoint(self._step) if isinstance(steps, int) else self._step
            zeros = jnp.zeros((self.width, self.table.shape[1]), self.table.dtype)
            partial = lax.fori_loop(0, steps, lambda i, sums: sums + step(stream, i), zeros)
        else:
            partial = self._step(stream, 0)
        return partial.sum(axis=0), jnp.asarray(self.draws.size, self.table.dtype)

    def _step(self, stream: Stream, step: Array) -> Array:
        first = jnp.asarray(step, jnp.uint32) * (self.unroll * self.width)
        parts = [_word_sums(self, stream, first + i * self.width) for i in range(self.unroll)]
        return sum(parts[1:], parts[0])


@jax.jit
def _word_sums(kernel: _GatherSums, stream: Stream, first: Array) -> Array:
    words = first + jnp.arange(kernel.width, dtype=jnp.uint32)
    size, zeros = jnp.asarray(kernel.draws.size, jnp.uint32), len(kernel.table) - 1
    parts = [
        take(kernel.table, jnp.where(words * kernel.draws.lanes + lane < size, rows, zeros))
        for lane, rows in enumerate(kernel.draws.by_word(stream, words))
    ]
    return sum(parts[1:], parts[0])
