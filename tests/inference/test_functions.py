"""Users' functions: compiled, weighted and on the host."""

import functools
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import jboot
from jboot import stats
from jboot.core.tracing import trace
from jboot.rewriting.presorted import columns_sorted_by
from tests.support import close, compilations_at_most, skewed

X, B = skewed(40), 60
ROWS = jboot.indices(40, key=0, n_resamples=B)
SCALE = 1.0


def run(data, statistic, **options):
    return jboot.bootstrap(data, statistic, key=0, n_resamples=B, **options)


def on_host(data, statistic, **options):
    with pytest.warns(jboot.PerformanceWarning, match="jboot.host") as notices:
        result = run(data, statistic, **options)
    assert [notice.filename for notice in notices] == [__file__]
    return result


def test_all_four_kinds_see_the_same_resamples():
    kinds = {
        "jax": lambda x: x.mean(),
        "weighted": jboot.weighted(lambda x, w: w @ x / w.sum()),
        "built-in": stats.mean,
        "host": jboot.host(lambda x: sum(x) / len(x)),
        "weighted host": jboot.host(jboot.weighted(np.average)),
    }
    result = run(X, kinds)
    assert list(result.estimate) == list(kinds)
    for name in kinds:
        close(result.replicates[name], X[ROWS].mean(axis=1))
        close(result.interval().low[name], result.interval().low["built-in"])


def test_weights_of_independent_samples_come_as_a_tuple():
    gap = jboot.weighted(lambda a, b, weights: weights[0] @ a - weights[1] @ b)
    first, second = (
        jboot.weights(n, key=0, n_resamples=B, sample=i) for i, n in enumerate((40, 9))
    )
    close(run((X, X[:9]), gap).replicates, first @ X - second @ X[:9])


@pytest.mark.parametrize("mark", [lambda f: f, jboot.host])
def test_pytree_outputs(mark):
    def several(x):
        return {"z": x.mean(), "a": (x[:6].reshape(2, 3), (x > 1).sum())}

    result = run(X, mark(several))
    assert result.names[:3] == ("z", "a[0][0, 0]", "a[0][0, 1]")
    close(result.replicates["a"][0], X[ROWS][:, :6].reshape(B, 2, 3))
    close(result.replicates["a"][1], (X[ROWS] > 1).sum(axis=1))
    assert result.interval().low["a"][0].shape == (2, 3)
    assert result.covariance.shape == (8, 8)


def test_a_fresh_lambda_does_not_compile_again():
    def fresh(offset):
        return lambda x: jax.lax.scan(lambda c, v: (c + jax.nn.relu(v), None), 0.0, x - offset)[0]

    run(X, fresh(np.array(1.0) * np.ones(1)))
    with compilations_at_most(0):
        found = run(X, fresh(np.array(2.0) * np.ones(1)))
    close(found.estimate, np.maximum(X - 2, 0).sum())


def test_globals_and_closures_are_read_on_every_call(monkeypatch):
    shift = np.zeros(2000)

    def statistic(x):
        return SCALE * x.mean() + jnp.asarray(shift)[1000]

    close(run(X, statistic).estimate, X.mean())
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    close(run(X, statistic).estimate, 3 * X.mean())
    shift[1000] = 5
    close(run(X, statistic).replicates, 3 * X[ROWS].mean(axis=1) + 5)


def test_constants_hidden_in_an_inner_jit_tell_functions_apart():
    def fresh(value):
        hidden = np.zeros(2000)
        hidden[1000] = value
        return jax.jit(lambda x: x.mean() + jnp.asarray(hidden)[1000])

    close([run(X, fresh(value)).estimate for value in (1, 2)], [X.mean() + 1, X.mean() + 2])


def sorts_in_place(x):
    x.sort()
    return x[10]


@pytest.mark.parametrize("data", [X, np.sort(X)])
def test_sorting_in_place_keeps_its_meaning_and_spares_the_data(data):
    given = data.copy()
    close(on_host(given, sorts_in_place).replicates, np.sort(data[ROWS])[:, 10])
    np.testing.assert_array_equal(given, data)


def test_pandas_keeps_its_meaning_even_after_the_same_function_compiled():
    def signal(r):
        return r.mean() / r.std()

    close(run(X, signal).estimate, X.mean() / X.std())
    expected = X[ROWS].mean(axis=1) / X[ROWS].std(axis=1, ddof=1)
    close(on_host(pd.Series(X), signal).replicates, expected)


def test_numpy_random_numbers_are_not_frozen():
    generator = np.random.default_rng(0)
    result = on_host(np.ones(40), lambda x: (x + generator.normal(size=len(x))).mean())
    assert result.standard_error == pytest.approx(40**-0.5, rel=0.4)


@pytest.mark.parametrize(
    "function",
    [
        scipy.stats.skew,
        functools.partial(np.quantile, q=0.3),
        lambda x: x[x > 1].mean(),
        lambda x: max(x.mean(), 1.2),
        lambda x, axis=None: np.sort(x, axis=None)[3],
    ],
)
def test_untraceable_functions_run_on_the_host(function):
    close(on_host(X, function).replicates, np.array([function(X[rows]) for rows in ROWS]))


