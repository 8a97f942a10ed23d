"""Sizes, data and ways of calling that the jobs share."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import jboot
from benchmarks.peers import library
from benchmarks.timing import Job

SMALL, LARGE = (1_000, 10_000), (100_000, 2_000)
# A prime size between the two, as a check.
PRIME = (12_347, 4_999)
ON_CPU = jax.default_backend() == "cpu"


def skewed(n, dtype=np.float64):
    return np.random.default_rng(0).lognormal(size=n).astype(dtype)


def generator():
    return np.random.Generator(np.random.SFC64(0))


def interval(data, statistic, **options):
    return lambda count: jboot.bootstrap(
        data, statistic, key=0, n_resamples=count, **options
    ).interval()


def through(way, data, make_call):
    """`make_call(data)` on the data as "JAX" or "pandas" holds them, or inside "jit"."""
    if "pandas" in way:
        pandas = library("pandas")
        return make_call(
            jax.tree.map(lambda x: (pandas.Series, pandas.DataFrame)[x.ndim - 1](x), data)
        )
    if "JAX" not in way and "jit" not in way:
        return make_call(data)
    double = all(array.dtype != np.float32 for array in jax.tree.leaves(data))
    with jax.enable_x64(double):
        data = jax.tree.map(jnp.asarray, data)
    compiled = jax.jit(lambda data, count: make_call(data)(count), static_argnums=1)
    call = functools.partial(compiled, data) if "jit" in way else make_call(data)

    def run(count):
        with jax.enable_x64(double):
            return call(count)

    return run


def at_three_sizes(name, build, small=None, large=None):
    """The targets are for a CPU. A GPU gets the larger size, to keep the run short."""
    if not ON_CPU:
        return [Job(name, *LARGE, build, fresh=False)]
    return [
        Job(name, *SMALL, build, small),
        Job(name, *PRIME, build, small, fresh=False),
        Job(name, *LARGE, build, large or small, fresh=False),
    ]
