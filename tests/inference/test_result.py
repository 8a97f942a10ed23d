import dataclasses
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import DATA, close, skewed

X = skewed(30)


@pytest.mark.parametrize("statistic", [stats.mean, stats.median, lambda x: x.std()])
def test_resuming_equals_one_longer_run(statistic):
    first = jboot.bootstrap(X, statistic, key=4, n_resamples=500)
    stored = pickle.loads(pickle.dumps(first))
    resumed = jboot.bootstrap(X, statistic, key=4, n_resamples=500, resume=stored)
    whole = jboot.bootstrap(X, statistic, key=4, n_resamples=1000)
    close(resumed.replicates, whole.replicates)
    close(resumed.interval(), whole.interval())


@pytest.mark.parametrize(
    ("data", "statistic", "key", "message"),
    [
        (X, stats.mean, 5, "key"),
        (X + 1e-4, stats.mean, 4, "estimate"),
        (X, jboot.host(np.average), 4, "name"),
        (X[1:], stats.mean, 4, "sizes"),
        (X, {"mean": stats.mean}, 4, "shape"),
    ],
)
def test_resuming_another_run_is_refused(data, statistic, key, message):
    first = jboot.bootstrap(X, stats.mean, key=4, n_resamples=50)
    with pytest.raises(ValueError, match=message):
        jboot.bootstrap(data, statistic, key=key, resume=first)


def test_resuming_under_jit():
    x = jnp.asarray(X)
    first = jboot.bootstrap(x, stats.mean, key=4, n_resamples=50)
    more = jax.jit(lambda r, key: jboot.bootstrap(x, stats.mean, key=key, n_resamples=50, resume=r))
    whole = jboot.bootstrap(x, stats.mean, key=4, n_resamples=100)
    close(more(first, 4).replicates, whole.replicates, 1e-5)
    assert more(first, 5).status is jboot.Status.RESUMED_ANOTHER_RUN
    assert np.isnan(more(first, 5).interval()).all()


@pytest.mark.parametrize("kind", [np.asarray, jnp.asarray])
def test_a_pickle_holds_neither_function_nor_data(kind):
    statistic = {"z": lambda x: (x.mean(), x.std()), "a": stats.quantile([0.4, 0.6])}
    result = jboot.bootstrap(kind(skewed(50_000)), statistic, key=0, n_resamples=20)
    stored = pickle.dumps(result)
    assert len(stored) < 5000
    assert str(pickle.loads(stored)) == str(result)
    assert type(pickle.loads(stored).estimate["a"]) is type(result.estimate["a"])


def test_stored_format_1_loads_and_resumes():
    stored = pickle.loads((DATA / "result-format-1.pickle").read_bytes())
    data, statistic = np.arange(20.0) ** 2, {"mean": stats.mean, "q": stats.quantile([0.4, 0.6])}
    fresh = jboot.bootstrap(data, statistic, key=1, n_resamples=99)
    close(stored.replicates, fresh.replicates)
    assert str(stored) == str(fresh)
    assert jboot.bootstrap(data, statistic, key=1, n_resamples=1, resume=stored).n_resamples == 100


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        jboot.bootstrap(X, stats.mean, key=0).about = None


def test_summary():
    result = jboot.bootstrap(np.arange(100) + 1.7e9, {"mean": np.mean, "median": np.median}, key=0)
    title, header, mean, median = str(result).splitlines()
    assert title == "Bootstrap of 100 rows, 9,999 resamples, IID()"
    assert header.split()[:4] == ["estimate", "std.", "error", "bias"]
    assert mean.split()[:2] == ["mean", "1700000049.50"]
    assert (mean.split()[-1], median.split()[-1]) == ("BCa", "percentile")
    assert float(mean.split()[4]) == pytest.approx(result.interval().low["mean"], abs=0.005)


def test_a_long_summary_is_cut_short():
    summary = str(
        jboot.bootstrap(skewed(3000).reshape(30, 100), stats.mean, key=0, n_resamples=999)
    )
    assert "mean[19]" in summary
    assert "80 more outputs" in summary


def test_an_undefined_estimate_warns():
    with pytest.warns(jboot.BootstrapWarning, match="on the data themselves"):
        result = jboot.bootstrap(X, lambda x: jnp.log(-x).mean(), key=0)
    assert result.status is jboot.Status.UNDEFINED_ESTIMATE
    assert "nan" in str(result)


@pytest.mark.parametrize(
    "options",
    [
        {"n_resamples": 1},
        {"n_resamples": 1e4},
        {"n_resamples": 2**31},
        {"batch_size": 0},
        {"scheme": jboot.schemes.IID},
        {"nan_policy": "propagate"},
        {"progress": "yes"},
        {"paired": "rows"},
        {"resume": 3},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        jboot.bootstrap(X, stats.mean, key=0, **options)
