"""SciPy's arguments, checked. Errors begin with SciPy's words, which programs may match."""

import inspect
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from jboot.core.arrays import is_tracing
from jboot.inputs.columns import to_numpy


def integer(name: str, value: Any, kind: str = "an integer", least: float = -np.inf) -> int:
    if not (isinstance(value, numbers.Real) and value % 1 == 0 and float(value) >= least):
        raise ValueError(f"`{name}` must be {kind}. It is {value!r}.")
    return int(float(value))


def batch_limit(batch: Any) -> int | None:
    return None if batch is None else integer("batch", batch, "a positive integer or None", 1)


def option(name: str, value: Any, options: Collection[str], among: str = "in") -> str:
    if str(value).lower() not in options:
        raise ValueError(f"`{name}` must be {among} {list(options)}. It is {value!r}.")
    return str(value).lower()


def is_vectorized(vectorized: Any, statistic: Any) -> bool:
    if vectorized not in (True, False, None):
        raise ValueError(f"`vectorized` must be `True`, `False`, or `None`. It is {vectorized!r}.")
    return "axis" in inspect.signature(statistic).parameters if vectorized is None else vectorized


def generator(rng: Any, random_state: Any) -> Any:
    """Something with NumPy's `bytes` method. With no seed, `np.random.seed` decides."""
    if rng is not None and random_state is not None:
        raise TypeError("`random_state` is the old name of `rng`. Pass only `rng`.")
    seed = random_state if rng is None else rng
    if seed is None or seed is np.random:
        return np.random.RandomState(np.random.randint(2**32, size=2, dtype=np.uint32))
    if isinstance(seed, np.random.RandomState):
        return seed
    if rng is None and isinstance(seed, numbers.Integral):
        return np.random.RandomState(int(seed))
    return np.random.default_rng(seed)


def next_key(source: Any) -> int:
    return int.from_bytes(source.bytes(8))


def samples(data: Any, axis: Any) -> list[np.ndarray]:
    """Broadcast against each other, apart from their observations, which go on the last axis."""
    if is_tracing():
        raise TypeError("jboot.scipy works in NumPy. Under jit or grad, call jboot's own function.")
    axis = integer("axis", axis)
    if any(map(np.ma.is_masked, data)):
        raise ValueError("`data` has masked values. Drop them first, as with `.compressed()`.")
    arrays = list(map(to_numpy, data))
    if not (ndim := max(array.ndim for array in arrays)):
        raise ValueError("`data` must be a sequence of samples. For one sample x, pass (x,).")
    arrays = [np.moveaxis(np.array(a, ndmin=ndim, copy=None), axis, -1) for a in arrays]
    try:
        others = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    except ValueError as error:
        raise ValueError(
            f"Array shapes are incompatible for broadcasting. They are {list(map(np.shape, data))}"
            f", and may differ only along axis {axis}, or where they are 1."
        ) from error
    if min(lengths := [array.shape[-1] for array in arrays]) < 2:
        raise ValueError(
            "each sample in `data` must contain two or more observations, but along "
            f"axis {axis} they have {lengths}."
        )
    return [np.broadcast_to(array, (*others, array.shape[-1])) for array in arrays]
