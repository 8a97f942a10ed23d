"""The containers that hold columns: arrays, series and data frames."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any, NoReturn

import jax
import numpy as np

from jboot.core.arrays import Array, is_tracing
from jboot.inputs.columns import Column, to_column


@dataclasses.dataclass(frozen=True)
class Holder:
    """An array, a series or a data frame, as columns.

    Attributes:
        labelled: The series or data frame in narwhals' wrapper; None for an array.
        source: The JAX array that the user gave, if it was one.
    """

    columns: list[Column]
    labelled: Any = None
    source: jax.Array | None = None

    @property
    def is_frame(self) -> bool:
        return hasattr(type(self.labelled), "columns")

    @property
    def kind(self) -> Any:
        """Which library's rules a plain call on this would follow."""
        return None if self.labelled is None else self.labelled.implementation

    def select(self, rows: Array) -> "Holder":
        columns = [Column(name, values[rows]) for name, values in self.columns]
        return Holder(columns, None if self.labelled is None else self.labelled[rows])

    def like(self, columns: list[Column]) -> "Holder":
        """Other rows of the same columns, in this kind of container."""
        if self.labelled is None or is_tracing():
            return Holder(columns, self.labelled)
        import narwhals

        backend = self.labelled.implementation
        series = [narwhals.new_series(c.name, c.values, backend=backend) for c in columns]
        return Holder(
            columns, series[0].to_frame().with_columns(*series) if self.is_frame else series[0]
        )

    def with_columns(self, columns: Iterator[Any]) -> Any:
        return {c.name: next(columns) for c in self.columns} if self.is_frame else next(columns)

    def for_jax(self, arrays: Iterator[Any]) -> Any:
        """What a traced function receives, with the next arrays as the numeric columns."""
        held = self.with_columns(
            next(arrays) if column.is_numeric else NotNumeric(column) for column in self.columns
        )
        return Columns(held) if self.is_frame else held

    def as_arrays(self) -> Any:
        held = self.with_columns(column.values.copy() for column in self.columns)
        return Columns(held) if self.is_frame else held

    def for_host(self, rows: np.ndarray, values: Iterator[np.ndarray] | None = None) -> Any:
        """A copy of some rows in the user's own type, with any new values for numeric columns."""
        new = (
            {c.name: np.array(next(values)) for c in self.columns if c.is_numeric} if values else {}
        )
        if self.labelled is None:
            (column,) = self.columns
            return new[column.name] if new else column.values.take(rows, axis=0)
        taken = _with_values(self.labelled[rows], new).to_native()
        if self.labelled.implementation.is_pandas_like() and not _carries_data(taken.index):
            return taken.reset_index(drop=True)
        return taken

    def without(self, names: Collection[str]) -> "Holder":
        if not self.is_frame:
            return self
        columns = [column for column in self.columns if column.name not in names]
        return Holder(columns, self.labelled.drop([n for n in names if n in self.labelled.columns]))


def hold(name: str, held: Any) -> Holder:
    if isinstance(held, Holder):
        return held
    if isinstance(held, list) and any(getattr(item, "ndim", 0) for item in held[:1]):
        raise TypeError(
            "A list of arrays is ambiguous. Pass a tuple (a, b) if they are separate arguments "
            "of the statistic, or np.stack(rows) if each is one row."
        )
    if isinstance(held, jax.Array):
        return Holder([to_column(name, held)], source=held)
    if isinstance(held, np.ndarray | list | range):
        return Holder([to_column(name, held)])

    import narwhals  # Here, since it would double the time that `import jboot` adds.

    if hasattr(held, "to_struct_array") and hasattr(held, "__arrow_c_array__"):  # A record batch.
        held = narwhals.from_arrow(held, backend="pyarrow")
    labelled = narwhals.from_native(held, allow_series=True, pass_through=True)
    if isinstance(labelled, narwhals.LazyFrame):
        raise TypeError("A lazy data frame has no rows yet. Call .collect() on it first.")
    if isinstance(labelled, narwhals.DataFrame):
        return Holder([to_column(c.name, c.to_numpy()) for c in labelled.iter_columns()], labelled)
    if isinstance(labelled, narwhals.Series):
        return Holder([to_column(name or labelled.name, labelled.to_numpy())], labelled)
    return Holder([to_column(name, held)])


def _with_values(labelled: Any, new: dict[Any, np.ndarray]) -> Any:
    if not new:
        return labelled
    import narwhals

    def series(name: Any, values: np.ndarray) -> Any:
        return narwhals.new_series(name, values, backend=labelled.implementation)

    if isinstance(labelled, narwhals.DataFrame):
        return labelled.with_columns(*map(series, new, new.values()))
    # By way of a frame, which keeps a pandas index.
    frame = labelled.alias("new").to_frame().with_columns(series("new", *new.values()))
    return frame["new"].alias(labelled.name)


def _carries_data(index: Any) -> bool:
    """Other indexes only number the rows, and their repeats would make pandas misalign them."""
    return any(name is not None for name in index.names) or index.dtype.kind == "M"


class Columns(dict[Any, Any]):
    """A data frame as a traced function sees it: `frame["a"]` and `frame.a` are arrays."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a data frame under JAX has columns only, and no {name!r}")
        return self[name]


class UsedAsNumbers(TypeError):
    """A traced function did arithmetic on text or dates."""


class NotNumeric:
    """Stands for text or dates under a trace. Any use fails, which leads to the host path."""

    def __init__(self, column: Column) -> None:
        self.column = column

    def __getattr__(self, name: str) -> NoReturn:
        (self._as_numbers if hasattr(np.ndarray, name) or "jax" in name else self._otherwise)()

    def _as_numbers(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UsedAsNumbers(self.column.not_numbers)

    def _otherwise(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"JAX cannot hold {self.column.label}, whose values are not numbers")

    __eq__ = __ne__ = __iter__ = __len__ = __getitem__ = _otherwise
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __array__ = _as_numbers
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _as_numbers
