"""Which precision a call computes in, and where its answer goes."""

import contextlib
import dataclasses
from typing import Any

import jax
import numpy as np

from jboot.core.arrays import Array, is_float, is_traced, is_tracing, x64_enabled
from jboot.inputs.columns import Column

# A cast may move values by at most this share of their standard deviation.
_TOLERATED_ROUNDING = 1e-3


@dataclasses.dataclass(frozen=True)
class Precision:
    """
    Attributes:
        dtype: The floating-point type of the computation.
        x64: The flag under which users' functions are traced and run.
        on_host: Whether the answer is NumPy.
        device: The device that JAX input is committed to, if any.
        half: The 16-bit type of JAX input, which is computed in float32 and answered in its own.
    """

    dtype: np.dtype
    x64: bool
    on_host: bool
    device: Any = None
    half: np.dtype | None = None

    @classmethod
    def of(cls, arrays: list[Array], jax_inputs: list[jax.Array]) -> "Precision":
        if jax_inputs or is_tracing():
            floats = [array.dtype for array in arrays if _is_float(array)]
            concrete = [array for array in jax_inputs if not is_tracing()]
            x64 = x64_enabled() or any(array.dtype.itemsize == 8 for array in concrete)
            double = x64 and (not floats or np.float64 in floats)
            devices = [min(x.devices(), key=lambda d: d.id) for x in concrete if x.committed]
            half = floats[0] if len(set(floats)) == 1 and floats[0].itemsize == 2 else None
            device = next(iter(devices), None)
            return cls(np.dtype("f8" if double else "f4"), x64, False, device, half)
        single = any(map(_is_float, arrays)) and all(map(_is_exact_in_float32, arrays))
        return cls(np.dtype("f4" if single else "f8"), x64_enabled() or not single, True)

    def cast(self, column: Column) -> Array:
        """A numeric column in the type that statistics receive."""
        values = column.values
        if is_traced(values):
            return values.astype(self.dtype) if _is_float(values) else values
        if _is_float(values):
            target = self.dtype
        elif values.dtype.kind == "i" or (values.dtype.kind == "u" and values.dtype.itemsize < 8):
            # JAX averages narrow integers in float32, even under x64.
            target = np.dtype("i8" if self.x64 else "i4") if self.on_host else values.dtype
        else:
            target = values.dtype
        if not self.x64 and values.dtype.itemsize == 8:
            _check_narrowing(column)
            target = np.dtype(target.kind + "4")
        return np.asarray(values, target)

    def context(self) -> contextlib.AbstractContextManager[Any]:
        """The x64 flag for a user's function. Under a user's trace it stays as it is."""
        return contextlib.nullcontext() if is_tracing() else jax.enable_x64(self.x64)

    def answer(self, tree: Any) -> Any:
        """Arrays of the user's kind."""
        if self.on_host or is_tracing():
            return tree
        with self.context():
            return jax.device_put(tree, self.device)


def _is_float(array: Array) -> bool:
    return is_float(array.dtype)


def _is_exact_in_float32(array: np.ndarray) -> bool:
    if _is_float(array):
        return array.dtype.itemsize == 4
    return bool(array.min(initial=0) >= -(2**24) and array.max(initial=0) <= 2**24)


def _check_narrowing(column: Column) -> None:
    values = np.asarray(column.values)
    finite = values[np.isfinite(values)]
    if finite.size == 0:
        return
    with np.errstate(over="ignore"):
        rounding = np.abs(finite.astype(np.float32) - finite).max()
        spread = finite.std() if np.ptp(finite) else np.abs(finite[0])
    overflows = values.dtype.kind != "f" and np.abs(finite).max() >= 2**31
    if overflows or np.isinf(rounding) or rounding > _TOLERATED_ROUNDING * spread:
        raise ValueError(
            f"JAX is working in 32 bits here, which would lose the spread of {column.label}. "
            "Subtract an offset first, enable jax_enable_x64, or call jboot outside jit with "
            "NumPy data only."
        )
