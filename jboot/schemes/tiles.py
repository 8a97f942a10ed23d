"""Adding up the rows of a table on a CPU, in the shape that XLA compiles best.

One loop draws row numbers with vector arithmetic, and packs several into each word. A second
unpacks them in scalar registers, and adds each row, all its columns at once, with one vector load.
Fused into one loop, either half would spoil the other. But with x64 off there are no such words,
and there one fused loop is best.
"""

import functools
import operator
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, ceil_div, power_of_two, stored, take, x64_enabled

# A replicate reads this many packed words in a step. With fewer, LLVM unrolls the loop over columns
# and then leaves it scalar. Past 15, XLA stops inlining the masks, and checks every row's range.
WORDS = 12
# What a core's own cache holds, counting float64 whatever the type.
CACHED_VALUES = 2**17


def vector_width(columns: int) -> int:
    """Columns with the padding that makes a row whole vectors. One column needs none."""
    return 1 if columns == 1 else 4 if columns <= 4 else 8 * ceil_div(columns, 8)


def sum_of_rows(table: Array, rows: list[Array], width: int) -> Array:
    """`width` sums of the rows of `table` that are named by equal runs of each vector."""
    if not x64_enabled():
        return added([take(table, run) for each in rows for run in each.reshape(-1, width)])
    bits = (len(table) - 1).bit_length()
    fields = 4 if bits <= 16 else 2
    arrays = []
    for number, start in enumerate(range(0, len(rows), fields)):
        # Each array has masks of its own, for the reason given at `WORDS`.
        places = tuple(range(number, 64, 64 // fields))
        each = zip(rows[start:], places, strict=False)
        word = functools.reduce(operator.or_, (x.astype(jnp.uint64) << at for x, at in each))
        arrays.append((word, places))
    return sum_of_fields(table, arrays, width)


def sum_of_fields(table: Array, words: list[tuple[Array, tuple[int, ...]]], width: int) -> Array:
    """The same from vectors of packed words, each with the lowest bit of every field."""
    arrays, places = zip(*words, strict=True)
    return _sum_of_fields(places, table, [each.reshape(width, -1) for each in stored(arrays)])


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _sum_of_fields(places: tuple[tuple[int, ...], ...], table: Array, arrays: list[Array]) -> Array:
    return added(
        [
            _rows_of_word(table, lax.index_in_dim(array, j, -1, keepdims=False), own)
            for array, own in zip(arrays, places, strict=True)
            for j in range(array.shape[-1])
        ]
    )


@_sum_of_fields.defjvp
def _in_one_gather(places: tuple, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """A gradient is then one scatter, and not one for each row."""
    (table, arrays), (change, _) = primals, tangents
    each = zip(arrays, places, strict=True)
    rows = [_field(array, place, len(table)) for array, own in each for place in own]
    return _sum_of_fields(places, *primals), take(change, jnp.concatenate(rows, -1)).sum(axis=-2)


@functools.partial(jax.jit, static_argnums=2)
def _rows_of_word(table: Array, word: Array, places: tuple[int, ...]) -> Array:
    return added([take(table, _field(word, place, len(table))) for place in places])


def _field(word: Array, place: int, table_rows: int) -> Array:
    """If the rows are a power of two, the mask proves the range, and XLA's check disappears."""
    mask = np.uint64(power_of_two(table_rows) - 1 << place)
    return ((word & mask) >> place).astype(jnp.int32)


def added(parts: list[Array]) -> Array:
    """In pairs, so that additions need not wait for one another."""
    half = len(parts) // 2
    return lax.add(added(parts[:half]), added(parts[half:])) if half else parts[0]


def accumulated(step: Callable[[Array], Array], steps: Array, zeros: Array, long: bool) -> Array:
    """The sum of that many steps. If they may be thousands, float32 needs Kahan's correction."""
    # Differentiation would otherwise store every row number.
    step = jax.checkpoint(step) if isinstance(steps, int) else step
    if not long or zeros.dtype != np.float32:
        return lax.fori_loop(0, steps, lambda number, sums: sums + step(number), zeros)

    def add(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        sums, term = state[0], stored(step(number) + state[1])
        return sums + term, term - (sums + term - sums)

    return lax.fori_loop(0, steps, add, (zeros, zeros))[0]
