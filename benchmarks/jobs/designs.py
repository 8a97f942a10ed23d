"""Blocks, strata, clusters, weights and groups."""

import functools

import jax
import numpy as np

import jboot
from benchmarks import peers
from benchmarks.jobs.common import at_three_sizes, generator, interval, skewed
from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import schemes, stats

LENGTH = 20
BLOCKS = {
    "moving": ("MovingBlock", "block_length", "MovingBlockBootstrap"),
    "circular": ("CircularBlock", "block_length", "CircularBlockBootstrap"),
    "stationary": ("StationaryBlock", "avg_block_length", "StationaryBootstrap"),
}


def block_mean(kind, n):
    x, (name, option, _) = skewed(n), BLOCKS[kind]
    ours = interval(x, stats.mean, scheme=getattr(schemes, name)(LENGTH))
    return ours, {"tsbootstrap": peers.tsbootstrap(x, name, **{option: LENGTH})}


def block_function(kind, n):
    def variation(x):
        return x.std() / x.mean()

    def arch(count):
        sampler = getattr(library("arch.bootstrap"), arch_name)(LENGTH, x, seed=0)
        return sampler.conf_int(variation, count, method="percentile")

    x, (name, _, arch_name) = skewed(n), BLOCKS[kind]
    return interval(x, variation, scheme=getattr(schemes, name)(LENGTH)), {"arch": arch}


def stratified_mean(n):
    """NumPy gets the textbook draw, which is cheaper than jboot's bootknife."""
    x, labels, random = skewed(n), generator().integers(10, size=n), generator()
    strata = [x[labels == label] for label in range(10)]

    def compute(size):
        return sum(s.take(random.integers(len(s), size=(size, len(s)))).sum(1) for s in strata) / n

    def ours(count):
        return interval(x, stats.mean, scheme=schemes.Stratified(labels))(count)

    return ours, {"NumPy": peers.in_batches(n, compute)}


def cluster_mean(n):
    """Clusters of five rows on average. NumPy resamples their sums and sizes."""
    x, labels = skewed(n), generator().integers(n // 5, size=n)

    def numpy(which, count):
        codes = np.unique(labels, return_inverse=True)[1]
        packed = np.bincount(codes, x) + 1j * np.bincount(codes)
        ratio = lambda drawn: (lambda total: total.real / total.imag)(drawn.sum(1))  # noqa: E731
        return peers.numpy_rows(ratio, packed)[which](count)

    def ours(count):
        return interval(x, stats.mean, scheme=schemes.Cluster(labels))(count)

    return ours, {"NumPy": [functools.partial(numpy, which) for which in (0, 1, -1)]}


def bayesian_mean(n):
    x, random = skewed(n), generator()
    with_ones = np.column_stack([x, np.ones(n)])

    def compute(size):
        return np.divide(*(random.standard_exponential((size, n)) @ with_ones).T)

    return interval(x, stats.mean, scheme=schemes.Bayesian()), {
        "NumPy": peers.in_batches(n, compute)
    }


def group_sizes():
    return np.geomspace(5, 5000, 2000).round().astype(int)


def many_groups(n):
    sizes = generator().permutation(group_sizes())
    x, labels = skewed(n), np.repeat(np.arange(len(sizes)), sizes)

    def scipy(count):
        # Every twentieth group by size, so twenty times this is the whole loop.
        for size in group_sizes()[10::20]:
            library("scipy.stats").bootstrap(
                (x[:size],), np.mean, n_resamples=count, batch=2**17 // size, method="percentile"
            )

    def from_cold(count):
        jax.clear_caches()
        jboot.engine.compiling._compile.cache_clear()
        return interval(x, stats.mean, by=labels)(count)

    scipy.stands_for, scipy.whole = 20, True
    return from_cold, {"SciPy": scipy}


def jobs():
    listed = []
    for kind in BLOCKS:
        listed += at_three_sizes(f"{kind} blocks: mean", functools.partial(block_mean, kind), 4)
    for kind in BLOCKS:
        build = functools.partial(block_function, kind)
        listed += at_three_sizes(f"{kind} blocks: std ÷ mean", build, 5)
    listed += at_three_sizes("stratified mean", stratified_mean, 4)
    listed += at_three_sizes("cluster mean", cluster_mean, 4)
    listed += at_three_sizes("Bayesian mean", bayesian_mean, 4)
    if jax.default_backend() == "cpu":
        name, n = "2,000 groups, compiling included", int(group_sizes().sum())
        listed += [Job(name, n, 9999, many_groups, 3), Job(name, n, 999, many_groups, fresh=False)]
    return listed
