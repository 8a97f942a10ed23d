"""Sizes and data that the jobs share."""

import jax
import numpy as np

import jboot
from benchmarks.timing import Job

SMALL, LARGE = (1_000, 10_000), (100_000, 2_000)
# A prime size between the two, as a check.
UNTUNED = (12_347, 4_999)


def skewed(n, dtype=np.float64):
    return np.random.default_rng(0).lognormal(size=n).astype(dtype)


def interval(data, statistic, **options):
    return lambda count: jboot.bootstrap(
        data, statistic, key=0, n_resamples=count, **options
    ).interval()


def at_three_sizes(name, build, small=None, large=None):
    """The targets are for a CPU. A GPU gets the larger size, to keep the run short."""
    if jax.default_backend() != "cpu":
        return [Job(name, *LARGE, build, fresh=False)]
    return [
        Job(name, *SMALL, build, small),
        Job(name, *LARGE, build, large or small),
        Job(name, *UNTUNED, build, fresh=False),
    ]
