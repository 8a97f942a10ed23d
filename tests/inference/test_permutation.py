"""Permutation tests, against enumeration, SciPy and published data."""

import itertools
import math
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import jboot
from jboot import stats
from tests.stats.cases import BUILTINS
from tests.support import (
    SIGNIFICANCE,
    close,
    fit_p_value,
    matches_reference,
    reference_data,
    skewed,
)

difference = stats.difference(stats.mean)


def run(data, statistic=difference, **options):
    return jboot.permutation_test(data, statistic, **{"key": 0} | options)


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_published_cases(alternative):
    quantity = "p_two_sided_doubled" if alternative == "two-sided" else f"p_{alternative}"
    sleep, plants = reference_data("sleep_sign_flip"), reference_data("plantgrowth_permutation")
    flips = run(sleep["difference"], np.mean, kind="samples", alternative=alternative)
    matches_reference("sleep_sign_flip", quantity, flips.p_value, 1)
    arms = tuple(plants["weight"][plants["group"] == group] for group in (1, 2))
    splits = run(arms, alternative=alternative, n_resamples=200_000)
    matches_reference("plantgrowth_permutation", quantity, splits.p_value, 1)
    assert (flips.n_resamples, splits.n_resamples, splits.exact) == (1024, 184_756, True)


def contrast(*samples):
    """Depends on every sample and on how their rows line up, but not on the order of the rows."""
    if len({len(sample) for sample in samples}) > 1:
        return sum(i * sample.mean() for i, sample in enumerate(samples))
    return sum((i + 1) * (sample * samples[0] ** 2).mean() for i, sample in enumerate(samples))


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("independent", (3, 5)),
        ("independent", (2, 3, 2)),
        ("samples", (6,)),
        ("samples", (5, 5)),
        ("samples", (3, 3, 3)),
        ("pairings", (4, 4)),
        ("pairings", (3, 3, 3)),
    ],
)
def test_enumeration_is_scipys_and_random_draws_follow_it(kind, sizes):
    data = tuple(skewed(n, seed) for seed, n in enumerate(sizes))
    ours = run(data, contrast, kind=kind)
    theirs = scipy.stats.permutation_test(data, contrast, permutation_type=kind, n_resamples=10**6)
    close((ours.estimate, ours.p_value), (theirs.statistic, theirs.pvalue))
    copies = len(theirs.null_distribution) // ours.n_resamples
    close(np.sort(ours.replicates), np.sort(theirs.null_distribution)[::copies])

    count, values = ours.n_resamples - 1, np.sort(ours.replicates)
    keys = jnp.arange(40 * 256 // count)
    with jax.enable_x64(True):
        drawn = jax.vmap(lambda key: run(data, contrast, kind=kind, key=key, n_resamples=count))(
            keys
        )
        nearest = np.searchsorted((values[1:] + values[:-1]) / 2, drawn.replicates.ravel())
    assert fit_p_value(np.bincount(nearest), np.ones(count + 1)) > SIGNIFICANCE


def test_one_sample_in_every_order():
    result = run([1.0, 2.0, 4.0, 8.0], lambda x: x @ np.arange(4), kind="pairings")
    orders = np.array(list(itertools.permutations([1, 2, 4, 8])))
    close(np.sort(result.replicates), np.sort(orders @ np.arange(4)))


@pytest.mark.parametrize("statistic", [stats.difference(stats.sum), lambda a, b: a.sum() - b.sum()])
def test_strata_keep_their_rows(statistic):
    """Each row is a bit, so that a sum shows which rows the first sample holds."""
    bits, strata = 2.0 ** np.arange(14), np.array(list("xyzxyzxyxzyxzw"))
    data, labels = (bits[:6], bits[6:]), (strata[:6], strata[6:])
    total = math.comb(5, 2) * math.comb(4, 2) ** 2

    def subsets(**options):
        values = run(data, statistic, strata=labels, **options).replicates
        return np.round((values + bits.sum()) / 2).astype(int)

    every = np.sort(subsets())
    assert len(set(every)) == len(every) == total
    for label, count in {"x": 2, "y": 2, "z": 2, "w": 0}.items():
        assert (np.bitwise_count(every & int(bits[strata == label].sum())) == count).all()
    drawn = np.concatenate([subsets(key=key, n_resamples=total - 1) for key in range(20)])
    assert set(drawn) == set(every)
    assert fit_p_value(np.unique(drawn, return_counts=True)[1], np.ones(total)) > SIGNIFICANCE


def test_strata_by_name_and_in_pairings():
    frame = pd.DataFrame({"y": skewed(12), "site": list("abcabccbaabb")})
    a, b = frame[:5], frame[5:]
    expected = run((a.y, b.y), strata=(a.site, b.site))
    assert run((a, b), strata="site").p_value["y"] == expected.p_value
    host = jboot.host(lambda a, b: a.y.mean() - b.y.mean() + (a.site == "a").sum() - 2)
    assert run((a, b), host, strata="site").p_value == expected.p_value
    site = np.arange(8) // 4
    confounded = (site + 0.01 * skewed(8), site + 0.01 * skewed(8, 1))
    within = run(confounded, stats.correlation, kind="pairings", strata=site)
    assert within.n_resamples == 24**2
    assert within.replicates.min() > 0.99


@pytest.mark.parametrize("n", [300, 5001])
def test_selection_has_the_hypergeometric_law(n):
    events = 1.0 * (np.arange(n) % 7 == 0)
    first = (
        run((events[:100], events[100:]), stats.difference(stats.sum)).replicates + events.sum()
    ) / 2
    law = scipy.stats.hypergeom.pmf(range(101), n, events.sum(), 100)
    assert fit_p_value(np.bincount(first.round().astype(int), minlength=101), law) > SIGNIFICANCE


def test_every_kind_of_statistic_sees_the_same_arrangements():
    a, b = skewed(14), skewed(19, 1)
    statistics = {
        "built-in": stats.difference(stats.median),
        "plain": lambda a, b: jnp.median(a) - jnp.median(b),
        "host": jboot.host(lambda a, b: np.median(a) - np.median(b)),
        "weighted": jboot.weighted(lambda a, b, w: stats.median(a, w[0]) - stats.median(b, w[1])),
    }
    first, *others = run((a, b), statistics, n_resamples=99).replicates.values()
    close(others, [first] * 3)
    paired = {"built-in": difference, "plain": lambda a, b: (a - b).mean()}
    close(*run((a, b[:14]), paired, kind="samples", n_resamples=99).replicates.values())


@pytest.mark.parametrize("statistic", [difference, lambda a, b: a.mean() - b.mean()])
def test_the_key_alone_fixes_the_arrangements(statistic):
    data = skewed(20), skewed(25, 1)
    expected = run(data, statistic, n_resamples=200).replicates
    close(run(data, statistic, n_resamples=50, batch_size=7).replicates, expected[:50])
    narrow = jax.jit(lambda data: run(data, statistic, n_resamples=200))(data)
    close(narrow.replicates, expected, 0, 1e-5)
    assert narrow.p_value.dtype == jnp.float32


@pytest.mark.parametrize("statistic", [difference, lambda a, b: a.mean() - b.mean()])
@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f4", 0), ("f4", 100), ("f8", 1e6)])
def test_rounding_breaks_no_ties(statistic, dtype, offset):
    a = (np.array([0.1, 0.2, 0.3]) + offset).astype(dtype)
    close(run((a, a[::-1]), statistic, alternative="greater").p_value, 0.7, 1e-6)


@pytest.mark.parametrize("kind", [np.asarray, jnp.asarray])
def test_a_large_offset_makes_no_ties(kind):
    data = tuple(kind(np.float32(x) + 100_000) for x in ([3, 5, 6, 8, 9], [1, 2, 4, 7, 0]))
    test = lambda data: run(data, lambda a, b: a.sum(), alternative="greater").p_value  # noqa: E731
    close([test(data), jax.jit(test)(data)], [12 / 252] * 2, 1e-6)


def test_a_random_p_value_is_never_zero():
    result = run((np.arange(100, 112), np.arange(12)), n_resamples=99, alternative="greater")
    assert (result.p_value, result.exact) == (0.01, False)


def test_missing_and_undefined_values_are_never_significant():
    data = [1, 2, np.nan], [1, 2, 3]
    with pytest.raises(ValueError, match="nan_policy"):
        run(data)
    assert run(data, nan_policy="omit").n_resamples == 10
    assert run(data, kind="samples", nan_policy="omit").n_resamples == 4
    assert np.isnan(jax.jit(lambda data: run(data).p_value)(tuple(map(jnp.array, data))))
    with pytest.warns(jboot.BootstrapWarning, match="NaN on 1 of 6"):
        assert np.isnan(run(([0, 1], [0, 1]), lambda a, b: a.sum() / a.sum()).p_value)
    perfect = run(([1, 1, 1], [0, 0, 0]), lambda a, b: (a.mean() - b.mean()) / a.std())
    assert perfect.p_value == 0.1


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_max_t_against_its_definition(alternative):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 9, 6)) * [1, 10, 1, 1, 1000, 1]
    result = run((a + np.array([3, 9, -2, 0.5, 0, 0]), b), n_resamples=499, alternative=alternative)
    t, tails = np.vstack([result.estimate, result.replicates]), np.array([0.005, 0.01, 0.025, 0.05])
    t -= np.median(t, axis=0)
    low, high = (abs(np.quantile(t, p, 0, method="weibull")).mean(0) for p in (tails, 1 - tails))
    t /= np.where(t > 0, high, low)
    t = {"two-sided": abs(t), "greater": t, "less": -t}[alternative]
    order, expected, largest = np.argsort(-t[0]), np.zeros(6), 0
    for step, column in enumerate(order):
        largest = max(largest, (t[:, order[step:]].max(axis=1) >= t[0, column]).mean())
        expected[column] = largest
    close(result.adjusted_p_value, np.maximum(expected, result.p_value))
    close(jax.jit(lambda r: r.adjusted_p_value)(result), result.adjusted_p_value, 1e-6)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1, 2, 3], {"statistic": np.mean}, 'kind="samples"'),
        (([1, 2], [1, 2, 3]), {"kind": "samples"}, "row by row"),
        (([1, 2], [3, 4]), {"kind": "samples", "strata": [0, 1]}, "no strata"),
        (([1, 2], [3, 4]), {"statistic": stats.correlation}, 'kind="pairings"'),
        ((np.eye(2), np.eye(3)), {"statistic": lambda a, b: a.sum()}, "same columns"),
        (([1, 2], [3, 4]), {"kind": "paired"}, "'pairings'"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        run(data, **options)


@pytest.mark.parametrize("name", ["correlation", "spearman with ties", "auc with ties", "ols"])
def test_built_ins_on_new_pairings(name):
    statistic, make, definition = BUILTINS[name]
    both = {"built-in": statistic, "definition": jboot.host(definition)}
    result = run(make(30), both, kind="pairings", n_resamples=30)
    close(*result.replicates.values())
    close(*result.p_value.values())


def test_max_t_sees_a_fall_in_a_skewed_statistic():
    x = np.random.default_rng(1).exponential(size=(30, 2))
    result = run((x[:12] / 10, x[12:]), stats.difference(stats.mean, relative=True))
    assert result.adjusted_p_value.max() < 0.02


@pytest.mark.parametrize("kind", [np.asarray, jnp.asarray])
def test_an_outlier_makes_no_ties(kind):
    data = kind([3, 5, 6, 8, 9, 10**6]), kind([1, 2, 4, 7, 0, 1])
    close(run(data, alternative="greater").p_value, 13 / 924, 1e-6)


@pytest.mark.parametrize("statistic", [difference, lambda a, b: a.mean() - b.mean()])
@pytest.mark.parametrize(("dtype", "offset"), [("f4", 300), ("f4", 1013), ("f8", 1.7e9)])
def test_decimal_data_tie_as_their_integers_do(statistic, dtype, offset):
    for tenths in np.random.default_rng(0).integers(5, size=(12, 2, 6)):
        held = tuple((tenths / 10 + offset).astype(dtype))
        close(run(held, statistic).p_value, run(tuple(tenths)).p_value, 1e-6)


def test_a_single_row_against_many():
    assert run(([1.0], [2.0, 3, 4])).p_value == 0.5
    assert run(([-1], np.arange(999)), alternative="less").p_value == 0.001


def test_an_infinite_estimate_leaves_the_replicates_whole():
    result = jboot.permutation_test(([1.0, 2.0], [0.0, 0.0]), lambda a, b: a.sum() / b.sum(), key=0)
    assert sorted(result.replicates) == [0, 0.5, 0.5, 2, 2, np.inf]
