"""The Bag of Little Bootstraps."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import jboot
from jboot import stats
from jboot.draws import Stream
from jboot.draws.counts import Multinomial, Poisson
from jboot.large import little
from jboot.large.subsets import distinct_rows
from tests.stats.cases import BUILTINS
from tests.support import SIGNIFICANCE, allow_doubts, close, fit_p_value, skewed

weighted_mean = jboot.weighted(lambda x, weights: weights @ x / weights.sum())


def run(data, statistic=stats.mean, **options):
    return jboot.little_bootstraps(data, statistic, **{"key": 0} | options)


def counts(n, cells, count, x64=True):
    law = Multinomial.of(n, cells)
    with jax.enable_x64(x64):
        draw = jax.vmap(lambda r: law.draw(Stream.from_seed(np.uint32([0, 1])).child(r), cells + 3))
        drawn = np.asarray(jax.jit(draw)(jnp.arange(count)), np.int64)
    assert not drawn[:, cells:].any()
    assert (drawn.sum(axis=1) == n).all()
    return drawn[:, :cells]


@pytest.mark.parametrize("rate", [0.6, 31.4, 4000.5, 10**6])
def test_the_alias_table_holds_the_poisson_law(rate):
    table, least = vars(Poisson.of(rate)).values()
    size = len(table)
    kept = table // size / 2**32
    mass = kept + np.bincount(table % size, 1 / size - kept, size)
    close(mass, scipy.stats.poisson.pmf(least + np.arange(size), rate), 1e-7, 2**-31)


@pytest.mark.parametrize("n", [4, 40])
def test_counts_are_jointly_multinomial(n):
    drawn = counts(n, 3, 200_000)
    first, second = np.indices((n + 1, n + 1)).reshape(2, -1)
    law = scipy.stats.binom.pmf(first, n, 1 / 3) * scipy.stats.binom.pmf(second, n - first, 0.5)
    cells = np.bincount(drawn[:, 0] * (n + 1) + drawn[:, 1], minlength=len(law))
    assert fit_p_value(cells, law) > SIGNIFICANCE


@pytest.mark.parametrize("n", [10**9, 10**11 + 3])
def test_counts_are_exact_at_any_size_with_x64_off(n):
    drawn = counts(n, 50_000, 4, x64=False)
    assert np.array_equal(drawn, counts(n, 50_000, 4))
    assert (
        scipy.stats.kstest(scipy.stats.binom.cdf(drawn.ravel(), n, 2e-5), "uniform").pvalue
        > SIGNIFICANCE
    )


@pytest.mark.parametrize("size", [2, 4])
def test_subsets_are_uniform_and_without_replacement(size):
    drawn = np.array([distinct_rows(np.uint32([0, key]), 6, size) for key in range(1500)])
    assert (np.diff(drawn) > 0).all()
    assert fit_p_value(np.unique(drawn, axis=0, return_counts=True)[1], np.ones(15)) > SIGNIFICANCE
    assert distinct_rows(np.uint32([0, 0]), 2**40, 99).max() > 2**39


@pytest.mark.parametrize("statistic", [stats.mean, weighted_mean], ids=str)
def test_standard_normals(statistic):
    x = np.random.default_rng(0).normal(size=10_000)
    result = run(x, statistic)
    close(result.standard_error, 0.01, 0.04)
    close(result.estimate, x.mean())
    close(result.interval(), x.mean() + np.array([-0.0196, 0.0196]), 0, 0.0015)
    assert 10 <= result.n_subsets < 40
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    close(run(x, statistic, n_subsets=result.n_subsets, batch_size=7).interval(), result.interval())


@allow_doubts
@pytest.mark.parametrize("name", ["sum", "median", "trimmed mean", "auc", "logistic", "lift"])
def test_built_ins_agree_with_the_bootstrap(name):
    statistic, make, definition = BUILTINS[name]
    data = make(20_000)
    result = run(data, statistic, paired=True, gamma=0.85, n_subsets=12, n_resamples=99)
    close(result.estimate, definition(*data), 1e-7)
    ordinary = jboot.bootstrap(data, statistic, paired=True, key=0, n_resamples=999)
    close(result.standard_error, ordinary.standard_error, 0.25 if name == "median" else 0.12)


def test_ten_billion_float32_rows_that_are_never_read():
    x = np.lib.stride_tricks.as_strided(np.float32([1, 1]), (10**10,), (0,))
    total = jboot.weighted(lambda x, weights: weights @ x - 1e10)
    result = run(x, total, gamma=0.5, n_subsets=2, n_resamples=3, estimate=False)
    assert result.standard_error == 0
    assert abs(result.subset_average) < 1e-2


def test_a_memory_mapped_file_is_read_in_one_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(little, "_VALUES_AT_ONCE", 10)
    monkeypatch.setattr(little, "_VALUES_IN_A_CHUNK", 7000)
    x, y = BUILTINS["ols"][1](30_000)
    np.save(tmp_path / "x.npy", x)
    mapped, few = np.load(tmp_path / "x.npy", mmap_mode="r"), {"n_subsets": 3, "n_resamples": 9}
    close(run((mapped, y), stats.ols, **few).estimate, np.linalg.lstsq(x, y)[0])
    close(run((y, y[:9000]), stats.difference(np.var), **few).estimate, y.var() - y[:9000].var())
    close(run(y, stats.median, **few).widening, np.sqrt(1 + (30_000 / 3817 - 1) / 3))
    given = run(y, stats.median, estimate=2.5, **few)
    assert (given.estimate, given.widening) == (2.5, 1)


def test_intervals_cover_with_and_without_the_full_estimate():
    random, hits = np.random.default_rng(0), []
    for key in range(150):
        x, options = (
            random.exponential(size=20_000),
            {"key": key, "n_subsets": 4, "n_resamples": 99},
        )
        centred, widened = run(x, **options), run(x, estimate=False, **options)
        close(widened.estimate, widened.subset_average)
        hits.append(
            [low < 1 < high for low, high in (centred.interval(0.8), widened.interval(0.8))]
        )
    close(np.mean(hits, axis=0), 0.8, 0, 0.1)


def test_tables_jax_input_and_missing_values():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=40_000), "b": 1.0})
    frame.loc[::2, "b"] = np.nan
    with pytest.raises(ValueError, match="nan_policy"):
        run(frame)
    result = run(frame, nan_policy="omit")
    close(result.standard_error["a"], 20_000**-0.5, 0.05)
    close(result.estimate["a"], frame.a[1::2].mean())
    assert run(jnp.array(frame.a), n_subsets=2).interval().low.dtype == jnp.float32


def test_doubts():
    with pytest.warns(jboot.BootstrapWarning, match="too small"):
        run(skewed(100), n_subsets=3)
    with pytest.warns(jboot.BootstrapWarning, match="After 100 subsets"):
        run(skewed(5000) ** 3, n_resamples=19)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"statistic": lambda x: x.mean()}, TypeError, r"jboot.weighted\(lambda x, weights"),
        ({"statistic": jboot.host(np.mean)}, TypeError, "function of weights"),
        ({"gamma": 70}, ValueError, "between 0 and 1"),
        ({"estimate": [1, 2]}, ValueError, "estimate must be"),
        ({"data": np.broadcast_to(1.0, 10**12)}, ValueError, "gamma=0.65"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        run(**{"data": skewed(1000)} | options)


@pytest.mark.parametrize("usual", [0, 1])
def test_subsets_that_miss_a_rare_row_do_not_count_as_settled(usual):
    x = usual * np.random.default_rng(0).exponential(size=200_000)
    x[0] = 50_000
    for key in range(3):
        with pytest.warns(jboot.BootstrapWarning, match="have not settled"):
            run(x, key=key, gamma=0.6, n_resamples=19, tolerance=0.1)


def test_a_total_over_an_unknown_number_of_complete_rows():
    x = np.where(np.arange(10**5) % 3, 100 + np.cos(np.arange(10**5)), np.nan)
    low, high = run(x, stats.sum, nan_policy="omit", estimate=False).interval(0.99)
    assert low < np.nansum(x) < high
