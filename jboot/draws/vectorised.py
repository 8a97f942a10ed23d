"""A user's simulation, with the float64 functions behind `jax.random` swapped for vector code."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, stored
from jboot.core.interpreter import Interpreter
from jboot.core.tracing import Traced
from jboot.draws import inversion

_LEAST_SIZE = 64


def call(function: Traced, *arguments: Any) -> Any:
    """The function's own value, to rounding."""
    return _Vectorised().call(function, *arguments)


def _log(x: Array) -> Array:
    # XLA's own takes subnormal numbers for zero too.
    regular = (x >= np.finfo(np.float64).tiny) & (x < np.inf)
    at_edge = jnp.where(x > 1, np.inf, jnp.where(x >= 0, -np.inf, np.nan))
    return jnp.where(regular, -inversion.exponential(x), at_edge)


def _log1p(x: Array) -> Array:
    # Unless it is stored, XLA cancels the two ones and finds no rounding error.
    rounded = stored(1 + x)
    error = (x - (rounded - 1)) / rounded
    return _log(rounded) + jnp.where(jnp.isfinite(error), error, 0)


def _erf_inv(x: Array) -> Array:
    at_edge = jnp.where(abs(x) == 1, np.inf, np.nan)
    size = jnp.where(abs(x) < 1, inversion.half_normal(abs(x)) / math.sqrt(2), at_edge)
    return jnp.where(x < 0, -size, size)


def _with_slopes_of(plain: Callable[[Array], Array], fast: Callable[[Array], Array]) -> Any:
    function = jax.custom_jvp(fast)
    function.defjvp(functools.partial(jax.jvp, plain))
    return function


_FASTER = {
    "log": _with_slopes_of(lax.log, _log),
    "log1p": _with_slopes_of(lax.log1p, _log1p),
    "erf_inv": _with_slopes_of(lax.erf_inv, _erf_inv),
}


class _Vectorised(Interpreter):
    def apply(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        if eqn.primitive.name in _FASTER:
            aval = eqn.invars[0].aval
            if aval.dtype == np.float64 and aval.size >= _LEAST_SIZE:
                return [_FASTER[eqn.primitive.name](*inputs)]
        return super().apply(eqn, inputs)
