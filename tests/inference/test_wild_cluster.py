"""The wild cluster test, against refitting every resample."""

import itertools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jboot
from jboot import schemes
from tests.support import close, matches_reference, reference_data


def clustered(count, seed=0):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(count), random.integers(2, 9, count))
    noise = random.normal(size=(3, len(labels))) + random.normal(size=(3, count))[:, labels]
    return np.column_stack([np.ones(len(labels)), *noise[:2]]), 0.4 * noise[0] + noise[2], labels


def refitted(x, y, labels, multipliers, null):
    """The t statistic of column 1 for each row of multipliers."""
    others, (n, p), g = np.delete(x, 1, 1), x.shape, labels.max() + 1
    fitted = null * x[:, 1] + others @ np.linalg.lstsq(others, y - null * x[:, 1])[0]
    responses = fitted + multipliers[:, labels] * (y - fitted)
    solve = np.linalg.pinv(x)
    scores = (responses - responses @ solve.T @ x.T) * solve[1] @ np.eye(g)[labels]
    variance = (scores**2).sum(axis=1) * g / (g - 1) * (n - 1) / (n - p)
    return (responses @ solve[1] - null) / np.sqrt(variance)


@pytest.mark.parametrize("column", ["VP", "SG"])
def test_published_cases(column):
    name = f"petrol_wild_cluster_{column}"
    frame = pd.DataFrame(reference_data(name)).assign(one=1)
    for alternative in ("two-sided", "greater", "less"):
        result = jboot.wild_cluster_test(
            frame.drop(columns="Y"),
            frame.Y,
            "cluster",
            coefficient=column,
            key=0,
            alternative=alternative,
        )
        quantity = "p_two_sided_abs" if alternative == "two-sided" else f"p_{alternative}"
        matches_reference(name, quantity, result.p_value, 1)
    matches_reference(name, "coefficient", result.estimate, 1)
    matches_reference(name, "cr1_se", result.standard_error, 1)
    assert "all 1,024 Rademacher" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize(("distribution", "count"), [("rademacher", 7), ("webb", 4)])
def test_enumeration(distribution, count):
    points = [-1, 1] if distribution == "rademacher" else np.outer([-1, 1], [0.5**0.5, 1, 1.5**0.5])
    multipliers = np.array(list(itertools.product(np.ravel(points), repeat=count)))
    data = clustered(count)
    result = jboot.wild_cluster_test(
        *data, coefficient=1, key=0, null=0.3, distribution=distribution
    )
    expected = refitted(*data, multipliers, 0.3)
    close(np.sort(result.replicates), np.sort(expected))
    assert result.p_value == (abs(expected) >= abs(result.t) - 1e-9).mean()


@pytest.mark.parametrize("distribution", ["rademacher", "webb"])
def test_random_multipliers_are_those_of_the_wild_scheme(distribution):
    (x, y, labels), options = clustered(37), {"key": 5, "n_resamples": 99}
    result = jboot.wild_cluster_test(
        x, y, labels, coefficient=-2, distribution=distribution, **options
    )
    scheme = schemes.Wild(distribution, clusters=np.arange(37), fit=np.zeros_like)
    multipliers = jboot.resamples(np.ones(37), scheme=scheme, **options)
    expected = refitted(x, y, labels, multipliers, 0)
    close(result.replicates, expected)
    assert result.p_value == (1 + (abs(expected) >= abs(result.t)).sum()) / 100


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("count", [9, 30])
def test_the_interval_is_the_nulls_that_are_not_rejected(count, alternative):
    def test(null):
        options = {"null": null, "alternative": alternative, "n_resamples": 999}
        return jboot.wild_cluster_test(*clustered(count), coefficient=1, key=0, **options)

    limits = test(0).interval(0.9)
    assert list(np.isinf(limits)) == [alternative == "less", alternative == "greater"]
    for limit, inward in zip(limits, (1e-7, -1e-7), strict=True):
        if np.isfinite(limit):
            assert test(limit - inward).p_value <= 0.1 < test(limit + inward).p_value


def test_too_few_clusters_reject_nothing():
    result = jboot.wild_cluster_test(*clustered(5), coefficient=1, key=0)
    assert result.interval() == (-np.inf, np.inf)
    assert 'distribution="webb"' in repr(result)
    webb = jboot.wild_cluster_test(*clustered(5), coefficient=1, key=0, distribution="webb")
    assert np.isfinite(webb.interval()).all()


def test_under_jit_and_on_any_scale():
    x, y, labels = clustered(12)

    def test(x, y):
        result = jboot.wild_cluster_test(x, y, labels, coefficient=1, key=0)
        return result.p_value, *result.interval()

    expected = np.array(test(x, y))
    close(jax.jit(test)(jnp.asarray(x), jnp.asarray(y)), expected, 1e-3)
    close(test(x * [1, 1e-9, 1e6], y * 1e4 + 1e10), expected * [1, 1e13, 1e13], 1e-6)


def test_refusals():
    x, y, labels = clustered(6)

    def refused(message, x=x, y=y, labels=labels, coefficient=1):
        with pytest.raises(ValueError, match=message):
            jboot.wild_cluster_test(x, y, labels, coefficient=coefficient, key=0)

    refused("from 0 to 2", coefficient=3)
    refused("single cluster", labels=0 * labels)
    refused("standard error is zero", x=np.eye(6)[labels])
    refused("standard error is zero", y=x.sum(axis=1))
    refused("nan_policy", y=np.append(y[1:], np.nan))
    refused("combination", x=x[:, [0, 1, 1]])
