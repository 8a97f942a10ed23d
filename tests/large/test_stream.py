"""Streaming, against the built-ins on all the rows with the very weights that it used."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.stats

import jboot
from jboot import schemes, stats
from jboot.large import blocks
from tests.stats.cases import BUILTINS
from tests.support import SIGNIFICANCE, allow_doubts, close, fit_p_value, output_of, skewed

B = 59


@pytest.fixture
def _short_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_VALUES_IN_A_BLOCK", 1)


def run(chunks, statistic=stats.mean, **options):
    return jboot.stream(chunks, statistic, **{"key": 2, "n_resamples": B} | options)


def cut(data, ends):
    return zip(*(np.split(member, ends) for member in data), strict=True)


def weights(n, **options):
    """Read back as the sums of indicator columns, and so scaled to sum to n."""
    return run([np.eye(n)], stats.sum, **options).replicates


def test_weights_are_independent_and_poisson():
    scaled = weights(200, n_resamples=999)
    counts = np.round(scaled / np.where(scaled > 1e-9, scaled, np.inf).min(axis=1, keepdims=True))
    law = scipy.stats.poisson.pmf(range(13), 1)
    for first, second in ((counts[::2][:-1], counts[1::2]), (counts[:, ::2], counts[:, 1::2])):
        cells = np.bincount((13 * first + second).astype(int).ravel(), minlength=169)
        assert fit_p_value(cells, np.outer(law, law)) > SIGNIFICANCE
    close(weights(200), scaled[:B])


@pytest.mark.parametrize(
    "name", ["mean of many columns", "sum", "var", "std", "ratio", "correlation", "ols", "lift"]
)
def test_built_ins(name):
    statistic, make, definition = BUILTINS[name]
    data = make(80)
    result = run(cut(data, [1, 1, 30]), statistic)
    close(result.estimate, definition(*data))
    close(result.replicates[-5:], np.array([statistic(*data, weights=w) for w in weights(80)[-5:]]))


def test_your_own_beside_a_built_in():
    def finish(sums, count):
        return {"geometric": np.e ** (sums["log"] / count), "powers": sums["powers"]}

    own = jboot.from_sums(lambda x: {"log": np.log(x), "powers": np.c_[x, x * x]}, finish)
    x, w = skewed(80), weights(80)
    found = run(np.split(x, 2), {"own": own, "std": np.std}).replicates
    close(found["own"], {"geometric": np.exp(w @ np.log(x) / 80), "powers": w @ np.c_[x, x * x]})
    close(found["std"][0], stats.std(x, w[0]))
    square = jboot.from_sums(lambda x: x * x, lambda total, count: total / count)
    close(*(jboot.bootstrap(d, s, key=0).replicates for d, s in ((x, square), (x * x, np.mean))))


@pytest.mark.usefixtures("_short_blocks")
def test_breaks_between_chunks_change_not_one_bit():
    data = BUILTINS["ols"][1](5000)
    expected = run([data], stats.ols).replicates
    for seed in range(3):
        ends = np.sort(np.random.default_rng(seed).integers(5001, size=40))
        assert np.array_equal(run(cut(data, ends), stats.ols).replicates, expected)


@pytest.mark.usefixtures("_short_blocks")
def test_large_offsets_and_drift_cost_no_precision():
    time, noise = 1.7e9 + np.arange(5000), np.random.default_rng(0).normal(size=5000)
    data = np.column_stack([np.ones(5000), time, 1e-9 * skewed(5000)]), 0.01 * time + noise
    found, expected = run(cut(data, [7]), stats.ols), jboot.jackknife(data, stats.ols)
    assert (abs(found.estimate - expected.estimate) < 1e-4 * expected.standard_error).all()
    close(found.standard_error, expected.standard_error, 0.3)
    close(run([noise + 1.7e9], stats.var).replicates, run([noise], stats.var).replicates, 1e-6)


def test_a_sum_has_the_ordinary_standard_error():
    x = np.random.default_rng(0).normal(100, 10, 2000)
    close(run(np.split(x, 4), np.sum, n_resamples=4999).standard_error, x.std() * 2000**0.5, 0.04)


def visits(n=6000):
    random = np.random.default_rng(0)
    user = (400 * random.random(n) ** 2).astype(int)
    spend = 5 + random.normal(size=400)[user] + random.normal(size=n) + 0.5 * (user % 2)
    return pd.DataFrame({"user": user, "arm": np.where(user % 2, "new", "control"), "spend": spend})


def slices(frame, size=700):
    return (frame[start : start + size] for start in range(0, len(frame), size))


@pytest.mark.usefixtures("_short_blocks")
@pytest.mark.parametrize("statistic", [stats.mean, stats.sum], ids=str)
def test_a_units_rows_share_a_weight_across_chunks(statistic):
    frame = visits().drop(columns="arm")
    found = run(slices(frame), statistic, unit="user", n_resamples=4999)
    clustered = jboot.bootstrap(frame, statistic, scheme=schemes.Cluster("user"), key=0)
    close(found.standard_error, clustered.standard_error, 0.05)
    shuffled = frame.sample(frac=1, random_state=0).astype({"user": float})
    close(
        run(slices(shuffled), statistic, unit="user").replicates["spend"],
        found.replicates["spend"][:B],
    )


def test_an_ab_test_from_any_container(tmp_path):
    frame = visits().assign(user=lambda f: "u" + f.user.astype(str))
    options = {"unit": "user", "by": "arm"}
    each = run(slices(frame), **options)
    assert each.groups == ("control", "new")
    close(each.estimate["spend"], frame.groupby("arm").spend.mean().to_numpy())
    control, new = each.replicates["spend"].T
    close(run([frame], stats.difference(stats.mean), **options).replicates["spend"], control - new)

    pyarrow.parquet.write_table(pa.Table.from_pandas(frame), tmp_path / "visits.parquet")
    with pyarrow.parquet.ParquetFile(tmp_path / "visits.parquet") as file:
        sources = [
            file.iter_batches(500),
            pl.from_pandas(frame).iter_slices(900),
            [frame[:0], frame.astype({"arm": "category"}), frame[:0]],
            [frame[:9].to_dict("list"), frame[9:].iloc[:, ::-1]],
        ]
        lift = stats.difference(stats.mean, relative=True)
        for chunks in sources:
            found = run(chunks, lift, arms=("new", "control"), **options)
            close(found.replicates["spend"], new / control - 1)


@pytest.mark.parametrize("options", [{}, {"unit": "user"}, {"by": "arm"}])
def test_workers_merge_into_the_single_run(options):
    frame = visits()[["spend", *options.values()]].assign(spend=lambda f: f.spend + f.index)
    statistic = {"total": stats.sum, "spread": stats.std}

    def worker(start, stop):
        sums = jboot.RunningSums(statistic, key=2, n_resamples=B, first_row=start, **options)
        return pickle.loads(pickle.dumps(sums.add(frame[start:stop])))

    merged = worker(9, 9).merge(worker(4000, 5000)).merge(worker(0, 1)).merge(worker(1, 4000))
    close(
        merged.add(frame[5000:]).result().replicates, run([frame], statistic, **options).replicates
    )
    assert merged.n_rows == 6000


def test_runs_that_must_not_merge():
    def started(statistic=stats.mean, data=(1.0, 2.0), **options):
        return jboot.RunningSums(statistic, **{"key": 0, "first_row": 9} | options).add(list(data))

    for other, message in [
        (started(first_row=1), "first_row"),
        (started(key=1), "key"),
        (started(stats.var), "statistic"),
        (started(jboot.from_sums(np.log, np.divide)), "statistic"),
        (started(data=[[1, 2]]), "other columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            started(first_row=0).merge(other)


@pytest.mark.parametrize(
    "fault", [KeyboardInterrupt, np.ones((3, 2)), [1, np.nan], [np.inf], ["a"]]
)
def test_a_stopped_run_keeps_what_it_has(fault):
    x = skewed(90)

    def chunks():
        yield x[:50]
        if fault is KeyboardInterrupt:
            raise fault
        yield fault

    with pytest.raises((KeyboardInterrupt, ValueError, TypeError)) as caught:
        run(chunks())
    partial = caught.value.partial
    close(partial.result().replicates, run([x[:50]]).replicates)
    close(partial.add(x[50:]).result().replicates, run([x]).replicates)


def test_omitted_rows_keep_their_numbers():
    x = skewed(80)
    gaps = np.where(np.arange(80) % 40 < 2, np.nan, x)
    found = run(np.split(gaps, [2, 41]), nan_policy="omit")
    close(found.replicates[0], stats.mean(x, weights(80)[0] * np.isfinite(gaps)))


@allow_doubts
def test_few_units_and_lone_rows():
    frame = pd.DataFrame({"x": skewed(61), "id": np.arange(61) // 10, "g": np.arange(61) // 60})
    assert "7 units are few" in repr(run([frame[["x", "id"]]], unit="id"))
    low = run([frame[["x", "g"]]], by="g").interval().low["x"]
    assert list(np.isnan(low)) == [False, True]


@pytest.mark.parametrize(
    ("chunks", "options", "error", "message"),
    [
        (np.eye(3), {}, TypeError, r"Pass \[data\]"),
        ([[1, 2]], {"statistic": stats.median}, TypeError, "little_bootstraps"),
        ([[1, 2]], {"statistic": stats.difference(stats.mean)}, TypeError, "by="),
        ([np.eye(2)], {"statistic": np.mean}, TypeError, "mix the columns"),
        ([[], [1]], {}, ValueError, "fewer than two"),
        ([{"x": [1, 2]}], {"unit": "user"}, ValueError, "'user'"),
        ([{"x": [1, 2]}, {"y": [1, 2]}], {}, ValueError, "earlier ones"),
        ([{"x": [1], "u": [7]}, {"x": [1], "u": ["7"]}], {"unit": "u"}, ValueError, "one type"),
        ([([1, 2], [1])], {"statistic": stats.ratio}, ValueError, "equal lengths"),
        (
            [{"x": [1, 2, 3], "g": [1, 2, 3]}],
            {"statistic": stats.difference(np.mean), "by": "g"},
            (TypeError, ValueError),
            "stats.mean|arms=",
        ),
    ],
)
def test_refusals(chunks, options, error, message):
    with pytest.raises(error, match=message):
        run(chunks, **options)


def test_memory_does_not_follow_the_rows():
    code = """
        import tracemalloc, numpy as np, jboot
        def peak(count):
            tracemalloc.start()
            ids = np.arange(50_000)
            chunks = ({"x": ids % 7, "id": ids + len(ids) * i} for i in range(count))
            jboot.stream(chunks, jboot.stats.mean, key=0, n_resamples=2, unit="id")
            return tracemalloc.get_traced_memory()[1], tracemalloc.stop()
        peak(7)
        print(peak(120)[0] / peak(12)[0])
    """
    assert float(output_of(code)) < 1.3


def test_columns_are_matched_by_name_and_functions_by_their_code():
    a, b = skewed(60).reshape(2, 30)
    for held in (dict, pd.DataFrame):
        chunks = [held({"a": a, "b": b}), held({"b": b, "a": a})]
        close(run(chunks).estimate, [a.mean(), b.mean()])
    first, second = (
        jboot.RunningSums(jboot.from_sums(terms, np.divide), key=0, first_row=row).add(a)
        for terms, row in ((lambda x: x, 0), (lambda x: x * x, 30))
    )
    with pytest.raises(ValueError, match="statistic"):
        first.merge(second)


def test_statistics_that_differ_only_in_a_constant_do_not_merge():
    def scaled(factor):
        return lambda x: factor * x

    def sums(terms, row):
        statistic = jboot.from_sums(terms, lambda total, count: total / count)
        return jboot.RunningSums(statistic, key=0, first_row=row).add(np.arange(20.0))

    for first, second in [(lambda x: 2 * x, lambda x: 3 * x), (scaled(2), scaled(3))]:
        with pytest.raises(ValueError, match="differ in their statistic"):
            sums(first, 0).merge(sums(second, 20))
    assert sums(scaled(2), 0).merge(sums(scaled(2), 20)).result().estimate == 19
