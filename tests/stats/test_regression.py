import fractions

import numpy as np
import pandas as pd
import pytest

import jboot
from jboot import schemes, stats
from jboot.stats import least_squares
from tests.stats import cases
from tests.support import allow_doubts, close, matches_reference, reference_data, skewed


@pytest.mark.parametrize("column", ["wt", "hp"])
def test_mtcars_against_r(column):
    name, count = f"mtcars_slope_{column}", 100_000
    cars = pd.DataFrame(reference_data(name)).assign(intercept=1)
    result = jboot.bootstrap(
        (cars[["intercept", "wt", "hp"]], cars["mpg"]), stats.ols, key=0, n_resamples=count
    )
    low, high = result.interval()
    found = {
        "estimate": result.estimate,
        "se": result.standard_error,
        "acceleration": result.acceleration,
    }
    for quantity, values in (found | {"bca_midrank_low": low, "bca_midrank_high": high}).items():
        matches_reference(name, quantity, values[column], count)


def exact_least_squares(x, y):
    rows = np.vectorize(fractions.Fraction, otypes=[object])(np.column_stack([x, y]))
    system = rows[:, :-1].T @ rows
    for i in range(len(system)):
        system[i] /= system[i, i]
        for j in set(range(len(system))) - {i}:
            system[j] -= system[j, i] * system[i]
    return system[:, -1].astype(float)


def test_badly_scaled_and_nearly_collinear_columns():
    year, noise = 2000 + skewed(40), skewed(40, seed=1)
    x = np.column_stack([np.full(40, 1e-9), year, year**2 * 1e9, year + 1e-5 * noise])
    y = year + skewed(40, seed=2)
    result = jboot.bootstrap((x, y), stats.ols, key=0, n_resamples=10)
    expected = np.array(
        [exact_least_squares(x[r], y[r]) for r in jboot.indices(40, key=0, n_resamples=10)]
    )
    close(result.estimate, exact_least_squares(x, y), 1e-5)
    close((result.replicates - expected) / result.standard_error, 0, 0, 1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_exactly_the_singular_resamples_fail(dtype):
    x = np.column_stack([np.ones(30), np.arange(30) < 2, skewed(30)]).astype(dtype)
    with pytest.warns(jboot.BootstrapWarning, match="demean"):
        result = jboot.bootstrap((x, skewed(30, seed=1).astype(dtype)), stats.ols, key=0)
    singular = jboot.weights(30, key=0)[:, :2].sum(axis=1) == 0
    np.testing.assert_array_equal(np.isnan(result.replicates).all(axis=1), singular)
    assert result.n_failed == singular.sum()


def test_cluster_dummies_get_a_pointer_to_demeaning():
    school = np.arange(40) // 5
    x = np.column_stack([np.eye(8)[school], skewed(40)])
    with pytest.warns(jboot.BootstrapWarning, match="demean X and y within each group"):
        jboot.bootstrap((x, skewed(40, seed=1)), stats.ols, key=0, scheme=schemes.Cluster(school))


@pytest.mark.parametrize("name", ["ols", "logistic"])
def test_designs_too_wide_for_stored_products(name, monkeypatch):
    statistic, make, _ = cases.BUILTINS[name]
    expected = jboot.bootstrap(make(80), statistic, key=0, n_resamples=30).replicates
    monkeypatch.setattr(least_squares, "_MOST_PRODUCTS", 0)
    close(jboot.bootstrap(make(80), statistic, key=0, n_resamples=30).replicates, expected)


@allow_doubts
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_exactly_the_separated_resamples_fail(dtype):
    x = np.array([0, 1, 2, 3, 3, 4, 5, 6, 7, 9, 12, 300], dtype)
    y = np.array([0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1], bool)
    design = np.column_stack([np.ones_like(x), x])
    result = jboot.bootstrap((design, y), stats.logistic, key=0, n_resamples=2000)

    def overlap(rows):
        ones, zeros = x[rows][y[rows]], x[rows][~y[rows]]
        return len(ones) * len(zeros) > 0 and ones.min() < zeros.max() and zeros.min() < ones.max()

    rows = jboot.indices(12, key=0, n_resamples=2000)
    np.testing.assert_array_equal(
        np.isfinite(result.replicates).all(axis=1), list(map(overlap, rows))
    )


def test_rare_events_and_bad_scaling():
    generator = np.random.default_rng(0)
    z = generator.normal(size=20_000)
    y = generator.random(20_000) < 1 / (1 + np.exp(7 - 1.5 * z))
    intercept, slope = cases.logistic(np.column_stack([np.ones_like(z), z]), y)
    found = stats.logistic(np.column_stack([np.ones_like(z), 1e9 + 1e4 * z]), y)
    close(found, np.array([intercept - 1e5 * slope, slope / 1e4]), 1e-7)


@pytest.mark.parametrize(
    ("data", "statistic", "message"),
    [
        (([[1, 2], [2, 4], [3, 6]], [1, 2, 4]), stats.ols, "Column 1 of X"),
        ((np.eye(3)[:2], [1, 2]), stats.ols, "2 rows cannot determine 3"),
        ((np.eye(3), np.eye(3)), stats.ols, "one column of y"),
        (([[1, 0], [1, 1], [1, 2]], [0, 0, 1]), stats.logistic, "separates"),
        (([1, 2, 3], [0, 1, 2]), stats.logistic, "more than two"),
        (([1, 1, 1], [0.2, 0.5, 0.1]), stats.auc, "only one"),
        (([0.2, 0.5, 0.1], [0, 1, 1]), stats.auc, "more than two"),
    ],
)
def test_unsuitable_data(data, statistic, message):
    with pytest.raises(ValueError, match=message):
        jboot.bootstrap(data, statistic, key=0)
