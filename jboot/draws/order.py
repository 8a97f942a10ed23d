"""Order statistics of a resample, without drawing the resample."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array
from jboot.draws.gamma import gamma_excess
from jboot.draws.stream import Stream


def adjacent_order_statistics(stream: Stream, n: Array, ranks: Array, dtype: Any) -> Array:
    """Of n uniform draws from 0, …, n − 1, jointly, those at each rank and at the next one up.

    The k-th smallest of n uniforms is the sum of the first k of n + 1 exponential spacings over
    the sum of all (Devroye 1986, chapter V). One Gamma variate crosses each gap between ranks.

    Args:
        ranks: Strictly ascending, from 0 to n − 2.

    Returns:
        Shape (len(ranks), 2).
    """
    ranks = jnp.asarray(ranks)
    gaps = jnp.diff(ranks, prepend=-2, append=n) - 1
    # Each sum of spacings is held as its excess over its mean, which keeps it small.
    across = gamma_excess(stream.child(0), jnp.maximum(gaps, 1).astype(dtype)) * (gaps > 0)
    within = stream.child(1).exponential(len(ranks), dtype) - 1
    upper = jnp.cumsum(across[:-1] + within)
    excess, total = jnp.stack([upper - within, upper], axis=1), upper[-1] + across[-1]

    k = ranks[:, None] + np.array([1, 2], np.int32)
    rows = jnp.asarray(n, dtype)
    offset = (rows * excess - k.astype(dtype) * (1 + total)) / (rows + 1 + total)
    return jnp.clip(k + jnp.floor(offset).astype(jnp.int32), 0, n - 1)
