"""What every built-in must do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.stats.cases import BUILTINS
from tests.support import close, compilations_at_most

N, B = 61, 50


@pytest.fixture(params=BUILTINS)
def case(request):
    return BUILTINS[request.param]


def run(data, statistic, **options):
    """With a second statistic beside it, a built-in must use the rows in `jboot.indices`."""
    both = {"it": statistic, "again": statistic}
    return jboot.bootstrap(data, both, paired=True, **{"key": 3, "n_resamples": B} | options)


def test_plain_call(case):
    statistic, make, truth = case
    close(statistic(*make(N)), truth(*make(N)))
    close(jax.jit(statistic)(*make(N)), truth(*make(N)), rtol=1e-4)


def test_weights_are_counts(case):
    statistic, make, truth = case
    data, counts = make(N), np.random.default_rng(0).poisson(1.2, N)
    expected = truth(*(np.repeat(array, counts, axis=0) for array in data))
    close(statistic(*data, weights=counts), expected)
    close(statistic(*data, counts.astype(float)), expected)
    close(jax.jit(statistic)(*data, counts), expected, rtol=1e-4)


@pytest.mark.parametrize("n", [N, 9001])
def test_tuned_kernel_matches_the_definition_on_the_same_rows(case, n):
    statistic, make, truth = case
    data = make(n)
    result = run(data, statistic)
    close(result.estimate["it"], truth(*data))
    rows = jboot.indices(n, key=3, n_resamples=B)
    close(
        result.replicates["it"], np.array([truth(*(x[r] for x in data)) for r in rows]), 1e-8, 1e-9
    )


def test_acceleration_is_the_jackknifes(case):
    statistic, make, truth = case
    data = make(N)
    values = np.array([truth(*(np.delete(x, i, axis=0) for x in data)) for i in range(N)])
    u = values.mean(axis=0) - values
    close(run(data, statistic).acceleration["it"], (u**3).sum(0) / 6 / (u**2).sum(0) ** 1.5, 1e-6)


def test_batch_size_changes_nothing(case):
    statistic, make, _ = case
    results = [
        jboot.bootstrap(make(N), statistic, key=0, n_resamples=B, paired=True, batch_size=size)
        for size in (None, 7)
    ]
    close(results[0].replicates, results[1].replicates)


def test_float32_and_transformations_agree_with_float64(case):
    statistic, make, _ = case
    expected = run(make(N), statistic)
    single = tuple(array.astype(np.float32) for array in make(N))
    traced = jax.jit(jax.vmap(lambda key: run(single, statistic, key=key)))(jnp.array([3, 4]))
    for result in (run(single, statistic), jax.tree.map(lambda leaf: leaf[0], traced)):
        assert result.replicates["it"].dtype == np.float32
        close(result.replicates, expected.replicates, 1e-4, 1e-5)
        close(result.interval(), expected.interval(), 1e-3, 1e-4)


def test_other_data_and_nearby_lengths_do_not_compile_again(case):
    statistic, make, _ = case
    jboot.bootstrap(make(N + 200), statistic, key=0, paired=True)
    with compilations_at_most(0):
        jboot.bootstrap(make(N + 206), statistic, key=1, paired=True).interval()


def test_gradient_matches_finite_differences(case):
    statistic, make, _ = case
    if statistic in (stats.auc, stats.spearman):
        pytest.skip("a step function of the data")
    first, *rest = make(N)

    def lower(x):
        return run((x, *rest), statistic).interval(method="normal").low["it"].sum()

    step = 1e-7 * np.random.default_rng(1).normal(size=first.shape)
    with jax.enable_x64(True):
        slope = np.asarray(jax.jit(jax.grad(lower))(first))
    close(2 * np.vdot(slope, step), lower(first + step) - lower(first - step), 1e-4, 1e-12)


def test_tables_keep_their_structure_and_order():
    x, m = np.arange(9.0), np.arange(18.0).reshape(9, 2) ** 2
    found = stats.quantile([0.25, 0.5])({"z": x, "a": m})
    assert list(found) == ["z", "a"]
    close(found, {"z": np.quantile(x, [0.25, 0.5]), "a": np.quantile(m, [0.25, 0.5], axis=0)})
