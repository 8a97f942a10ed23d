import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import stats
from tests.support import SIGNIFICANCE, close, fit_p_value

N = 70_000


@pytest.mark.parametrize("ones", [1, 900, N // 2, N - 3])
def test_the_count_is_binomial(ones):
    x = np.arange(N) >= N - ones
    totals = jboot.bootstrap(x, stats.sum, key=0, n_resamples=100_000).replicates
    assert (totals % 1 == 0).all()
    law = scipy.stats.binom.pmf(np.arange(N + 1), N, ones / N)
    assert fit_p_value(np.bincount(totals.astype(int), minlength=N + 1), law) > SIGNIFICANCE


@pytest.mark.parametrize("statistic", [stats.mean, stats.sum, stats.std, stats.var])
def test_it_agrees_with_drawing_rows(statistic):
    x = np.where(np.arange(20_000) % 97, 1e6 + 0.3, 1e6 + 7)
    alone = jboot.bootstrap(x, statistic, key=0)
    by_rows = jboot.bootstrap(x, {"it": statistic, "other": stats.mean}, key=0)
    close(alone.estimate, by_rows.estimate["it"])
    close(alone.acceleration, by_rows.acceleration["it"], 1e-5)
    close(alone.standard_error, by_rows.standard_error["it"], 0.04)


@pytest.mark.parametrize("position", [1, N - 1])
def test_a_third_value_anywhere_is_noticed(position):
    x = np.arange(N) % 2
    x[position] = 1000
    expected = jboot.resamples(x, key=0, n_resamples=9).mean(axis=1)
    close(jboot.bootstrap(x, stats.mean, key=0, n_resamples=9).replicates, expected)


def test_two_arms_of_conversions():
    a, b = np.arange(N) % 50 == 0, np.arange(N + 9) % 40 == 0
    result = jboot.bootstrap((a, b), stats.difference(stats.mean), key=0)
    close(result.standard_error, np.sqrt(a.var() / len(a) + b.var() / len(b)), 0.03)
