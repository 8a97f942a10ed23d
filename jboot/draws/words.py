"""Unsigned 64-bit arithmetic that gives the same bits whatever the x64 flag."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, x64_enabled
from jboot.core.trees import Value

# A uint64 array under x64, which is twice as fast on a CPU, and `Halves` otherwise.
Word: TypeAlias = Any


class Halves(Value):
    """A uint64 array held as two uint32 arrays."""

    high: Array
    low: Array

    def __add__(self, other: "Halves") -> "Halves":
        low = self.low + other.low
        return Halves(self.high + other.high + (low < other.low).astype(jnp.uint32), low)

    def __mul__(self, other: "Halves") -> "Halves":
        carry = high_product(self.low, other.low)
        return Halves(carry + self.low * other.high + self.high * other.low, self.low * other.low)

    def __xor__(self, other: "Halves") -> "Halves":
        return Halves(self.high ^ other.high, self.low ^ other.low)

    def __rshift__(self, bits: int) -> "Halves":
        return Halves(self.high >> bits, (self.low >> bits) | (self.high << (32 - bits)))


def high_product(a: Array, b: Array) -> Array:
    """The high 32 bits of the product of two uint32 arrays."""
    if jax.__version_info__ >= (0, 12, 2) or jax.device_count() == 1:
        return lax.mulhi(*jnp.broadcast_arrays(a, b))
    # Earlier versions cannot compile `mulhi` in a program that spans devices.
    (a1, a0), (b1, b0) = ((x >> 16, x & 0xFFFF) for x in (a, b))
    middle = a1 * b0 + (a0 * b0 >> 16)
    return a1 * b1 + (middle >> 16) + (a0 * b1 + (middle & 0xFFFF) >> 16)


def join(high: Array, low: Array) -> Word:
    if x64_enabled():
        return (jnp.asarray(high, jnp.uint64) << 32) | jnp.asarray(low, jnp.uint64)
    return Halves(jnp.asarray(high, jnp.uint32), jnp.asarray(low, jnp.uint32))


def widen(low: Array) -> Word:
    """A word from a non-negative 32-bit integer."""
    low = jnp.asarray(low, jnp.uint32)
    return low.astype(jnp.uint64) if x64_enabled() else join(0, low)


def literal(value: int) -> Word:
    if x64_enabled():
        return np.uint64(value)
    return join(np.uint32(value >> 32), np.uint32(value & 0xFFFFFFFF))


def high(word: Word) -> Array:
    return word.high if isinstance(word, Halves) else (word >> 32).astype(jnp.uint32)


def low(word: Word) -> Array:
    return word.low if isinstance(word, Halves) else word.astype(jnp.uint32)


def field(word: Word, start: int, bits: int) -> Array:
    """That many bits, from the start-th lowest up, as an int32."""
    shifted = (
        high(word) >> (start - 32)
        if start >= 32 and isinstance(word, Halves)
        else low(word >> start if start else word)
    )
    return (shifted & (2**bits - 1)).astype(jnp.int32)


def scale(word: Word, n: Array) -> tuple[Array, Word]:
    """Read a word as a fraction and multiply it by n: the whole part, and the fraction left."""
    bottom = widen(low(word)) * widen(n)
    top = widen(high(word)) * widen(n) + widen(high(bottom))
    return high(top).astype(jnp.int32), join(low(top), low(bottom))
