import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from scipy.special import ndtr, ndtri

import jboot
from jboot import stats
from tests.support import close, skewed

METHODS = ["percentile", "basic", "normal", "bc", "bca"]


@pytest.fixture(scope="module")
def result():
    return jboot.bootstrap(skewed(25), stats.mean, key=0)


def test_each_method_against_its_formula(result):
    t, ordered = result.estimate, np.sort(result.replicates)
    z, z0 = ndtri([0.025, 0.975]), ndtri(np.mean(ordered < t))
    assert result.interval(method="percentile") == (ordered[249], ordered[9749])
    close(result.interval(method="basic"), (2 * t - ordered[9749], 2 * t - ordered[249]))
    close(result.interval(method="Normal"), 2 * t - ordered.mean() + z * ordered.std(ddof=1))
    close(result.interval(method="BC"), np.quantile(ordered, ndtr(2 * z0 + z), method="weibull"))
    close([result.mean, result.bias], [ordered.mean(), ordered.mean() - t])
    close(result.covariance, result.standard_error**2)
    assert result.interval() == result.interval(method="BCa")


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
def test_scipy_agrees_on_the_same_replicates(result, method, alternative):
    class Earlier:
        bootstrap_distribution = result.replicates

    expected = scipy.stats.bootstrap(
        (skewed(25),),
        np.mean,
        n_resamples=0,
        bootstrap_result=Earlier,
        confidence_level=0.9,
        method=method,
        alternative=alternative,
    ).confidence_interval
    close(result.interval(0.9, method, alternative), tuple(expected), 1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_intervals_nest_and_follow_affine_changes(seed):
    generator = np.random.default_rng(seed)
    x = generator.gamma(generator.uniform(0.3, 5), size=generator.integers(8, 200))
    plain, moved = (
        jboot.bootstrap(d, stats.mean, key=seed, n_resamples=999) for d in (x, 7 - 3 * x)
    )
    for method in METHODS:
        low, high = plain.interval(0.8, method)
        wider = plain.interval(0.99, method)
        assert wider.low < low < high < wider.high
        close(moved.interval(0.8, method), (7 - 3 * high, 7 - 3 * low), 1e-6)


@pytest.mark.parametrize("value", [7, 0.1, 0])
@pytest.mark.parametrize("statistic", [stats.mean, stats.median, lambda x: x.sum() / len(x)])
def test_constant_data(statistic, value):
    result = jboot.bootstrap([value] * 6, statistic, key=0)
    for method in METHODS:
        close(result.interval(method=method), (value, value), 1e-15, 0)
    assert result.degenerate
    assert result.acceleration == 0
    assert "degenerate" in str(result)


@pytest.mark.parametrize("statistic", [stats.median, lambda x: jnp.median(x)])
def test_a_flat_jackknife_has_no_acceleration(statistic):
    result = jboot.bootstrap([1, 2, 3, 3, 3, 4, 9], statistic, key=0)
    assert result.acceleration == 0
    assert result.interval(method="bca") == (2, 4)


def test_an_estimate_on_a_boundary():
    result = jboot.bootstrap([-3, -2, -1, 0, 1, 2], lambda x: jnp.maximum(x.mean(), 0), key=0)
    assert result.interval().low == 0
    assert 0 < result.interval().high < 2


def test_a_minimum_is_finite_and_flagged():
    result = jboot.bootstrap([2, 5, 6, 8, 11], jnp.min, key=0)
    assert result.interval().low == 2
    assert result.interval().high <= 11
    assert "edge of its replicates" in str(result)


def test_an_estimate_beyond_every_replicate():
    result = jboot.bootstrap(
        np.arange(40), jboot.host(lambda x: len(set(x))), key=0, n_resamples=99
    )
    assert result.interval() == (result.replicates.max(),) * 2


@pytest.mark.parametrize("statistic", [stats.mean, lambda x: x.mean()])
@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3])
def test_ties_count_half_despite_rounding(statistic, unit):
    result = jboot.bootstrap(np.repeat([0, unit], 5) + 0.7, statistic, key=0)
    close(result.interval(), (0.7 + 0.2 * unit, 0.7 + 0.8 * unit))


def test_unequal_samples_and_their_mirror_image():
    a, b, difference = [1, 2, 4, 8, 16], [3, 5, 9], stats.difference(np.mean)
    assert jboot.bootstrap((a, b), difference, key=0).interval() == pytest.approx(
        (-4.2, 7.1), abs=0.4
    )
    assert jboot.bootstrap((b, a), difference, key=0).interval() == pytest.approx(
        (-7.1, 4.2), abs=0.4
    )


@pytest.mark.parametrize("statistic", [stats.std, lambda x: x.std()])
def test_acceleration_does_not_depend_on_the_replicates(statistic):
    few, many = (
        jboot.bootstrap(np.arange(200), statistic, key=b, n_resamples=b) for b in (100, 999)
    )
    assert few.acceleration == many.acceleration != 0
    assert few.interval().low < few.estimate < few.interval().high


def test_each_output_equals_its_own_run():
    x = skewed(30)
    both = jboot.bootstrap(x, lambda x: (x.mean(), x.std()), key=0)
    for position, statistic in enumerate([stats.mean, stats.std]):
        alone = jboot.bootstrap(x, statistic, key=0).interval()
        close([limit[position] for limit in both.interval()], list(alone))


@pytest.mark.parametrize("order", [np.sort, lambda x: x])
@pytest.mark.parametrize("statistic", [lambda x: x.mean(), jboot.weighted(jnp.average)])
def test_the_grouped_jackknife_finds_the_acceleration(statistic, order):
    x = order(np.append(skewed(20_010), 400))
    exact = jboot.bootstrap(x, stats.mean, key=0, n_resamples=2).acceleration
    grouped = jboot.bootstrap(x, statistic, key=0, n_resamples=2).acceleration
    assert exact > 0.05
    assert grouped == pytest.approx(exact, abs=0.02)


def test_a_function_that_needs_every_row_gets_bc():
    result = jboot.bootstrap(skewed(12), lambda x: x.reshape(3, 4).mean(), key=0)
    assert result.interval() == result.interval(method="bc")
    with pytest.raises(ValueError, match="Use one of 'bc'"):
        result.interval(method="bca")


def test_failed_replicates_are_counted_and_dropped_only_on_request():
    data = [1, 2, 4, 8, 16], [0, 0, 0, 0, 1]
    with pytest.warns(jboot.BootstrapWarning, match="strata"):
        result = jboot.bootstrap(data, lambda x, flag: x @ flag / flag.sum(), key=0, paired=True)
    assert result.n_failed == (jboot.weights(5, key=0)[:, 4] == 0).sum()
    assert result.status is jboot.Status.FAILED_REPLICATES
    assert np.isnan([*result.interval(), result.standard_error]).all()
    for method in METHODS:
        assert result.interval(method=method, drop_failed=True) == (16, 16)


def test_dropping_failures_uses_the_rest():
    with pytest.warns(jboot.BootstrapWarning):
        result = jboot.bootstrap(skewed(9) - 0.9, lambda x: jnp.log(x.mean()), key=0)
    rest = result.replicates[np.isfinite(result.replicates)]
    expected = np.quantile(rest, [0.025, 0.975], method="weibull")
    close(result.interval(method="percentile", drop_failed=True), expected)


@pytest.mark.parametrize(
    "options",
    [{"level": 95}, {"level": 0}, {"level": "bca"}, {"method": "t"}, {"alternative": "up"}],
)
def test_bad_options_are_named(result, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        result.interval(**options)
