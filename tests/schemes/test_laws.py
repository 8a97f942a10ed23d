"""Each sampler against the law that it claims, by enumeration or theory."""

import collections
import itertools
import math

import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from tests.support import SIGNIFICANCE, allow_doubts, close, fit_p_value, skewed

B = 60_000


def follows(scheme, n, law):
    """`law` maps each tuple of rows to a weight proportional to its probability."""
    found = uniform(rows.tolist() for rows in jboot.indices(n, key=0, n_resamples=B, scheme=scheme))
    assert set(found) <= set(law)
    assert fit_p_value([found[rows] for rows in law], list(law.values())) > SIGNIFICANCE


def uniform(outcomes):
    return collections.Counter(map(tuple, outcomes))


def test_textbook_strata():
    a, b = [0, 2, 3], [1, 4]
    follows(
        schemes.Stratified(list("abaab"), bootknife=False),
        5,
        uniform(itertools.product(a, b, a, a, b)),
    )


def test_bootknife_strata():
    law = collections.Counter()
    for a, b in itertools.product(itertools.combinations([0, 2, 3], 2), [[1], [4]]):
        law.update(itertools.product(a, b, a, a, b))
    follows(schemes.Stratified(list("abaab")), 5, law)


def test_clusters():
    members = [(0, 3), (1,), (2, 4, 5)]
    law = uniform(sum(chosen, ()) for chosen in itertools.product(members, repeat=3))
    follows(schemes.Cluster([9, 4, 7, 9, 7, 7]), 6, law)


def test_clusters_within_strata_may_reuse_labels():
    north, south = [(0, 1), (2,)], [(3,), (4, 5)]
    scheme = schemes.Cluster([1, 1, 2, 1, 2, 2], strata=list("nnnsss"), bootknife=False)
    follows(scheme, 6, uniform(sum(c, ()) for c in itertools.product(north, north, south, south)))


@pytest.mark.parametrize(("kind", "starts"), [(schemes.MovingBlock, 5), (schemes.CircularBlock, 7)])
def test_fixed_blocks(kind, starts):
    blocks = [[(start + i) % 7 for i in range(3)] for start in range(starts)]
    follows(kind(3), 7, uniform((a + b + c)[:7] for a, b, c in itertools.product(blocks, repeat=3)))


@pytest.mark.parametrize("length", [1, 2.5, 4])
def test_stationary_blocks(length):
    def step(a, b):
        return 1 / length / 4 + (1 - 1 / length) * (b == (a + 1) % 4)

    paths = itertools.product(range(4), repeat=4)
    follows(schemes.StationaryBlock(length), 4, {p: math.prod(map(step, p, p[1:])) for p in paths})


