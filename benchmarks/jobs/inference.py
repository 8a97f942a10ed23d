"""Studentized and calibrated intervals, tests and coverage studies."""

import functools

import jax
import numpy as np

import jboot
from benchmarks import peers
from benchmarks.jobs.common import at_three_sizes, interval, skewed
from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import stats

N_INNER, N_DATASETS = 1000, 2000


def two_samples(n):
    return tuple(np.split(skewed(n), [n // 2]))


def permutation(data, statistic, **options):
    def run(count):
        return jboot.permutation_test(data, statistic, key=0, n_resamples=count, **options).p_value

    return run


def scipy_permutation(data, statistic, **options):
    def run(batch, count):
        test = library("scipy.stats").permutation_test
        return test(
            data, statistic, n_resamples=count, batch=batch, vectorized=True, rng=0, **options
        )

    return [functools.partial(run, batch) for batch in peers.batch_sizes(sum(a.size for a in data))]


def difference_of_means(a, b, axis):
    return a.mean(axis) - b.mean(axis)


def permuted_means(n):
    data = two_samples(n)

    def bunker(count):
        return library("bunker_stats").permutation_mean_diff_test(*data, count, random_state=0)

    return permutation(data, stats.difference(stats.mean)), {"bunker-stats": bunker}


def permuted_function(n):
    def welch(a, b, axis=0):
        return (a.mean(axis) - b.mean(axis)) / (a.var(axis) + b.var(axis)) ** 0.5

    data = two_samples(n)
    return permutation(data, welch), {"SciPy": scipy_permutation(data, welch)}


def flipped_signs(n):
    x = skewed(n) - 1.6
    peer = scipy_permutation((x,), np.mean, permutation_type="samples")
    return permutation(x, stats.mean, kind="samples"), {"SciPy": peer}


def permuted_pairs(n):
    x, y = skewed(2 * n).reshape(2, n)
    standard = (x - x.mean()) / x.std() / y.std() / n
    peer = scipy_permutation((y,), lambda y, axis: y @ standard, permutation_type="pairings")
    return permutation((x, y), stats.correlation, kind="pairings"), {"SciPy": peer}


def studentized_mean(n):
    x = skewed(n)

    def arch(count):
        return (
            library("arch.bootstrap")
            .IIDBootstrap(x, seed=0)
            .conf_int(np.mean, count, "studentized", std_err_func=lambda _, x: x.std() / n**0.5)
        )

    return interval(x, stats.mean, studentize=True), {"arch": arch}


def double_bootstrap(n):
    x, random = skewed(n), np.random.Generator(np.random.SFC64(0))

    def compute(size):
        outer = x.take(random.integers(n, size=(size, n)))
        rows = random.integers(n, size=(size, N_INNER, n))
        rows += n * np.arange(size)[:, None, None]
        return (outer.take(rows).mean(axis=2) < x.mean()).mean(axis=1)

    def ours(count):
        return jboot.calibrated_interval(x, stats.mean, key=0, n_resamples=count, n_inner=N_INNER)

    return ours, {"NumPy": peers.in_batches(n * N_INNER, compute)}


def wild_cluster(clusters, n):
    random = np.random.default_rng(0)
    labels, x = random.integers(clusters, size=n), random.normal(size=(n, 10))
    y = random.normal(size=clusters)[labels] + random.normal(size=n)

    compiled = {}

    def compile_once(**options):
        """wildboottest would compile its inner loop again on every call."""
        njit = library("numba").njit(**options)
        return lambda function: compiled.setdefault(function.__name__, njit(function))

    def wildboottest(count):
        module = library("wildboottest.wildboottest")
        module.njit = compile_once
        test = module.WildboottestCL(
            X=x, Y=y, cluster=labels, bootcluster=labels, R=np.eye(10)[1], B=count, seed=0
        )
        test.get_scores(bootstrap_type="11", impose_null=True)
        test.get_weights(weights_type="rademacher")
        for step in ("numer", "denom", "tboot", "vcov", "tstat", "pvalue"):
            getattr(test, f"get_{step}")()
        return test.pvalue

    def ours(count):
        return jboot.wild_cluster_test(
            x, y, labels, coefficient=1, key=0, n_resamples=count
        ).p_value

    wildboottest.whole = True
    return ours, {"wildboottest": wildboottest}


def coverage_study(n):
    def ours(count):
        with jax.enable_x64(True):
            return jboot.coverage(
                lambda key: jax.random.exponential(key, (n,)),
                stats.mean,
                1,
                key=0,
                n_datasets=N_DATASETS,
                n_resamples=count,
                methods="percentile",
            ).coverage

    def scipy(batch, count):
        data = np.random.default_rng(0).exponential(size=(N_DATASETS, n))
        options = {"axis": -1, "n_resamples": count, "batch": batch, "method": "percentile"}
        low, high = (
            library("scipy.stats").bootstrap((data,), np.mean, **options).confidence_interval
        )
        return np.mean((low <= 1) & (high >= 1))

    calls = [functools.partial(scipy, batch) for batch in (1, 4, 32)]
    calls[0].whole = True
    return ours, {"SciPy": calls}


def jobs():
    listed = at_three_sizes("permutation: means", permuted_means, 3)
    listed += at_three_sizes("permutation: Welch's t as a function", permuted_function, 2)
    listed += at_three_sizes("studentized mean", studentized_mean, 10)
    few, many = (functools.partial(wild_cluster, count) for count in (50, 500))
    return [
        *listed,
        Job("permutation: sign flips", 1000, 10_000, flipped_signs),
        Job("permutation: correlation", 1000, 10_000, permuted_pairs),
        Job("double bootstrap of a mean, 1,000 inner", 100, 2000, double_bootstrap, 5),
        Job("double bootstrap of a mean, 1,000 inner", 337, 999, double_bootstrap, fresh=False),
        Job("wild cluster test, 50 clusters", 10_000, 9999, few, 5),
        Job("wild cluster test, 500 clusters", 100_000, 9999, many, 5),
        Job("coverage of a mean, 2,000 data sets", 50, 2000, coverage_study, 8),
        Job("coverage of a mean, 2,000 data sets", 173, 999, coverage_study, fresh=False),
    ]
