"""Poisson and multinomial counts in integer arithmetic: exact at any size, and on any device."""

import functools
import math
from typing import Self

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


class Poisson(Value):
    """Walker's alias table for a Poisson law, over the counts from `least`."""

    table: Array
    least: Array

    @classmethod
    def of(cls, rate: float, like: float = 0) -> Self:
        """The table is at least as long as that for the rate `like`."""
        size = power_of_two(max(int(16 * math.sqrt(max(rate, like))) + 32, 256))
        table, least = _alias_table(rate, size)
        return cls(table, np.int32(least))

    @property
    def largest(self) -> int:
        return int(self.least + np.flatnonzero(self.table >= len(self.table)).max(initial=0))

    def draw(self, stream: Stream, count: int) -> Array:
        bits, mask = (
            words.high(stream.words(jnp.arange(count, dtype=jnp.uint32))),
            np.uint32(len(self.table) - 1),
        )
        entry = take(self.table, (bits & mask).astype(jnp.int32))
        return self.least + (jnp.where((bits | mask) < (entry & ~mask), bits, entry) & mask).astype(
            jnp.int32
        )


class Multinomial(Value):
    """How many of n uniform draws fall in each cell, at a cost that follows the cells and not n.

    Given their total, independent Poisson counts are multinomial. So counts with a total just
    under n are topped up by single draws.

    Attributes:
        mode: A typical count. Sums of the excess over it stay within 32 bits.
        shortfall: n less that count in every cell.
    """

    cells: Array
    law: Poisson
    mode: Array
    shortfall: Array
    most_added: int = static()
    lanes: int = static()

    @classmethod
    def of(cls, n: int, cells: int) -> Self:
        margin = _MARGIN * math.sqrt(n)
        share, most = max(1 - margin / n, 0.5), int(2 * margin) + 1
        law, mode = Poisson.of(share * n / cells), round(share * n / cells)
        shortfall = np.int32(n - cells * mode)
        return cls(np.int32(cells), law, np.int32(mode), shortfall, bucket(most), lanes_for(cells))

    def draw(self, stream: Stream, room: int) -> Array:
        """`room` counts, which are zero past the last cell."""
        real = jnp.arange(room, dtype=jnp.int32) < self.cells

        def attempt(state: tuple[Array, ...]) -> tuple[Array, ...]:
            drawn = self.law.draw(stream.child(state[0]), room)
            excess = stored(jnp.where(real, drawn - self.mode, 0))
            return state[0] + 1, excess, self.shortfall - excess.sum(dtype=jnp.int32)

        # Only the total is judged, so given it the counts are still multinomial.
        def misses(state: tuple[Array, ...]) -> Array:
            return (state[2] < 0) | (state[2] > self.most_added)

        _, excess, missing = lax.while_loop(misses, attempt, attempt((np.uint32(1),)))
        places = jnp.arange(self.most_added, dtype=jnp.int32)
        added = stream.child(0).integers_at(places, self.cells, self.lanes)
        return real * self.mode + excess + tally(jnp.where(places < missing, added, room), room)


@functools.lru_cache(maxsize=32)
def _alias_table(rate: float, size: int) -> tuple[np.ndarray, int]:
    """Each entry is a threshold in its high bits, and an alias in its low ones.

    Every probability is right to about 2⁻³².
    """
    least, full = max(int(rate) - size // 2, 0), 2**32 // size
    logs = np.append(0, np.cumsum(np.log(max(rate, 1e-300) / np.arange(least + 1, least + size))))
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
