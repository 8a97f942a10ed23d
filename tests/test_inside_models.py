"""jboot as part of a JAX model's training and evaluation."""

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jboot
from jboot import ensemble, stats
from tests.support import close

RANDOM = np.random.default_rng(0)
# The second asset pays a little more, at five times the risk.
RETURNS = 0.1 + np.array([0, 0.05]) + RANDOM.normal(size=(200, 2)) * [0.2, 1]
RETURNS += [0.1, 0.15] - RETURNS.mean(axis=0)
STATISTICS = {"mean": stats.mean, "utility": lambda r: r.mean() - 0.1 * r.var()}


def lower_bound(logits, returns, statistic, key):
    result = jboot.bootstrap(returns @ jax.nn.softmax(logits), statistic, key=key, n_resamples=999)
    return result.interval(method="normal", alternative="greater").low


@pytest.mark.parametrize("name", STATISTICS)
def test_training_on_a_lower_confidence_bound(name):
    with jax.enable_x64(True):
        both = jax.jit(
            jax.value_and_grad(lambda *given: lower_bound(*given[:2], STATISTICS[name], given[2]))
        )
        logits, returns, step = jnp.zeros(2), jnp.asarray(RETURNS), jnp.array([1e-6, 0])
        ahead, behind = (both(logits + s, returns, 0)[0] for s in (step, -step))
        slopes = np.array([both(logits, returns, key)[1][0] for key in range(10)])
        close(slopes[0], (ahead - behind) / 2e-6, 1e-5)
        assert slopes.std() < 0.1 * abs(slopes.mean())
        assert np.isfinite(both(logits, jnp.ones_like(returns), 0)[1]).all()

        optimiser = optax.adam(0.1)
        state = optimiser.init(logits)
        for key in range(60):
            updates, state = optimiser.update(-both(logits, returns, key)[1], state)
            logits = optax.apply_updates(logits, updates)
        assert jax.nn.softmax(logits)[1] < 0.2


def test_a_paired_comparison_of_two_models_auc_in_a_jitted_step():
    labels = RANDOM.random(400) < 0.4
    shared = labels + RANDOM.normal(size=400)
    better, worse = shared + 0.2 * labels, shared + 0.1 * RANDOM.normal(size=400)

    def compare(labels, a, b, paired=True):
        data = (labels, a), (labels, b)
        return jboot.bootstrap(
            data, stats.difference(stats.auc), key=0, paired=paired, n_resamples=999
        ).interval()

    low, high = jax.jit(compare)(*map(jnp.asarray, (labels, better, worse)))
    close((low, high), compare(labels, better, worse), 1e-2)
    assert compare(labels, better, worse, paired=False).low < 0 < low


def test_a_bagged_equinox_network_with_a_band():
    x = np.linspace(-2, 2, 80, dtype="float32")[:, None]
    y = (np.sin(2 * x[:, 0]) + 0.2 * RANDOM.normal(size=80)).astype("float32")

    def predict(network, x):
        return jax.vmap(network)(x)

    def fit(key, x, y, weights):
        arrays, rest = equinox.partition(
            equinox.nn.MLP(1, "scalar", 16, 1, jnp.tanh, key=key), equinox.is_array
        )
        optimiser = optax.adam(0.05)

        def step(_, carried):
            slopes = jax.grad(lambda a: weights @ (predict(equinox.combine(a, rest), x) - y) ** 2)(
                carried[0]
            )
            updates, state = optimiser.update(slopes, carried[1])
            return optax.apply_updates(carried[0], updates), state

        return equinox.combine(
            jax.lax.fori_loop(0, 300, step, (arrays, optimiser.init(arrays)))[0], rest
        )

    model = ensemble.bag((fit, predict), x, y, key=0, n_members=40)
    low, high = np.quantile(model.member_predictions(x), [0.025, 0.975], axis=0)
    assert ((low < np.sin(2 * x[:, 0])) & (np.sin(2 * x[:, 0]) < high)).mean() > 0.7
    assert model.out_of_bag_error < 0.07
    assert model.spread(2 * x[-1:]) > 2 * model.spread(x).mean()
