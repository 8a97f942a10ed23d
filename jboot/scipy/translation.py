"""From a statistic in SciPy's conventions to the fastest equivalent in jboot's."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.inference.evaluators.choose import builtin_twin
from jboot.stats.base import Builtin
from jboot.stats.differences import Difference
from jboot.stats.functions import host

_VALUES_AT_ONCE = 2**18


class Call(NamedTuple):
    """Arguments for jboot, and the type of SciPy's answers if that is not the type of jboot's."""

    data: tuple[np.ndarray, ...]
    statistic: Any
    batch_size: int | None = None
    dtype: Any = None


def as_builtin(samples: list[np.ndarray], statistic: Any) -> Call | None:
    twin = builtin_twin(statistic) if len(samples) == 1 else statistic
    own = isinstance(statistic, Builtin | Difference) and samples[0].ndim == 1
    if (own or twin is not statistic) and _are_real(samples):
        return Call(_rows_first(samples), twin)
    return None


def as_function(
    samples: list[np.ndarray],
    statistic: Any,
    vectorized: bool,
    batch: int | None,
    kind: str | None = None,
    used: slice = slice(None),
) -> Call:
    """
    Args:
        kind: That of a permutation test, whose stacks have the replicates on their first axis.
        used: The samples that the statistic takes.
    """
    function = functools.partial(_along_last_axis if vectorized else _one_by_one, statistic)
    observed = function(*map(np.array, samples[used]))
    dtype = observed.dtype if observed.dtype.kind == "f" else np.dtype(float)

    def on_rows(*rows: Array) -> Array:
        return function(*(namespace(x).moveaxis(x, 0, -1) for x in rows[used]))

    data = _rows_first(samples)
    if (vectorized or samples[0].ndim == 1) and _are_real(samples) and _traces(on_rows, data):
        return Call(data, on_rows, None, dtype)

    # jboot resamples positions, and so the values may be anything at all, as they may in SciPy.
    pooled = kind in ("independent", "samples")
    lengths = [sample.shape[-1] for sample in samples]
    sources = [np.concatenate(samples, axis=-1)] * len(samples) if pooled else samples
    starts = np.cumsum([0, *lengths[:-1]]) * pooled

    def one(*positions: np.ndarray) -> np.ndarray:
        each = zip(sources[used], positions[used], strict=True)
        return function(*(source.take(chosen, axis=-1) for source, chosen in each))

    def stack(*positions: np.ndarray, axis: int = -1) -> np.ndarray:
        each = zip(sources[used], map(np.atleast_2d, positions[used]), strict=True)
        drawn = (source.take(chosen, axis=-1) for source, chosen in each)
        if kind is None:
            values = function(*drawn)
        else:
            values = np.moveaxis(function(*(np.moveaxis(x, -2, 0) for x in drawn)), 0, -1)
        return values if positions[0].ndim > 1 else values[..., 0]

    most = max(_VALUES_AT_ONCE // max(sum(sample.size for sample in samples), 1), 1)
    data = tuple(start + np.arange(n) for start, n in zip(starts, lengths, strict=True))
    return Call(data, host(stack if vectorized else one), min(batch or most, most), dtype)


def _along_last_axis(statistic: Callable[..., Any], *samples: Array) -> Array:
    return _as_array(statistic(*samples, axis=-1))


def _one_by_one(statistic: Callable[..., Any], *samples: Array) -> Array:
    if not (shape := samples[0].shape[:-1]):
        return _as_array(statistic(*samples))
    values = np.stack([statistic(*(x[at] for x in samples)) for at in np.ndindex(shape)], axis=-1)
    return values.reshape(*values.shape[:-1], *shape)


def _as_array(output: Any) -> Array:
    parts = output if isinstance(output, tuple | list) else [output]
    return namespace(*parts).asarray(output)


def _traces(function: Callable[..., Any], data: tuple[np.ndarray, ...]) -> bool:
    try:
        with jax.enable_x64(True):
            jax.eval_shape(function, *data)
    except Exception:  # It has just run on NumPy, so only the trace is at fault.
        return False
    return True


def _are_real(samples: list[np.ndarray]) -> bool:
    return all(x.dtype.kind in "biuf" and np.isfinite(x).all() for x in samples)


def _rows_first(samples: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    return tuple(np.moveaxis(sample, -1, 0) for sample in samples)
