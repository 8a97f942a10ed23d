import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
import scipy.stats

import jboot
from jboot.draws import Stream, inversion, key_words, lanes_for, seed_for, words
from tests.support import SIGNIFICANCE, close, fit_p_value

both_flags = pytest.mark.parametrize("x64", [False, True])
AWKWARD = [2, 3, 7, 1000, 4096, 4097, 65_537, 2**24, 2**24 + 1, 10**9, 3 * 2**29, 2**31 - 1]


def splitmix(state, position):
    z = (state + (position + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def by_definition(key, sample, replicate, n, size):
    """The layout in docs/draws.md, in Python's own integers."""
    state = splitmix(splitmix(splitmix(0, key), sample), replicate)
    lanes = lanes_for(n)
    return [(splitmix(state, p // lanes) * n ** (p % lanes + 1) >> 64) % n for p in range(size)]


def stream(key=0):
    return Stream.from_seed(seed_for(key_words(key), 0))


@both_flags
def test_known_answers_of_splitmix64(x64):
    # The first outputs of Vigna's splitmix64.c from the seed 1234567.
    expected = [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
        4593380528125082431,
        16408922859458223821,
    ]
    with jax.enable_x64(x64):
        found = Stream(words.widen(1234567)).words(jnp.arange(5))
        halves = zip(words.high(found).tolist(), words.low(found).tolist(), strict=True)
    assert [high << 32 | low for high, low in halves] == expected


@both_flags
@pytest.mark.parametrize("n", AWKWARD)
def test_integers_follow_the_documented_layout(n, x64):
    expected = by_definition(5, 0, 3, n, 64)
    with jax.enable_x64(x64):
        replicate, lanes = stream(5).child(3), lanes_for(n)
        assert replicate.integers(n, 64).tolist() == expected
        by_word = replicate.integers_by_word(jnp.arange(64 // lanes), n, lanes)
        assert np.stack(by_word, axis=1).ravel().tolist() == expected


def test_public_indices_follow_the_documented_layout():
    found = jboot.indices(11, key=2**40 + 9, n_resamples=3, sample=1)
    assert found.tolist() == [by_definition(2**40 + 9, 1, b, 11, 11) for b in range(3)]


@pytest.mark.parametrize("n", AWKWARD)
def test_a_word_is_never_stretched_past_the_promised_bound(n):
    assert n ** lanes_for(n) / 2**64 <= 2**-16


@pytest.mark.parametrize("n", AWKWARD)
def test_integers_are_uniform_in_their_high_and_low_digits(n):
    drawn = np.asarray(stream().integers(n, 400_000), np.int64)
    assert drawn.min() >= 0
    assert drawn.max() < n
    bins = min(n, 100)
    edges = -(-np.arange(bins + 1) * n // bins)
    assert fit_p_value(np.histogram(drawn, edges)[0], np.diff(edges)) > SIGNIFICANCE
    # From one 32-bit word, a third of the rows of n = 3 × 2²⁹ would be 2/3 as likely as the rest.
    residues = np.bincount(drawn % 3, minlength=3)
    assert fit_p_value(residues, (n + 2 - np.arange(3)) // 3) > SIGNIFICANCE


def pair_p_value(a, b, n):
    return fit_p_value(np.bincount((a * n + b).ravel(), minlength=n * n), np.ones(n * n))


@pytest.mark.parametrize("lag", [1, 2, 3, 4, 8])
def test_positions_and_replicates_are_independent(lag):
    rows = jboot.indices(16, key=1, n_resamples=50_000)
    assert pair_p_value(rows[:, :-lag], rows[:, lag:], 16) > SIGNIFICANCE
    assert pair_p_value(rows[:-lag], rows[lag:], 16) > SIGNIFICANCE


def test_neighbouring_seeds_and_samples_share_nothing():
    runs = [jboot.indices(16, key=key, n_resamples=20_000) for key in (1, 2, 2**32 + 1, 2**64 + 1)]
    runs.append(jboot.indices(16, key=1, n_resamples=20_000, sample=1))
    assert len(np.unique(np.concatenate(runs), axis=0)) == 100_000
    for other in runs[1:]:
        assert pair_p_value(runs[0], other, 16) > SIGNIFICANCE


@both_flags
@pytest.mark.parametrize(
    ("method", "law"), [("uniform",) * 2, ("normal", "norm"), ("exponential", "expon")]
)
def test_continuous_laws(method, law, x64):
    with jax.enable_x64(x64):
        drawn = np.asarray(getattr(stream(), method)(200_000))
    assert scipy.stats.kstest(drawn.astype(float), law).pvalue > SIGNIFICANCE


def test_continuous_draws_agree_between_precisions():
    single = np.asarray(stream().normal(1000))
    with jax.enable_x64(True):
        np.testing.assert_allclose(single, stream().normal(1000), atol=1e-4)


def test_vectorised_quantile_functions_are_exact_to_rounding():
    tiny = np.geomspace(2.0**-53, 0.5, 500)
    uniform = np.concatenate([tiny, 1 - tiny, np.linspace(0.001, 0.999, 999), [2.0**-65]])
    with jax.enable_x64(True):
        close(inversion.exponential(uniform), -np.log(uniform), 1e-15, 0)
        close(inversion.half_normal(uniform), 2**0.5 * scipy.special.erfinv(uniform), 4e-15, 0)
