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


def test_a_band_of_independent_outputs_is_sidaks():
    x = np.linalg.qr(
        np.column_stack([np.ones(400), np.random.default_rng(0).normal(size=(400, 8))])
    )
    columns = np.column_stack([x.Q[:, 1:] * 10.0 ** np.arange(8), np.ones(400)])
    for studentize in (False, True):
        result = jboot.bootstrap(columns, stats.mean, key=0, studentize=studentize)
        reach = (result.band().high - result.estimate)[:8] / result.standard_error[:8]
        close(reach, scipy.stats.norm.ppf((1 + 0.95 ** (1 / 8)) / 2), 0.03)
        assert result.band().low[8] == result.band().high[8] == 1
    close(jax.jit(lambda r: r.band(0.9))(result), result.band(0.9), 1e-4)


def test_a_band_of_copies_is_pointwise():
    result = jboot.bootstrap(np.outer(skewed(50), [1, -2, 3]), stats.mean, key=0)
    reach = np.sort(abs(result.replicates - result.estimate), axis=0)[9499]
    close(result.band(), (result.estimate - reach, result.estimate + reach))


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
