"""Arguments of a statistic, and samples: arguments whose rows are drawn together."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jboot.core import checks, trees
from jboot.core.arrays import Array
from jboot.inputs.columns import Column
from jboot.inputs.holders import Holder, hold


@dataclasses.dataclass(frozen=True)
class Argument:
    """A pytree of holders with the same number of rows."""

    structure: Any
    holders: list[Holder]

    @classmethod
    def of(cls, tree: Any) -> "Argument":
        names, leaves, structure = trees.flatten(tree, is_leaf=_is_holder)
        argument = cls(structure, list(map(hold, names, leaves)))
        if not argument.columns:
            raise ValueError("The data have no columns.")
        if len({len(column.values) for column in argument.columns}) > 1:
            lengths = ", ".join(f"{c.name}: {len(c.values):,}" for c in argument.columns)
            raise ValueError(
                f"The columns of a table need the same number of rows, but have {lengths}. "
                "For separate samples, pass a tuple: (a, b)."
            )
        return argument

    @property
    def columns(self) -> list[Column]:
        return [column for holder in self.holders for column in holder.columns]

    @property
    def n(self) -> int:
        return len(self.columns[0].values)

    @property
    def is_vector(self) -> bool:
        """Whether this is a bare one-dimensional array or series, rather than a table."""
        bare = self.structure.num_nodes == 1 and not self.holders[0].is_frame
        return bare and self.columns[0].values.ndim == 1

    def map(self, change: Callable[[Holder], Holder]) -> "Argument":
        return Argument(self.structure, list(map(change, self.holders)))

    def members(self) -> "list[Argument] | None":
        """The members of a tuple; None for anything else."""
        if (self.structure.node_data() or [None])[0] is not tuple:
            return None
        holders = iter(self.holders)
        return [
            Argument(child, [next(holders) for _ in range(child.num_leaves)])
            for child in self.structure.children()
        ]

    def for_jax(self, arrays: Iterator[Any]) -> Any:
        return self.structure.unflatten([holder.for_jax(arrays) for holder in self.holders])

    def with_columns(self, columns: Iterator[Any]) -> Any:
        """This structure around the next items, one for each column. Frames become dicts."""
        return self.structure.unflatten([holder.with_columns(columns) for holder in self.holders])

    def for_host(self, rows: np.ndarray) -> Any:
        return self.structure.unflatten([holder.for_host(rows) for holder in self.holders])


@dataclasses.dataclass(frozen=True)
class Sample:
    """Arguments whose rows are drawn together."""

    arguments: list[Argument]

    @classmethod
    def of_size(cls, n: int) -> "Sample":
        """n rows with nothing in them."""
        return cls([Argument.of(np.empty((n, 0)))])

    @property
    def n(self) -> int:
        return self.arguments[0].n

    @property
    def columns(self) -> list[Column]:
        return [column for argument in self.arguments for column in argument.columns]

    @property
    def arrays(self) -> list[Array]:
        """The numeric columns."""
        return [column.values for column in self.columns if column.is_numeric]

    def map_arrays(self, change: Callable[[Column], Array]) -> "Sample":
        def change_holder(holder: Holder) -> Holder:
            columns = [Column(c.name, change(c)) if c.is_numeric else c for c in holder.columns]
            return Holder(columns, holder.labelled)

        return dataclasses.replace(self, arguments=[a.map(change_holder) for a in self.arguments])

    def select(self, rows: Array) -> "Sample":
        return Sample([a.map(lambda holder: holder.select(rows)) for a in self.arguments])

    def check_size(self) -> None:
        if self.n < 2:
            found = "only one row" if self.n else "no rows"
            raise ValueError(f"A sample has {found}, and resampling needs at least two.")
        checks.count("The number of rows", self.n)


def _is_holder(node: Any) -> bool:
    return node is None or isinstance(node, list)
