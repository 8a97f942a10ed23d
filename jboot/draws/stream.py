"""SplitMix64 as a tree of streams.

Output j of a stream is mix(state + (j + 1)·γ), as in Steele, Lea and Flood (2014), "Fast
splittable pseudorandom number generators", with the constants of Vigna's splitmix64.c. A child
stream takes one of its parent's outputs as its state: key → sample → replicate → position.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jboot.core.arrays import Array
from jboot.core.trees import Value
from jboot.draws import inversion, words
from jboot.draws.words import Word

_GAMMA = 0x9E3779B97F4A7C15


def lanes_for(n: int) -> int:
    """How many integers below n one word yields.

    With n ** lanes ≤ 2⁴⁸, every tuple of them has its probability right to a relative 2⁻¹⁶.
    """
    return 4 if n <= 2**12 else 2 if n <= 2**24 else 1


@jax.jit
def _output(state: Word, counter: Word) -> Word:
    z = state + (counter + words.literal(1)) * words.literal(_GAMMA)
    z = (z ^ (z >> 30)) * words.literal(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * words.literal(0x94D049BB133111EB)
    return z ^ (z >> 31)


_scale = jax.jit(words.scale)


class Stream(Value):
    """The random numbers of one resample.

    A stream has no moving state: asking twice gives the same numbers, and its methods all read
    the same bits. For several independent draws, take one from each of `child(0)`, `child(1)`, ….
    """

    state: Word

    @classmethod
    def from_seed(cls, seed: Array) -> "Stream":
        state = words.widen(0)
        for pair in range(0, len(seed), 2):
            state = _output(state, words.join(seed[pair], seed[pair + 1]))
        return cls(state)

    def child(self, number: Array) -> "Stream":
        """An independent stream for each number."""
        return Stream(self.words(number))

    def words(self, positions: Array) -> Word:
        return _output(self.state, words.widen(positions))

    def integers(self, n: int, size: int) -> Array:
        """`size` independent integers, uniform on 0, …, n − 1."""
        return self.integers_at(jnp.arange(size, dtype=jnp.uint32), n, lanes_for(n))

    def integers_at(self, positions: Array, n: Array, lanes: int) -> Array:
        """The entries of `integers` at any positions. n may vary from one word to another."""
        positions = jnp.asarray(positions, jnp.uint32)
        word = self.words(positions // lanes)
        # Multiplying by n drops a word's leading base-n digit, which an earlier lane has used.
        power = words.widen(n)
        skip = words.widen(jnp.ones_like(positions))
        for lane in range(1, lanes):
            skip = _select(positions % lanes == lane, power, skip)
            power = power * words.widen(n)
        return _scale(word * skip, n)[0]

    def integers_by_word(self, positions: Array, n: Array, lanes: int) -> list[Array]:
        """`integers`, a word at a time: lane i of word j is entry j × lanes + i."""
        return self.digits(positions, [n] * lanes)

    def digits(self, positions: Array, bounds: Sequence[Array]) -> list[Array]:
        """From each word, one integer below each bound. The bounds' product must be within 2⁴⁸."""
        word, digits = self.words(positions), []
        for n in bounds:
            digit, word = _scale(word, n)
            digits.append(digit)
        return digits

    def uniform(self, shape: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """Uniform on (0, 1), never either end. Both precisions start from the same bits."""
        word = self.words(_positions(shape))
        dtype = jax.dtypes.canonicalize_dtype(dtype)
        fraction = (words.low(word).astype(dtype) + 0.5) * 2.0**-32
        value = (words.high(word).astype(dtype) + fraction) * 2.0**-32
        return jnp.minimum(value, 1 - jnp.finfo(dtype).epsneg)

    def exponential(self, shape: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """With mean 1."""
        return inversion.exponential(self.uniform(shape, dtype))

    def normal(self, shape: int | Sequence[int] = (), dtype: Any = float) -> Array:
        """Standard normal, by inverting the tail that the word's last bit picks."""
        negative = words.low(self.words(_positions(shape))) & 1 == 1
        size = inversion.half_normal(self.uniform(shape, dtype))
        return jnp.where(negative, -size, size)

    def key(self) -> Array:
        """A key for the samplers in `jax.random`."""
        word = self.words(0)
        bits = jnp.stack([words.high(word), words.low(word)])
        return jax.random.wrap_key_data(bits, impl="threefry2x32")


def _positions(shape: int | Sequence[int]) -> Array:
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _select(condition: Array, chosen: Word, otherwise: Word) -> Word:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)
