"""Each scheme's default interval covers, on data that suit it."""

import jax
import numpy as np
import pytest

import jboot
from jboot import schemes, stats
from tests.support import autoregression, garch

DATASETS = 500
PAIRS, SCHOOLS = np.arange(100) // 2, np.repeat(np.arange(60), [2, 5, 11] * 20)
DESIGN = np.column_stack([np.ones(len(SCHOOLS)), np.cos(SCHOOLS)])


def normal(seed, n=200):
    return np.random.default_rng(seed).normal(size=n)


def stratified(seed):
    return normal(seed, 100) + 10 * (PAIRS - PAIRS.mean())


def clustered(seed):
    return normal(seed, len(SCHOOLS)) + normal([seed, 1], 60)[SCHOOLS]


def series(seed):
    return autoregression(1000, 0.5, seed)


def regression(errors):
    return lambda seed: (DESIGN, errors(seed))


def fitted_normal(key, x):
    return x.mean() + x.std() * jax.random.normal(key, x.shape)


CASES = {
    "iid": (schemes.IID(), normal),
    "stratified": (schemes.Stratified(PAIRS), stratified),
    "cluster": (schemes.Cluster(SCHOOLS), clustered),
    "clusters in strata": (schemes.Cluster(SCHOOLS, SCHOOLS // 2), clustered),
    "moving": (schemes.MovingBlock(), series),
    "circular": (schemes.CircularBlock(), series),
    "stationary": (schemes.StationaryBlock(), series),
    "sieve": (schemes.Sieve(), series),
    "bayesian": (schemes.Bayesian(), normal),
    "poisson": (schemes.Poisson(), normal),
    "balanced": (schemes.Balanced(), normal),
    "smoothed": (schemes.Smoothed(), normal),
    "m out of n": (schemes.MOutOfN(30), normal),
    "subsample": (schemes.Subsample(100), normal),
    "parametric": (schemes.Parametric(fitted_normal), normal),
    "residual": (schemes.Residual(), regression(lambda seed: normal(seed, len(DESIGN)))),
    "wild": (
        schemes.Wild(),
        regression(lambda seed: DESIGN[:, 1] ** 2 * normal(seed, len(DESIGN))),
    ),
    "wild cluster": (schemes.Wild(clusters=SCHOOLS), regression(clustered)),
}


def coverage(scheme, simulate, statistic, truth):
    covered = 0
    for seed in range(DATASETS):
        result = jboot.bootstrap(
            simulate(seed), statistic, key=seed, n_resamples=399, scheme=scheme
        )
        low, high = (np.ravel(limit)[-1] for limit in result.interval())
        covered += low <= truth <= high
    return covered / DATASETS


@pytest.mark.parametrize(("scheme", "simulate"), CASES.values(), ids=CASES)
def test_default_interval(scheme, simulate):
    statistic = stats.ols if isinstance(simulate(0), tuple) else stats.mean
    # The simulation's standard error is 1.1 points. Ignoring the design gives about 84% or
    # less, or 100%.
    assert 0.895 <= coverage(scheme, simulate, statistic, 0) <= 0.98


def test_the_volatility_of_garch_returns():
    assert coverage(schemes.StationaryBlock(), lambda seed: garch(2000, seed), stats.std, 1) > 0.84
