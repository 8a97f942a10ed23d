"""A sample: arguments whose rows are drawn together, and any labels of those rows."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_traced, is_tracing
from jboot.inputs.arguments import Argument
from jboot.inputs.columns import Column
from jboot.inputs.holders import Holder
from jboot.inputs.labels import Labels


@dataclasses.dataclass(frozen=True)
class Sample:
    arguments: list[Argument]
    labels: dict[str, Labels] = dataclasses.field(default_factory=dict)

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

    @property
    def jax_inputs(self) -> list[Array]:
        """The arrays that the user gave as JAX's."""
        return [h.source for a in self.arguments for h in a.holders if h.source is not None]

    def matrix(self, user: str, strict: bool = True, booleans: bool = True) -> Array:
        """The columns side by side: float64 NumPy, or JAX floats if any is traced.

        Args:
            user: Who is asking, for error messages.
            strict: Whether a column that is not numeric is an error, or passed over.
        """
        for column in self.with_values(user).columns:
            if strict and not column.is_numeric:
                raise TypeError(
                    f"{user} needs numbers, but {column.not_numbers}. Convert it, or leave it out."
                )
        arrays = [array for array in self.arrays if booleans or array.dtype != bool]
        if not arrays:
            raise TypeError(f"{user} needs a column of numbers, and the data have none.")
        if any(map(is_traced, arrays)):
            xp, dtype = jnp, jnp.promote_types(jnp.result_type(*arrays, float), np.float32)
        else:
            xp, dtype = np, np.dtype(float)  # type: ignore[misc]
        parts = [xp.asarray(array, dtype).reshape(self.n, -1) for array in arrays]
        return parts[0] if len(parts) == 1 else xp.concatenate(parts, axis=1)

    def with_values(self, user: str) -> "Sample":
        if not any(column.width for column in self.columns):
            raise ValueError(
                f"{user} needs the data's values, and there are none. "
                "To see its resamples, use jboot.resamples(data, …)."
            )
        return self

    def for_user(self) -> list[Any]:
        """The arguments, for a function of the user's that is called once."""
        if is_tracing():
            arrays = iter(self.arrays)
            return [argument.for_jax(arrays) for argument in self.arguments]
        return [argument.for_host(np.arange(self.n)) for argument in self.arguments]

    def as_arrays(self) -> list[Any]:
        """Copies of the arguments, with each data frame as a dict of its columns."""
        return [a.structure.unflatten(map(Holder.as_arrays, a.holders)) for a in self.arguments]

    def map_arrays(self, change: Callable[[Column], Array]) -> "Sample":
        def change_holder(holder: Holder) -> Holder:
            columns = [Column(c.name, change(c)) if c.is_numeric else c for c in holder.columns]
            return Holder(columns, holder.labelled)

        return Sample([argument.map(change_holder) for argument in self.arguments], self.labels)

    def select(self, rows: Array) -> "Sample":
        return Sample(
            [argument.map(lambda holder: holder.select(rows)) for argument in self.arguments],
            {role: labels.select(rows) for role, labels in self.labels.items()},
        )

    def labelled(self, labels: dict[str, Labels]) -> "Sample":
        """With labels for each role, looked up if they name a column."""
        return Sample(self.arguments, {r: self._looked_up(r, each) for r, each in labels.items()})

    def without(self, names: Collection[str]) -> "Sample":
        if not names:
            return self
        return Sample([argument.without(names) for argument in self.arguments], self.labels)

    def without_label_columns(self) -> "Sample":
        return self.without([each.column for each in self.labels.values() if each.column])

    def check_size(self, least: int = 2) -> None:
        if self.n < least:
            found = "only one row" if self.n else "no rows"
            raise ValueError(f"A sample has {found}, and resampling needs at least two.")
        if self.n > checks.LARGEST_COUNT:
            raise ValueError(
                f"A sample may have up to {checks.LARGEST_COUNT:,} rows, not {self.n:,}. "
                "Use jboot.little_bootstraps or jboot.stream."
            )

    def _looked_up(self, role: str, labels: Labels) -> Labels:
        if (name := labels.column) is not None:
            found = [
                c for c in (argument.find(name) for argument in self.arguments) if c is not None
            ]
            if not found:
                columns = [column.name for column in self.columns if column.name != ""]
                raise ValueError(
                    f"The {role} are to come from column {name!r}, but the data's columns are "
                    f"{columns}. Name one of those, or pass the labels themselves."
                )
            first, *others = (Labels.of(column, labels.count) for column in found)
            if not all(first.matches(other) for other in others):
                raise ValueError(
                    f"Paired members disagree in their column {name!r}. If they are independent "
                    "samples, pass paired=False; otherwise put their rows in the same order."
                )
            labels = dataclasses.replace(first, column=name)
        if len(labels.codes) != self.n:
            raise ValueError(
                f"There are {len(labels.codes):,} labels of {role} for {self.n:,} rows. Give one "
                "for each row (a tuple, to combine columns). For independent samples, give the "
                "name of a column, or the labels of all their rows end to end."
            )
        return labels


def probe_rows(samples: list[Sample]) -> Iterator[list[np.ndarray]]:
    """Three fixed resamples, on which two ways of computing a statistic can be compared."""
    generator = np.random.default_rng(0)
    return ([generator.integers(s.n, size=s.n) for s in samples] for _ in range(3))
