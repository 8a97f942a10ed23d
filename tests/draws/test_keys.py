import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot


def draw(key):
    return jboot.indices(20, key=key, n_resamples=4)


@pytest.mark.parametrize(
    "make", [np.int8, np.uint64, jnp.int32, jax.random.key, jax.random.PRNGKey, np.array]
)
def test_every_spelling_of_a_key_agrees(make):
    np.testing.assert_array_equal(draw(make(7)), draw(7))
    np.testing.assert_array_equal(jax.jit(draw)(make(7)), draw(7))


def test_negative_keys_agree_when_traced():
    np.testing.assert_array_equal(jax.jit(draw)(-3), draw(-3))


def test_all_bits_count():
    long_keys = [jax.random.wrap_key_data(w, impl="rbg") for w in np.eye(4, dtype=np.uint32)]
    keys = [5, 2**32 + 5, 2**63 + 5, 2**64 + 5, 2**100 + 5, -5, *long_keys]
    assert len({draw(key).tobytes() for key in keys}) == len(keys)


@pytest.mark.parametrize("key", [None, 1.5, "0", True, np.random.default_rng(0), np.zeros(3, "u4")])
def test_other_keys_are_refused(key):
    with pytest.raises(TypeError, match="key must be an integer or one JAX key"):
        draw(key)


def test_a_batch_of_keys_points_to_vmap():
    with pytest.raises(ValueError, match="vmap"):
        draw(jax.random.split(jax.random.key(0), 2))
