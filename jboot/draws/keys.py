"""From the key that a user gives to the seed of a stream."""

import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, ceil_div, is_traced, namespace


def key_words(key: Any) -> Array:
    """All the bits of a key, as an even number of uint32 words.

    An integer below 2³² gives the same words as `jax.random.key` of that integer.
    """
    if isinstance(key, numbers.Integral) and not isinstance(key, bool):
        return _integer_words(int(key))
    if isinstance(key, jax.Array) and jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key):
        if key.ndim:
            raise ValueError(
                f"key must be one key, not an array of shape {key.shape}. "
                "Use jax.vmap to run with several."
            )
        key = jax.random.key_data(key)
    if isinstance(key, jax.Array | np.ndarray):
        if key.dtype == np.uint32 and key.shape in [(2,), (4,)]:
            return key if is_traced(key) else np.asarray(key)
        if key.dtype.kind in "iu" and key.ndim == 0:
            return _traced_integer_words(key) if is_traced(key) else _integer_words(int(key))
    raise TypeError(
        f"key must be an integer or one JAX key, such as key=0 or jax.random.key(0), not {key!r}."
    )


def seed_for(words: Array, sample: int, group: int = 0) -> Array:
    """The seed of one sample's stream: the key's words, then a pair that names the sample."""
    return namespace(words).concatenate([words, np.array([group, sample], np.uint32)])


def _integer_words(key: int) -> Array:
    if key < -(2**63):
        raise ValueError(f"An integer key must be at least -2**63, not {key}.")
    bits = key % 2**64 if key < 0 else key
    size = 8 * max(ceil_div(bits.bit_length(), 64), 1)
    return np.frombuffer(bits.to_bytes(size, "big"), ">u4").astype(np.uint32)


def _traced_integer_words(key: Array) -> Array:
    # Two shifts, so that a narrow signed integer is sign-extended as a Python one is.
    key = key if key.dtype.itemsize >= 4 else key.astype(jnp.int32)
    return jnp.stack([key >> 16 >> 16, key]).astype(jnp.uint32)
