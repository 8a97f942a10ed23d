import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from jboot.draws import Stream
from jboot.draws.gamma import gamma_excess
from jboot.draws.order import adjacent_order_statistics
from tests.support import SIGNIFICANCE, fit_p_value


def many(draw, count):
    root = Stream.from_seed(np.zeros(2, np.uint32))
    return np.asarray(jax.jit(jax.vmap(lambda b: draw(root.child(b))))(jnp.arange(count)))


@pytest.mark.parametrize("x64", [False, True])
def test_gamma_law_at_small_and_huge_shapes(x64):
    shapes = [1.0, 2.0, 7.0, 50.0, 1e4, 1e9]
    with jax.enable_x64(x64):
        excess = many(lambda stream: gamma_excess(stream, jnp.array(shapes)), 200_000)
    for shape, drawn in zip(shapes, excess.astype(float).T, strict=True):
        assert scipy.stats.kstest(drawn + shape, scipy.stats.gamma(shape).cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("ranks", [[0], [3], [1, 2], [0, 3]])
def test_joint_law_against_enumeration(ranks):
    n, ranks = 5, np.array(ranks, np.int32)
    every = np.sort(list(itertools.product(range(n), repeat=n)), axis=1)
    exact = np.stack([every[:, ranks], every[:, ranks + 1]], axis=2)
    drawn = many(lambda stream: adjacent_order_statistics(stream, n, ranks, float), 200_000)

    def table(outcomes):
        digits = outcomes.reshape(len(outcomes), -1)
        return np.bincount(digits @ n ** np.arange(digits.shape[1]), minlength=n**4)

    assert fit_p_value(table(drawn), table(exact)) > SIGNIFICANCE


def test_float32_reaches_every_row_of_a_huge_sample():
    n, rank = 10**8, 5 * 10**7
    ranks = np.array([rank], np.int32)
    drawn = many(lambda stream: adjacent_order_statistics(stream, n, ranks, float), 400_000)[
        :, 0, 0
    ]
    assert set(range(rank - 1000, rank + 1000)) <= set(drawn.tolist())
    law = scipy.stats.beta(rank + 1, n - rank)
    assert scipy.stats.kstest((drawn + 0.5) / n, law.cdf).pvalue > SIGNIFICANCE
