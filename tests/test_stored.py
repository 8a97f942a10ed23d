"""What users stored with a release opens in every later one."""

import pickle

import jax
import numpy as np
import pytest

import jboot
from jboot import ensemble, schemes, stats
from tests.support import DATA, close

X = np.cos(np.arange(72.0) ** 2).reshape(24, 3)
Y, LABELS, FEW = (
    X.sum(axis=1) + np.sin(np.arange(24)),
    np.arange(24) // 3,
    {"key": 1, "n_resamples": 79},
)
TABLE = {"y": Y, "unit": np.arange(24) // 2}
STRATA = schemes.Stratified(LABELS)


def normal(key):
    return jax.random.normal(key, (9,))


def bag(learner, y):
    return lambda: ensemble.bag(learner, X, y, key=1, n_members=3), lambda model: model.spread(X)


# How each was made, and what to read from it.
KINDS = {
    "result": (
        lambda: jboot.bootstrap(Y, stats.mean, scheme=STRATA, studentize=True, **FEW),
        lambda found: (found.interval(), found.replicates),
    ),
    "jackknife": (lambda: jboot.jackknife(Y, stats.std), lambda found: found.bias),
    "permutation": (
        lambda: jboot.permutation_test(X, stats.mean, kind="samples", **FEW),
        lambda found: found.adjusted_p_value,
    ),
    "wild": (
        lambda: jboot.wild_cluster_test(X, Y, LABELS, coefficient=0, **FEW),
        lambda found: found.interval(),
    ),
    "coverage": (
        lambda: jboot.coverage(normal, np.mean, 0, n_datasets=5, **FEW),
        lambda found: found.width,
    ),
    "power": (
        lambda: jboot.power(normal, lambda x, key: jax.nn.sigmoid(x[0]), key=1, n_datasets=5),
        lambda found: found.p_values,
    ),
    "little": (
        lambda: jboot.little_bootstraps(np.arange(999), np.mean, n_subsets=2, **FEW),
        lambda found: found.interval(),
    ),
    "sums": (
        lambda: jboot.RunningSums(stats.sum, unit="unit", **FEW).add(TABLE),
        lambda sums: sums.add({"y": Y, "unit": np.arange(24)}).result().replicates,
    ),
    "ridge": bag(ensemble.Ridge(), Y),
    "logistic": bag(ensemble.Logistic(), Y > 0),
    "boosted": bag(ensemble.Boosted(ensemble.Tree(max_depth=1), 2), Y),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_stored_file_loads(kind):
    stored, expected = pickle.loads((DATA / "stored-2.pickle").read_bytes())[kind]
    close(KINDS[kind][1](stored), expected, 1e-6)


def test_labels_of_outputs_load():
    stored = pickle.loads((DATA / "result-format-3.pickle").read_bytes())
    assert (stored.names, stored.estimate.tolist()) == (("yes", "no"), [12, 8])
