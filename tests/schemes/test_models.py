"""Smoothed, parametric, residual, wild and users' own schemes."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from tests.support import SIGNIFICANCE, close, skewed

N, B = 30, 40_000
X = np.column_stack([np.ones(N), skewed(N)])
Y = X @ [1, 2] + X[:, 1] * np.random.default_rng(1).normal(size=N)
SOLVE = np.linalg.pinv(X)
RESIDUALS, LEVERAGES = Y - X @ SOLVE @ Y, np.diag(X @ SOLVE)


def covariance(scheme):
    return jboot.bootstrap((X, Y), stats.ols, key=0, n_resamples=B, scheme=scheme).covariance


def test_residual_covariance():
    close(
        covariance(schemes.Residual()),
        np.var(RESIDUALS / np.sqrt(1 - LEVERAGES)) * SOLVE @ SOLVE.T,
        0.04,
    )


@pytest.mark.parametrize("distribution", ["rademacher", "Mammen", "webb", "normal"])
def test_wild_covariance_is_hc2(distribution):
    close(
        covariance(schemes.Wild(distribution)),
        SOLVE * RESIDUALS**2 / (1 - LEVERAGES) @ SOLVE.T,
        0.04,
    )


def test_wild_cluster_covariance_is_cr1():
    scores = (SOLVE * RESIDUALS).reshape(2, 6, 5).sum(axis=2)
    expected = scores @ scores.T * 6 / 5 * (N - 1) / (N - 2)
    close(covariance(schemes.Wild(clusters=np.arange(N) // 5)), expected, 0.04)


@pytest.mark.parametrize(
    ("distribution", "third", "fourth"),
    [("rademacher", 0, 1), ("mammen", 1, 2), ("webb", 0, 7 / 6), ("normal", 0, 3)],
)
def test_moments_of_the_multipliers(distribution, third, fourth):
    scheme = schemes.Wild(distribution, fit=np.zeros_like)
    drawn = jboot.resamples(np.ones(100), key=0, scheme=scheme).ravel()
    for power, expected in enumerate([0, 1, third, fourth], start=1):
        close(np.mean(drawn**power), expected, 0, 4 * np.std(drawn**power) / 1000 + 1e-12)


def test_a_users_fit_replaces_least_squares_and_gets_their_types():
    def fit(frame, y):
        return np.polyval(np.polyfit(frame["x"].to_numpy(), y, 2), frame["x"])

    frame = pd.DataFrame({"x": X[:, 1], "school": np.arange(N) // 3})
    scheme = schemes.Wild(clusters="school", fit=fit)
    table, y = jboot.resamples((frame, Y), key=0, n_resamples=20, scheme=scheme)
    close(table["x"], np.tile(X[:, 1], (20, 1)))
    close(np.abs(y - fit(frame, Y)), np.tile(np.abs(Y - fit(frame, Y)) * (10 / 9) ** 0.5, (20, 1)))
    slopes = jboot.bootstrap((frame, Y), stats.ols, key=0, n_resamples=20, scheme=scheme).replicates
    close(slopes["x"], y @ X[:, 1] / (X[:, 1] @ X[:, 1]))


def test_smoothing_draws_from_the_kernel_density():
    x, scheme = np.array([0.0, 1.0, 5.0]), schemes.Smoothed(0.5, shrink=False)

    def cdf(t):
        return scipy.stats.norm.cdf(t[:, None], x, 0.5).mean(axis=1)

    assert (
        scipy.stats.kstest(jboot.resamples(x, key=0, scheme=scheme).ravel(), cdf).pvalue
        > SIGNIFICANCE
    )


def test_shrinking_keeps_means_and_covariances():
    data = np.column_stack([X[:, 1], Y * 100])
    drawn = jboot.resamples(data, key=0, scheme=schemes.Smoothed(data.std(axis=0))).reshape(-1, 2)
    close(drawn.mean(axis=0), data.mean(axis=0), 0.01)
    close(np.cov(drawn.T), np.cov(data.T, ddof=0), 0.02)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame])
def test_smoothing_keeps_text_and_flags_with_their_rows(hold):
    def aligned(t):
        return (((t["arm"] == "a") == t["flag"]) & ((t["x"] > 50) == t["flag"])).mean(), t[
            "x"
        ].std()

    table = hold({"arm": ["a", "b"] * 5, "flag": [True, False] * 5, "x": [100, 0] * 5})
    result = jboot.bootstrap(
        table, jboot.host(aligned), key=0, n_resamples=20, scheme=schemes.Smoothed(1.0)
    )
    assert (result.replicates[0] == 1).all()
    assert len(np.unique(result.replicates[1])) == 20


def test_a_parametric_mean_follows_its_gamma_law():
    def exponential(key, x):
        return x.mean() * jax.random.exponential(key, x.shape)

    result = jboot.bootstrap([1, 2, 9, 4], np.mean, key=0, scheme=schemes.Parametric(exponential))
    assert scipy.stats.kstest(result.replicates, scipy.stats.gamma(4).cdf).pvalue > SIGNIFICANCE


def test_a_parametric_table_may_return_some_columns():
    def counts(key, table):
        return {"y": jax.random.poisson(key, table["y"].mean() * table["t"] / table["t"].mean())}

    table = pd.DataFrame({"y": [3, 0, 9, 4], "t": [1.0, 0.5, 2.0, 0.5]})
    result = jboot.bootstrap(table, stats.ratio, key=0, scheme=schemes.Parametric(counts))
    close(result.standard_error, 16**0.5 / 4, 0.03)


def test_a_users_scheme_sees_its_current_settings():
    class Front(schemes.Scheme):
        def __init__(self, reach):
            self.reach = reach

        def indices(self, stream, n):
            return stream.integers(self.reach, n)

    scheme = Front(3)
    assert jboot.indices(9, key=0, scheme=scheme).max() == 2
    scheme.reach = 5
    assert jboot.indices(9, key=0, scheme=scheme).max() == 4
    scheme.reach = 10
    with pytest.raises(ValueError, match="returned row 9"):
        jboot.indices(9, key=0, scheme=scheme)


@pytest.mark.parametrize(
    ("data", "scheme", "message"),
    [
        (Y, schemes.Parametric(lambda key, y: y[1:]), "returned shape"),
        (Y, schemes.Parametric(lambda key, y: {"y": y}), "data's structure"),
        ((X, Y), schemes.Parametric(lambda key, x, y: y), "tuple of 2"),
        ((X, Y), schemes.Residual(lambda x, y: jnp.ones(2)), "30 fitted values"),
        ({"x": Y, "y": Y}, schemes.Wild(), r"takes data \(X, y\)"),
        ((X[:, [0, 1, 1]], Y), schemes.Residual(), "Column 2 of X"),
    ],
)
def test_unsuitable_models(data, scheme, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jboot.resamples(data, key=0, n_resamples=2, paired=True, scheme=scheme)


@pytest.mark.parametrize("scheme", [schemes.Wild(), schemes.Residual(), schemes.MovingBlock(3)])
def test_a_difference_must_say_whether_it_is_paired(scheme):
    with pytest.raises(ValueError, match=r"paired=True.*paired=False"):
        jboot.bootstrap((Y, 2 * Y), stats.difference(stats.mean), key=0, scheme=scheme)


def test_a_difference_is_not_a_regression():
    options = {"key": 0, "scheme": schemes.Wild()}
    with pytest.raises(ValueError, match="row-by-row differences"):
        jboot.bootstrap((Y, 2 * Y), stats.difference(stats.mean), paired=True, **options)
    result = jboot.bootstrap((Y, 2 * Y), stats.difference(stats.mean), paired=False, **options)
    close(result.standard_error, Y.std(ddof=1) * (5 / N) ** 0.5, 0.03)


@pytest.mark.parametrize("columns", [["y", "school"], ["school", "y"]])
def test_the_response_is_found_beside_a_column_of_labels(columns):
    table = pd.DataFrame({"y": Y, "school": np.arange(N) // 3})[columns]
    both = {"built-in": stats.mean, "own": lambda t: t["y"].mean()}
    found = jboot.bootstrap(table, both, key=0, scheme=schemes.Wild(clusters="school")).replicates
    expected = jboot.bootstrap(Y, stats.mean, key=0, scheme=schemes.Wild(clusters=table["school"]))
    close([found["built-in"]["y"], found["own"]], [expected.replicates] * 2)


def test_smoothed_class_labels_are_refused():
    with pytest.raises(ValueError, match="boolean labels"):
        jboot.bootstrap(
            (np.arange(N) % 2, Y), stats.auc, key=0, n_resamples=9, scheme=schemes.Smoothed()
        )
