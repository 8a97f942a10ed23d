"""The remaining public functions and schemes, each against the plain way to do it."""

import functools

import jax
import numpy as np

import jboot
from benchmarks import peers
from benchmarks.jobs.common import ON_CPU, PRIME, SMALL, generator, interval, skewed, through
from benchmarks.jobs.statistics import design
from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import schemes, stats


def whole(call):
    call.whole = True
    return call


def under_scheme(name, n):
    x, random = skewed(n), generator()
    residuals = x - x.mean()

    def poisson(size):
        return np.divide(*(random.poisson(size=(size, n)) @ np.column_stack([x, np.ones(n)])).T)

    def smoothed(size):
        drawn = x.take(random.integers(n, size=(size, n)))
        return (drawn + 0.2 * random.standard_normal((size, n))).mean(1)

    def exponential(key, x):
        return x.mean() * jax.random.exponential(key, x.shape, x.dtype)

    def sieve(size):
        shocks = residuals.take(random.integers(n, size=(size, n + 256)))
        return library("scipy.signal").lfilter([1], [1, -0.1, -0.1], shocks)[:, 256:].mean(1)

    def shuffled(size):
        return random.permuted(np.broadcast_to(x, (size, n)), axis=1)

    scheme, compute = {
        "Poisson": (schemes.Poisson(), poisson),
        "Balanced": (
            schemes.Balanced(),
            lambda size: random.permutation(np.tile(x, size)).reshape(size, n).mean(1),
        ),
        "MOutOfN": (
            schemes.MOutOfN(0.5),
            lambda size: x.take(random.integers(n, size=(size, n // 2))).mean(1),
        ),
        "Subsample": (schemes.Subsample(0.5), lambda size: shuffled(size)[:, : n // 2].mean(1)),
        "Smoothed": (schemes.Smoothed(), smoothed),
        "Parametric": (
            schemes.Parametric(exponential),
            lambda size: random.standard_exponential((size, n)).mean(1) * x.mean(),
        ),
        "Sieve": (schemes.Sieve(2), sieve),
    }[name]
    return interval(x, stats.mean, scheme=scheme), {"NumPy": peers.in_batches(n, compute)}


def regression_scheme(name, n):
    (x, y), random = design(n), generator()
    solve = np.linalg.pinv(x).T
    residuals = y - x @ (y @ solve)

    def compute(size):
        if name == "Residual":
            return residuals.take(random.integers(n, size=(size, n))) @ solve
        return (random.integers(2, size=(size, n), dtype=np.int8) * 2 - 1) * residuals @ solve

    ours = interval((x, y), stats.ols, scheme=getattr(schemes, name)())
    return ours, {"NumPy": peers.in_batches(n, compute)}


def inspection(name, n):
    x, random = skewed(n), generator()

    def numpy(count):
        rows = random.integers(n, size=(count, n), dtype=np.int32)
        if name == "weights":
            return np.bincount((rows + n * np.arange(count)[:, None]).ravel(), minlength=count * n)
        return rows if name == "indices" else x.take(rows)

    def ours(count):
        return getattr(jboot, name)(x if name == "resamples" else n, key=0, n_resamples=count)

    return ours, {"NumPy": whole(numpy)}


def jackknife(n):
    x, function = skewed(n), lambda x: x.std() / x.mean()
    loop = whole(lambda count: np.std([function(np.delete(x, i)) for i in range(n)]))
    return lambda count: jboot.jackknife(x, function).standard_error, {"NumPy": loop}


def abc(n):
    """No package has it, so the peer is the BCa interval that it stands in for."""
    x = skewed(n)
    return lambda count: jboot.abc_interval(x, stats.var), {"foostrap": peers.foostrap(x, "std")}


def power(n, n_datasets=500):
    def simulate(key):
        return tuple(jax.random.normal(key, (2, n // 2)) + np.array([[0.5], [0]]))

    @functools.cache
    def test_of(count):
        difference = stats.difference(stats.mean)
        return lambda data, key: jboot.permutation_test(
            data, difference, key=key, n_resamples=count
        )

    def ours(count):
        with jax.enable_x64(True):
            return jboot.power(simulate, test_of(count), key=0, n_datasets=n_datasets).power

    def bunker(count):
        test, data = library("bunker_stats").permutation_mean_diff_test, generator().normal
        return [test(data(0.5, size=n // 2), data(size=n // 2), count) for _ in range(n_datasets)]

    return ours, {"bunker-stats": whole(bunker)}


def permutation_through(way, n):
    data = tuple(np.split(skewed(n), 2))

    def make_call(data):
        return lambda count: (
            jboot.permutation_test(
                data, stats.difference(stats.mean), key=0, n_resamples=count
            ).p_value
        )

    def bunker(count):
        return library("bunker_stats").permutation_mean_diff_test(*data, count, random_state=0)

    return through(way, data, make_call), {"bunker-stats": bunker}


def jobs():
    if not ON_CPU:
        return []
    names = ("Poisson", "Balanced", "MOutOfN", "Subsample", "Smoothed", "Parametric", "Sieve")
    builds = {f"{name}: mean": functools.partial(under_scheme, name) for name in names}
    for name in ("Residual", "Wild"):
        builds[f"{name}: least squares"] = functools.partial(regression_scheme, name)
    listed = [
        Job(name, *size, build, fresh=size == SMALL)
        for name, build in builds.items()
        for size in (SMALL, (PRIME[0], 999))
    ]
    for name in ("indices", "weights", "resamples"):
        listed.append(Job(name, *SMALL, functools.partial(inspection, name)))
    for way in ("JAX", "pandas", "jit"):
        build = functools.partial(permutation_through, way)
        listed.append(Job("permutation: means", *SMALL, build, fresh=False, way=way))
    return [
        *listed,
        Job("jackknife: std ÷ mean", 4099, 4099, jackknife),
        Job("abc_interval: variance", *SMALL, abc),
        Job("power of a permutation test, 500 data sets", 60, 999, power),
    ]
