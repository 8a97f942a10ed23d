"""Every built-in, with data for it and an independent definition."""

import numpy as np
import scipy.optimize
import scipy.special
import scipy.stats

from jboot import stats
from tests.support import skewed


def one(n):
    return (skewed(n),)


def two(n):
    return skewed(n), skewed(n) + skewed(n, seed=1)


def matrix(n):
    return (np.stack(two(n), axis=1),)


def wide(n):
    return (skewed(n * 33).reshape(n, 3, 11),)


def tied(n):
    return tuple(np.round(column) for column in two(n))


def scored(n):
    x, y = two(n)
    return 1.0 * (y > np.median(y)), x


def coarsely_scored(n):
    labels, scores = scored(n)
    return labels, np.round(scores, 1)


def regression(n):
    x, y = two(n)
    return np.column_stack([np.ones(n), x, np.cos(np.arange(n))]), y


def classification(n):
    x, _ = regression(n)
    return x, 1.0 * (np.random.default_rng(2).random(n) < scipy.special.expit(0.3 * x[:, 2]))


def auc(labels, scores):
    a, b = scores[labels == 1], scores[labels == 0]
    return scipy.stats.mannwhitneyu(a, b).statistic / (len(a) * len(b))


def spearman(x, y):
    return scipy.stats.spearmanr(x, y).statistic


def logistic(x, y):
    def score(beta):
        return x.T @ (y - scipy.special.expit(x @ beta))

    return scipy.optimize.root(score, np.zeros(x.shape[1]), tol=1e-14).x


BUILTINS = {
    "trimmed mean": (stats.trimmed_mean(0.2), matrix, lambda x: scipy.stats.trim_mean(x, 0.2)),
    "spearman": (stats.spearman, two, spearman),
    "spearman with ties": (stats.spearman, tied, spearman),
    "auc": (stats.auc, scored, auc),
    "auc with ties": (stats.auc, coarsely_scored, auc),
    "ols": (stats.ols, regression, lambda x, y: np.linalg.lstsq(x, y)[0]),
    "logistic": (stats.logistic, classification, logistic),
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
