import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest

import jboot
from jboot import schemes, stats
from tests.support import close, compilations_at_most, skewed

LABELS = np.random.default_rng(0).permutation(np.repeat(["west", "east", "north"], [9, 40, 21]))
X, B = skewed(70), 50


def run(data, statistic, by=LABELS, **options):
    return jboot.bootstrap(data, statistic, by=by, **{"key": 0, "n_resamples": B} | options)


def rows_of(group, n, **options):
    return jboot.indices(n, key=0, n_resamples=B, group=group, **options)


@pytest.mark.parametrize(
    "statistic",
    [
        stats.mean,
        lambda x: x.mean(),
        jboot.host(np.mean),
        jboot.weighted(jnp.average),
        jboot.weighted(lambda x, w: w @ x / len(x)),
        jboot.weighted(lambda x, w: w @ x.at[0].add(0) / len(x)),
    ],
)
def test_each_group_is_bootstrapped_alone(statistic):
    result = run(X, statistic)
    assert result.groups == ("east", "north", "west")
    for number, label in enumerate(result.groups):
        x = X[label == LABELS]
        close(result.replicates[:, number], x[rows_of(number, len(x))].mean(axis=1))
        alone = jboot.bootstrap(x, stats.mean, key=0)
        close(result.estimate[number], alone.estimate)
        close(result.acceleration[number], alone.acceleration)


def test_identical_groups_have_separate_streams():
    result = run(np.tile(X, 2), stats.mean, np.arange(140) // 70, n_resamples=5000)
    assert abs(np.corrcoef(result.replicates.T)[0, 1]) < 0.06


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame])
def test_a_column_of_labels_and_several_outputs(hold):
    statistic = {"q": stats.quantile([0.4, 0.6]), "mean": stats.mean}
    result = run(hold({"region": LABELS, "x": X}), statistic, "region")
    expected = [np.quantile(X[label == LABELS], [0.4, 0.6]) for label in result.groups]
    close(result.estimate["q"]["x"], np.array(expected))
    assert result.replicates["q"]["x"].shape == (B, 3, 2)
    close(result.interval().low["mean"]["x"], run(X, stats.mean).interval().low)
    assert result.names[1:3] == ("east: q.x[1]", "north: q.x[0]")
    assert "70 rows in 3 groups" in str(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("statistic", [stats.median, jboot.weighted(jnp.average)])
@pytest.mark.parametrize(
    "make",
    [
        schemes.Cluster,
        schemes.Stratified,
        lambda _: schemes.StationaryBlock(3),
        lambda _: schemes.Subsample(0.5),
    ],
)
def test_schemes_and_omit_follow_the_rows(make, statistic):
    units = np.empty(70, int)
    for label in set(LABELS):
        units[label == LABELS] = np.arange((label == LABELS).sum()) % 4
    scheme = make(np.append(0, units))
    result = run([np.nan, *X], statistic, ["west", *LABELS], scheme=scheme, nan_policy="omit")
    x = X[LABELS == "north"]
    rows = rows_of(1, len(x), scheme=make(units[LABELS == "north"]))
    truth = np.median if statistic is stats.median else np.mean
    close(result.replicates[:, 1], np.array([truth(x[each]) for each in rows]))


def test_each_group_is_rescaled_by_its_own_size():
    x, by = skewed(1200), np.arange(1200) < 200
    result = run(x, stats.mean, by, scheme=schemes.MOutOfN(50), n_resamples=9999)
    close(result.standard_error, np.array([x[~by].std() / 1000**0.5, x[by].std() / 200**0.5]), 0.04)


def test_two_arms_within_each_group():
    a, b = {"g": LABELS, "x": X}, {"g": LABELS[:50], "x": X[:50] ** 2}
    result = run((a, b), stats.difference(stats.mean), "g")
    expected = [
        X[g == LABELS].mean() - (X[:50] ** 2)[LABELS[:50] == g].mean() for g in result.groups
    ]
    close(result.estimate["x"], np.array(expected))


@pytest.mark.parametrize(
    "statistic", [stats.mean, stats.trimmed_mean(0.1), jboot.weighted(lambda x, w: w @ x / w.sum())]
)
def test_many_sizes_share_a_few_programs(statistic):
    by = np.repeat(np.arange(100), np.arange(100) + 260)
    with compilations_at_most(10):
        assert run(skewed(len(by)), statistic, by).estimate.shape == (100,)


def test_a_plain_function_is_told_what_many_sizes_cost():
    by = np.repeat(np.arange(9), np.arange(9) + 5)
    with pytest.warns(jboot.PerformanceWarning, match="9 different sizes") as notices:
        run(skewed(len(by)), lambda x: x.mean(), by)
    assert len(notices) == 1


def test_a_group_of_one_row_has_an_estimate_and_no_interval():
    with pytest.warns(
        jboot.BootstrapWarning, match="such as 'a', have fewer than two rows"
    ) as doubts:
        result = run([5, *X], stats.mean, ["a", *LABELS])
    assert len(doubts) == 1
    assert result.estimate[0] == 5
    assert np.isnan(result.interval().low).tolist() == [True, False, False, False]


def test_groups_under_jit_and_resume():
    close(jax.jit(lambda x: run(x, stats.mean).interval())(X), run(X, stats.mean).interval(), 1e-4)
    first = run(X, stats.mean, n_resamples=20)
    close(
        run(X, stats.mean, n_resamples=30, resume=first).replicates, run(X, stats.mean).replicates
    )


def test_an_error_names_its_group():
    with pytest.raises(ValueError, match="group 'west'"):
        run(X, stats.mean, scheme=schemes.MovingBlock(10))


@pytest.mark.parametrize(
    ("by", "message"),
    [(LABELS[1:], "69 labels of groups"), (range(70), "No group has two"), ("g", "column 'g'")],
)
def test_bad_groups(by, message):
    with pytest.raises(ValueError, match=message):
        run(X, stats.mean, by)


def test_padding_that_is_harmless_in_one_group_is_checked_in_the_next():
    deviation = jboot.weighted(lambda x, w: w @ jnp.abs(x - jnp.median(x)) / w.sum())
    x, by = np.append(np.tile([2.0, 1, 2, 3], 10), np.arange(41)), np.repeat([0, 1], [40, 41])
    close(run(x, deviation, by).estimate, np.array([0.5, 420 / 41]))
