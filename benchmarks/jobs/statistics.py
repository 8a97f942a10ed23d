"""Ranks, regressions, conversions and wide tables."""

import jax
import numpy as np

from benchmarks import peers
from benchmarks.jobs.common import LARGE, SMALL, at_three_sizes, interval, skewed
from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import stats


def scored(n):
    scores = np.random.default_rng(0).normal(size=n)
    return scores + np.random.default_rng(1).normal(size=n) > 0.5, scores


def auc(n):
    labels, scores = scored(n)
    positive = labels[np.argsort(scores)]
    positives, negatives = np.flatnonzero(positive), np.flatnonzero(~positive)
    below = np.searchsorted(negatives, positives)

    # With the negative rows counted first, the scores' order needs no gather of all the counts.
    def from_counts(counts):
        beaten = np.zeros((len(counts), len(negatives) + 1), counts.dtype)
        np.cumsum(counts[:, : len(negatives)], axis=1, out=beaten[:, 1:])
        wins = np.vecdot(counts[:, len(negatives) :], beaten.take(below, axis=1))
        return wins / (beaten[:, -1] * (n - beaten[:, -1]))

    return interval((labels, scores), stats.auc), {"NumPy": peers.numpy_counts(from_counts, n)}


def auc_by_scikit_learn(n):
    def score(labels, scores):
        return library("sklearn.metrics").roc_auc_score(labels, scores)

    data = scored(n)
    return interval(data, stats.auc), {
        "SciPy, scikit-learn": peers.scipy_rows(score, *data, vectorized=False)[:1]
    }


def trimmed_mean(n):
    x, cut = skewed(n), int(0.2 * n)
    ascending = np.sort(x)

    def from_counts(counts):
        return np.diff(counts.cumsum(1).clip(cut, n - cut), prepend=cut) @ ascending / (n - 2 * cut)

    def by_sorting(rows):
        rows.sort(1)
        return rows[:, cut:-cut].mean(1)

    others = peers.numpy_counts(from_counts, n) + peers.numpy_rows(by_sorting, x)
    return interval(x, stats.trimmed_mean(0.2)), {"NumPy": others}


def spearman(n):
    x, y = skewed(n), skewed(n) + np.random.default_rng(1).normal(size=n)
    order = np.argsort(y[np.argsort(x)])
    places = np.argsort(order)

    def ranks(counts):
        return counts.cumsum(1) - 0.5 * counts - n / 2

    def from_counts(counts):
        first, second = ranks(counts), ranks(counts.take(order, axis=1)).take(places, axis=1)
        weighted = counts * first
        squares = np.vecdot(weighted, first) * np.vecdot(counts * second, second)
        return np.vecdot(weighted, second) / np.sqrt(squares)

    return interval((x, y), stats.spearman), {"NumPy": peers.numpy_counts(from_counts, n)}


def design(n):
    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(n), random.normal(size=(n, 9))])
    return x, x @ np.linspace(-0.6, 0.6, 10) + random.logistic(size=n)


def least_squares(n):
    def solve(rows):
        gram = rows.swapaxes(1, 2) @ rows
        return np.linalg.solve(gram[:, :-1, :-1], gram[:, :-1, -1:])[..., 0]

    x, y = design(n)
    return interval((x, y), stats.ols), {
        "NumPy, batched": peers.numpy_rows(solve, np.column_stack([x, y]))
    }


def least_squares_by_counts(n):
    x, y = design(n)
    z, (first, second) = np.column_stack([x, y]), np.triu_indices(11)
    products = z[:, first] * z[:, second]

    def solve(counts):
        gram = np.empty((len(counts), 11, 11))
        gram[:, first, second] = gram[:, second, first] = counts.astype(float) @ products
        return np.linalg.solve(gram[:, :-1, :-1], gram[:, :-1, -1:])[..., 0]

    return interval((x, y), stats.ols), {"NumPy, counts": peers.numpy_counts(solve, n)}


def logistic(n):
    x, y = design(n)

    def loop(solver):
        def fit(xs, ys):
            model = library("sklearn.linear_model").LogisticRegression
            options = {"C": np.inf, "fit_intercept": False, "solver": solver}
            return np.array(
                [model(**options).fit(*each).coef_[0] for each in zip(xs, ys, strict=True)]
            )

        return peers.numpy_rows(fit, x, y > 0)[0]

    return interval((x, y > 0), stats.logistic), {
        "scikit-learn": [loop("lbfgs"), loop("newton-cholesky")]
    }


def conversions(n):
    return (np.random.default_rng(0).random(n) < 0.03).astype(float)


def binary_by_scipy(n):
    x = conversions(n)
    return interval(x, stats.mean), {"SciPy": peers.scipy_rows(np.mean, x)}


def binary_by_foostrap(n):
    x = conversions(n)
    peer = peers.foostrap(x, "mean")
    peer.whole = True
    return interval(x, stats.mean), {"foostrap": peer}


def many_columns(n):
    x = skewed(n * 1000).reshape(n, 1000)
    by_column = np.ascontiguousarray(x.T)

    def scipy(count):
        return library("scipy.stats").bootstrap(
            (by_column,), np.mean, n_resamples=count, batch=4, axis=-1, method="percentile"
        )

    return interval(x, stats.mean), {"SciPy": scipy}


def jobs():
    listed = at_three_sizes("AUC", auc, 3) + at_three_sizes("trimmed mean", trimmed_mean, 3)
    listed += at_three_sizes("Spearman", spearman, 3)
    listed += at_three_sizes("least squares, 10 columns", least_squares, 4)
    listed += at_three_sizes("logistic, 10 columns", logistic, 10)
    if jax.default_backend() != "cpu":
        return listed
    for size in (SMALL, LARGE):
        listed.append(Job("AUC", *size, auc_by_scikit_learn, 50, False, "against scikit-learn"))
        name, way = "least squares, 10 columns", "against counts"
        listed.append(Job(name, *size, least_squares_by_counts, fresh=False, way=way))
    return [
        *listed,
        Job("mean of 0/1 data", 10**7, 10_000, binary_by_scipy, 1000, way="against SciPy"),
        Job("mean of 0/1 data", 10**7, 10_000, binary_by_foostrap, 1, fresh=False),
        Job("means of 1,000 columns", *SMALL, many_columns, 10),
        Job("means of 1,000 columns", 20_000, 2_000, many_columns, 10),
    ]
