"""P-values, bands, Monte Carlo errors and doubts."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from jboot.inference.intervals import METHODS
from tests.support import allow_doubts, close, skewed


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_a_limits_p_value_is_one_less_its_level(method, alternative):
    result = jboot.bootstrap(skewed(40), stats.mean, key=0, studentize=True)
    for level in (0.6, 0.9, 0.98):
        for limit in filter(np.isfinite, result.interval(level, method, alternative)):
            close(result.p_value(limit, method, alternative), 1 - level, 0, 1e-3)


@pytest.mark.parametrize("method", ["percentile", "basic", "studentized"])
def test_rejecting_is_lying_outside_the_interval_even_with_ties(method):
    result = jboot.bootstrap([0, 1, 1] * 7, stats.mean, key=0, n_resamples=999, studentize=True)
    low, high = result.interval(method=method)
    for null in [*np.arange(22) / 21, low, high, low - 1e-6, high + 1e-6]:
        assert (result.p_value(null, method) <= 0.05) == (not low - 1e-9 < null < high + 1e-9)


def test_p_values_of_several_outputs_and_far_nulls():
    x = skewed(30)
    result = jboot.bootstrap(x, {"mean": stats.mean, "q": stats.quantile([0.3, 0.6])}, key=0)
    close(result.p_value(-5), [2e-4, 2e-4])
    assert result.p_value(-5, alternative="less")["mean"] == 1
    nulls = {"q": [0.5, 1.2], "mean": 1.0}
    k = (result.replicates["q"] <= nulls["q"]).sum(axis=0)
    close(result.p_value(nulls, alternative="greater")["q"], (k + 1) / 10_000)
    close(jax.jit(lambda r: r.p_value(nulls))(result), result.p_value(nulls), 1e-3)
    with pytest.raises(ValueError, match="structure"):
        result.p_value({"mean": 1.0})


@pytest.mark.parametrize("method", ["bca", "normal", "studentized"])
def test_a_band_of_independent_outputs_is_sidaks(method):
    noise = np.column_stack([np.ones(400), np.random.default_rng(0).normal(size=(400, 8))])
    columns = np.column_stack([np.linalg.qr(noise).Q[:, 1:] * 10.0 ** np.arange(8), np.ones(400)])
    result = jboot.bootstrap(columns, stats.mean, key=0, studentize=True)
    low, high = band = result.band(method=method)
    close((high - low)[:8] / 2 / result.standard_error[:8], 2.727, 0.05)
    assert low[8] == high[8] == 1
    close(jax.jit(lambda r: r.band(method=method))(result), band, 1e-3)


@allow_doubts
def test_copies_constants_and_lone_rows_add_nothing_to_a_band():
    x = skewed(50)
    several = {"m": np.mean, "copy": lambda x: -3 * x.mean(), "one": lambda x: (x / x.sum()).sum()}
    result = jboot.bootstrap(x, several, key=0)
    close(*([limit["m"] for limit in found] for found in (result.band(), result.interval())), 1e-3)
    grouped = jboot.bootstrap(x, np.mean, by=np.arange(50) // 49, key=0)
    np.testing.assert_allclose(grouped.band(), grouped.interval(), 1e-3)


def test_a_band_holds_the_pointwise_intervals_and_needs_enough_replicates():
    result = jboot.bootstrap(skewed(90).reshape(30, 3), stats.var, key=0)
    assert (result.band().high >= result.interval().high).all()
    wide = jboot.bootstrap(skewed(3000).reshape(30, 100), stats.mean, key=0, n_resamples=999)
    with pytest.warns(jboot.BootstrapWarning, match='method="normal"'):
        wide.band()


def test_an_outlier_in_float32_changes_no_conclusion():
    def run(outlier, dtype):
        x = np.append(np.arange(1, 31) / 10, outlier).astype(dtype)
        return jboot.bootstrap(x, stats.mean, key=0, studentize=True)

    close(run(1e6, "f4").p_value(0, "percentile"), 2e-4, 1e-6)
    close(run(1e4, "f4").interval(), run(1e4, "f8").interval(), 1e-3)


def test_a_batch_has_no_summary():
    batch = jax.vmap(lambda key: jboot.bootstrap(skewed(9), np.mean, key=key, n_resamples=9))
    with pytest.raises(ValueError, match="batch of results"):
        batch(jnp.arange(2)).doubts()


@pytest.mark.parametrize("method", ["percentile", "normal", "bca", "studentized"])
def test_monte_carlo_error_is_the_spread_between_keys(method):
    def run(key):
        return jboot.bootstrap(skewed(60), stats.mean, key=key, n_resamples=1999, studentize=True)

    results = jax.tree.map(lambda *parts: np.stack(parts), *map(run, range(150)))
    found = np.mean(results.monte_carlo_error(0.9, method), axis=1)
    close(found, np.std(results.interval(0.9, method), axis=1), 0.2)


def test_monte_carlo_error_under_jit_and_on_one_side():
    result = jboot.bootstrap(skewed(60), stats.mean, key=0, n_resamples=999)
    close(jax.jit(lambda r: r.monte_carlo_error())(result), result.monte_carlo_error(), 1e-2)
    one_sided = result.monte_carlo_error(0.975, alternative="less")
    close(one_sided, (0, result.monte_carlo_error().high))


def quantiles_of(law, n):
    return law.ppf((np.arange(n) + 0.5) / n)


@allow_doubts
@pytest.mark.parametrize(
    ("data", "statistic", "options", "phrase"),
    [
        (skewed(9), stats.mean, {}, "9 rows are few"),
        (skewed(300), stats.mean, {"scheme": schemes.Cluster(np.arange(300) % 8)}, "8 clusters"),
        (skewed(50), stats.mean, {"n_resamples": 200}, "200 replicates are too few"),
        (skewed(50), np.max, {}, "at the edge"),
        (skewed(50), stats.quantile(0.99), {}, "too few for the 0.99 quantile"),
        (np.arange(99) % 5, stats.median, {}, "few distinct replicates"),
        (quantiles_of(scipy.stats.cauchy, 200), stats.mean, {}, "variance is infinite"),
        (quantiles_of(scipy.stats.pareto(1.3), 2000), lambda x: x.mean(), {}, "is infinite"),
    ],
)
def test_doubts(data, statistic, options, phrase):
    result = jboot.bootstrap(data, statistic, key=0, **options)
    assert sum(phrase in doubt for doubt in result.doubts()) == 1
    assert phrase in " ".join(repr(result).split())


def test_too_few_replicates_depends_on_the_level():
    result = jboot.bootstrap(np.arange(50), stats.mean, key=0, n_resamples=999)
    assert not result.doubts()
    assert not result.doubts(0.999, "normal")
    assert "too few" in result.summary(0.999)
    assert "99.9% low" in result.summary(0.999)
    with pytest.warns(jboot.BootstrapWarning, match="only their extremes"):
        result.interval(0.999)


def test_healthy_data_raise_no_doubts():
    random, alarms = np.random.default_rng(0), 0
    for key in range(40):
        x, y = random.normal(size=(2, 60))
        cases = [
            (x, stats.mean),
            (x, stats.median),
            (random.exponential(size=200), stats.mean),
            (random.random(5000) < 0.02, stats.mean),
            ((x, x + y), stats.correlation),
        ]
        alarms += sum(bool(jboot.bootstrap(*case, key=key).doubts()) for case in cases)
    assert alarms <= 2


def test_a_nan_under_jit_gives_no_p_value_and_no_band():
    def summaries(x):
        result = jboot.bootstrap(x, stats.mean, key=0, n_resamples=99, studentize=True)
        return result.p_value(), result.p_value(method="bca"), *result.band()

    assert np.isnan(jax.jit(summaries)(jnp.array([1, 2, jnp.nan]))).all()
