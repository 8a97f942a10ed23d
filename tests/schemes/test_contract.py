"""What every scheme must do."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jboot
from jboot import schemes, stats
from tests.schemes.cases import FIXED_ROWS, ROWS, SCHEMES, VALUES, VARYING_ROWS, WEIGHTS, N
from tests.stats.cases import BUILTINS
from tests.support import close, compilations_at_most, skewed

X, B = skewed(N), 40
AVERAGE = jboot.weighted(jnp.average)


def each(cases):
    return pytest.mark.parametrize("scheme", cases.values(), ids=cases)


def run(data, statistic, scheme, **options):
    options = {"key": 5, "n_resamples": B, "paired": True} | options
    return jboot.bootstrap(data, statistic, scheme=scheme, **options)


def drawn(inspect, data, scheme):
    return inspect(data, key=5, n_resamples=B, scheme=scheme)


@each(SCHEMES)
@pytest.mark.filterwarnings("ignore::jboot.PerformanceWarning")
def test_every_kind_of_statistic_sees_the_inspected_resamples(scheme):
    kinds = {
        "built-in": stats.mean,
        "weighted": AVERAGE,
        "host weights": jboot.host(jboot.weighted(np.average)),
    }
    if scheme in WEIGHTS.values():
        weights = drawn(jboot.weights, N, scheme)
        expected = weights @ X / weights.sum(axis=1)
    else:
        kinds |= {"plain": lambda x: x.mean(), "host": jboot.host(lambda x: x.mean())}
        expected = np.array([x.mean() for x in drawn(jboot.resamples, X, scheme)])
    result = run(X, kinds, scheme)
    for kind in kinds:
        close(result.replicates[kind], expected)
        close(result.interval().low[kind], result.interval().low["built-in"], 1e-7)


@each(ROWS)
def test_indices_weights_and_resamples_agree(scheme):
    rows, weights = drawn(jboot.indices, N, scheme), drawn(jboot.weights, N, scheme)
    np.testing.assert_array_equal([np.bincount(each, minlength=N) for each in rows], weights)
    close(list(drawn(jboot.resamples, X, scheme)), [X[each] for each in rows])
    traced = jax.jit(lambda key: jboot.weights(N, key=key, n_resamples=B, scheme=scheme))(5)
    np.testing.assert_array_equal(traced, weights)


@each(SCHEMES)
def test_replicates_depend_on_the_key_alone(scheme):
    whole = run(X, stats.std, scheme)
    assert len(np.unique(whole.replicates)) > B // 2
    close(run(X, stats.std, scheme, batch_size=7).replicates, whole.replicates)
    with compilations_at_most(0):
        assert not np.allclose(
            run(X * 2, stats.std, scheme, key=6).replicates, 2 * whole.replicates
        )
    first = pickle.loads(pickle.dumps(run(X, stats.std, scheme, n_resamples=B - 9)))
    if scheme.resumable:
        close(run(X, stats.std, scheme, n_resamples=9, resume=first).interval(), whole.interval())
    else:
        with pytest.raises(ValueError, match="cannot be resumed"):
            run(X, stats.std, scheme, resume=first)


@each(SCHEMES)
def test_jit_vmap_and_float32(scheme):
    statistic = {"mean": stats.mean, "trimmed": stats.trimmed_mean(0.1)}
    expected = run(X, statistic, scheme)
    batch = jax.jit(jax.vmap(lambda x, key: run(x, statistic, scheme, key=key)))
    traced = jax.tree.map(lambda leaf: leaf[0], batch(np.stack([X, X]), np.array([5, 6])))
    for result in (traced, run(np.float32(X), statistic, scheme)):
        assert result.replicates["mean"].dtype == np.float32
        close(result.replicates, expected.replicates, 1e-4)
        close(result.interval(), expected.interval(), 1e-3)


@each(SCHEMES)
def test_gradient(scheme):
    def lower(x):
        return run(x, stats.mean, scheme).interval(method="normal").low

    step = 1e-6 * np.random.default_rng(1).normal(size=N)
    with jax.enable_x64(True):
        slope = np.asarray(jax.jit(jax.grad(lower))(X))
    close(2 * slope @ step, lower(X + step) - lower(X - step), 1e-4)


FAMILIES = ["stratified", "clusters", "moving", "stationary", "m out of n", "subsample"]


@pytest.mark.parametrize(
    ("builtin", "name"),
    [(b, FAMILIES[(i + j) % 6]) for i, b in enumerate(BUILTINS) for j in (0, 1, 3)],
)
def test_builtins_match_their_definitions_on_rows(builtin, name):
    (statistic, make, truth), scheme = BUILTINS[builtin], SCHEMES[name]
    data = make(N)
    expected = np.array([truth(*(x[r] for x in data)) for r in drawn(jboot.indices, N, scheme)])
    if builtin == "sum" and name in ("m out of n", "subsample"):
        expected *= N / 45
    close(run(data, statistic, scheme).replicates, expected, 1e-8, 1e-9)


@pytest.mark.parametrize("builtin", BUILTINS)
def test_builtins_under_continuous_weights(builtin):
    (statistic, make, _), scheme = BUILTINS[builtin], schemes.Bayesian()
    expected = [statistic(*make(N), weights=w) for w in drawn(jboot.weights, N, scheme)]
    close(run(make(N), statistic, scheme).replicates, np.array(expected))


@pytest.mark.parametrize("builtin", BUILTINS)
def test_builtins_under_new_values(builtin):
    (statistic, make, truth), scheme = BUILTINS[builtin], schemes.Smoothed()
    data = tuple(x > 0 if set(x.flat) == {0, 1} else x for x in make(N))
    resampled = jboot.resamples(data, key=5, n_resamples=B, scheme=scheme, paired=True)
    close(run(data, statistic, scheme).replicates, np.array(list(map(truth, *resampled))))


@each(VALUES)
def test_host_functions_get_new_values_in_their_own_type(scheme):
    found = run(pd.Series(X), jboot.host(lambda series: series.std()), scheme)
    close(found.replicates, drawn(jboot.resamples, X, scheme).std(axis=1, ddof=1))


@each(FIXED_ROWS)
def test_functions_that_sort(scheme):
    expected = np.median(drawn(jboot.resamples, X, scheme), axis=1)
    close(run(X, lambda x: jnp.median(x), scheme).replicates, expected)


@each(WEIGHTS)
@pytest.mark.parametrize("statistic", [lambda x: x.mean(), jboot.host(np.mean)])
def test_plain_functions_cannot_take_continuous_weights(scheme, statistic):
    with pytest.raises(TypeError, match=r"jboot\.weighted"):
        run(X, statistic, scheme)


@each(VARYING_ROWS)
def test_plain_functions_of_varying_size_cannot_be_traced(scheme):
    with pytest.raises(TypeError, match=r"jboot\.weighted"):
        jax.jit(lambda x: run(x, lambda x: x.mean(), scheme))(X)


@each(SCHEMES)
def test_an_invalid_method_names_a_valid_one(scheme):
    result = run(X, stats.mean, scheme)
    assert type(scheme).__name__ in str(result)
    for method in ("percentile", "basic", "normal", "bc", "bca"):
        if method in scheme.methods:
            assert np.less(*result.interval(method=method))
        else:
            with pytest.raises(ValueError, match=f"Use one of '{scheme.methods[0]}'"):
                result.interval(method=method)


@pytest.mark.parametrize("name", ["stratified", "clusters in strata", "circular", "stationary"])
def test_schemes_pass_through_jit(name):
    found = jax.jit(lambda x, scheme: run(x, stats.mean, scheme).interval())(X, SCHEMES[name])
    close(found, run(X, stats.mean, SCHEMES[name]).interval(), 1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: schemes.Stratified(np.arange(n) % 7),
        lambda n: schemes.Cluster(np.arange(n) // 3),
        lambda n: schemes.CircularBlock(n // 30),
        lambda n: schemes.StationaryBlock(10),
        lambda n: schemes.Bayesian(),
        lambda n: schemes.MOutOfN(0.5),
    ],
)
def test_nearby_lengths_do_not_compile_again(make):
    statistic = {"mean": stats.mean, "median": stats.median}
    run(skewed(281), statistic, make(281))
    with compilations_at_most(0):
        run(skewed(302), statistic, make(302))