def test_scipy_result_objects_become_dicts():
    y = X + skewed(40, seed=1)
    result = run((X, y), jboot.host(scipy.stats.pearsonr), paired=True)
    close(result.replicates["statistic"], run((X, y), stats.correlation).replicates)


def test_host_functions_run_on_the_calling_thread():
    thread = jboot.host(lambda x: threading.current_thread() is threading.main_thread())
    expected = threading.current_thread() is threading.main_thread()
    assert (
        jboot.bootstrap(skewed(5000), thread, key=0, n_resamples=999).replicates == expected
    ).all()


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: x.maen(), AttributeError),
        (lambda x: {}["missing"], KeyError),
        (lambda x: x.at[0].set(0).mean() + undefined, NameError),  # noqa: F821
        (jboot.host(lambda x: 1 // int(len(set(x)) == 40)), ZeroDivisionError),
    ],
)
def test_a_bug_surfaces_as_itself(function, error):
    with pytest.raises(error):
        run(X, function)


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (lambda x: None, "real numbers"),
        (lambda x: "mean", "real numbers"),
        (lambda x: x.mean() * 1j, "real numbers"),
        ("mean", "must be a function"),
        ({}, "empty"),
        (jboot.host(np.unique), "shape must not change"),
    ],
)
def test_unsuitable_statistics(statistic, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(X, statistic)


def test_a_function_that_only_traces_in_float32():
    def total(x):
        return jax.lax.scan(lambda c, v: (c + v, None), jnp.float32(0), x)[0]

    with pytest.raises(TypeError, match=r'astype\("float32"\)'):
        run(X, total)
    close(run(X.astype("float32"), total).estimate, X.sum(), 1e-6)


def test_numpys_reductions_keep_their_meaning_on_a_matrix():
    close(run(X.reshape(20, 2), np.mean).estimate, X.mean())


SORTERS = [
    lambda xp, x: xp.percentile(x, 75) - xp.percentile(x, 25),
    lambda xp, x: xp.median(xp.abs(x - xp.median(x))),
    lambda xp, x: xp.sort(-x)[:5].mean() + x[0],
    lambda xp, x: xp.argsort(xp.argsort(x, stable=True), stable=True)[:7],
    lambda xp, x: xp.sort(xp.stack([x, x * x], axis=1), axis=0)[3],
    lambda xp, x: xp.sort(x.astype("int32"))[-9] + xp.sort(x)[-9],
    lambda xp, x: xp.argsort(xp.where(x > 2, xp.nan, x), stable=True)[-4:],
]


@pytest.mark.parametrize("data", [X, (X * 4).astype(int)])
@pytest.mark.parametrize("sorter", SORTERS)
def test_functions_that_sort(sorter, data):
    expected = np.array([sorter(np, data[rows]) for rows in ROWS])
    close(run(data, functools.partial(sorter, jnp)).replicates, expected)
    traced = jax.jit(lambda x: run(x, functools.partial(sorter, jnp)).replicates)
    close(traced(data), expected, 1e-5, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_jax_quantiles_are_recognised_as_sorting_a_column(dtype):
    traced = trace(lambda a, b: a.mean() + jnp.median(b), X.astype(dtype), X.astype(dtype))
    assert columns_sorted_by(traced.program, 0) == {1}


def test_sorted_columns_of_two_large_samples():
    a, b = skewed(70_000), skewed(300, seed=1)
    result = jboot.bootstrap(
        (a, b), lambda a, b: jnp.median(a) - jnp.median(b), key=0, n_resamples=9
    )
    drawn_a, drawn_b = jboot.resamples((a, b), key=0, n_resamples=9)
    close(result.replicates, np.median(drawn_a, axis=1) - np.median(drawn_b, axis=1))


def test_pandas_skipping_nan_is_noticed_on_later_data():
    def mean_ratio(frame):
        return (frame["a"] / frame["b"]).mean()

    frame = pd.DataFrame({"a": X, "b": X + 1})
    run(frame, mean_ratio)
    frame.iloc[3] = 0
    close(on_host(frame, mean_ratio).estimate, mean_ratio(frame))


def test_a_function_may_close_over_a_key():
    key = jax.random.key(3)
    found = run(X, lambda x: jnp.median(x) + jax.random.uniform(key, dtype="float32"))
    close(found.replicates, np.median(X[ROWS], axis=1) + float(jax.random.uniform(key)))


def test_a_host_function_that_returns_jax_arrays_keeps_float64():
    x = 1e9 + np.arange(30.0)
    result = jboot.bootstrap(x, jboot.host(jnp.mean), key=0, n_resamples=20)
    close(result.replicates - 1e9, jboot.indices(30, key=0, n_resamples=20).mean(axis=1), 1e-7)


def test_numpys_order_of_ties_does_not_send_ranks_to_the_host():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))

    def spearman(x, y):
        return jnp.corrcoef(x.argsort().argsort(), y.argsort().argsort())[0, 1]

    result = jboot.bootstrap((x, x + y), spearman, paired=True, key=0, n_resamples=20)
    close(result.estimate, jboot.stats.spearman(x, x + y))
