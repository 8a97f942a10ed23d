"""The commonest built-ins, at every size, through every interface and on every kind of data."""

import functools

import jax.numpy as jnp
import numpy as np

from benchmarks import peers, reference
from benchmarks.jobs import stacks
from benchmarks.jobs.common import LARGE, ON_CPU, PRIME, SMALL, interval, skewed, through
from benchmarks.peers import library
from benchmarks.timing import REFERENCE, Job
from jboot import stats

SIZES = [(10, 200), (10, 9999), (101, 10**6), (307, 999), SMALL, (4099, 200), PRIME, LARGE]
SIZES += [(524_309, 999), (3_000_017, 499), (10**7, 499)]
WAYS = ["JAX", "pandas", "jit", "float32", "float32 jit", "tied", "0/1"]


def columns(n, way):
    x = skewed(n)
    y = x + 3 + np.random.default_rng(1).normal(size=n)
    if "tied" in way:
        x, y = x.round(), y.round()
    if "0/1" in way:
        x, y = (x > 1.0) * 1.0, (y > 3.5) * 1.0
    return tuple(each.astype("f4" if "float32" in way else "f8") for each in (x, y))


def mean(x, y):
    return x, stats.mean, jnp.mean, lambda xp, r: r.mean(1), {
        "foostrap": peers.foostrap(x, "mean"),
        "bunker-stats": lambda b: library("bunker_stats").bootstrap_mean_ci(x, b),
        "tsbootstrap": peers.tsbootstrap(x, "IID"),
    }  # fmt: skip


def variance(x, y):
    return x, stats.var, jnp.var, stacks.variance, {"foostrap": peers.foostrap(x, "std")}


def ratio(x, y):
    def of_stacks(xp, a, b):
        return a.sum(1) / b.sum(1)

    return (x, y), stats.ratio, lambda a, b: a.sum() / b.sum(), of_stacks, {}


def correlation(x, y):
    return (x, y), stats.correlation, lambda x, y: jnp.corrcoef(x, y)[0, 1], stacks.correlation, {
        "foostrap": peers.foostrap(np.stack([x, y], axis=1), "pearson"),
        "bunker-stats": lambda b: library("bunker_stats").bootstrap_corr(x, y, n_resamples=b),
    }  # fmt: skip


def median(x, y):
    return x, stats.median, jnp.median, lambda xp, r: stacks.quantiles(xp, r, [0.5])[0], {
        "foostrap": peers.foostrap(x, "quantile"),
        "bunker-stats": lambda b: library("bunker_stats").bootstrap_ci(x, "median", b),
    }  # fmt: skip


def build(case, way, n):
    data, statistic, in_jax, of_stacks, packaged = case(*columns(n, way))
    arrays = data if isinstance(data, tuple) else (data,)
    # The compiled packages work in float64 alone.
    others = ({} if "float32" in way else packaged) | peers.general(arrays, in_jax, of_stacks)
    if case is mean:
        others[REFERENCE] = reference.numba_mean(data)
    return through(way, data, lambda data: interval(data, statistic)), others


def jobs():
    listed = []
    for case, target in {mean: 4, variance: 4, ratio: 4, correlation: 2, median: 4}.items():
        cells = [("", size) for size in (SIZES if ON_CPU else [SMALL, LARGE, (10**6, 10_000)])]
        ways = WAYS if ON_CPU else ["jit", "float32 jit"]
        cells += [(way, size) for way in ways for size in (SMALL, LARGE)[: 1 + (case is mean)]]
        for way, (n, count) in cells:
            goal = (1 if n < 1000 else 4 if n > 3 * 10**6 else target) if ON_CPU else 4
            usual = (n, count) in (SMALL, LARGE) and not way
            fresh = usual or (case is mean and (n == 10**7 or (way, n) == ("jit", 1000)))
            quick = usual or (case is mean and n <= 1000)
            make = functools.partial(build, case, way)
            listed.append(Job(case.__name__, n, count, make, goal, fresh, way, quick))
    return listed
