"""A shortcut for users' functions that sort a column of the resample, as quantiles and ranks do.

The column is sorted once. A resample then only has to put its rows' ranks in order, and those are
small integers, which sort several times faster than float64.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, take
from jboot.core.interpreter import Interpreter
from jboot.core.segments import inverse, pick, running_total, tally
from jboot.core.tracing import Program, Traced
from jboot.core.trees import Value, static
from jboot.draws.subsets import stable_order
from jboot.stats.ordered import dense_ranks

_KEEP_FALSE = {"reduce_or", "broadcast_in_dim", "reshape", "squeeze"}


class Ranked(Value):
    """
    Attributes:
        ranks: For each row, the first place in `ascending` that holds its value.
        by_counting: Whether to avoid sorts, which are slow where XLA must do them on a CPU.
    """

    ascending: Array
    ranks: Array
    by_counting: bool = static()

    @classmethod
    def of(cls, column: Array, by_counting: bool) -> "Ranked":
        order, distinct, count = dense_ranks(column)
        sizes = tally(distinct, count)
        ranks = pick(sizes.cumsum() - sizes, distinct)
        narrow = len(column) <= 2**16 and not by_counting
        return cls(column[order], ranks.astype(np.uint16 if narrow else np.int32), by_counting)

    def sorted_at(self, rows: Array) -> Array:
        ranks = take(self.ranks, rows)
        if not self.by_counting:
            return take(self.ascending, lax.sort(ranks, is_stable=False).astype(np.int32))
        # The rank at each place is the number of ranks that have been used up by then.
        ends = running_total(tally(ranks, len(self.ranks)), jnp.int32)
        return take(self.ascending, running_total(tally(ends, len(rows)), jnp.int32))

    def order_at(self, rows: Array) -> Array:
        """A stable `argsort`."""
        ranks = take(self.ranks, rows)
        if max(len(self.ranks), len(rows)) > 2**16:
            return stable_order(ranks)
        packed = ranks.astype(jnp.uint32) << 16 | jnp.arange(len(rows), dtype=jnp.uint32)
        return (lax.sort(packed, is_stable=False) & 0xFFFF).astype(jnp.int32)


# The number of one of a function's arrays → its ranks, and the rows in this resample
Source = Callable[[int], tuple[Any, Array]]


def call(function: Traced, arrays: list[Array], first: int, source: Source) -> Array:
    """`function(arrays)`, of which those from `first` on are resampled columns."""
    return _Shortcut(arrays[first:], source).call(function, arrays)


@functools.lru_cache(maxsize=256)
def columns_sorted_by(program: Program, first: int) -> frozenset[int]:
    found = set()

    def dry_run(constants: list[Array], arrays: list[Array]) -> Array:
        def note(number: int) -> tuple[Ranked, Array]:
            found.add(number)
            rows = jnp.zeros(len(arrays[first + number]), jnp.int32)
            return Ranked(arrays[first + number], rows, False), rows

        return call(Traced(constants, program), arrays, first, note)

    if program.sorts:
        jax.eval_shape(dry_run, *program.input_shapes)
    return frozenset(found)


class _Shortcut(Interpreter):
    """Follows each column to its sort, past the guard against NaN, which has been refused.

    The sets hold ids of arrays: all False; counting up from 0; and in some order, counting up.
    """

    def __init__(self, columns: list[Array], source: Source) -> None:
        super().__init__()
        self.source = source
        self.numbers = {id(column): i for i, column in enumerate(columns) if column.ndim == 1}
        self.false: set[int] = set()
        self.counting: set[int] = set()
        self.orders: set[int] = set()

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        name, first = eqn.primitive.name, id(inputs[0]) if inputs else 0
        if name == "select_n" and first in self.false:
            return [inputs[1]]
        if name == "sort" and eqn.params["num_keys"] == 1 and (found := self._sorted(*inputs)):
            found = [x.astype(like.dtype) for x, like in zip(found, inputs, strict=True)]
            each = zip(inputs[1:], found[1:], strict=True)
            self.orders |= {id(moved) for x, moved in each if id(x) in self.counting}
            return found
        outputs = super().apply(eqn, inputs)
        is_nan_test = name == "ne" and first in self.numbers and inputs[0] is inputs[1]
        if is_nan_test or (name in _KEEP_FALSE and first in self.false):
            self.false.add(id(outputs[0]))
        if name == "iota" and outputs[0].ndim == 1 and outputs[0].dtype in (np.int32, np.int64):
            self.counting.add(id(outputs[0]))
        if name == "convert_element_type" and first in self.numbers:
            before, after = inputs[0].dtype, outputs[0].dtype
            # Integers become floats for a quantile, which keeps their order.
            if before == after or (before.kind != "f" and after.kind == "f"):
                self.numbers[id(outputs[0])] = self.numbers[first]
        return outputs

    def _sorted(self, keys: Array, *others: Array) -> list[Array] | None:
        if id(keys) in self.orders:
            ascending, order = jnp.arange(len(keys)), inverse(keys.astype(jnp.int32))
        elif id(keys) in self.numbers:
            ranked, rows = self.source(self.numbers[id(keys)])
            if not others:
                return [ranked.sorted_at(rows)]
            ascending = take(keys, order := ranked.order_at(rows))
        else:
            return None
        return [ascending, *(order if id(x) in self.counting else take(x, order) for x in others)]
