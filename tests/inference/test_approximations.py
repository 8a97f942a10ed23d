"""The jackknife, the ABC interval and the double bootstrap."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from jboot.inference import abc, nesting
from jboot.inference.evaluators import Setting, evaluator_for
from jboot.inference.job import Job
from tests.schemes.cases import CLUSTERS, STRATA, N
from tests.stats.cases import BUILTINS
from tests.support import SIGNIFICANCE, allow_doubts, close, fit_p_value, skewed

variance = jboot.weighted(lambda x, w: jnp.average((x - jnp.average(x, weights=w)) ** 2, weights=w))


@pytest.mark.parametrize("statistic", [stats.var, variance, lambda x: x.var()])
def test_the_jackknife_makes_a_variance_unbiased_at_any_length(statistic):
    x = skewed(1500)
    result = jboot.jackknife(x, statistic)
    close(result.estimate - result.bias, x.var(ddof=1), 1e-8)


def test_the_jackknife_of_clusters_and_of_dicts():
    x = skewed(N)
    values = np.array([x[label != CLUSTERS].std() for label in range(24)])
    both = {"std": stats.std, "own": jboot.host(np.std)}
    result = pickle.loads(pickle.dumps(jboot.jackknife(x, both, scheme=schemes.Cluster(CLUSTERS))))
    close(result.standard_error, [np.sqrt(23 * values.var())] * 2)
    close(result.bias, [23 * (values.mean() - x.std())] * 2)
    assert "Jackknife of 60 rows" in repr(result)


def test_the_jackknife_says_where_it_fails():
    with pytest.warns(jboot.BootstrapWarning, match="quantile"):
        jboot.jackknife(skewed(20), np.median)
    with pytest.warns(jboot.BootstrapWarning, match="some row left out"):
        assert np.isnan(jboot.jackknife(([1, 1, 2], [1, 2, 3]), stats.correlation).standard_error)
    with pytest.raises(ValueError, match="separate samples"):
        jboot.jackknife(skewed(N), np.mean, scheme=schemes.Stratified(STRATA))
    with pytest.raises(ValueError, match="independent rows"):
        jboot.jackknife(skewed(N), np.mean, scheme=schemes.MovingBlock(3))


@pytest.mark.parametrize("name", ["auc", "spearman", "var", "lift"])
def test_abc_is_near_bca(name):
    statistic, make, _ = BUILTINS[name]
    data = make(300)
    result = jboot.bootstrap(data, statistic, key=0, n_resamples=39_999, paired=True)
    gaps = np.subtract(jboot.abc_interval(data, statistic, paired=True), result.interval())
    assert np.all(np.abs(gaps) < 0.15 * result.standard_error)


def test_abc_by_closed_forms_and_by_differentiating_agree():
    (x, y), statistic = BUILTINS["logistic"][1](50), stats.logistic

    def newton(x, y, weights):
        beta = jnp.zeros(3)
        for _ in range(7):
            p = jax.nn.sigmoid(x @ beta)
            beta += jnp.linalg.solve(x.T * weights * p * (1 - p) @ x, x.T @ (weights * (y - p)))
        return beta

    expected = jboot.abc_interval((x, y), jboot.weighted(newton), paired=True)
    close(jboot.abc_interval((x, y), statistic), expected, 1e-6)


def test_abc_of_clusters_and_strata():
    x, y = skewed(N), skewed(N, 1)
    totals = tuple(np.bincount(CLUSTERS, each) for each in (x, y))
    found = jboot.abc_interval((x, y), stats.ratio, scheme=schemes.Cluster(CLUSTERS))
    close(found, jboot.abc_interval(totals, stats.ratio))
    first = STRATA == "a"
    lift = jboot.weighted(lambda x, first, w: (w * first) @ x / ((w * ~first) @ x) - 1)
    found = jboot.abc_interval((x, first), lift, scheme=schemes.Stratified(first, bootknife=False))
    apart = jboot.abc_interval((x[first], x[~first]), stats.difference(np.mean, True), paired=False)
    close(found, apart)


def test_abc_with_random_directions(monkeypatch):
    x = skewed(2500)
    found = jboot.abc_interval(x, {"var": stats.var, "own": variance})
    monkeypatch.setattr(abc, "_MOST_DIRECTIONS", 10**4)
    low, high = jboot.abc_interval(x, stats.var)
    close(found, [low, low, high, high], 0, 0.002 * (high - low) / 4)


def test_abc_without_derivatives_or_spread():
    for statistic in (stats.median, lambda x: x.mean(), jboot.host(np.mean)):
        with pytest.raises(TypeError, match="derivatives"):
            jboot.abc_interval(skewed(9), statistic)
    assert jboot.abc_interval([7] * 6, np.mean) == (7, 7)
    low, high = jboot.abc_interval(skewed(9), np.mean, level=0.975, alternative="greater")
    close((low, high), (jboot.abc_interval(skewed(9), np.mean).low, np.inf))


@allow_doubts
@pytest.mark.parametrize("scheme", [None, schemes.Stratified(STRATA), schemes.Cluster(CLUSTERS)])
def test_calibration_is_the_same_by_every_route(scheme):
    def interval(statistic, **options):
        options |= {"key": 1, "n_resamples": 99, "n_inner": 150, "level": 0.8, "scheme": scheme}
        return jboot.calibrated_interval(skewed(N), statistic, **options)

    close(interval(stats.mean), interval(jboot.weighted(jnp.average), batch_size=7))


def test_calibration_widens_a_normal_means_interval_to_students():
    x = scipy.stats.norm.ppf((np.arange(15) + 0.5) / 15)
    found = jboot.calibrated_interval(x, stats.mean, key=0, level=0.9, n_resamples=9999)
    # The plain percentile interval is 10% shorter.
    close(np.ptp(found), np.ptp(scipy.stats.t.interval(0.9, 14, 0, scipy.stats.sem(x))), 0.04)


def test_calibration_against_nested_loops():
    x, random = skewed(25), np.random.default_rng(0)
    outer = x[random.integers(25, size=(4999, 25))]
    inner = outer @ random.multinomial(25, [1 / 25] * 25, 999).T / 25
    expected = np.quantile(outer.mean(1), np.quantile((inner < x.mean()).mean(1), [0.1, 0.9]))
    found = jboot.calibrated_interval(x, stats.mean, key=0, level=0.8, n_resamples=4999)
    close(found, expected, 0, 0.15 * scipy.stats.sem(x))


def test_inner_resamples_are_multinomial_within_their_own_outer_one(monkeypatch):
    monkeypatch.setattr(nesting, "_VALUES_AT_ONCE", 2000)
    job = Job.of(np.eye(3), None, 0, None, range(12))
    evaluator, samplers = (
        evaluator_for(stats.sum, job.data, Setting(job.engine)),
        [job.bind()[0][0]],
    )
    inners = [nesting.Inner.bootstrap(samplers, 300)]
    counts = nesting.summarised(evaluator, samplers, range(12), inners, lambda values: values[0])
    for inner, outer in zip(counts, jboot.weights(3, key=0, n_resamples=12), strict=True):
        law = scipy.stats.binom.pmf(range(4), 3, outer[0] / 3)
        if 0 < outer[0] < 3:
            assert fit_p_value(np.bincount(inner[0].astype(int), minlength=4), law) > SIGNIFICANCE
        assert not inner[outer == 0].any()
    assert len(np.unique(counts[(counts > 0).any(axis=2).sum(axis=1) > 1], axis=0)) > 8


def test_calibration_warns_when_it_runs_out_of_levels():
    with pytest.warns(jboot.BootstrapWarning, match="most extreme replicate"):
        jboot.calibrated_interval([1, 2, 3, 4, 5, 6, 100], np.mean, key=0, n_resamples=199)


@allow_doubts
def test_all_three_under_jit_and_with_missing_values():
    def everything(x):
        result = jboot.jackknife(x, stats.std)
        calibrated = jboot.calibrated_interval(x, stats.std, key=0, n_resamples=99, n_inner=99)
        return result.standard_error, result.bias, *jboot.abc_interval(x, stats.std), *calibrated

    x, compiled = jnp.asarray(skewed(30), jnp.float32), jax.jit(everything)
    close(compiled(x), everything(x), 1e-3)
    assert np.isnan(compiled(x.at[0].set(jnp.nan))).all()


def test_abc_follows_the_bootknife():
    x, scheme = np.random.default_rng(0).normal(size=100), schemes.Stratified(np.arange(100) // 2)
    error = np.sqrt((np.diff(x)[::2] ** 2).sum()) / 100
    close(
        jboot.abc_interval(x, np.mean, scheme=scheme),
        scipy.stats.norm.interval(0.95, x.mean(), error),
    )


def test_abc_gives_no_limit_past_a_turning_point():
    x = np.append(np.arange(1, 20) / 10, 30)
    with pytest.warns(jboot.BootstrapWarning, match="too far from linear"):
        assert np.isnan(jboot.abc_interval(x, stats.var, level=0.999).high)
