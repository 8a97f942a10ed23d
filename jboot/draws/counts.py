"""Poisson and multinomial counts in integer arithmetic: exact at any size, and on any device."""

import functools
import math
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, bucket, power_of_two, stored, take
from jboot.core.segments import tally
from jboot.core.trees import Value, static
from jboot.draws import words
from jboot.draws.stream import Stream, lanes_for

# Poisson(1) exceeds k when 32 random bits reach entry k. Beyond 12 the chance is below 2⁻³².
_THRESHOLDS = np.round(
    2**32 * np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
).astype(np.uint32)
# A Poisson total falls within this many standard deviations in all but 1 of 2,000 attempts.
_MARGIN = 3.5


def unit_poisson(bits: Array) -> Array:
    """Poisson(1) counts from 32 random bits each."""
    return sum((bits >= threshold).astype(jnp.int32) for threshold in _THRESHOLDS)


class Multinomial(Value):
    """How many of n uniform draws fall in each cell, at a cost that follows the cells and not n.

    Given their total, independent Poisson counts are multinomial. So counts with a total just
    under n are topped up by single draws; any other total is drawn again.

    Attributes:
        table: Walker's alias table for the Poisson law, which starts at `least`.
        mode: A typical count. Sums of the excess over it stay within 32 bits.
        shortfall: n less that count in every cell.
    """

    cells: Array
    table: Array
    least: Array
    mode: Array
    shortfall: Array
    most_added: int = static()
    lanes: int = static()

    @classmethod
    def of(cls, n: int, cells: int) -> Self:
        margin = _MARGIN * math.sqrt(n)
        rate = max(n - margin, n / 2) / cells
        (table, least), mode = _alias_table(rate), round(rate)
        numbers = np.array([least, mode, n - cells * mode], np.int32)
        return cls(
            np.int32(cells),
            table,
            numbers[0],
            numbers[1],
            numbers[2],
            bucket(int(2 * margin) + 1),
            lanes_for(cells),
        )

    def draw(self, stream: Stream, room: int) -> Array:
        """`room` counts, which are zero past the last cell."""
        real, mask = jnp.arange(room, dtype=jnp.int32) < self.cells, np.uint32(len(self.table) - 1)

        def attempt(number: Array) -> tuple[Array, Array, Array]:
            bits = words.high(stream.child(number).words(jnp.arange(room, dtype=jnp.uint32)))
            entry = take(self.table, (bits & mask).astype(jnp.int32))
            slot = (jnp.where((bits | mask) < (entry & ~mask), bits, entry) & mask).astype(
                jnp.int32
            )
            excess = stored(jnp.where(real, slot + (self.least - self.mode), 0))
            return number + 1, excess, self.shortfall - excess.sum(dtype=jnp.int32)

        def rejected(state: Any) -> Array:
            return (state[2] < 0) | (state[2] > self.most_added)

        _, excess, missing = lax.while_loop(
            rejected, lambda s: attempt(s[0]), attempt(np.uint32(1))
        )
        places = jnp.arange(self.most_added, dtype=jnp.int32)
        added = stream.child(0).integers_at(places, self.cells, self.lanes)
        return real * self.mode + excess + tally(jnp.where(places < missing, added, room), room)


@functools.lru_cache(maxsize=32)
def _alias_table(rate: float) -> tuple[np.ndarray, int]:
    """Each entry is a threshold in its high bits, and an alias in its low ones.

    Every probability is right to about 2⁻³².
    """
    size = power_of_two(max(int(16 * math.sqrt(rate)) + 32, 256))
    least, full = max(int(rate) - size // 2, 0), 2**32 // size
    logs = np.append(0, np.cumsum(np.log(rate / np.arange(least + 1, least + size))))
    cdf = np.cumsum(np.exp(logs - logs.max()))
    mass = np.diff(np.round(2**32 * cdf / cdf[-1]), prepend=0).astype(np.int64).tolist()
    table = list(range(size))
    short, spare = ([i for i in table if side * (mass[i] - full) > 0] for side in (-1, 1))
    while short:
        slot, donor = short.pop(), spare[-1]
        table[slot] = mass[slot] * size + donor
        mass[donor] -= full - mass[slot]
        if mass[donor] <= full:
            short += [spare.pop()] * (mass[donor] < full)
    return np.array(table, np.uint32), least
