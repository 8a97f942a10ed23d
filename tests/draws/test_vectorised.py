import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

import jboot
from jboot import schemes
from jboot.core.tracing import trace
from jboot.draws import vectorised

POWERS = 10.0 ** np.linspace(-300, 300, 2001)
NEAR_ONE = 1 - 2.0 ** -np.linspace(1, 53, 500)
SIZES = np.r_[POWERS, NEAR_ONE, 2 - NEAR_ONE, np.linspace(0, 2, 1001), np.inf, np.nan]
VALUES = np.r_[SIZES, -SIZES]


@pytest.mark.parametrize(
    ("function", "truth"),
    [(jnp.log, np.log), (jnp.log1p, np.log1p), (jax.lax.erf_inv, special.erfinv)],
)
def test_values_are_right_to_rounding_over_the_whole_range(function, truth):
    with jax.enable_x64(True), np.errstate(all="ignore"):
        found = jax.jit(vectorised.call)(trace(function, VALUES), VALUES)
        np.testing.assert_allclose(found, truth(VALUES), rtol=2e-15)


@pytest.mark.parametrize("name", ["normal", "exponential", "gumbel", "laplace", "lognormal"])
def test_a_parametric_resample_is_what_jax_random_draws(name):
    def simulate(key, x):
        return getattr(jax.random, name)(jax.random.key(3), shape=x.shape)

    x = np.arange(500.0)
    (found,) = jboot.resamples(x, key=0, n_resamples=1, scheme=schemes.Parametric(simulate))
    with jax.enable_x64(True):
        np.testing.assert_allclose(found, simulate(None, x), rtol=1e-13, atol=1e-15)


def test_gradients_pass_through_a_simulated_logarithm():
    def mean(x):
        scheme = schemes.Parametric(lambda key, x: jnp.log(x) + jnp.log1p(x))
        return jboot.bootstrap(x, jnp.sum, key=0, n_resamples=4, scheme=scheme).mean

    x = np.linspace(1, 2, 100)
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.jit(jax.grad(mean))(x), 1 / x + 1 / (1 + x))
