"""Against SciPy itself, wherever the answer does not depend on the random draws."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.stats

import jboot
from jboot.scipy import bootstrap, permutation_test
from tests.support import close, skewed

X, Y = skewed(30), skewed(30, 1)
GAPPY = np.where(np.arange(30) % 7 == 0, np.nan, X)


def gap(a, b, axis):
    return a.mean(axis) - b.mean(axis)


@pytest.mark.parametrize("name", ["bootstrap", "permutation_test"])
def test_arguments_and_defaults_are_scipys(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return {p.name: (p.default, p.kind) for p in parameters if p.name != "random_state"}

    assert defaults(jboot.scipy) == defaults(scipy.stats)


CALLS = {
    "built-in": ((X,), np.std, {}),
    "columns": ((skewed(120).reshape(2, 20, 3),), np.mean, {"axis": 1}),
    "traced": ((X, Y[:17]), gap, {}),
    "broadcast": ((skewed(60).reshape(2, 30), Y), gap, {"axis": -1, "paired": True}),
    "on the host": ((X,), scipy.stats.skew, {}),
    "several values": ((X,), lambda x: (x.mean(), x.var()), {}),
    "one at a time": ((skewed(40).reshape(20, 2),), lambda x: (x.mean(), np.sort(x)[3:].std()), {}),
    "NaN": ((GAPPY,), np.nanmean, {}),
    "text": ((np.where(X > 1, "a", "b"), Y), lambda k, y: y[k == "a"].sum(), {"paired": True}),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_replicates_give_scipys_answers(name):
    data, statistic, options = CALLS[name]
    if name == "text":  # SciPy would turn both columns into text, unless it is given positions.
        reference = (np.arange(30),), lambda i: statistic(data[0][i], data[1][i])
    else:
        reference = data, statistic
    ours = bootstrap(data, statistic, n_resamples=999, rng=0, **options)
    fresh = scipy.stats.bootstrap(*reference, n_resamples=999, rng=0, **options)
    assert ours.bootstrap_distribution.shape == fresh.bootstrap_distribution.shape
    close(ours.standard_error, fresh.standard_error, 0.2)
    for method, alternative in (("BCa", "two-sided"), ("basic", "less"), ("percentile", "greater")):
        again = options | {"method": method, "alternative": alternative, "confidence_level": 0.8}
        again |= {"bootstrap_result": ours, "n_resamples": 0}
        found, expected = (
            bootstrap(data, statistic, **again),
            scipy.stats.bootstrap(*reference, **again),
        )
        close(tuple(found.confidence_interval), tuple(expected.confidence_interval))
        close(found.standard_error, expected.standard_error)


@pytest.mark.parametrize("kind", ["independent", "samples", "pairings"])
@pytest.mark.parametrize("on_host", [False, True])
def test_exact_permutation_tests_are_scipys(kind, on_host):
    data, weights = skewed(16).reshape(2, 2, 4), skewed(8, 1).reshape(2, 4)

    def statistic(a, b, axis):
        return ((np.asarray(a) if on_host else a) * weights - a * b).sum(axis)

    found, expected = (
        test(data, statistic, permutation_type=kind, axis=-1, n_resamples=np.inf)
        for test in (permutation_test, scipy.stats.permutation_test)
    )
    close((found.statistic, found.pvalue), (expected.statistic, expected.pvalue))
    close(np.sort(found.null_distribution, axis=0), np.sort(expected.null_distribution, axis=0))


def test_numpys_functions_reach_the_built_ins():
    key = int.from_bytes(np.random.default_rng(3).bytes(8))
    own = jboot.bootstrap(X, jboot.stats.median, key=key)
    assert np.array_equal(bootstrap((X,), np.median, rng=3).bootstrap_distribution, own.replicates)


def test_added_replicates_are_new_and_follow_the_generator():
    def replicates(rng, count, earlier=None):
        return bootstrap((X,), np.mean, n_resamples=count, rng=rng, bootstrap_result=earlier)

    generator = np.random.default_rng(0)
    first = pickle.loads(pickle.dumps(replicates(generator, 50)))
    longer, other = (replicates(rng, 50, first).bootstrap_distribution for rng in (generator, 1))
    close(longer, replicates(0, 100).bootstrap_distribution)
    assert len(np.union1d(longer, other)) == 150


def test_numpys_global_seed_is_heeded():
    errors = []
    for seed in (0, 0, 1):
        np.random.seed(seed)
        errors.append(bootstrap((X,), np.mean).standard_error)
    assert errors[0] == errors[1] != errors[2]


def test_what_differs_on_purpose():
    assert bootstrap(([7] * 6,), np.mean).confidence_interval == (7, 7)
    with pytest.warns(jboot.BootstrapWarning, match="NaN"):
        assert np.isnan(permutation_test(([1, 2, np.nan], [1, 2, 3]), gap).pvalue)
    with pytest.raises(ValueError, match="masked"):
        bootstrap((np.ma.masked_invalid(GAPPY),), np.mean)
    with pytest.raises(ValueError, match="too many to list"):
        permutation_test((X, Y), gap, n_resamples=np.inf)
    with pytest.raises(ValueError, match=r"pass \(x,\)"):
        bootstrap(X, np.mean)
