"""Every built-in, with data for it and an independent definition."""

import numpy as np

from jboot import stats
from tests.support import skewed


def one(n):
    return (skewed(n),)


def two(n):
    return skewed(n), skewed(n) + skewed(n, seed=1)


def matrix(n):
    return (np.stack(two(n), axis=1),)


def wide(n):
    return (skewed(n * 12).reshape(n, 3, 4),)


BUILTINS = {
    "mean": (stats.mean, one, np.mean),
    "mean of columns": (stats.mean, matrix, lambda x: x.mean(0)),
    "mean of many columns": (stats.mean, wide, lambda x: x.mean(0)),
    "sum": (stats.sum, one, np.sum),
    "var": (stats.var, matrix, lambda x: x.var(0)),
    "std": (stats.std, one, np.std),
    "median": (stats.median, one, np.median),
    "quantiles of columns": (
        stats.quantile([0.8, 0.3, 0.5]),
        matrix,
        lambda x: np.quantile(x, [0.8, 0.3, 0.5], axis=0),
    ),
    "ratio": (stats.ratio, two, lambda a, b: a.sum() / b.sum()),
    "correlation": (stats.correlation, two, lambda x, y: np.corrcoef(x, y)[0, 1]),
    "difference": (stats.difference(stats.median), two, lambda a, b: np.median(a) - np.median(b)),
    "lift": (
        stats.difference(stats.mean, relative=True),
        two,
        lambda a, b: a.mean() / b.mean() - 1,
    ),
}
