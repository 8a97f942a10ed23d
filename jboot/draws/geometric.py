"""Geometric variates in integer arithmetic, so that they are the same on every device."""

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array
from jboot.draws.words import high_product


def geometric(bits: Array, survival: Array, digits: int) -> Array:
    """Lengths from 1 to 2 ** digits, each going on with probability q = survival / 2³².

    Inverts the law by bisection: the length is 1 plus the largest g with qᵍ above the uniform.
    """
    powers = [jnp.asarray(survival, jnp.uint32)]
    for _ in range(digits - 1):
        powers.append(high_product(powers[-1], powers[-1]))
    reached, length = jnp.full_like(bits, np.uint32(2**32 - 1)), jnp.ones(bits.shape, jnp.int32)
    for digit in reversed(range(digits)):
        further = high_product(reached, powers[digit])
        length += jnp.where(further > bits, np.int32(1 << digit), np.int32(0))
        reached = jnp.where(further > bits, further, reached)
    return length
