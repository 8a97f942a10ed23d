import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import close, output_of, skewed

X = skewed(30)
KINDS = [stats.mean, lambda x: x.mean(), jboot.weighted(jnp.average), jboot.host(np.mean)]
each_kind = pytest.mark.parametrize("statistic", KINDS)


def run(data, statistic):
    return jboot.bootstrap(data, statistic, key=0, n_resamples=200)


@each_kind
@pytest.mark.parametrize("x64", [False, True])
def test_host_input_is_float64_whatever_the_flag(statistic, x64):
    with jax.enable_x64(x64):
        result = run(X + 1.7e9, statistic)
        assert jax.config.jax_enable_x64 == x64
    assert type(result.replicates) is np.ndarray
    assert type(result.estimate) is type(result.interval().low) is np.float64
    close(result.replicates - 1.7e9, run(X, stats.mean).replicates, 0, 5e-6)
    close(np.array(result.interval()) - 1.7e9, np.array(run(X, stats.mean).interval()), 0, 0.02)


@each_kind
@pytest.mark.parametrize("data", [X > 1, (X * 9).astype(np.int16), (X * 1e12).astype(np.int64)])
def test_integers_and_booleans_are_averaged_in_float64(statistic, data):
    close(run(data, statistic).replicates, run(data.astype(float), stats.mean).replicates, 1e-14)


def test_booleans_and_integers_keep_their_operations():
    table = {"flag": X > 1, "code": (X > 2).astype(int)}
    found = run(table, lambda t: jnp.where(~t["flag"], 0, jnp.array([1, 5])[t["code"]]).sum())
    close(found.replicates, run(np.where(X > 1, np.where(X > 2, 5, 1), 0), stats.sum).replicates)


@each_kind
@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.float64])
def test_jax_input_keeps_its_dtype(statistic, dtype):
    with jax.enable_x64(dtype == jnp.float64):
        x = jnp.asarray(X, dtype)
    result = run(x, statistic)
    for value in (result.estimate, result.replicates, result.standard_error, *result.interval()):
        assert isinstance(value, jax.Array)
        assert value.dtype == dtype
    expected = run(np.asarray(x).astype(float), stats.mean).standard_error
    close(float(result.standard_error), expected, max(2 * jnp.finfo(dtype).eps, 1e-5))


@each_kind
def test_host_float32_stays_float32(statistic):
    assert run(np.float32(X), statistic).replicates.dtype == np.float32


def test_jax_input_keeps_its_device():
    code = """
        import jax, jboot
        jax.config.update("jax_num_cpu_devices", 2)
        device = jax.devices("cpu")[1]
        x = jax.device_put(jax.numpy.arange(9.0), device)
        for statistic in (jboot.stats.mean, lambda x: jax.numpy.sort(x * x)[4]):
            print(jboot.bootstrap(x, statistic, key=0).interval().low.devices() == {device})
    """
    assert output_of(code).split() == ["True", "True"]


@pytest.mark.parametrize("data", [X + 1.7e9, X * 1e300, np.arange(9) + 2**40])
def test_a_lossy_cast_under_a_trace_is_an_error(data):
    with pytest.raises(ValueError, match="lose the spread"):
        jax.jit(lambda key: jboot.bootstrap(data, stats.mean, key=key))(0)


def test_harmless_host_data_under_a_trace_take_the_users_precision():
    found = jax.jit(lambda: run(X, stats.mean))()
    assert found.estimate.dtype == jnp.float32
    close(found.interval(), run(X, stats.mean).interval(), 1e-4)


@each_kind
def test_data_stay_float64_though_a_jitted_function_holds_them_in_float32(statistic):
    x = 1e8 + X
    holder = jax.make_jaxpr(lambda factor: factor * x)(1.0)
    assert holder.consts[0].dtype == np.float32
    np.testing.assert_array_equal(run(x, statistic).replicates, run(x + 0, statistic).replicates)
