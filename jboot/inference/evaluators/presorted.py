"""A shortcut for users' functions that sort a column of the resample, as quantiles do.

A sorted resample is the sorted column at the resample's sorted ranks, and ranks are small
integers, which sort several times faster than float64.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax

from jboot.core.arrays import Array, namespace, take
from jboot.core.interpreter import Interpreter
from jboot.core.tracing import Program, Traced
from jboot.core.trees import Value


class Ranked(Value):
    ascending: Array
    ranks: Array

    @classmethod
    def of(cls, column: Array) -> "Ranked":
        xp, n = namespace(column), len(column)
        order = xp.argsort(column)
        ranks = xp.argsort(order).astype(np.uint16 if n <= 2**16 else np.int32)
        return cls(column[order], ranks)

    def sorted_at(self, rows: Array) -> Array:
        ranks = lax.sort(take(self.ranks, rows), is_stable=False)
        return take(self.ascending, ranks.astype(np.int32))


def call(function: Traced, columns: list[Array], sorted_column: Callable[[int], Array]) -> Array:
    """`function(columns)`, which asks `sorted_column(i)` instead of sorting column i."""
    interpreter = _Shortcut(columns, sorted_column)
    return interpreter.run(function.program.jaxpr, function.typed_constants, columns)[0]


@functools.lru_cache(maxsize=256)
def columns_sorted_by(program: Program) -> frozenset[int]:
    found = set()

    def dry_run(constants: list[Array], columns: list[Array]) -> Array:
        def note(number: int) -> Array:
            found.add(number)
            return columns[number]

        return call(Traced(constants, program), columns, note)

    if program.sorts:
        jax.eval_shape(dry_run, *program.input_shapes)
    return frozenset(found)


class _Shortcut(Interpreter):
    """Follows each column to its sort, past the guard against NaN, which the data never hold."""

    def __init__(self, columns: list[Array], sorted_column: Callable[[int], Array]) -> None:
        super().__init__()
        self.sorted_column = sorted_column
        self.numbers = {id(column): i for i, column in enumerate(columns) if column.ndim == 1}
        self.false: set[int] = set()

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        name, first = eqn.primitive.name, id(inputs[0]) if inputs else 0
        if name == "select_n" and first in self.false:
            return [inputs[1]]
        if name == "sort" and len(inputs) == 1 and first in self.numbers:
            return [self.sorted_column(self.numbers[first]).astype(inputs[0].dtype)]
        outputs = super().apply(eqn, inputs)
        is_nan_test = name == "ne" and first in self.numbers and inputs[0] is inputs[1]
        if is_nan_test or (name in ("reduce_or", "broadcast_in_dim") and first in self.false):
            self.false.add(id(outputs[0]))
        if name == "convert_element_type" and first in self.numbers:
            before, after = inputs[0].dtype, outputs[0].dtype
            # Integers become floats for a quantile, which keeps their order.
            if before == after or (before.kind != "f" and after.kind == "f"):
                self.numbers[id(outputs[0])] = self.numbers[first]
        return outputs
