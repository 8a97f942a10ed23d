"""Array helpers for code that runs on NumPy at the top level and on JAX under a trace.

Work that is linear in the data or the replicates is written once against `xp`, the array
namespace of its inputs. On NumPy it needs no compilation, whatever the shapes.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import get_opaque_trace_state

from jboot.core import blas

# NumPy or JAX. Their type stubs disagree on too many methods for a union to be useful.
Array: TypeAlias = Any

with jax.core.eval_context():
    _UNTRACED = get_opaque_trace_state()


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, otherwise `numpy`."""
    for array in arrays:
        # The first test is ten times quicker.
        if type(array) is not np.ndarray and isinstance(array, jax.Array):
            return jnp
    return np


def is_tracing() -> bool:
    """Whether the caller is inside `jit`, `vmap`, `grad` or another transformation."""
    return bool(get_opaque_trace_state() != _UNTRACED)


def is_traced(array: Any) -> bool:
    return isinstance(array, jax.core.Tracer)


def is_float(dtype: Any) -> bool:
    """JAX's narrow types, such as bfloat16, are opaque to NumPy."""
    return bool(dtype.kind == "f" or (dtype.kind == "V" and jnp.issubdtype(dtype, jnp.floating)))


def x64_enabled() -> bool:
    return bool(jax.enable_x64.value)


def widest_precision() -> contextlib.AbstractContextManager[Any]:
    """x64 for this thread, unless under a user's trace, where changing the flag breaks JAX."""
    return contextlib.nullcontext() if is_tracing() else jax.enable_x64(True)


def detached(array: np.ndarray) -> np.ndarray:
    """A new object for the same memory, which JAX has never seen.

    JAX remembers by identity what it converted an array to, whatever the x64 flag was then. One
    that a user's jitted function closes over would reach a float64 kernel as float32.
    """
    return array.view()


def without_mesh() -> contextlib.AbstractContextManager[Any]:
    """Outside a trace, the engine chooses devices, whatever mesh the user has made current."""
    unset = is_tracing() or jax.sharding.get_abstract_mesh().empty
    return contextlib.nullcontext() if unset else jax.set_mesh(None)


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jit a function of arrays when they are JAX's, and leave it to NumPy otherwise.

    A bare `grad` or `vmap` would compile each of its operations separately.
    """

    @functools.partial(jax.jit, static_argnums=(0, 1))
    def compiled(structure: Any, fixed: tuple[Any, ...], arrays: list[Any]) -> Any:
        leaves = [
            array if other is None else other for other, array in zip(fixed, arrays, strict=True)
        ]
        args, kwargs = structure.unflatten(leaves)
        return function(*args, **kwargs)

    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        if namespace(*leaves) is np:
            return function(*args, **kwargs)
        is_array = [isinstance(leaf, jax.Array | np.ndarray) for leaf in leaves]
        fixed = tuple(None if flag else leaf for flag, leaf in zip(is_array, leaves, strict=True))
        arrays = [leaf if flag else None for flag, leaf in zip(is_array, leaves, strict=True)]
        return compiled(structure, fixed, arrays)

    return either


def mapped(function: Callable[[Any], Any], items: Array) -> Any:
    """`function` of each item, stacked: a Python loop for NumPy, and one compiled loop for JAX."""
    if namespace(items) is not np:
        return lax.map(function, items)
    return jax.tree.map(lambda *parts: np.stack(parts), *map(function, items))


def repeated(step: Callable[[Any], Any], state: Any, times: int) -> Any:
    """`step` applied that many times: a Python loop for NumPy, and one compiled loop for JAX."""
    if namespace(*jax.tree.leaves(state)) is not np:
        return lax.fori_loop(0, times, lambda _, state: step(state), state)
    for _ in range(times):
        state = step(state)
    return state


def constant(array: Array) -> Array:
    """Hide from differentiation a centre or a scale that cancels out of the answer."""
    return lax.stop_gradient(array) if isinstance(array, jax.Array) else array


def stored(tree: Any) -> Any:
    """Have XLA compute this once, in a loop of its own.

    It would otherwise repeat the work inside each consumer, whose loop often cannot be vectorised.
    """
    return tree if namespace(*jax.tree.leaves(tree)) is np else lax.optimization_barrier(tree)


def take(table: Array, rows: Array) -> Array:
    """Gather rows known to be in range, without the bounds handling that stops vectorisation."""
    return jnp.asarray(table).at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def matmul(left: Array, right: Array) -> Array:
    """A matrix product at full precision: a GPU's default rounds float32 to ten bits."""
    if namespace(left, right) is np:
        with blas.without_threads(left.size * math.prod(right.shape[1:])):
            return left @ right
    return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)


def ceil_div(numerator: Any, denominator: Any) -> Any:
    return (numerator + denominator - 1) // denominator


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def bucket(size: int) -> int:
    """Round a size up, so that nearby sizes share one compiled program.

    The steps get finer as sizes grow, since padding then costs more than compiling.
    """
    steps_per_octave = 1 << sum(size > limit for limit in (2**9, 2**12, 2**15, 2**16))
    step = max(power_of_two(size) // (2 * steps_per_octave), 1)
    return max(ceil_div(size, step) * step, 32)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """XLA reads an array in place only if it starts on a multiple of 64 bytes."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % 64)


def padded(table: Array, shape: tuple[int, ...], fill: Any = 0) -> Array:
    """`table` in the first corner of an array of that shape."""
    if table.shape == shape:
        return table
    corner = tuple(map(slice, table.shape))
    if isinstance(table, jax.Array):
        if np.ndim(fill):
            return jnp.full(shape, fill, table.dtype).at[corner].set(table)
        edges = [(0, room - size, 0) for room, size in zip(shape, table.shape, strict=True)]
        return lax.pad(table, jnp.asarray(fill, table.dtype), edges)
    whole = aligned_zeros(shape, table.dtype)
    if type(fill) is not int or fill:
        whole[...] = fill
    whole[corner] = table
    return whole


def pad_rows(table: Array, rows: int, fill: Any = 0) -> Array:
    return padded(table, (rows, *table.shape[1:]), fill)


def magnitude(values: Array, axis: int) -> Array:
    """A power of two near the largest absolute value: dividing by it is exact."""
    xp = namespace(values)
    largest = constant(xp.maximum(values.max(axis), -values.min(axis)))
    return xp.ldexp(largest.dtype.type(1), xp.frexp(largest)[1] - 1)


def safe_sqrt(values: Array) -> Array:
    """A square root whose gradient at zero is zero, so constant data have finite gradients."""
    xp = namespace(values)
    return xp.where(values == 0, 0, xp.sqrt(xp.where(values == 0, 1, values)))


def rows_contiguous(matrix: Array) -> Array:
    """NumPy reduces and sorts fastest, and sums pairwise, along contiguous memory."""
    return matrix if isinstance(matrix, jax.Array) else np.ascontiguousarray(matrix)


def row_dots(left: Array, right: Array) -> Array:
    """Dot products along the last axis."""
    if namespace(left, right) is np:
        # Unlike `vecdot`, this starts none of BLAS's threads.
        return np.einsum("...i,...i->...", left, right)
    return jnp.vecdot(left, right, precision=lax.Precision.HIGHEST)
