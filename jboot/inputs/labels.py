"""Labels of any type, as integer codes."""

from typing import Any

import jax
import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_traced, namespace
from jboot.core.segments import inverse, tally
from jboot.core.trees import Value, static
from jboot.inputs.columns import Column, is_missing

MISSING = -1


class Labels(Value):
    """Codes from 0 to count − 1, one for each row; or the name of the column that will give them.

    Attributes:
        values: The label for each code, where they are known.
    """

    codes: Array = None
    count: int = static(default=0)
    column: str | None = static(default=None)
    values: tuple[Any, ...] = static(default=())

    @classmethod
    def of(cls, labels: Any, count: int | None = None, count_name: str = "n_groups") -> "Labels":
        """
        Args:
            count: How many groups there are, which traced labels cannot tell.
            count_name: What the user calls that argument.
        """
        if isinstance(labels, Labels):
            return labels
        if isinstance(labels, str):
            return cls(None, 0 if count is None else checks.count(count_name, count), labels)
        if not is_traced(labels):
            codes, values = _factorise(labels)
            return cls(codes, len(values), None, values)
        if not count or labels.ndim != 1 or labels.dtype.kind not in "iub":
            raise TypeError(
                f"Traced labels must be a vector of integer codes from 0 to {count_name} − 1, with "
                f"{count_name} stated. Or close over the labels, so that they are not traced."
            )
        return cls(labels.astype(np.int32), checks.count(count_name, count))

    @property
    def out_of_range(self) -> Array:
        return ((self.codes < 0) | (self.codes >= self.count)).any()

    def matches(self, other: "Labels") -> bool:
        """Whether every row has the same label in both, as far as a trace can tell."""
        if is_traced(self.codes) or is_traced(other.codes):
            return True
        return self.values == other.values and np.array_equal(self.codes, other.codes)

    def select(self, rows: Array) -> "Labels":
        return Labels(self.codes[rows], self.count, self.column, self.values)

    def in_order_of_appearance(self) -> "Labels":
        """Renumbered, so that resamples do not depend on what the groups are called.

        Groups with no rows are dropped, or come last if the labels are traced.
        """
        n, codes = len(self.codes), self.codes
        if not is_traced(codes):
            first: Array = np.full(self.count, n)
            np.minimum.at(first, codes, np.arange(n))
            return Labels(inverse(np.argsort(first))[codes], int((first < n).sum()))
        codes = codes.clip(0, self.count - 1)
        first = jax.ops.segment_min(np.arange(n, dtype=np.int32), codes, self.count)
        return Labels(inverse(first.argsort())[codes], self.count)

    def sizes(self) -> Array:
        return tally(self.codes, self.count)

    def order(self) -> Array:
        """The rows, one group after another."""
        # NumPy sorts 16-bit keys by radix.
        keys = self.codes.astype(np.uint16) if self.count <= 2**16 else self.codes
        return namespace(keys).argsort(keys, stable=True).astype(np.int32)


def _factorise(labels: Any) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Codes in the labels' sorted order, where they have one."""
    array = _as_vector(labels)
    if array.dtype.kind == "O":
        numbers: dict[Any, int] = {}
        codes: Array = np.array(
            [numbers.setdefault(label, len(numbers)) for label in array], np.int32
        )
        values = list(numbers)
        present = [i for i, value in enumerate(values) if not is_missing(value)]
        try:
            present.sort(key=values.__getitem__)
        except TypeError:
            present.sort()
    else:
        distinct, codes = np.unique(array, return_inverse=True)
        values = list(distinct) if distinct.dtype.kind in "Mm" else distinct.tolist()
        missing = Column("", distinct).missing()
        present = list(range(len(values) if missing is None else int((~missing).sum())))
    renumbered = np.full(len(values), MISSING, np.int32)
    renumbered[present] = np.arange(len(present))
    return renumbered[codes], tuple(values[i] for i in present)


def _as_vector(labels: Any) -> np.ndarray:
    array = np.asarray(labels) if hasattr(labels, "__array__") else None
    if array is not None and array.ndim == 1 and not np.ma.is_masked(labels):
        # A nullable integer column turns into floats, which would merge large ids.
        if array.dtype.kind != "f" or not np.isnan(array).any():
            return array
        labels = getattr(labels, "to_pylist", getattr(labels, "to_list", array.tolist))()
    elif array is not None and array.ndim == 1:
        labels = labels.tolist()
    items = list(labels) if isinstance(labels, list | tuple | range) else [[]]
    if any(isinstance(item, list | np.ndarray | jax.Array) for item in items[:1]):
        raise TypeError(
            "Labels must be a column's name, or a vector with one label for each row, "
            f"not {labels!r:.80}."
        )
    return np.fromiter(items, object, len(items))
