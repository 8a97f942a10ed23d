"""Blocks and the sieve."""

import jax
import numpy as np
import pytest
import scipy.signal

import jboot
from jboot import schemes, stats
from jboot.schemes.block_length import optimal_lengths
from tests.support import REFERENCE, autoregression, close, garch, matches_reference, reference_data

KINDS = {
    "circular": schemes.CircularBlock,
    "moving": schemes.MovingBlock,
    "stationary": schemes.StationaryBlock,
}


def length_for(x, statistic, kind=schemes.CircularBlock):
    result = jboot.bootstrap(x, statistic, key=0, n_resamples=50, scheme=kind())
    assert f"block length {result.chosen['block length']}" in str(result)
    return result.chosen["block length"]


@pytest.mark.parametrize("kind", KINDS)
def test_lynx_against_r(kind):
    name, count = f"lynx_log_mean_{kind}", 100_000
    x = reference_data(name)["log_lynx"]
    result = jboot.bootstrap(x, stats.mean, key=0, n_resamples=count, scheme=KINDS[kind](20))
    found = {"estimate": result.estimate, "se": result.standard_error, "bias": result.bias}
    for method in ("percentile", "basic", "normal"):
        found[f"{method}_low"], found[f"{method}_high"] = result.interval(method=method)
    for quantity, value in found.items():
        matches_reference(name, quantity, value, count)
    close(result.standard_error, REFERENCE[name]["expected"]["se_exact"][0], 4 / (2 * count) ** 0.5)


@pytest.mark.parametrize("kind", ["stationary", "circular"])
def test_block_length_against_arch(kind):
    name = "lynx_log_mean_moving"
    (found,) = optimal_lengths(reference_data(name)["log_lynx"][:, None], kind == "stationary")
    matches_reference(name, f"optimal_block_length_{kind}", found, 1)


def test_block_length_against_the_theory_of_an_autoregression():
    n, phi = 400_000, 0.6
    expected = (n * (2 * phi / (1 - phi**2)) ** 2) ** (1 / 3)
    close(length_for(autoregression(n, phi), np.mean, schemes.StationaryBlock), expected, 0.12)


def test_a_volatility_gets_longer_blocks_than_the_returns_ask_for():
    returns = garch(3000)
    assert length_for(returns, stats.mean) < 8
    assert length_for(returns, stats.std) > 40
    assert length_for(returns, lambda x: x.std()) > 40
    assert length_for(returns, {"mean": stats.mean, "own": lambda x: x.std()}) > 40


def test_many_series_share_the_longest_length_and_their_rows():
    both = np.column_stack([autoregression(900, 0.1), autoregression(900, 0.9)])
    assert length_for(both, stats.mean) == length_for(both[:, 1], stats.mean) > 15
    a, b = jboot.resamples(
        (both[:, 0], -both[:, 0]), paired=True, key=0, n_resamples=5, scheme=schemes.MovingBlock()
    )
    close(a, -b)


@pytest.mark.parametrize("x", [[1.0, 2.0], [3.0] * 50, np.arange(12.0)])
@pytest.mark.parametrize("kind", KINDS.values())
def test_short_and_constant_series_get_a_length(x, kind):
    assert 1 <= length_for(x, stats.mean, kind) <= np.ceil(len(x) / 3)


@pytest.mark.parametrize("scheme", [*(kind() for kind in KINDS.values()), schemes.Sieve()])
@pytest.mark.parametrize("statistic", [stats.var, lambda x: x.mean()])
def test_settings_are_chosen_under_jit_too(scheme, statistic):
    def run(x):
        return jboot.bootstrap(x, statistic, key=0, n_resamples=50, scheme=scheme)

    x = autoregression(300, 0.7)
    traced, expected = jax.jit(run)(x), run(x)
    assert traced.chosen == expected.chosen
    close(traced.replicates, expected.replicates, 1e-3, 1e-5)


@pytest.mark.parametrize("kind", KINDS.values())
@pytest.mark.parametrize("length", [1, 13, 40_000])
def test_block_sums_on_long_series(kind, length):
    x, options = (
        autoregression(40_000, 0.5) + 1e6,
        {"key": 0, "n_resamples": 9, "scheme": kind(length)},
    )
    close(
        jboot.bootstrap(x, stats.var, **options).replicates,
        jboot.resamples(x, **options).var(axis=1),
    )


def test_indices_need_a_length():
    with pytest.raises(ValueError, match=r"jboot\.resamples"):
        jboot.indices(50, key=0, scheme=schemes.MovingBlock())


def test_the_sieve_finds_the_order_and_the_long_run_variance():
    shocks = np.random.default_rng(0).normal(size=20_000)
    x = 50 + scipy.signal.lfilter([1], [1, -0.9, 0.4], shocks)
    result = jboot.bootstrap(x, stats.mean, key=0, n_resamples=2000, scheme=schemes.Sieve())
    assert 2 <= result.chosen["order"] <= 8
    close(result.standard_error, 1 / (1 - 0.9 + 0.4) / 20_000**0.5, 0.08)
    close(result.mean, x.mean(), 0, 0.002)


def test_the_sieve_runs_a_users_fit_forward_in_time():
    x = autoregression(200, 0.3)
    scheme = schemes.Sieve(1, fit=lambda lags, y: [0.8])
    series = jboot.resamples(x, key=0, n_resamples=1, scheme=scheme)[0] - x.mean()
    residuals = (x[1:] - 0.8 * x[:-1] - (x[1:] - 0.8 * x[:-1]).mean()) * (199 / 197) ** 0.5
    shocks = series[1:] - 0.8 * series[:-1]
    assert np.abs(shocks[:, None] - residuals).min(axis=1).max() < 1e-9


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (1.1 ** np.arange(60) + autoregression(60, 0), "not stationary"),
        (np.ones(60), "constant"),
        (np.ones((60, 2)), "one series"),
    ],
)
def test_series_that_the_sieve_refuses(x, message):
    with pytest.raises(ValueError, match=message):
        jboot.bootstrap(x, stats.mean, key=0, scheme=schemes.Sieve())
