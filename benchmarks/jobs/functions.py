"""Functions as people write them, against the same statistic vectorised by hand."""

import functools

import jax.numpy as jnp
import numpy as np

import jboot
from benchmarks import peers
from benchmarks.jobs import stacks
from benchmarks.jobs.common import LARGE, ON_CPU, PRIME, SMALL, interval, skewed, through
from benchmarks.jobs.grid import columns
from benchmarks.timing import Job

NEWTON_STEPS = 4


def log_mean(x, y):
    return (x,), lambda x: jnp.log(x.mean()), lambda xp, r: xp.log(r.mean(1))


def variation(x, y):
    def of_stacks(xp, rows):
        return stacks.variance(xp, rows) ** 0.5 / rows.mean(1)

    return (x,), lambda x: x.std(ddof=0) / x.mean(), of_stacks


def skewness(x, y):
    def of_stacks(xp, rows):
        rows = stacks.centred(rows)
        squares = rows * rows
        return stacks.dots(xp, squares, rows) / rows.shape[1] / squares.mean(1) ** 1.5

    return (x,), lambda x: jnp.mean((x - x.mean()) ** 3) / x.std() ** 3, of_stacks


def corrcoef(x, y):
    return (x, y), lambda x, y: jnp.corrcoef(x, y)[0, 1], stacks.correlation


def cov(x, y):
    def of_stacks(xp, rows):
        rows = rows - (xp.ones_like(rows[:1, :, 0])[:, None] @ rows) / rows.shape[1]
        return rows.swapaxes(1, 2) @ rows / (rows.shape[1] - 1)

    return (np.column_stack([x, y, x * y]),), lambda x: jnp.cov(x, rowvar=False), of_stacks


def iqr(x, y):
    def of_stacks(xp, rows):
        low, high = stacks.quantiles(xp, rows, [0.25, 0.75])
        return high - low

    return (x,), lambda x: jnp.percentile(x, 75) - jnp.percentile(x, 25), of_stacks


def ranks(x, y):
    def function(x, y):
        return jnp.corrcoef(x.argsort().argsort(), y.argsort().argsort())[0, 1]

    def of_stacks(xp, *both):
        return stacks.correlation(xp, *(1.0 * r.argsort(1).argsort(1) for r in both))

    return (x, y), function, of_stacks


def polyfit(x, y):
    def of_stacks(xp, x, y):
        return stacks.least_squares(xp, xp.stack([x * x, x, xp.ones_like(x)], 2), y)

    return (x, y), lambda x, y: jnp.polyfit(x, y, 2), of_stacks


def design(x):
    others = np.random.default_rng(2).normal(size=(len(x), 2))
    return np.column_stack([np.ones(len(x)), np.log(x), others]).astype(x.dtype)


def lstsq(x, y):
    return (design(x), y), lambda x, y: jnp.linalg.lstsq(x, y)[0], stacks.least_squares


def newton(x, y):
    """Logistic regression."""

    def function(x, y):
        beta = jnp.zeros(x.shape[1])
        for _ in range(NEWTON_STEPS):
            p = 1 / (1 + jnp.exp(-x @ beta))
            beta += jnp.linalg.solve((x.T * (p * (1 - p))) @ x, x.T @ (y - p))
        return beta

    def of_stacks(xp, x, y):
        beta, transposed = xp.zeros_like(x[:, 0, :, None]), x.swapaxes(1, 2)
        for _ in range(NEWTON_STEPS):
            p = 1 / (1 + xp.exp(x @ -beta))
            beta += xp.linalg.solve(
                transposed @ (x * (p * (1 - p))), transposed @ (y[..., None] - p)
            )
        return beta[..., 0]

    return (design(x), (y > 4).astype(x.dtype)), function, of_stacks


CASES = {
    "log of a mean": (log_mean, 6),
    "std ÷ mean": (variation, 6),
    "skewness": (skewness, 6),
    "corrcoef": (corrcoef, 2),
    "cov of 3 columns": (cov, 2),
    "IQR": (iqr, 2),
    "argsort ranks": (ranks, 2),
    "polyfit, degree 2": (polyfit, 2),
    "lstsq, 4 columns": (lstsq, 2),
    "4 Newton steps": (newton, 2),
}


def build(case, way, n):
    data, function, of_stacks = case(*columns(n, way))
    ours = through(way, data, lambda data: interval(data, function, paired=True))
    return ours, peers.general(data, function, of_stacks)


def weighted_function(n):
    x, mean = skewed(n), jboot.weighted(lambda x, weights: weights @ x / weights.sum())
    return interval(x, mean), peers.general((x,), jnp.mean, lambda xp, r: r.mean(1))


def host_function(n):
    def gini(x):
        ascending = np.sort(x)
        return 1 - (2 * np.cumsum(ascending).sum() / ascending.sum() - 1) / len(x)

    # SciPy's BCa is quadratic in n, so it gives percentiles; jboot still pays for its own.
    x = skewed(n)
    return interval(x, jboot.host(gini)), {"SciPy": peers.scipy_rows(gini, x, vectorized=False)}


def jobs():
    listed = []
    for name, (case, target) in CASES.items():
        cells = [
            ("", SMALL),
            ("", LARGE if case is variation else (LARGE[0], 499)),
            ("jit", SMALL),
        ] + [("", PRIME)] * ON_CPU
        if case is variation and ON_CPU:
            cells += [("", size) for size in [(10, 9999), (101, 10**6), (3_000_017, 200)]]
            cells += [(way, SMALL) for way in ("JAX", "pandas", "float32", "float32 jit")]
        for way, size in cells:
            usual = (way, size) == ("", SMALL)
            goal = None if "jit" in way else 1 if size[0] < 1000 else target
            make = functools.partial(build, case, way)
            listed.append(Job(f"function: {name}", *size, make, goal, usual, way, usual))
    for size in (SMALL, PRIME):
        listed.append(Job("weighted function: mean", *size, weighted_function, fresh=size == SMALL))
        listed.append(Job("host function: Gini", *size, host_function, 1, fresh=size == SMALL))
    return listed
