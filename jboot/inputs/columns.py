"""One column of data: its conversion to an array, and its missing values."""

import math
import numbers
from typing import Any, NamedTuple

import jax
import numpy as np

from jboot.core.arrays import Array, detached, is_float, is_traced, namespace


class Column(NamedTuple):
    """An array with rows on axis 0. Missing numbers are NaN."""

    name: Any
    values: Array

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biu" or is_float(self.values.dtype)

    @property
    def width(self) -> int:
        """Values in one row."""
        return math.prod(self.values.shape[1:])

    @property
    def label(self) -> str:
        return "the data" if self.name in ("", None) else f"column {self.name!r}"

    @property
    def not_numbers(self) -> str:
        """What an error says of a column that is not numeric."""
        example = next((item for item in self.values.flat if not is_missing(item)), None)
        is_time = self.values.dtype.kind in "Mm" or hasattr(example, "isoformat")
        kind = "text" if isinstance(example, str) else "dates or times" if is_time else "objects"
        return f"{self.label} holds {kind}, such as {str(example)!r:.40}"

    def missing(self) -> Array | None:
        """Which values are missing, or None if the type has no such value."""
        values = self.values
        if values.dtype.kind == "O":
            flags = (type(item) is not str and is_missing(item) for item in values.flat)
            return np.fromiter(flags, bool, values.size).reshape(values.shape)
        if values.dtype.kind in "Mm":
            return np.isnat(values)
        return namespace(values).isnan(values) if is_float(values.dtype) else None


def to_column(name: Any, held: Any) -> Column:
    if isinstance(held, jax.Array):
        column = Column(name, held if is_traced(held) else np.asarray(held))
    else:
        column = Column(name, to_numpy(held))
    if column.values.dtype.kind == "c":
        raise TypeError(
            f"Complex numbers in {column.label} have no intervals. "
            "Pass the real and imaginary parts as two columns."
        )
    if column.values.ndim == 0:
        raise TypeError(
            f"Expected rows in {column.label}, but found one {type(held).__name__}. Pass a list, "
            "an array, a data frame or a dict of them, and close over any constants."
        )
    return column


def to_numpy(held: Any) -> np.ndarray:
    if np.ma.is_masked(held):
        return held.astype(np.result_type(held.dtype, np.float32)).filled(np.nan)
    try:
        values = detached(np.asarray(held))
    except ValueError as error:
        raise ValueError(
            "The rows of this list differ in length. For several samples, pass a tuple: (a, b)."
        ) from error
    if values.dtype.kind != "O" or values.size == 0 or any(type(x) is str for x in values.flat):
        return values
    items = [np.nan if is_missing(item) else item for item in values.flat]
    if all(isinstance(item, numbers.Number | np.bool_) for item in items):
        exact = np.array(items)
        return (exact.astype(float) if exact.dtype.kind == "O" else exact).reshape(values.shape)
    return values


def is_missing(item: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA compares as NA.
    same = item == item
    return item is None or not (same is True or same is np.True_ or np.ndim(same))