@pytest.mark.parametrize(("n", "length"), [(5000, 3), (5000, 70), (2**22 + 5, 2000)])
def test_stationary_blocks_break_at_the_stated_rate(n, length):
    rows = jboot.indices(n, key=0, n_resamples=10**7 // n, scheme=schemes.StationaryBlock(length))
    breaks = (np.diff(rows) % n != 1).ravel()
    assert (
        scipy.stats.binomtest(int(breaks.sum()), len(breaks), (1 - 1 / n) / length).pvalue
        > SIGNIFICANCE
    )


def test_m_out_of_n():
    follows(schemes.MOutOfN(3), 5, uniform(itertools.product(range(5), repeat=3)))


@pytest.mark.parametrize(("n", "m"), [(5, 3), (33, 2)])
def test_subsamples(n, m):
    follows(schemes.Subsample(m), n, uniform(itertools.permutations(range(n), m)))


def test_a_large_subsample_has_no_repeats():
    rows = jboot.indices(50_000, key=0, n_resamples=30, scheme=schemes.Subsample(3000))
    assert (np.diff(np.sort(rows)) > 0).all()


@pytest.mark.parametrize("n", [2, 4])
def test_balanced_resamples_look_ordinary_one_at_a_time(n):
    follows(schemes.Balanced(), n, uniform(itertools.product(range(n), repeat=n)))


@pytest.mark.parametrize(("n", "count"), [(7, 5), (1000, 13), (13, 9999)])
def test_balance(n, count):
    options = {"key": 0, "n_resamples": count, "scheme": schemes.Balanced()}
    assert (jboot.weights(n, **options).sum(axis=0) == count).all()
    result = jboot.bootstrap(skewed(n), stats.mean, **options)
    assert abs(result.bias) < 1e-12 < result.standard_error


def test_bayesian_weights_are_dirichlet():
    shares = jboot.weights(5, key=0, n_resamples=B, scheme=schemes.Bayesian()) / 5
    close(shares.sum(axis=1), 1)
    for size in (1, 3):
        law = scipy.stats.beta(size, 5 - size)
        assert scipy.stats.kstest(shares[:, :size].sum(axis=1), law.cdf).pvalue > SIGNIFICANCE


def test_poisson_weights_are_scaled_counts_that_are_never_all_zero():
    law = collections.Counter()
    for a, b in list(itertools.product(range(13), repeat=2))[1:]:
        law[round(2 * a / (a + b), 9)] += scipy.stats.poisson.pmf([a, b], 1).prod()
    weights = jboot.weights(2, key=0, n_resamples=B, scheme=schemes.Poisson())
    found = collections.Counter(weights[:, 0].round(9))
    assert set(found) <= set(law)
    assert fit_p_value([found[share] for share in law], list(law.values())) > SIGNIFICANCE


@pytest.mark.parametrize("scheme", [schemes.Poisson(), schemes.Subsample(200), schemes.MOutOfN(50)])
@pytest.mark.parametrize("statistic", [stats.sum, stats.mean])
def test_the_ordinary_standard_error(scheme, statistic):
    x = np.random.default_rng(0).normal(100, 10, 400)
    result = jboot.bootstrap(x, statistic, key=0, scheme=scheme)
    error = x.std() / 20 * (400 if statistic is stats.sum else 1)
    close(result.standard_error, error, 0.03)
    close(result.interval(), statistic(x) + np.array([-1.96, 1.96]) * error, 0, 0.15 * error)


@allow_doubts
@pytest.mark.parametrize("rate", [1, lambda n: n])
def test_a_rate_of_n_suits_a_maximum(rate):
    x, scheme = np.random.default_rng(0).random(5000), schemes.Subsample(100, rate=rate)
    low, high = jboot.bootstrap(x, stats.quantile(1), key=0, scheme=scheme).interval()
    assert x.max() <= low < high
    close(high - x.max(), -np.log(0.025) / 5000, 0.3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: schemes.MOutOfN(0), "m must be"),
        (lambda: schemes.MOutOfN(2.5), "m must be"),
        (lambda: schemes.MOutOfN(11), "m from 1 to 10"),
        (lambda: schemes.Subsample(10), "m from 1 to 9"),
        (lambda: schemes.Subsample(5, rate=-1), "rate must be"),
        (lambda: schemes.MovingBlock(11), "longer than the series"),
        (lambda: schemes.StationaryBlock(0.5), "from 1 up"),
        (lambda: schemes.CircularBlock(2.5), "whole number"),
        (lambda: schemes.CircularBlock("auto"), "fixed number"),
        (lambda: schemes.Smoothed(-1), "bandwidth must be"),
        (lambda: schemes.Wild("uniform"), "distribution must be"),
        (lambda: schemes.Sieve(5), "too short"),
        (lambda: schemes.Parametric(3), "takes a function"),
        (schemes.Scheme, "must define"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jboot.bootstrap(skewed(10), stats.mean, key=0, scheme=make())


def test_one_m_cannot_serve_samples_of_different_sizes():
    data, gap = (skewed(100), skewed(400, seed=1)), stats.difference(stats.mean)
    with pytest.raises(ValueError, match="fraction"):
        jboot.bootstrap(data, gap, key=0, scheme=schemes.MOutOfN(50))
    result = jboot.bootstrap(data, gap, key=0, scheme=schemes.MOutOfN(0.25))
    close(result.standard_error, np.sqrt(data[0].var() / 100 + data[1].var() / 400), 0.03)


def test_a_fraction_survives_its_own_rounding():
    gap = stats.difference(stats.mean)
    assert (
        jboot.bootstrap(
            (skewed(60), skewed(25)), gap, key=0, scheme=schemes.MOutOfN(0.1)
        ).standard_error
        > 0
    )
    assert jboot.indices(3, key=0, scheme=schemes.Subsample(0.9)).shape[1] == 2


def test_a_total_of_fewer_rows_warns():
    with pytest.warns(jboot.BootstrapWarning, match="far from all its replicates"):
        jboot.bootstrap(skewed(60) + 10, lambda x: x.sum(), key=0, scheme=schemes.Subsample(0.5))
