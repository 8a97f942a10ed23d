"""Every entry point gives the same answer however the data are held."""

import datetime
import decimal

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jboot
from jboot import ensemble, schemes, stats
from tests.support import allow_doubts, close, skewed

pytestmark = allow_doubts
N = 40
X, Y = np.round(10 * skewed(N)), skewed(N, 1)
FLAG, ARM = Y > 1, np.array(list("abcdefgh"))[np.arange(N) % 8]
ODD_INDEX = np.tile(["q", "p"], N // 2)
DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(i) for i in range(N)]


def strided(values):
    view = np.repeat(values[::-1], 2)[::-2]
    view.flags.writeable = False
    return view


COLUMNS = {
    "read-only and strided": strided,
    "masked": lambda values: np.ma.array(values, mask=False),
    "nullable": lambda values: pd.Series(values, ODD_INDEX).convert_dtypes(),
    "pandas on Arrow": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "objects": lambda values: pd.Series(values, dtype=object),
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow, chunked": lambda values: pa.chunked_array([values[:9], values[9:]]),
    "Arrow, dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
}
CLEAN = {"x": X, "y": Y, "flag": FLAG, "arm": ARM}
TABLES = {
    "nullable": lambda table: pd.DataFrame(table, ODD_INDEX).convert_dtypes(),
    "categorical": lambda table: pd.DataFrame(table).astype({"arm": "category"}),
    "polars": lambda table: pl.DataFrame(table).cast({"arm": pl.Categorical}),
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
}


def from_columns(hold):
    x, y, flag, arm = map(hold, CLEAN.values())
    table, few = {"x": x, "flag": flag}, {"key": 0, "n_resamples": 99}
    return [
        jboot.bootstrap(x, np.mean, scheme=schemes.Cluster(arm), **few).interval(),
        jboot.bootstrap((flag, x), stats.auc, **few).replicates,
        jboot.bootstrap(y, lambda y: jnp.log(y).mean(), by=flag, **few).replicates,
        jboot.jackknife(flag, stats.mean).standard_error,
        jboot.abc_interval((x, y), stats.ratio),
        jboot.calibrated_interval(x, np.mean, n_inner=20, **few),
        jboot.permutation_test(
            (x, y), stats.correlation, kind="pairings", strata=arm, **few
        ).p_value,
        jboot.wild_cluster_test(table, y, arm, coefficient="flag", **few).p_value,
        jboot.resamples(x, **few),
        jboot.little_bootstraps(x, np.mean, n_subsets=2, **few).interval(),
        jboot.stream([(x, y), (x, y)], stats.ratio, **few).interval(),
        jboot.scipy.bootstrap((x,), np.mean, rng=0).standard_error,
        ensemble.bag(ensemble.Ridge(), table, y, key=0, n_members=4).predict(table),
        ensemble.cross_validate(ensemble.Logistic(), x, flag, groups=arm, key=0, n_folds=2).error,
    ]


@pytest.mark.parametrize("name", COLUMNS)
def test_columns(name):
    close(from_columns(COLUMNS[name]), from_columns(np.asarray))


def from_tables(hold, **others):
    table, few = hold(CLEAN | others), {"key": 0, "n_resamples": 99}
    second = hold(CLEAN | others | {"x": X[::-1] + 1})
    weighted = jboot.weighted(lambda t, weights: weights @ t["x"] / weights.sum())
    summed = jboot.from_sums(lambda t: np.asarray(t["x"], float), lambda total, n: total / n)

    def flagged(t):
        return jnp.where(t["flag"], t["x"], 0).mean()

    on_host = jboot.host(lambda t: np.median(np.asarray(t["x"], float)))
    return [
        jboot.bootstrap(table, {"a": flagged, "b": on_host}, **few).replicates,
        jboot.bootstrap(table, weighted, scheme=schemes.Cluster("arm"), **few).interval(),
        jboot.bootstrap(table, flagged, by="arm", **few).replicates,
        jboot.bootstrap((table, second), stats.difference(flagged), paired=False, **few).interval(),
        jboot.jackknife(table, flagged).standard_error,
        jboot.abc_interval(table, weighted),
        jboot.permutation_test(
            (table, second), stats.difference(flagged), strata="arm", **few
        ).p_value,
        jboot.little_bootstraps(table, weighted, n_subsets=2, **few).interval(),
        jboot.stream([table, second], summed, by="arm", **few).interval(),
    ]


