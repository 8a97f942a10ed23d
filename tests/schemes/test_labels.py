"""Strata and clusters."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jboot
from jboot import schemes, stats
from tests.support import close, skewed

X = skewed(10)
NAMES = ["q", "z", "z", "a", "z", "z", "q", "z", "z", "z"]
CODES = np.array([1, 2, 2, 0, 2, 2, 1, 2, 2, 2])


def run(data, scheme, statistic=stats.mean, **options):
    return jboot.bootstrap(data, statistic, key=0, scheme=scheme, **options)


def test_a_cluster_drawn_twice_counts_twice():
    close(run([0, 0, 0, 10], schemes.Cluster(range(4))).standard_error, 2.165, 0.025)


@pytest.mark.parametrize(
    "labels",
    [
        NAMES,
        tuple(NAMES),
        np.array(NAMES),
        pd.Series(NAMES, index=range(10, 0, -1)),
        pd.Categorical(NAMES, ["z", "unused", "q", "a"]),
        pl.Series(NAMES, dtype=pl.Categorical),
        pa.array(NAMES),
        jnp.array(CODES),
        CODES * 0.5,
        CODES * 2**32 + 5,
        [2**70 + int(code) for code in CODES],
        CODES.astype("M8[D]"),
        [[1, "1", (1,)][code] for code in CODES],
    ],
)
def test_labels_of_any_type_give_the_same_resamples(labels):
    close(run(X, schemes.Cluster(labels)).replicates, run(X, schemes.Cluster(CODES)).replicates)


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame])
def test_a_column_of_labels_is_hidden_from_builtins_and_kept_for_functions(hold):
    table, expected = hold({"id": CODES, "x": X}), run(X, schemes.Cluster(CODES)).replicates
    assert list(run(table, schemes.Cluster("id")).estimate) == ["x"]
    close(run(table, schemes.Cluster("id")).replicates["x"], expected)
    both = jboot.weighted(lambda t, w: w @ (t["x"] + 0 * t["id"]) / w.sum())
    close(run(table, schemes.Cluster("id"), both).replicates, expected)


def test_each_arm_finds_its_own_clusters_by_name():
    a, b = {"user": NAMES, "x": X}, {"user": list("uuvwwx"), "x": X[:6] ** 2}
    result = run((a, b), schemes.Cluster("user"), stats.difference(stats.mean))
    errors = [run(arm, schemes.Cluster("user")).standard_error["x"] for arm in (a, b)]
    close(result.standard_error["x"], np.hypot(*errors), 0.04)
    assert "clusters 3 to 4" in str(result)


@pytest.mark.parametrize("n_groups", [3, 8])
@pytest.mark.parametrize("statistic", [stats.mean, stats.median, jboot.weighted(jnp.average)])
@pytest.mark.parametrize(
    "make", [schemes.Cluster, lambda codes, **count: schemes.Stratified(codes > 1, **count)]
)
def test_traced_labels_agree_with_concrete_ones(make, statistic, n_groups):
    traced = jax.jit(lambda x, codes: run(x, make(codes, n_groups=n_groups), statistic))(X, CODES)
    expected = run(X, make(CODES), statistic)
    close(traced.replicates, expected.replicates, 1e-5)
    close(traced.acceleration, expected.acceleration, 1e-3, 1e-5)


def test_traced_clusters_within_traced_strata():
    x, codes = skewed(24), np.arange(24) // 2
    traced = jax.jit(lambda c, s: run(x, schemes.Cluster(c, s, n_groups=15, n_strata=4)))
    close(
        traced(codes, codes % 3).interval(),
        run(x, schemes.Cluster(codes, codes % 3)).interval(),
        1e-3,
    )
    assert traced(codes, np.arange(24) % 3).status is jboot.Status.BAD_LABELS


@pytest.mark.parametrize("codes", [CODES + 1, CODES - 1, 0 * CODES])
def test_bad_traced_labels_give_nan_and_say_why(codes):
    result = jax.jit(lambda codes: run(X, schemes.Cluster(codes, n_groups=3)))(codes)
    assert result.status is jboot.Status.BAD_LABELS
    assert np.isnan(result.interval()).all()


def test_traced_labels_need_their_number():
    with pytest.raises(TypeError, match="n_groups"):
        jax.jit(lambda codes: run(X, schemes.Cluster(codes)))(CODES)


def test_small_strata_keep_their_sizes():
    labels = np.repeat([0, 1, 2], [2, 2, 20])
    assert (jboot.resamples(labels, key=0, scheme=schemes.Stratified(labels)) == labels).all()


def test_the_bootknife_gives_the_unbiased_standard_error():
    x, labels = skewed(100), np.arange(100) // 2
    unbiased = np.sqrt((x.reshape(50, 2).var(axis=1, ddof=1) / 2).sum()) / 50
    close(run(x, schemes.Stratified(labels)).standard_error, unbiased, 0.03)
    close(
        run(x, schemes.Stratified(labels, bootknife=False)).standard_error, unbiased / 2**0.5, 0.03
    )


@pytest.mark.parametrize("n", [3000, 30_000])
def test_the_fused_kernel_on_long_samples(n):
    x, scheme = skewed(n), schemes.Stratified(np.arange(n) % 101)
    expected = jboot.resamples(x, key=0, n_resamples=20, scheme=scheme).var(axis=1)
    close(run(x, scheme, stats.var, n_resamples=20).replicates, expected)


def test_a_stratum_of_one_row_is_reported():
    with pytest.warns(jboot.BootstrapWarning, match="1 of 3 strata have only one row"):
        result = run(X, schemes.Stratified(NAMES))
    assert "only one row" in str(result)
    assert (jboot.weights(10, key=0, scheme=schemes.Stratified(NAMES))[:, 3] == 1).all()


def jackknife_acceleration(x, units, strata):
    values = np.array([x[units != unit].std() for unit in range(units.max() + 1)])
    u = np.concatenate(
        [(v.mean() - v) * (1 - 1 / len(v)) for v in (values[strata == s] for s in set(strata))]
    )
    return (u**3).sum() / 6 / (u**2).sum() ** 1.5


@pytest.mark.filterwarnings("ignore::jboot.PerformanceWarning")
@pytest.mark.parametrize("statistic", [stats.std, lambda x: x.std(), jboot.host(np.std)])
def test_each_scheme_leaves_out_its_own_units(statistic):
    x, rows, strata = skewed(36), np.arange(36), np.arange(12) % 3
    even, uneven = rows // 3, np.repeat(np.arange(8), np.arange(8) + 1)
    for scheme, units, of_unit in [
        (schemes.Stratified(rows % 5), rows, rows % 5),
        (schemes.Cluster(even), even, 0 * strata),
        (schemes.Cluster(uneven), uneven, np.zeros(8)),
        (schemes.Cluster(even, strata[even]), even, strata),
    ]:
        found = run(x, scheme, statistic, n_resamples=2).acceleration
        close(found, jackknife_acceleration(x, units, of_unit))


def test_the_grouped_jackknife_respects_strata():
    labels = np.arange(6000) % 3
    x = np.append(skewed(5999), 300) + 8 * labels
    exact, grouped = (
        run(x, schemes.Stratified(labels), s, n_resamples=2) for s in (np.mean, lambda x: x.mean())
    )
    assert exact.acceleration > 0.05
    assert grouped.acceleration == pytest.approx(exact.acceleration, abs=0.02)


def test_a_plain_function_is_told_what_varying_sizes_cost():
    with pytest.warns(jboot.PerformanceWarning, match=r"each of 10 sizes.*weighted") as notices:
        result = run(X, schemes.Cluster(NAMES), lambda x: jnp.mean(x), n_resamples=500)
    assert len(notices) == 1
    close(result.interval(), run(X, schemes.Cluster(NAMES), n_resamples=500).interval())


def test_omit_carries_labels_along():
    gappy = run([np.nan, 5, *X], schemes.Cluster(["a", None, *NAMES]), nan_policy="omit")
    close(gappy.replicates, run(X, schemes.Cluster(NAMES)).replicates)


def test_omit_does_not_merge_large_nullable_ids():
    ids = pd.Series([None, *(2**60 + CODES).tolist()], dtype="Int64")
    for data, labels in [([5, *X], ids), (pd.DataFrame({"id": ids, "x": [5, *X]}), "id")]:
        assert run(data, schemes.Cluster(labels), nan_policy="omit").chosen["clusters"] == 3


def test_labels_settle_that_rows_are_paired():
    gap, scheme = stats.difference(stats.mean), schemes.Cluster(NAMES)
    close(run((X, X**2), scheme, gap).replicates, run(X - X**2, scheme).replicates)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: schemes.Cluster(NAMES[1:]), "9 labels of clusters for 10 rows"),
        (lambda: schemes.Stratified([None, *NAMES[1:]]), "1 in the labels of strata"),
        (lambda: schemes.Stratified(np.where(CODES, CODES, np.nan)), "1 in the labels of strata"),
        (lambda: schemes.Cluster(["a"] * 10), "single cluster"),
        (lambda: schemes.Stratified(range(10)), "Every stratum has only one row"),
        (lambda: schemes.Cluster("school"), "column 'school'"),
        (lambda: schemes.Cluster(np.ones((10, 2))), "one label for each row"),
        (lambda: schemes.Cluster(5), "one label for each row"),
    ],
)
def test_bad_labels(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(X, make())


def test_arms_with_their_own_labels_are_not_taken_to_be_paired():
    arms, gap = (
        ({"x": X, "user": CODES}, {"x": X**2, "user": np.arange(10)}),
        stats.difference(stats.mean),
    )
    with pytest.raises(ValueError, match=r"paired=True.*paired=False"):
        run(arms, schemes.Cluster("user"), gap)
    with pytest.raises(ValueError, match="disagree in their column 'user'"):
        run(arms, schemes.Cluster("user"), gap, paired=True)
    assert run(arms, schemes.Cluster("user"), gap, paired=False).chosen["clusters"].tolist() == [
        3,
        10,
    ]


def test_resuming_with_other_labels_is_refused():
    with pytest.raises(ValueError, match="labels"):
        run(X, schemes.Cluster(CODES[::-1]), resume=run(X, schemes.Cluster(CODES)))
