"""Sums of long samples, which are drawn a piece at a time."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import jboot
from jboot import stats
from jboot.draws.counts import Poisson
from jboot.schemes import pieces, tiles
from tests.support import SIGNIFICANCE, close, fit_p_value, skewed


@pytest.fixture(autouse=True)
def _from_short_samples_on(monkeypatch):
    monkeypatch.setattr(tiles, "CACHED_VALUES", 2**13)


@pytest.mark.parametrize("n", [9 * 1024, 9 * 1024 + 1, 15_001])
def test_every_set_of_rows_is_drawn_binomially(n):
    rows = np.arange(n)
    sets = [rows < 1024, rows >= n - 3, rows % 1024 == 1023, rows % 2 == 0, rows >= 8000]
    counts = jboot.bootstrap(
        np.stack([*sets, ~sets[-1]], axis=1), stats.sum, key=0, n_resamples=20_000
    )
    counts = counts.replicates.round().astype(int)
    assert (counts[:, -2:].sum(axis=1) == n).all()
    for drawn, members in zip(counts.T, sets, strict=False):
        law = scipy.stats.binom.pmf(rows, n, members.mean()) + 1e-300
        assert fit_p_value(np.bincount(drawn, minlength=n), law) > SIGNIFICANCE


def test_a_piece_has_room_for_any_count():
    assert Poisson.of(pieces._PIECE).largest <= pieces._WORDS * pieces._LANES


def test_the_key_alone_fixes_the_replicates():
    def replicates(x, **options):
        return jboot.bootstrap(x, stats.std, key=1, n_resamples=40, **options).replicates

    x = skewed(13_003)
    close(replicates(x, batch_size=3), replicates(x))
    close(jax.jit(replicates)(jnp.array(x)), replicates(x), 1e-5)
    slope = jax.jit(jax.grad(lambda x: jboot.bootstrap(x, stats.mean, key=1, n_resamples=9).mean))
    close(slope(jnp.array(x)).sum(), 1, 1e-4)
