"""Quantile functions that vectorise. On a CPU, XLA takes float64 logarithms one at a time."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array

# Wichura (1988), algorithm AS 241: numerators and denominators, highest power first.
# fmt: off
_MIDDLE = (
    (2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
     13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665),
    (5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
     5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0),
)
_TAIL = (
    (7.745450142783414e-4, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
     3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835),
    (1.0507500716444169e-9, 5.475938084995345e-4, 0.015198666563616457, 0.14810397642748008,
     0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0),
)
_FAR_TAIL = (
    (2.0103343992922881e-7, 2.7115555687434876e-5, 0.0012426609473880784, 0.026532189526576124,
     0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103),
    (2.0442631033899397e-15, 1.421511758316446e-7, 1.8463183175100548e-5, 7.868691311456133e-4,
     0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0),
)
# fmt: on
_ROOT_HALF = np.float64(0.5**0.5).view(np.int64)


@jax.jit
def exponential(uniform: Array) -> Array:
    """−log, for positive numbers that are neither subnormal nor infinite."""
    if uniform.dtype != np.float64:
        return -jnp.log(uniform)
    bits = lax.bitcast_convert_type(uniform, jnp.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    near_one = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    s = (near_one - 1) / (near_one + 1)
    series = _polynomial([2 / k for k in range(21, 0, -2)], s * s)
    return -(exponent.astype(jnp.int32) * np.log(2) + s * series)


@jax.jit
def half_normal(uniform: Array) -> Array:
    """The z for which a standard normal is within ±z with that probability."""
    if uniform.dtype != np.float64:
        return math.sqrt(2) * lax.erf_inv(uniform)
    q, depth = uniform / 2, jnp.sqrt(exponential((1 - uniform) / 2))
    at = [0.180625 - q * q, depth - 1.6, depth - 5]

    def part(*coefficients: tuple[float, ...]) -> Array:
        middle, tail, far = map(_polynomial, coefficients, at)
        return jnp.where(q <= 0.425, middle, jnp.where(depth <= 5, tail, far))

    above, below = map(part, _MIDDLE, _TAIL, _FAR_TAIL)
    return above * jnp.where(q <= 0.425, q, 1) / below


def _polynomial(coefficients: Array, x: Array) -> Array:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total
