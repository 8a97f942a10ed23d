"""Standard errors of resamples, against formulas worked out on the same resamples."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from tests.schemes.cases import CLUSTERS, STRATA, N
from tests.stats.cases import BUILTINS
from tests.support import allow_doubts, close, compilations_at_most, skewed

B = 39
SMOOTH = [name for name in BUILTINS if not name.startswith(("median", "quantiles", "difference"))]


def run(data, statistic, **options):
    options = {"key": 3, "n_resamples": B, "studentize": True} | options
    return jboot.bootstrap(data, statistic, **options)


def by_differences(statistic, data, weights, units=None, strata=None):
    """The delta method, with derivatives from central differences."""
    units = np.arange(len(weights)) if units is None else units
    members = np.arange(units.max() + 1)[:, None] == units
    counts = weights[members.argmax(axis=1)]
    members, counts = members[counts > 0], counts[counts > 0]
    at = lambda w: np.ravel(statistic(*data, weights=w))  # noqa: E731
    slopes = np.array([at(weights + 1e-5 * m) - at(weights - 1e-5 * m) for m in members]) / 2e-5
    labels = np.zeros(len(counts)) if strata is None else strata[members.argmax(axis=1)]
    for label in set(labels):
        slopes[labels == label] -= np.average(slopes[labels == label], 0, counts[labels == label])
    return np.sqrt(counts @ slopes**2)


@pytest.mark.parametrize("name", SMOOTH)
def test_closed_forms_are_the_delta_method(name):
    statistic, make, _ = BUILTINS[name]
    data = make(N)
    result = run(data, statistic, paired=True)
    close(result.replicates, run(data, statistic, paired=True, studentize=False).replicates, 1e-7)
    close(result._error, by_differences(statistic, data, np.ones(N)), 1e-4)
    weights = jboot.weights(N, key=3, n_resamples=B)[-1]
    close(result._errors[:, -1], by_differences(statistic, data, weights), 1e-4)


DESIGNS = {
    "strata": (schemes.Stratified(STRATA, bootknife=False), None, STRATA),
    "clusters": (schemes.Cluster(CLUSTERS), CLUSTERS, None),
    "both": (schemes.Cluster(CLUSTERS, CLUSTERS % 3, bootknife=False), CLUSTERS, CLUSTERS % 3),
}
weighted_ratio = jboot.weighted(lambda a, b, weights: (weights @ a) / (weights @ b))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("statistic", [stats.ratio, stats.correlation, weighted_ratio], ids=str)
def test_strata_and_clusters(design, statistic):
    (scheme, *labels), data = DESIGNS[design], (skewed(N), skewed(N, 1))
    result = run(data, statistic, scheme=scheme)
    close(result._error, by_differences(statistic, data, np.ones(N), *labels), 1e-5)
    weights = jboot.weights(N, key=3, n_resamples=B, scheme=scheme)[-1]
    close(result._errors[:, -1], by_differences(statistic, data, weights, *labels), 1e-5)


def test_strata_of_two_rows_are_studentized_on_the_textbook_draw():
    x, pairs = np.random.default_rng(0).normal(size=100), np.arange(100) // 2
    bootknife, textbook = (
        run(x + pairs, stats.mean, scheme=schemes.Stratified(pairs, flag), n_resamples=4999)
        for flag in (True, False)
    )
    close(bootknife.interval(), textbook.interval())
    error = np.sqrt((np.diff(x)[::2] ** 2).sum()) / 100
    close(bootknife.standard_error, error, 0.04)
    close(np.ptp(bootknife.interval()) / 2, scipy.stats.t.ppf(0.975, 50) * error, 0.1)


@pytest.mark.parametrize("relative", [False, True])
def test_independent_samples_add_their_variances(relative):
    a, b = skewed(20), skewed(31, 1)
    weighted = jboot.weighted(
        lambda a, b, w: (lambda x, y: (x - y) / y**relative)(*map(jnp.average, (a, b), (0, 0), w))
    )
    result = run((a, b), stats.difference(stats.mean, relative))
    slopes = np.array([1 / b.mean(), a.mean() / b.mean() ** 2]) ** relative
    close(result._error[0], np.sqrt(slopes**2 @ [a.var() / 20, b.var() / 31]))
    close(result.interval(), run((a, b), weighted).interval())


@allow_doubts
@pytest.mark.parametrize("scheme", [None, schemes.Cluster(np.arange(N) % 20)], ids=str)
def test_a_plain_mean_gets_the_jackknife_and_so_the_same_interval(scheme):
    x = skewed(N)
    plain = run(x, lambda x: x.mean(), scheme=scheme)
    close(plain.interval(), run(x, stats.mean, scheme=scheme).interval())
    means = x if scheme is None else x.reshape(3, 20).mean(axis=0)
    close(plain._error[0], scipy.stats.sem(means))


def test_the_inner_jackknife_keeps_strata_and_samples_apart():
    x, scheme = skewed(N) + 50 * (STRATA == "a"), schemes.Stratified(STRATA, bootknife=False)
    result = run(x, lambda x: x.mean(), scheme=scheme)
    close(result._errors, run(x, stats.mean, scheme=scheme)._errors * N / (N - 1), 0.05)
    a, b = skewed(9), skewed(14, 1)
    rows = [jboot.indices(len(x), key=3, n_resamples=B, sample=i) for i, x in enumerate((a, b))]
    errors = np.hypot(scipy.stats.sem(a[rows[0]], axis=1), scipy.stats.sem(b[rows[1]], axis=1))
    close(run((a, b), lambda a, b: a.mean() - b.mean())._errors[0], errors)


def weighted_median(x, weights):
    order = jnp.argsort(x)
    return jnp.interp(weights.sum() / 2, jnp.cumsum(weights[order] + 1e-9), x[order])


@pytest.mark.parametrize(
    "statistic",
    [stats.median, lambda x: jnp.median(x), jboot.weighted(weighted_median), jboot.host(np.median)],
    ids=["built-in", "plain", "weighted", "host"],
)
def test_medians_get_standard_errors_that_converge(statistic):
    """A derivative or a jackknife would vary by about 100% between resamples."""
    x = scipy.stats.norm.ppf((np.arange(151) + 0.5) / 151)
    result = run(x, statistic)
    close(result._error[0], np.sqrt(np.pi / 2 / 151), 0.08)
    assert np.std(result._errors / result._error) < 0.3


@pytest.mark.parametrize("scheme", [None, schemes.Cluster(np.arange(900) % 300)], ids=str)
def test_a_long_sample_gets_an_inner_bootstrap_of_each_resample(scheme):
    x = skewed(900)
    options = {"scheme": scheme, "n_resamples": 299}
    ratios = run(x, lambda x: x.mean(), **options)._errors / run(x, stats.mean, **options)._errors
    close(ratios.mean(), 1, 0.02)
    close(ratios.std(), 200**-0.5, 0.2)


def test_a_weighted_function_with_a_while_loop_gets_the_jackknife():
    def mean(x, weights):
        step = lambda s: (s[0] + 1, weights @ x / weights.sum())  # noqa: E731
        return jax.lax.while_loop(lambda s: s[0] < 1 + 0 * s[1], step, (0, 0.0))[1]

    close(run(skewed(20), jboot.weighted(mean)).interval(), run(skewed(20), np.mean).interval())


@pytest.mark.parametrize("error", [lambda x: x.std() / 5, jboot.host(scipy.stats.sem), stats.std])
def test_a_function_for_the_standard_error(error):
    x = skewed(25)
    close(run(x, stats.mean, studentize=error).interval(), run(x, stats.mean).interval())


def test_that_function_sees_the_statistics_own_resamples():
    x, scheme = skewed(40), schemes.CircularBlock(4)
    for options in ({}, {"scheme": scheme}):
        result = run(x, stats.median, studentize=stats.std, **options)
        drawn = jboot.resamples(x, key=3, n_resamples=B, **options)
        t = np.sort((np.median(drawn, axis=1) - np.median(x)) / drawn.std(axis=1))
        close(result.interval(), np.median(x) - x.std() * t[[-1, 0]])


@pytest.mark.parametrize("factor", [10, 1e-16, 1e13])
@pytest.mark.parametrize("statistic", [stats.mean, stats.std, stats.trimmed_mean(0.1)], ids=str)
def test_limits_scale_with_float32_data(statistic, factor):
    x = skewed(30).astype("float32")
    close(
        run(x * factor, statistic).interval(),
        np.array(run(x, statistic).interval()) * factor,
        1e-3,
        0,
    )


@pytest.mark.parametrize("n", [1000, 20_000])
def test_resamples_with_no_events_count_as_having_half_of_one(n):
    result = run(np.arange(n) < 2, stats.mean, n_resamples=999)
    assert result.n_failed == 0
    # t = −2/√½ for them, and the estimate's standard error is √2 events.
    close(result.interval().high * n, 2 + 4, 2e-3)


def test_no_spread_at_all():
    result = run([7] * 6, stats.mean)
    assert result.interval() == (7, 7)
    assert result.p_value(7) == 1
    # The variance of a fair coin has no first-order influence.
    coin = run([0, 1] * 10, stats.var)
    assert coin.interval() == coin.interval(method="percentile")
    assert "standard error of zero" in repr(coin)


@allow_doubts
def test_dicts_groups_resuming_and_pickling():
    x, groups = skewed(41), np.arange(41) // 20
    both = {"mean": stats.mean, "spread": lambda x: x.std()}
    whole = run(x, both, by=groups, n_resamples=2 * B)
    first = pickle.loads(pickle.dumps(run(x, both, by=groups)))
    found, expected = run(x, both, by=groups, resume=first).interval(), whole.interval()
    np.testing.assert_allclose(jax.tree.leaves(found), jax.tree.leaves(expected), 1e-12)
    close(whole._error[:2], x[:40].reshape(2, 20).std(axis=1) / 20**0.5)
    assert np.isnan(found.low["mean"][2])
    with pytest.raises(ValueError, match="studentize"):
        run(x, both, by=groups, resume=first, studentize=False)


def test_an_inner_bootstrap_resumes():
    x, median = skewed(30), lambda x: jnp.median(x)
    close(run(x, median, resume=run(x, median))._errors, run(x, median, n_resamples=2 * B)._errors)


@pytest.mark.parametrize(
    "statistic",
    [stats.var, stats.median, jboot.weighted(jnp.average), lambda x: x.std(), lambda x: x.max()],
    ids=["var", "median", "weighted", "jackknife", "bootstrap"],
)
def test_under_jit(statistic):
    x = jnp.asarray(skewed(24), jnp.float32)
    errors = lambda x: (lambda result: (result._error, result._errors))(run(x, statistic))  # noqa: E731
    close(jax.jit(errors)(x), errors(x), 1e-3, 1e-5)


def test_traced_clusters_with_some_absent():
    x, codes = jnp.asarray(skewed(N), jnp.float32), jnp.asarray(CLUSTERS)

    def interval(codes, statistic, **options):
        return run(x, statistic, scheme=schemes.Cluster(codes, **options)).interval()

    for statistic in (stats.mean, jboot.weighted(jnp.average)):
        found = jax.jit(lambda c, s=statistic: interval(c, s, n_groups=30))(codes)
        close(found, interval(CLUSTERS, stats.mean), 1e-4)


def test_gradients_match_finite_differences():
    with jax.enable_x64(True):
        x, low = jnp.asarray(skewed(12)), jax.jit(lambda x: run(x, stats.mean).interval().low)
        step = 1e-6 * jnp.arange(12)
        close(jax.grad(low)(x) @ step, (low(x + step) - low(x - step)) / 2, 1e-5)


def test_another_length_does_not_compile():
    run(skewed(100), stats.mean), run((skewed(100), skewed(100, 1)), stats.correlation)
    with compilations_at_most(0):
        run(skewed(107), stats.mean), run((skewed(107), skewed(107, 1)), stats.correlation)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"studentize": "yes"}, TypeError, "True, False or a function"),
        ({"scheme": schemes.MovingBlock(2)}, ValueError, "studentize=function"),
        ({"scheme": schemes.MOutOfN(5), "studentize": np.std}, ValueError, "cannot be studentized"),
        ({"studentize": lambda x: x[:2]}, ValueError, "a standard error for each output"),
        ({"studentize": lambda x: -x.std()}, ValueError, "no standard error"),
        ({"studentize": False}, ValueError, "studentize=True"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        run(skewed(10), np.mean, **options).interval(method="studentized")


@pytest.mark.parametrize("statistic", [stats.median, lambda x: jnp.median(x)])
def test_a_median_of_tied_values_gets_the_percentile_interval(statistic):
    result = run(np.random.default_rng(0).poisson(20, 100), {"m": statistic, "mean": np.mean})
    assert result.interval().low["m"] == result.interval(method="percentile").low["m"]
    assert result.interval().low["mean"] != result.interval(method="percentile").low["mean"]
