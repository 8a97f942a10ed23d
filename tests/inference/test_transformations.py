"""jboot inside jit, vmap, scan and grad."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import close, skewed

X = np.float32(skewed(50))
KINDS = [stats.mean, lambda x: x.std() / x.mean(), jboot.weighted(jnp.average), jnp.median]
each_kind = pytest.mark.parametrize("statistic", KINDS)


def limits(x, statistic, key=0, method=None):
    result = jboot.bootstrap(x, statistic, key=key, n_resamples=300, batch_size=128)
    return jnp.stack(result.interval(method=method))


@each_kind
def test_vmap_and_scan_agree_with_separate_calls(statistic):
    data, keys = jnp.stack([X, X**2]), jax.random.split(jax.random.key(0))
    expected = np.stack([limits(x, statistic, key) for x, key in zip(data, keys, strict=True)])
    close(jax.vmap(lambda x, key: limits(x, statistic, key))(data, keys), expected, 1e-3)
    scanned = jax.lax.scan(lambda _, xs: (_, limits(xs[0], statistic, xs[1])), None, (data, keys))
    close(scanned[1], expected, 1e-3)


def test_a_batch_of_results_can_be_summarised_afterwards():
    data = jnp.stack([X, 2 * X])
    results = jax.vmap(lambda x: jboot.bootstrap(x, stats.mean, key=0))(data)
    assert results.replicates.shape == (2, 9999)
    close(results.interval().high[1], 2 * results.interval().high[0], 1e-5)
    assert "2" in repr(results)


def test_a_result_passes_into_jit():
    result = jboot.bootstrap(X.astype(float), stats.mean, key=0)
    close(jax.jit(lambda r, level: r.interval(level))(result, 0.9), result.interval(0.9), 1e-4)
    close(jax.jit(lambda: result.standard_error)(), result.standard_error, 1e-5)


@pytest.mark.parametrize("method", ["bca", "percentile"])
def test_gradient_through_a_closure(method):
    def lower(power):
        return limits(X.astype(float), lambda x: jnp.mean(x**power), method=method)[0]

    with jax.enable_x64(True):
        close(jax.grad(lower)(1.5), (lower(1.5 + 1e-6) - lower(1.5 - 1e-6)) / 2e-6, 1e-5)


@pytest.mark.parametrize("statistic", [stats.mean, stats.std, stats.median, lambda x: x.mean()])
@pytest.mark.parametrize("method", ["normal", "bca"])
def test_gradients_are_finite_on_constant_data(statistic, method):
    slope = jax.jit(jax.grad(lambda x: limits(x, statistic, method=method)[0]))(jnp.full(9, 3.0))
    close(slope.sum(), 0 if statistic is stats.std else 1, 1e-4, 1e-6)


def test_a_custom_derivative_is_respected():
    @jax.custom_jvp
    def doubled_slope(x):
        return x

    doubled_slope.defjvp(lambda x, dx: (x[0], 2 * dx[0]))
    slope = jax.grad(lambda x: limits(x, lambda r: doubled_slope(jnp.median(r)))[0])(jnp.array(X))
    close(slope.sum(), 2, 1e-5)


@each_kind
def test_missing_values_under_jit_give_nan_and_say_why(statistic):
    run = jax.jit(lambda x: jboot.bootstrap(x, statistic, key=0, n_resamples=50))
    assert run(X).status is jboot.Status.OK
    result = run(jnp.array(X).at[3].set(jnp.nan))
    assert result.status is jboot.Status.MISSING_VALUES
    assert np.isnan(
        [result.estimate, result.standard_error, *result.interval(drop_failed=True)]
    ).all()
    assert "missing values" in str(result)


@pytest.mark.parametrize("statistic", [jboot.host(np.mean), lambda x: np.sort(x)[3]])
def test_host_functions_are_refused_under_a_trace(statistic):
    with pytest.raises(TypeError, match="runs on the host"):
        jax.jit(lambda x: limits(x, statistic))(X)


@each_kind
def test_there_are_no_callbacks(statistic):
    assert "callback" not in str(jax.make_jaxpr(lambda x: limits(x, statistic))(X))


@pytest.mark.parametrize("statistic", [stats.mean, lambda x: x.std(), jboot.weighted(jnp.average)])
def test_memory_is_flat_under_grad(statistic):
    def lower(x):
        return jboot.bootstrap(x, statistic, key=0, n_resamples=20_000).interval().low

    compiled = jax.jit(jax.grad(lower)).lower(jnp.zeros(400_000)).compile()
    # Storing the resamples would take 32 GB.
    budget = 200e6 if jax.default_backend() == "cpu" else 8e9
    assert compiled.memory_analysis().temp_size_in_bytes < budget


def test_products_ask_for_full_precision():
    for data, statistic in [(X, lambda x: x @ x), (np.tile(X[:, None], 20), stats.mean)]:
        text = jax.jit(lambda x, s=statistic: limits(x, s)).lower(data).as_text()
        products = [line for line in text.splitlines() if "dot_general" in line]
        assert products
        assert all("HIGHEST" in line for line in products)
