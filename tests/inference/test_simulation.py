"""Coverage and power studies, and through them the level of each test."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import stats
from tests.support import allow_doubts, close


def normal(n):
    return lambda key: jax.random.normal(key, (n,))


def within_error(found, expected, count):
    assert abs(found - expected) < 4 * np.sqrt(expected * (1 - expected) / count)


@pytest.mark.parametrize("statistic", [np.mean, lambda x: x.mean()], ids=["grouped", "alone"])
def test_coverage_of_a_normal_mean_is_known(statistic):
    study = jboot.coverage(normal(8), statistic, 0, key=0, n_datasets=6000, n_resamples=499)
    expected = 2 * scipy.stats.t.cdf(1.96 * np.sqrt(7 / 8), 7) - 1
    within_error(study.coverage["normal"], expected, 6000)
    within_error(study.below["normal"], (1 - expected) / 2, 6000)
    close(study.width["normal"], 2 * 1.96 * scipy.stats.chi(7).mean() / 8, 0.015)
    errors = study.standard_errors
    close(errors["coverage"]["normal"], np.sqrt(expected * (1 - expected) / 6000), 0.1)
    close(errors["width"]["normal"], 2 * 1.96 * scipy.stats.chi(7).std() / 8 / 6000**0.5, 0.1)
    assert study.methods == ("bca", "bc", "percentile", "basic", "normal")
    assert repr(pickle.loads(pickle.dumps(study))) == repr(study)


def test_the_studentized_interval_is_within_two_points_on_five_hard_cases():
    cases = [
        (jax.random.normal, 10, stats.mean, 0),
        (jax.random.exponential, 20, stats.mean, 1),
        (lambda key, shape: jax.random.lognormal(key, 1, shape), 30, stats.mean, np.exp(0.5)),
        (jax.random.normal, 20, stats.var, 1),
        (jax.random.exponential, 50, stats.var, 1),
    ]
    options = {"key": 0, "n_datasets": 6000, "n_resamples": 999, "methods": ["studentized", "bca"]}
    studies = [
        jboot.coverage(lambda key, law=law, n=n: law(key, (n,)), statistic, truth, **options)
        for law, n, statistic, truth in cases
    ]
    distance = {
        m: np.mean([abs(s.coverage[m] - 0.95) for s in studies]) for m in options["methods"]
    }
    assert distance["studentized"] < 0.02 < 0.05 < distance["bca"]
    assert studies[2].below["bca"] > 2 * studies[2].above["bca"]


def test_every_route_gives_the_same_study():
    def study(simulate, statistic, **options):
        options |= {"n_datasets": 12, "n_resamples": 99, "methods": ["bca", "percentile"]}
        return jboot.coverage(simulate, {"a": statistic, "b": stats.std}, 0.5, key=1, **options)

    expected = study(normal(9), stats.mean)._limits
    close(study(normal(9), stats.mean, batch_size=5)._limits, expected, 0, 1e-5)
    close(study(jboot.host(normal(9)), stats.mean)._limits, expected, 0, 1e-5)
    close(jax.jit(lambda: study(normal(9), stats.mean))()._limits, expected, 0, 1e-5)
    with pytest.warns(jboot.PerformanceWarning, match="cannot trace"):
        close(study(normal(9), jboot.host(np.mean))._limits, expected, 0, 1e-5)


def test_abc_and_calibrated_intervals_take_part():
    methods = ["ABC", "calibrated", "percentile"]
    study = jboot.coverage(
        normal(12), np.mean, 0, key=0, n_datasets=100, n_resamples=199, methods=methods
    )
    close(study.width["abc"], study.width["percentile"], 0.05)
    assert study.width["calibrated"] > 1.1 * study.width["percentile"]


def test_numpys_random_numbers_are_not_frozen():
    random = np.random.default_rng(0)
    with pytest.warns(jboot.PerformanceWarning, match="different data for the same key"):
        study = jboot.coverage(
            lambda key: random.normal(size=30), np.mean, 0, key=0, n_datasets=200
        )
    within_error(study.coverage["bca"], 0.935, 200)
    assert study.standard_errors["width"]["bca"] > 1e-3


def test_a_statistic_that_tracing_would_change():
    def second_least(x):
        x.sort()
        return x[1]

    with pytest.warns(jboot.PerformanceWarning):
        study = jboot.coverage(normal(20), second_least, 0, key=0, n_datasets=20, n_resamples=99)
    assert study.below["percentile"] > 0.9


@pytest.mark.parametrize("statistic", [stats.mean, lambda x: x.mean()], ids=["grouped", "alone"])
def test_failed_intervals_are_counted_as_misses(statistic):
    def sometimes_nan(key):
        x = jax.random.normal(key, (30,))
        return x.at[0].set(jnp.where(x[0] > 1.2816, jnp.nan, x[0]))

    with pytest.warns(jboot.BootstrapWarning, match="counts as a miss"):
        study = jboot.coverage(sometimes_nan, statistic, 0, key=0, n_datasets=900, n_resamples=199)
    within_error(study.failed["bca"], 0.1, 900)
    close(sum(getattr(study, n)["bca"] for n in ("coverage", "below", "above", "failed")), 1, 1e-6)


def test_power_of_a_z_test():
    def test(x, key):
        return {"z": jax.scipy.stats.norm.sf(4 * x.mean()), "coin": jax.random.uniform(key)}

    study = jboot.power(lambda key: 0.5 + normal(16)(key), test, key=0, n_datasets=5000, alpha=0.1)
    within_error(study.power["z"], scipy.stats.norm.sf(1.2816 - 2), 5000)
    within_error(study.power["coin"], 0.1, 5000)
    assert study.p_values["z"].shape == (5000,)
    assert "Tests at 10% on 5,000" in repr(pickle.loads(pickle.dumps(study)))


def test_power_of_scipys_test():
    test = jboot.host(lambda x, key: scipy.stats.ttest_1samp(x, 0))
    assert jboot.power(lambda key: 3 + normal(9)(key), test, key=0, n_datasets=9).power == 1
    with pytest.raises(ValueError, match="outside 0 to 1"):
        jboot.power(normal(9), lambda x, key: 9 * x.sum(), key=0, n_datasets=9)


FEW = {"n_resamples": 99}
SITES = np.arange(24) % 3
CLUSTERS = np.repeat(np.arange(24), np.arange(24) % 7 + 2)
X = np.column_stack([np.ones(len(CLUSTERS)), CLUSTERS % 2, np.cos(np.arange(len(CLUSTERS)))])


def permuted(statistic, arrange, **options):
    return lambda z, key: jboot.permutation_test(arrange(z), statistic, key=key, **FEW, **options)


def family_wise(z, key):
    columns = jnp.exp(z.reshape(2, 12, 6)) * 10.0 ** np.arange(6)
    test = jboot.permutation_test(tuple(columns), stats.difference(stats.mean), key=key, **FEW)
    return test.adjusted_p_value.min()


def wild(z, key):
    y = X[:, 2] + (z[CLUSTERS] + z[24 : 24 + len(X)]) * (1 + X[:, 1])
    return jboot.wild_cluster_test(X, y, CLUSTERS, coefficient=1, key=key, **FEW)


NULLS = {
    "independent": permuted(
        stats.difference(np.mean), lambda z: (jnp.exp(z[:9]), jnp.exp(z[9:30]))
    ),
    "strata": permuted(
        stats.difference(np.mean),
        lambda z: (z[:12] + 9 * SITES[:12] ** 2, z[12:24] + 9 * (SITES[12:] // 2) ** 2 * 4),
        strata=np.append(SITES[:12], SITES[12:] // 2 * 2),
    ),
    "samples": permuted(stats.mean, lambda z: z[:15] ** 3, kind="samples"),
    "pairings": permuted(stats.spearman, lambda z: (z[:30], z[30:60]), kind="pairings"),
    "max-T": family_wise,
    "wild cluster": wild,
    "bootstrap-t": lambda z, key: jboot.bootstrap(z[:15], np.mean, key=key, studentize=True, **FEW),
}


@allow_doubts
@pytest.mark.parametrize("name", NULLS)
def test_under_the_null_each_test_rejects_at_its_level(name):
    study = jboot.power(normal(144), NULLS[name], key=0, n_datasets=4000, alpha=0.1)
    within_error(study.power, 0.1, 4000)


def test_refusals():
    def study(truth=0, **options):
        return jboot.coverage(normal(9), np.mean, truth, **{"key": 0, "n_datasets": 9} | options)

    with pytest.raises(ValueError, match="truth must be a number"):
        study([1, 2])
    with pytest.raises(ValueError, match="'calibrated'"):
        study(methods=["best"])
    with pytest.raises(TypeError, match="function of a key"):
        jboot.coverage([1, 2], np.mean, 0, key=0, n_datasets=9)
    with pytest.raises(TypeError, match="p-value itself"):
        jboot.power(normal(9), lambda x, key: x.sum() > 0, key=0, n_datasets=9)


def test_an_offset_or_more_data_sets_change_nothing():
    def study(offset, count):
        simulate = lambda key: jnp.round(8 * normal(400)(key)) / 8 + offset  # noqa: E731
        return jboot.coverage(simulate, np.mean, offset, key=0, n_datasets=count, n_resamples=199)

    close(study(1e5, 200).coverage, study(0, 200).coverage)
    close(study(0, 10)._limits, study(0, 200)._limits[..., :10])
