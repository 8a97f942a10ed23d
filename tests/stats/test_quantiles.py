import itertools

import jax
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import SIGNIFICANCE, allow_doubts, close, fit_p_value, skewed


@allow_doubts
@pytest.mark.parametrize("q", [[0.5], [0.9, 0.1], [0.3, 0.35, 0.3], [0.0, 0.5, 1.0]])
@pytest.mark.parametrize("x", [[4.0, 1.0], [0.0, 1.0, 10.0, 100.0, 1000.0], [3.0, 1.0, 3.0, 8.0]])
def test_joint_law_against_enumeration(x, q):
    exact = np.quantile(list(itertools.product(x, repeat=len(x))), q, axis=1).T
    drawn = jboot.bootstrap(x, stats.quantile(q), key=0, n_resamples=100_000).replicates
    outcomes, cell = np.unique(
        np.round(np.concatenate([exact, drawn]), 6), axis=0, return_inverse=True
    )
    expected, found = (
        np.bincount(c, minlength=len(outcomes)) for c in np.split(cell, [len(exact)])
    )
    assert fit_p_value(found, expected) > SIGNIFICANCE


def test_the_order_statistic_sampler_agrees_under_jit():
    x = np.float32(skewed(200))
    run = lambda x: jboot.bootstrap(x, stats.median, key=0).replicates  # noqa: E731
    assert np.isclose(jax.jit(run)(x), run(x)).mean() > 0.999


def test_a_median_beside_a_mean_shares_its_resamples():
    x = skewed(50)
    result = jboot.bootstrap(x, {"mean": np.mean, "median": np.median}, key=0)
    drawn = jboot.resamples(x, key=0)
    close(result.covariance, np.cov(drawn.mean(axis=1), np.median(drawn, axis=1)))
    assert result.about.methods_for(None) == ("bca", "percentile")


def test_medians_of_two_columns_share_their_resamples():
    x = skewed(50)
    replicates = jboot.bootstrap(np.stack([x, -x], axis=1), stats.median, key=0).replicates
    close(replicates[:, 0], -replicates[:, 1])


def test_an_extreme_quantile_of_few_rows_warns():
    with pytest.warns(jboot.BootstrapWarning, match="more than 34% of the time"):
        result = jboot.bootstrap([0, 1, 3, 2, 8, 2, 3, 4], stats.quantile(0.05), key=0)
    assert result.estimate == pytest.approx(0.35)
    assert result.interval() == pytest.approx((0, 2.2), abs=0.21)
    assert "34%" in str(result)


def test_infinite_values_beyond_the_quantile_do_no_harm():
    x = np.append(skewed(99), np.inf)
    for statistic in (stats.median, {"a": stats.median, "b": stats.median}):
        found, expected = (jboot.bootstrap(d, statistic, key=0) for d in (x, np.minimum(x, 1e9)))
        close(found.replicates, expected.replicates)


def test_fractional_weights_move_the_quantile_continuously():
    values = [stats.median([1, 2, 4], [w, 1, 1]) for w in np.linspace(0, 3, 301)]
    assert np.abs(np.diff(values)).max() < 0.011
    close([values[0], values[100], values[300]], [3, 2, 1])


@pytest.mark.parametrize("q", [5, -0.1, [], [[0.5]], "median", np.nan])
def test_bad_probabilities(q):
    with pytest.raises(ValueError, match="probability from 0 to 1"):
        stats.quantile(q)


def test_weights_that_sum_to_one_are_refused():
    with pytest.raises(ValueError, match="scale of counts"):
        stats.median([1, 2, 3, 1000], weights=[0.25] * 4)
