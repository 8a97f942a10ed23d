"""Gamma variates that stay exact in float32 at any shape."""

from typing import Any

import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import Array
from jboot.draws.stream import Stream


def gamma_excess(stream: Stream, shape: Array) -> Array:
    """Gamma(shape) − shape, for an array of shapes that are at least 1.

    Marsaglia and Tsang's (2000) rejection method. The excess is returned because the variate
    itself, near 10⁸, would be rounded to a multiple of 8 in float32.
    """
    d = shape - 1 / 3
    c = lax.rsqrt(9 * d)

    def attempt(state: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        number, excess, done = state
        t = c * stream.child(2 * number).normal(shape.shape, shape.dtype)
        slack = stream.child(2 * number + 1).exponential(shape.shape, shape.dtype)
        accepted = (t > -1) & (3 * d * _log1p_remainder(t) > -slack)
        candidate = d * t * (3 + t * (3 + t)) - 1 / 3
        return number + 1, jnp.where(done, excess, candidate), done | accepted

    start = jnp.uint32(0), jnp.zeros_like(shape), jnp.zeros(shape.shape, bool)
    return lax.while_loop(lambda state: ~state[2].all(), attempt, start)[1]


def _log1p_remainder(t: Array) -> Array:
    """log(1 + t) less its cubic Taylor polynomial, without cancellation near zero."""
    series = jnp.zeros_like(t)
    for power in range(13, 3, -1):
        series = 1 / power - t * series
    direct = jnp.log1p(t) - t * (1 - t * (1 / 2 - t / 3))
    return jnp.where(jnp.abs(t) < 0.05, -(t**4) * series, direct)
