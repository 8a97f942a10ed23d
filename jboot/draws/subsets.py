"""Draws without replacement."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, bucket, take, x64_enabled
from jboot.draws import words
from jboot.draws.stream import Stream


def shuffled(stream: Stream, n: int) -> Array:
    """The integers below n, in uniformly random order."""
    order = stable_order(words.high(stream.child(0).words(jnp.arange(n, dtype=jnp.uint32))))
    # A random rotation evens out the rare ties between 32-bit keys.
    rotated = order - stream.child(1).integers(n, 1)
    return jnp.where(rotated < 0, rotated + n, rotated)


def permutation(seed: np.ndarray, n: int) -> np.ndarray:
    """The integers below n in random order, on the host."""
    return np.argsort(host_words(seed, n), kind="stable")


def host_words(seed: np.ndarray, count: int) -> np.ndarray:
    """The first random words of a stream, as NumPy's uint64."""
    with jax.enable_x64(True):
        return np.asarray(_words(seed, bucket(count)))[:count]


@functools.partial(jax.jit, static_argnums=1)
def _words(seed: Array, count: int) -> Array:
    return Stream.from_seed(seed).words(jnp.arange(count, dtype=jnp.uint32))


def subset(stream: Stream, n: int, size: int) -> Array:
    """`size` distinct integers below n, uniformly and in random order."""
    if size > n // 16:
        return shuffled(stream, n)[:size]
    # The first distinct values of draws with replacement. By Chernoff's bound, the spare draws
    # run out less than once in 10¹⁷.
    drawn = stream.integers(n, size + 3 * size * size // n + 64)
    order = stable_order(drawn)
    ascending = take(drawn, order)
    repeated = jnp.concatenate([jnp.array([False]), ascending[1:] == ascending[:-1]])
    return take(drawn, jnp.sort(jnp.where(repeated, len(drawn) - 1, order))[:size])


def stable_order(keys: Array) -> Array:
    """The order of non-negative 32-bit keys."""
    places = jnp.arange(len(keys), dtype=jnp.int32)
    if not x64_enabled():
        return lax.sort((keys, places), num_keys=1)[1]
    # A key and its place sort as one number, several times faster.
    return words.low(lax.sort(words.join(keys, places), is_stable=False)).astype(jnp.int32)
