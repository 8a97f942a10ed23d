"""The independent bootstrap, through each kind of statistic and each kind of input."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

import jboot
from benchmarks import peers
from benchmarks.jobs.common import LARGE, SMALL, UNTUNED, interval, skewed
from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import stats


def jitted(data, statistic):
    run = jax.jit(lambda data, count: interval(data, statistic)(count), static_argnums=1)
    return _as_jax(data, lambda data: functools.partial(run, data))


def from_jax(data, statistic):
    return _as_jax(data, lambda data: interval(data, statistic))


def from_pandas(data, statistic):
    return interval(library("pandas").Series(data), statistic)


def _as_jax(data, make_call):
    double = data.dtype == np.float64
    with jax.enable_x64(double):
        call = make_call(jnp.asarray(data))

    def run(count):
        with jax.enable_x64(double):
            return call(count)

    return run


def mean(n, through=interval, dtype=np.float64):
    x = skewed(n, dtype)
    others = peers.on_gpu(
        [x],
        jax_function=jnp.mean,
        torch_function=lambda torch, r: r.mean(1),
        cupy_function=lambda cupy, r: r.mean(1),
    )
    if dtype == np.float64:
        others |= {
            "foostrap": peers.foostrap(x, "mean"),
            "bunker-stats": lambda b: library("bunker_stats").bootstrap_mean_ci(x, b),
            "tsbootstrap": peers.tsbootstrap(x, "IID"),
            "NumPy": peers.numpy_rows(lambda r: r.mean(1), x),
        }
    return through(x, stats.mean), others


def median(n, through=interval):
    x = skewed(n)
    return through(x, stats.median), {
        "foostrap": peers.foostrap(x, "quantile"),
        "bunker-stats": lambda b: library("bunker_stats").bootstrap_ci(x, "median", b),
        "NumPy": peers.numpy_rows(lambda r: _sorted_quantiles(np, r, [0.5])[0], x),
        "SciPy": peers.scipy_rows(np.median, x),
    } | peers.on_gpu(
        [x],
        jax_function=jnp.median,
        torch_function=lambda torch, r: r.median(1).values,
        cupy_function=lambda cupy, r: _sorted_quantiles(cupy, r, [0.5])[0],
    )


def standard_deviation(n):
    x = skewed(n)
    return interval(x, stats.std), {
        "foostrap": peers.foostrap(x, "std"),
        "NumPy": peers.numpy_rows(lambda r: r.std(1), x),
    } | peers.on_gpu(
        [x],
        jax_function=jnp.std,
        torch_function=lambda torch, r: r.std(1, correction=0),
        cupy_function=lambda cupy, r: r.std(1),
    )


def correlation(n):
    x = skewed(n)
    y = x + np.random.default_rng(1).normal(size=n)
    return interval((x, y), stats.correlation), {
        "foostrap": peers.foostrap(np.stack([x, y], axis=1), "pearson"),
        "bunker-stats": lambda b: library("bunker_stats").bootstrap_corr(x, y, n_resamples=b),
        "NumPy": peers.numpy_rows(_correlations, x, y),
    } | peers.on_gpu(
        [x, y],
        jax_function=lambda x, y: jnp.corrcoef(x, y)[0, 1],
        torch_function=lambda torch, x, y: _centred_products(x, y),
        cupy_function=lambda cupy, x, y: _centred_products(x, y),
    )


def smooth_function(n, through=interval):
    def variation(x, axis=None):
        return np.std(x, axis=axis) / np.mean(x, axis=axis)

    x = skewed(n)
    return through(x, variation), {
        "NumPy": peers.numpy_rows(lambda r: variation(r, 1), x),
        "SciPy": peers.scipy_rows(variation, x),
    } | peers.on_gpu(
        [x],
        jax_function=variation,
        torch_function=lambda torch, r: torch.div(*torch.std_mean(r, 1, correction=0)),
        cupy_function=lambda cupy, r: variation(r, 1),
    )


def sorting_function(n):
    def iqr(x):
        return jnp.percentile(x, 75) - jnp.percentile(x, 25)

    def from_sorted(xp, r):
        low, high = _sorted_quantiles(xp, r, [0.25, 0.75])
        return high - low

    x = skewed(n)
    return interval(x, iqr), {
        "NumPy": peers.numpy_rows(lambda r: from_sorted(np, r), x),
        "SciPy": peers.scipy_rows(
            lambda r, axis: np.subtract(*np.percentile(r, [75, 25], axis)), x
        ),
    } | peers.on_gpu([x], jax_function=iqr, torch_function=from_sorted, cupy_function=from_sorted)


def host_function(n):
    def gini(x):
        ascending = np.sort(x)
        return 1 - (2 * np.cumsum(ascending).sum() / ascending.sum() - 1) / len(x)

    # SciPy's BCa is quadratic in n, so both sides give percentiles; jboot still pays for its own.
    x = skewed(n)
    return interval(x, jboot.host(gini)), {"SciPy": peers.scipy_rows(gini, x, vectorized=False)}


def _sorted_quantiles(xp, rows, probabilities):
    """With vector instructions, a full sort in place beats `np.quantile`'s partition."""
    if xp.__name__ == "torch":
        rows = rows.sort(1).values
    else:
        rows.sort(1)
    positions = [divmod((rows.shape[1] - 1) * q, 1) for q in probabilities]
    return [(1 - f) * rows[:, int(k)] + f * rows[:, int(k) + 1] for k, f in positions]


def _correlations(x, y):
    x, y = x - x.mean(1, keepdims=True), y - y.mean(1, keepdims=True)
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))


def _centred_products(x, y):
    x, y = x - x.mean(1)[:, None], y - y.mean(1)[:, None]
    return (x * y).sum(1) / ((x * x).sum(1) * (y * y).sum(1)) ** 0.5


def jobs():
    on_cpu = jax.default_backend() == "cpu"
    listed = []
    for name, build, targets in [
        ("mean", mean, (2, 2)),
        ("median", median, (20, 100)),
        ("JAX function: std ÷ mean", smooth_function, (4, 4)),
        ("JAX function: IQR", sorting_function, (2, 2)),
        ("host function: Gini", host_function, (1, 1)),
        ("std", standard_deviation, (None, None)),
        ("correlation", correlation, (None, None)),
    ]:
        small, large = targets if on_cpu else (None, None)
        listed += [Job(name, *SMALL, build, small), Job(name, *LARGE, build, large)]
        listed += [Job(name, *UNTUNED, build, fresh=False)] * (on_cpu and small is not None)
    for name, build in [("mean", mean), ("median", median), ("std ÷ mean", smooth_function)]:
        ways = {"JAX input": from_jax, "inside jit": jitted, "pandas": from_pandas}
        for way, through in ways.items() if on_cpu else [("inside jit", jitted)]:
            listed.append(Job(f"{name}, {way}", *SMALL, functools.partial(build, through=through)))
    listed.append(Job("mean", 10**6, 10_000, mean))
    listed += [Job("mean", 10**7, 999, mean, 4)] * on_cpu
    listed.append(Job("JAX function: std ÷ mean", 10**6, 10_000, smooth_function))
    if not on_cpu:
        # Starting a process on a GPU is slow, and the whole run should take minutes.
        listed = [
            dataclasses.replace(job, fresh=job.n > SMALL[0] or job.name == "mean") for job in listed
        ]
        single = functools.partial(mean, dtype=np.float32)
        listed.append(Job("mean, float32", 10_000, 10**6, single))
    return listed
