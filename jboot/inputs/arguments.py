"""One argument of a statistic: an array or a table."""

import dataclasses
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any

import numpy as np

from jboot.core import trees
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

    def for_host(self, rows: np.ndarray, values: Iterator[np.ndarray] | None = None) -> Any:
        return self.structure.unflatten([holder.for_host(rows, values) for holder in self.holders])

    def find(self, name: str) -> Any:
        """The column of that name, as close as possible to how the user holds it; or None."""
        for holder in (
            self.holders if self.structure.num_nodes > 1 or self.holders[0].is_frame else ()
        ):
            for column in holder.columns:
                if holder.is_frame and column.name == name:
                    return holder.labelled[name]
                if not holder.is_frame and f".{column.name}".endswith(f".{name}"):
                    return column.values
        return None

    def with_names(self, names: list[Any]) -> "Argument":
        """A flat table's columns of those names, in that order; or itself, if it lacks any."""
        places = {column.name: place for place, column in enumerate(self.columns)}
        if not names or not all(isinstance(n, Hashable) and n in places for n in names):
            return self
        (first, *_), chosen = self.holders, [places[name] for name in names]
        if first.is_frame and self.structure.num_nodes == 1:
            columns = [first.columns[place] for place in chosen]
            return Argument(self.structure, [Holder(columns, first.labelled[:, chosen])])
        table = self.structure.unflatten(self.holders)
        if not isinstance(table, dict) or not len(table) == len(self.holders) == len(places):
            return self
        items = list(table.items())
        return Argument.of(dict(items[place] for place in chosen))

    def without(self, names: Collection[str]) -> "Argument":
        return Argument.of(_without(self.structure.unflatten(self.holders), names))


def _is_holder(node: Any) -> bool:
    return node is None or isinstance(node, list)


def _without(node: Any, names: Collection[str]) -> Any:
    if isinstance(node, Holder):
        return node.without(names)
    if isinstance(node, dict):
        return {key: _without(item, names) for key, item in node.items() if key not in names}
    return tuple(_without(item, names) for item in node) if type(node) is tuple else node
