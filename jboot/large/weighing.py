"""Poisson weights that follow a row's or a unit's identity, wherever it turns up."""

import hashlib
import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jboot.core.arrays import Array, ceil_div, matmul, stored, take
from jboot.core.kernel import Kernel
from jboot.draws import Stream, words
from jboot.draws.counts import unit_poisson
from jboot.engine import Engine

_CPU_TILE = 1024


def weighted_sums(
    engine: Engine, seed: Array, ids: np.ndarray, terms: np.ndarray, room: int, n_resamples: int
) -> np.ndarray:
    """The sums of `terms` along axis 1: once as they are, and then for each replicate.

    Args:
        room: A power of two, at least the number of rows, so that one program serves.
    """
    plain = terms.sum(axis=1)[None]
    if not n_resamples:
        return plain
    room = _CPU_TILE if len(ids) <= _CPU_TILE else room
    tile = _CPU_TILE if engine.platform == "cpu" else room
    names, table = np.zeros(room, np.uint64), np.zeros((room, len(terms)))
    names[: len(ids)], table[: len(ids)] = ids, terms.T
    tiles = names.reshape(-1, tile), table.reshape(-1, tile, len(terms))
    function = Partial(_sums, seed, *tiles, ceil_div(len(ids), tile))
    kernel = Kernel(function, 48 * tile, room * (2 + len(terms) // 16), output=plain.nbytes)
    with jax.enable_x64(True):
        return np.vstack([plain, engine.run(kernel, range(n_resamples))])


def identities(labels: tuple[Any, ...]) -> np.ndarray:
    """64 bits for each label, the same in every process. 7 and 7.0 are one label."""
    if (array := np.array(labels)).dtype.kind in "iu" and array.ndim == 1:
        return array.astype(np.uint64)
    return np.fromiter(map(_identity, labels), np.uint64, len(labels))


def _identity(label: Any) -> int:
    if isinstance(label, numbers.Real) and label % 1 == 0 and -(2**63) <= label < 2**64:  # type: ignore[operator]
        return int(label) % 2**64  # type: ignore[call-overload]
    if isinstance(label, np.datetime64):
        label = label.astype("datetime64[ns]")
    return int.from_bytes(hashlib.blake2b(str(label).encode(), digest_size=8).digest())


def _sums(seed: Array, ids: Array, table: Array, steps: Array, replicate: Array) -> Array:
    root = Stream.from_seed(seed)

    def step(number: Array, sums: Array) -> Array:
        own = take(ids, number)
        streams = stored(root.child(words.high(own)).child(words.low(own)))
        weights = unit_poisson(words.high(streams.words(replicate)))
        return sums + matmul(stored(weights.astype(table.dtype)), take(table, number))

    zeros = jnp.zeros(table.shape[2], table.dtype)
    return step(0, zeros) if len(table) == 1 else lax.fori_loop(0, steps, step, zeros)
