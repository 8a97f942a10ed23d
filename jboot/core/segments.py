"""Sums by group and running sums, for NumPy and JAX alike."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap

from jboot.core.arrays import Array, ceil_div, matmul, namespace, pad_rows, stored, take

_BLOCK = 32
# Counts of this many rows stay far below 2²⁴, up to which float32 holds integers exactly.
_EXACT_IN_FLOAT32 = 2**20


def segment_sum(values: Array, codes: Array, count: int) -> Array:
    """For each code below `count`, the sum of the rows of `values` that have it."""
    if namespace(values, codes) is not np:
        values = jnp.asarray(values)
        cells = jnp.zeros((count, *values.shape[1:]), values.dtype).at[codes]
        return cells.add(values, mode="drop", wrap_negative_indices=False)
    columns = values.reshape(len(values), -1).T
    totals = np.stack([np.bincount(codes, column, count) for column in columns], axis=1)
    return totals.reshape(count, *values.shape[1:]).astype(values.dtype, copy=False)


def for_each(function: Callable[[Array], Array], rows: Array) -> Array:
    """A scatter for each row. A few separate ones are twice as fast as a batch of them."""
    if len(rows) > 3 and namespace(rows) is not np:
        return jax.vmap(function)(rows)
    parts = list(map(function, rows))
    return namespace(*parts).stack(parts)


def tally(codes: Array, count: int) -> Array:
    """How often each code below `count` occurs. On JAX, larger codes are passed over."""
    if namespace(codes) is np:
        return np.bincount(codes, minlength=count).astype(np.int32)
    return _tally(count)(codes)


def _tally(count: int) -> Callable[[Array], Array]:
    def plain(codes: Array) -> Array:
        return segment_sum(jnp.ones(len(codes), jnp.int32), codes, count)

    def batched(size: int, _: Any, codes: Array) -> tuple[Array, bool]:
        """One flat scatter. XLA's batched one first pairs every index with its row number."""
        if size * count >= 2**31 - 1:
            return jax.vmap(plain)(codes), True
        offsets = count * jnp.arange(size, dtype=jnp.int32)[:, None]
        flat = stored(jnp.where(codes < count, codes + offsets, size * count)).ravel()
        return tally(flat, size * count).reshape(size, count), True

    function = custom_vmap(plain)
    function.def_vmap(batched)
    return function


def inverse(order: Array) -> Array:
    """The place of each row in a permutation."""
    xp = namespace(order)
    numbers = xp.arange(len(order), dtype=np.int32)
    if xp is not np:
        return jnp.zeros_like(numbers).at[order].set(numbers)
    places = np.empty_like(numbers)
    places[order] = numbers
    return places


def pick(table: Array, rows: Array) -> Array:
    return table[rows] if namespace(table, rows) is np else take(table, rows)


def running_total(weights: Array, dtype: np.dtype) -> Array:
    """The cumulative sum of counts or weights along the last axis, in `dtype`."""
    if namespace(weights) is np:
        return np.cumsum(weights, axis=-1, dtype=dtype)
    if weights.ndim > 1 and len(weights) == 1:
        return running_total(weights[0], dtype)[None]
    if weights.ndim > 1:
        return jax.vmap(lambda each: running_total(each, dtype))(weights)
    if weights.dtype.kind == "f":
        return _by_blocks(weights.astype(dtype))
    if len(weights) > _EXACT_IN_FLOAT32:
        return jnp.cumsum(weights, dtype=weights.dtype).astype(dtype)
    return _by_blocks(weights.astype(jnp.float32)).astype(dtype)


def _by_blocks(values: Array) -> Array:
    """Products with a triangle of ones, which on a CPU are five times faster than XLA's cumsum."""
    n = len(values)
    if n <= _BLOCK:
        return matmul(values, np.triu(np.ones((n, n), values.dtype)))
    blocks = pad_rows(stored(values), ceil_div(n, _BLOCK) * _BLOCK).reshape(-1, _BLOCK)
    within = matmul(blocks, np.triu(np.ones((_BLOCK, _BLOCK), values.dtype)))
    before = _by_blocks(jnp.concatenate([jnp.zeros(1, values.dtype), within[:-1, -1]]))
    return stored(within + before[:, None]).ravel()[:n]