@pytest.mark.parametrize("name", TABLES)
def test_tables_with_columns_that_are_never_used(name):
    unused = {"note": ["late", None] * (N // 2), "day": DAYS, "tip": np.where(FLAG, np.nan, Y)}
    close(from_tables(TABLES[name], **unused), from_tables(dict))


@pytest.mark.parametrize(
    "statistic",
    [lambda t: t["tip"].mean(), lambda t: t.dropna()["x"].mean(), lambda t: t.mean(), stats.mean],
)
def test_gaps_in_a_column_that_is_used_are_refused(statistic):
    table = pd.DataFrame({"x": X, "tip": np.where(FLAG, np.nan, Y)})
    with pytest.raises(ValueError, match="in column 'tip'"):
        jboot.bootstrap(table, statistic, key=0)


def test_gaps_in_two_columns_cannot_hide_each_other():
    table = {"x": X, "a": np.where(FLAG, np.nan, Y), "b": np.where(FLAG, Y, np.nan)}
    with pytest.raises(ValueError, match="Missing values"):
        jboot.bootstrap(table, lambda t: sum(v.mean() for v in t.values()), key=0)


def test_a_column_that_is_seldom_decisive_still_takes_part():
    table = pd.DataFrame({"x": X, "tip": np.append(np.nan, X[::-1][1:] - 3)})
    rows = jboot.indices(N, key=0, n_resamples=200)
    means = np.nanmean(table.to_numpy()[rows], axis=1)
    assert (means[:, 1] > means[:, 0]).any()
    result = jboot.bootstrap(table, jboot.host(lambda t: t.mean().max()), key=0, n_resamples=200)
    close(result.replicates, means.max(axis=1))


def test_a_bug_beside_a_column_of_dates_surfaces_as_itself():
    table = pd.DataFrame({"x": X, "day": pd.to_datetime(DAYS)})
    with pytest.raises(ZeroDivisionError):
        jboot.bootstrap(table, lambda t: (t["day"].max() - t["day"].min()).days / 0, key=0)


def test_omitting_rows_for_an_unused_column_warns():
    table = {"x": np.append(np.nan, X[1:]), "note": [None] * 10 + ["a"] * (N - 10)}
    with pytest.warns(jboot.BootstrapWarning, match=r"9 rows only for their gaps in \['note'\]"):
        result = jboot.bootstrap(table, lambda t: t["x"].mean(), key=0, nan_policy="omit")
    close(result.estimate, X[10:].mean())


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("values", "kind"), [(X.astype(str).tolist(), "text"), (DAYS, "dates")])
def test_text_and_dates_are_refused_by_name(hold, values, kind):
    table = hold({"y": Y, "price": values})
    for statistic in (
        stats.mean,
        lambda t: t["price"].mean(),
        lambda t: jnp.mean(t["price"]),
        lambda t: jnp.median(t["price"] / 2),
    ):
        with pytest.raises(TypeError, match=f"column 'price' holds {kind}"):
            jboot.bootstrap(table, statistic, key=0)
    with pytest.raises(TypeError, match=f"column 'price' holds {kind}"):
        ensemble.forest(table, Y, key=0)


def test_decimals_are_numbers():
    table = pl.DataFrame({"price": [decimal.Decimal(int(x)) / 4 for x in X]})
    close(jboot.bootstrap(table, stats.mean, key=0).estimate["price"], X.mean() / 4)
