import jax
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import allow_doubts, close, skewed

LUMPY = np.tile([0, 0, 0, 0, 0, 0, 0, 1, 2, 9], 10)


def test_integers_and_booleans_give_what_floats_do():
    for data in ([1, 2, 3, 4, 10], np.array([200, 250, 3], np.uint8), [True, False, True, True]):
        found = jboot.bootstrap(data, np.sum, key=0)
        expected = jboot.bootstrap(np.array(data, float), np.sum, key=0)
        np.testing.assert_array_equal(found.replicates, expected.replicates)
        assert found.interval() == expected.interval()
        assert (found.replicates % 1 == 0).all()


def test_a_rare_proportion_never_dips_below_zero():
    assert jboot.bootstrap([0] * 29 + [1], stats.mean, key=0).interval().low == 0


@pytest.mark.parametrize("through", [lambda f: f, jax.jit])
def test_float32_with_a_large_offset(through):
    result = through(lambda x: jboot.bootstrap(x, stats.mean, key=0))(np.float32(LUMPY + 1e6))
    exact = jboot.bootstrap(LUMPY, stats.mean, key=0)
    assert result.acceleration == pytest.approx(0.040, abs=5e-4)
    close(result.standard_error, exact.standard_error, 1e-5)
    close(np.array(result.interval(), float) - 1e6, np.array(exact.interval()), 0, 1 / 16)


@pytest.mark.parametrize("statistic", [stats.ratio, stats.correlation])
def test_float32_pairs_with_a_large_offset(statistic):
    data = np.float32(skewed(400).reshape(200, 2) + 1e5)
    single, double = (jboot.bootstrap(x, statistic, key=0) for x in (data, data.astype(float)))
    close(single.standard_error, double.standard_error, 1e-3, 0)


@pytest.mark.parametrize("scale", [1e-30, 1e-16, 1e13, 1e30])
@pytest.mark.parametrize("statistic", [stats.mean, stats.std])
def test_float32_intervals_scale(statistic, scale):
    plain, scaled = (
        jboot.bootstrap(np.float32(skewed(40) * s), statistic, key=0) for s in (1, scale)
    )
    close(np.array(scaled.interval(), float) / scale, np.array(plain.interval()), 1e-3)
    close(float(scaled.standard_error) / scale, plain.standard_error, 1e-4)


def test_float32_sums_do_not_drift_over_many_rows():
    x = np.float32(0.1) * np.random.default_rng(0).integers(1, 4, 10**7).astype(np.float32)
    options = {"key": 0, "n_resamples": 4}
    single, double = (jboot.bootstrap(data, stats.var, **options) for data in (x, x.astype(float)))
    close(single.replicates, double.replicates, 0, 0.02 * x.var() / np.sqrt(len(x)))


def test_traced_float32_acceleration_at_large_n():
    x = np.float32(skewed(300_000))
    find = lambda x: jboot.bootstrap(x, stats.mean, key=0, n_resamples=2).acceleration  # noqa: E731
    close(jax.jit(find)(x), find(x.astype(float)), 1e-3)


def test_an_outlier_costs_no_precision_to_resamples_that_miss_it():
    x = np.append(skewed(30), 1e12)
    expected = x[jboot.indices(31, key=0, n_resamples=200)].std(axis=1)
    close(jboot.bootstrap(x, stats.std, key=0, n_resamples=200).replicates, expected)


@allow_doubts
def test_a_constant_resample_has_no_correlation():
    x, y = np.array([0.1, 0.7, 1.3]), np.array([0.3, 0.2, 0.9])
    constant = np.ptp(jboot.indices(3, key=0), axis=1) == 0
    replicates = jboot.bootstrap((x, y), stats.correlation, key=0).replicates
    np.testing.assert_array_equal(np.isnan(replicates), constant)


@pytest.mark.parametrize(
    ("data", "statistic", "message"),
    [
        ([1.0, np.inf, 2.0], stats.mean, "infinite"),
        (([1, 2, 3], [1, 2]), stats.mean, "stats.difference"),
        ([1, 2, 3], stats.correlation, r"takes \(x, y\)"),
        ((np.ones((3, 2)), [1, 2, 3]), stats.ratio, "two single columns"),
        (([1, 2, 3], [1, 2]), stats.correlation, "equal lengths"),
        ([1, 2, 3], stats.difference(stats.mean), "two samples"),
        ({"price": ["1", "2"]}, stats.mean, "column 'price' holds text"),
    ],
)
def test_unsuitable_data_are_refused(data, statistic, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jboot.bootstrap(data, statistic, key=0)


def test_paired_statistics_refuse_independent_draws():
    with pytest.raises(ValueError, match="paired=False"):
        jboot.bootstrap(([1, 2, 3], [3, 1, 2]), stats.correlation, key=0, paired=False)
