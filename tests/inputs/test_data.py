import collections
import decimal

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jboot
from jboot import stats
from tests.support import close, skewed

VALUES = [3, 1, 4, 1, 5, 9, 2, 6]
OTHERS = [2, 7, 1, 8, 2, 8, 1, 8]


def replicates(data, statistic=stats.mean, **options):
    return jboot.bootstrap(data, statistic, key=0, n_resamples=40, **options).replicates


def read_only_strided(values):
    array = np.repeat(np.array(values, float), 2)[::2]
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "hold",
    [
        list,
        read_only_strided,
        lambda v: np.array(v, ">f8"),
        lambda v: np.array(v, np.float16),
        lambda v: np.array(v, np.int8),
        lambda v: np.array(v, object),
        lambda v: [decimal.Decimal(x) for x in v],
        np.ma.masked_array,
        lambda v: pd.Series(v, index=list("xxyxxyyy")),
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pd.Series(v, dtype="category"),
        pd.Index,
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([v[:3], v[3:]]),
    ],
)
@pytest.mark.parametrize("statistic", [stats.mean, lambda x: jnp.mean(x), jboot.host(np.average)])
def test_every_holder_of_one_sample_agrees(hold, statistic):
    expected = np.array(VALUES)[jboot.indices(8, key=0, n_resamples=40)].mean(axis=1)
    close(replicates(hold(VALUES), statistic), expected, 1e-14)


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_are_drawn_by_row(hold):
    table = hold({"y": VALUES, "x": OTHERS})
    close(replicates(table, stats.correlation), replicates((VALUES, OTHERS), stats.correlation))
    close(
        replicates(table, lambda t: jnp.mean(t["y"] * t["x"])),
        replicates(np.multiply(VALUES, OTHERS)),
    )
    assert (
        list(replicates(table)) == list(jboot.resamples(table, key=0, n_resamples=2)) == ["y", "x"]
    )


def test_other_pytrees_are_tables():
    Pair = collections.namedtuple("Pair", "x y")
    found = replicates(Pair(VALUES, {"inner": OTHERS}))
    close([found.x, found.y["inner"]], [replicates(VALUES), replicates(OTHERS)])


def test_text_columns_reach_host_functions_and_are_ignored_by_compiled_ones():
    frame = pd.DataFrame({"arm": list("abababab"), "y": VALUES})
    close(replicates(frame, lambda f: f.y.mean()), replicates(VALUES))
    with pytest.warns(jboot.PerformanceWarning):
        found = replicates(frame, lambda f: ((f["arm"] == "a") * f["y"]).sum())
    drawn = jboot.resamples(frame, key=0, n_resamples=40)
    close(found, ((drawn["arm"] == "a") * drawn["y"]).sum(axis=1))


def test_paired_series_pair_by_position():
    a, b = pd.Series(VALUES), pd.Series(OTHERS, index=range(8, 0, -1))
    found = replicates((a, b), jboot.host(lambda a, b: (a - b).mean()), paired=True)
    close(found, replicates(np.subtract(VALUES, OTHERS)))


def test_a_named_index_travels_with_its_rows():
    series = pd.Series(VALUES, index=pd.Index(OTHERS, name="year"))
    close(replicates(series, jboot.host(lambda s: np.mean(s.index))), replicates(OTHERS))


def test_a_matrix_and_a_vector_are_paired_by_row():
    matrix, y = skewed(12).reshape(6, 2), skewed(6)
    found = replicates((matrix, y), lambda m, y: y @ m, paired=True)
    close(found, replicates(matrix * y[:, None], stats.sum))
    assert found.shape == (40, 2)


def test_equal_lengths_must_say_whether_they_are_paired():
    before = np.array([10, 20, 30, 40, 50])
    data, gain = (before + np.array([1, 2, 1, 2, 1]), before), stats.difference(stats.mean)
    with pytest.raises(ValueError, match=r"paired=True.*paired=False"):
        jboot.bootstrap(data, gain, key=0)
    close(jboot.bootstrap(data, gain, key=0, paired=True).interval(), (1.0, 1.8))
    assert jboot.bootstrap(data, gain, key=0, paired=False).interval().low < -10


def test_each_arm_keeps_its_rows_together():
    arms = (VALUES, OTHERS), (OTHERS[:5], VALUES[:5])
    (a, b), (c, d) = jboot.resamples(arms, key=0, n_resamples=40)
    assert set(zip(a.flat, b.flat, strict=True)) == set(zip(VALUES, OTHERS, strict=True))
    expected = a.sum(1) / b.sum(1) - c.sum(1) / d.sum(1)
    close(replicates(arms, stats.difference(stats.ratio)), expected)
    close(replicates(arms, stats.difference(lambda x, y: x.sum() / y.sum())), expected)
    close(replicates(arms, stats.difference(stats.ratio), batch_size=3), expected)


@pytest.mark.parametrize(
    "data",
    [
        [np.nan, *VALUES],
        [None, *VALUES],
        [pd.NA, *VALUES],
        np.ma.masked_equal([-1, *VALUES], -1),
        pd.Series([None, *VALUES], dtype="Int64"),
        pl.Series([None, *VALUES]),
        pl.Series([np.nan, *map(float, VALUES)]),
        pa.array([None, *VALUES]),
        jnp.array([np.nan, *VALUES]),
    ],
)
def test_missing_values(data):
    with pytest.raises(ValueError, match=r'1 in the data.*nan_policy="omit"'):
        replicates(data)
    close(replicates(data, nan_policy="omit"), replicates(VALUES), 1e-6)


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame])
def test_omit_drops_whole_rows(hold):
    gappy = hold({"x": [None, 1, *VALUES], "flag": [True, None, *[v > 3 for v in OTHERS]]})
    clean = {"x": VALUES, "flag": [v > 3 for v in OTHERS]}
    close(replicates(gappy, nan_policy="omit"), replicates(clean))
    by_host = jboot.host(lambda t: t["x"].mean())
    close(replicates(gappy, by_host, nan_policy="omit"), replicates(VALUES))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        ([5], "only one row"),
        (pd.DataFrame({"x": []}), "no rows"),
        ({}, "no columns"),
        (5.0, "Expected rows"),
        (None, "Expected rows"),
        ((1, 2, 3), "pass a list"),
        ({"x": [1, 2], "y": [1, 2, 3]}, "x: 2, y: 3"),
        ([[1, 2], [3]], "differ in length"),
        ([np.ones(3), np.ones(3)], "ambiguous"),
        ([1j, 2j], "Complex"),
        (pl.LazyFrame({"x": [1, 2]}), "collect"),
        (np.array(["2020-01-01", "2020-01-02"], "M8[D]"), "dates"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        replicates(data)


def test_omitting_nearly_everything():
    with pytest.raises(ValueError, match="two complete rows"):
        replicates([np.nan, np.nan, 1], nan_policy="omit")


def test_omit_cannot_be_traced():
    with pytest.raises(TypeError, match="Drop the rows before"):
        jax.jit(lambda x: replicates(x, nan_policy="omit"))(jnp.ones(4))
