"""A rewritten function gives what NumPy does on the same resamples."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import schemes
from jboot.rewriting import kernels
from tests.support import allow_doubts, close, skewed

pytestmark = allow_doubts
N = 131
X = np.column_stack([skewed(N), skewed(N, 1).round(), np.random.default_rng(2).normal(size=N)])
Y = X.sum(axis=1) + skewed(N, 3)
POSITIONS = np.arange(N) / N


def newton_step(xp, x, y):
    weights = 1 / (1 + xp.exp(-x @ xp.array([0.1, 0.2, -0.3])))
    return xp.linalg.solve((x.T * weights) @ x, x.T @ y)


# Each has whether it needs only sums.
CASES = {
    "log of a mean": (lambda xp, x, y: xp.log(y.mean()), True),
    "sums of functions": (lambda xp, x, y: xp.log(y**2).sum() / xp.where(y > 3, y, 0).sum(), True),
    "variation": (lambda xp, x, y: y.std(ddof=1) / y.mean(), True),
    "kurtosis": (lambda xp, x, y: xp.mean(((y - y.mean()) / y.std()) ** 4), True),
    "covariances": (lambda xp, x, y: xp.cov(x, rowvar=False), True),
    "correlation": (lambda xp, x, y: xp.corrcoef(x[:, 1], y)[0, 1], True),
    "normal equations": (lambda xp, x, y: xp.linalg.solve(x.T @ x, x.T @ y), True),
    "Newton step": (newton_step, True),
    "fifth moment": (lambda xp, x, y: xp.mean((y - y.mean()) ** 5), False),
    "another's mean": (lambda xp, x, y: xp.mean((y - x[:, 0].mean()) ** 2), False),
    "not quite a mean": (lambda xp, x, y: xp.mean((y - y.sum() / (N - 1)) ** 3), False),
    "absolute deviation": (lambda xp, x, y: abs(y - y.mean()).mean(), False),
    "by position": (lambda xp, x, y: (y * POSITIONS).sum(), False),
    "by iota": (lambda xp, x, y: (y * xp.arange(N)).sum(), False),
    "neighbours": (lambda xp, x, y: (x[1:] * x[:-1]).mean(axis=0), False),
    "extremes": (lambda xp, x, y: xp.stack([x.max(axis=1), y]).min(axis=1), False),
    "flattened": (lambda xp, x, y: x.ravel()[:7], False),
    "median of a column": (lambda xp, x, y: xp.median(x[:, 1]), False),
    "polyfit": (lambda xp, x, y: xp.polyfit(x[:, 0], y, 3), False),
    "lstsq": (lambda xp, x, y: xp.linalg.lstsq(x, xp.stack([y, y * y], axis=1)), False),
    "singular lstsq": (lambda xp, x, y: xp.linalg.lstsq(x[:, [0, 0, 1]], y)[0], False),
    "ranks": (
        lambda xp, x, y: x[:, 1].argsort(stable=True).argsort() @ y + y.argsort(stable=True)[5],
        False,
    ),
}


@pytest.fixture
def by_sums(monkeypatch):
    found, original = [], kernels._by_sums
    monkeypatch.setattr(
        kernels, "_by_sums", lambda *given: found.append(original(*given)) or found[-1]
    )
    return found


def expected(function, *arrays, scheme=None):
    rows = jboot.indices(len(arrays[0]), key=1, n_resamples=20, scheme=scheme)
    with np.errstate(all="ignore"):
        each = [function(np, *(array[r] for array in arrays)) for r in rows]
    return jax.tree.map(lambda *parts: np.stack(parts), *each)


def replicates(function, *arrays, scheme=None):
    return jboot.bootstrap(
        arrays, lambda *xs: function(jnp, *xs), paired=True, key=1, n_resamples=20, scheme=scheme
    ).replicates


@pytest.mark.parametrize("name", CASES)
def test_values_are_those_of_the_resamples(name, by_sums):
    function, summed = CASES[name]
    close(replicates(function, X, Y), expected(function, X, Y))
    assert any(by_sums) == summed


@pytest.mark.parametrize("name", ["kurtosis", "median of a column", "polyfit", "ranks"])
def test_under_jit_and_in_smaller_resamples(name):
    function = CASES[name][0]
    for scheme in (None, schemes.MOutOfN(70)):
        with jax.enable_x64(True):
            found = jax.jit(lambda *xs, s=scheme: replicates(function, *xs, scheme=s))(X, Y)
        close(found, expected(function, X, Y, scheme=scheme))


@pytest.mark.parametrize("name", ["kurtosis", "lstsq"])
def test_gradients_are_those_of_the_plain_function(name):
    function, rows = CASES[name][0], jboot.indices(N, key=1, n_resamples=20)

    def plain(x, y):
        return jax.vmap(lambda r: function(jnp, x[r], y[r]))(rows)

    def slopes(compute):
        return jax.jit(jax.grad(lambda *xs: jax.tree.leaves(compute(*xs))[0].sum(), (0, 1)))(X, Y)

    with jax.enable_x64(True):
        close(slopes(lambda *xs: replicates(function, *xs)), slopes(plain), 1e-7, 1e-9)


def test_moments_survive_offsets_outliers_and_infinities():
    def function(xp, x):
        return x.var(), xp.mean((x - x.mean()) ** 3), xp.log(x - 1e9).mean()

    x = 1e9 + np.append([0, 1e12], skewed(N))
    exact = expected(function, x.astype(np.longdouble))
    assert 0 < np.isinf(exact[2]).sum() < 20
    close(replicates(function, x), jax.tree.map(np.float64, exact))


def test_lstsq_is_accurate_when_columns_are_nearly_alike_or_extreme():
    x = np.vander(100 + np.linspace(0, 1, N), 3)
    coefficients = np.array([1.0, -2.0, 3.0])
    solve = jax.jit(functools.partial(replicates, lambda xp, x, y: xp.linalg.lstsq(x, y)[0]))
    for scale in (1e-170, 1e170):
        with jax.enable_x64(True):
            found = solve(x * scale, x @ coefficients * scale)
        close(found, np.tile(coefficients, (20, 1)), 1e-4)


def test_independent_samples_keep_their_own_rows(by_sums):
    def welch(a, b):
        return (a.mean() - b.mean()) / (a.var() / len(a) + b.var() / len(b)) ** 0.5

    data = Y, skewed(N, 5)
    drawn = jboot.resamples(data, paired=False, key=0, n_resamples=20)
    for function, summed in ((lambda a, b: (a * b).mean(), False), (welch, True)):
        found = jboot.bootstrap(data, function, paired=False, key=0, n_resamples=20)
        close(found.replicates, np.array(list(map(function, *drawn))))
        assert any(by_sums) == summed


@pytest.mark.parametrize("scale", [1e-16, 1e13])
def test_float32_moments_do_not_depend_on_the_scale(scale):
    function = CASES["kurtosis"][0]
    found = replicates(function, X.astype("f4"), (Y * scale).astype("f4"))
    close(found, expected(function, X, Y), 1e-4)


@pytest.mark.parametrize(("dtype", "outlier"), [("f4", 1e12), ("f8", 1e100)])
def test_an_outlier_does_not_spoil_the_resamples_that_miss_it(dtype, outlier):
    def function(xp, x):
        return x.std(), xp.mean(((x - x.mean()) / x.std()) ** 4) + xp.arange(0.0).sum()

    x = np.append(outlier, Y).astype(dtype)
    close(replicates(function, x), expected(function, x.astype(float)), 1e-4)
