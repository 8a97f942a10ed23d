"""Functions that see a resample only through sums and central moments.

Such a function needs no resample in memory. It is a table with terms for each row, the sums of
that table over the rows drawn, and a last step from those sums, just as a built-in is.
"""

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, magnitude, x64_enabled
from jboot.core.interpreter import ELEMENTWISE, Interpreter
from jboot.core.tracing import Program, Traced, trace
from jboot.stats.sums import rough_median

_HIGHEST_MOMENT = 4
# The size of the largest deviation in a table. Its fourth power can still be summed, and so those
# of ordinary rows do not vanish beside an outlier.
_HEADROOM = {"float32": 2.0**20, "float64": 2.0**240}


class Summed(NamedTuple):
    """
    Attributes:
        terms: `(constants, columns)` → a table for each sample, and each vector's centre and unit.
        finish: `(constants, centres, sums for each sample)` → the function's value.
    """

    terms: Traced
    finish: Traced


def as_sums(function: Traced, owners: tuple[int, ...]) -> Summed | None:
    """For a function from `by_column`. `owners` gives the sample of each column."""
    return _as_sums(function.program, owners, x64_enabled())


@functools.lru_cache(maxsize=256)
def _as_sums(program: Program, owners: tuple[int, ...], x64: bool) -> Summed | None:
    own, arguments = program.input_shapes
    constants, shapes = [*own, *arguments[: -len(owners)]], arguments[-len(owners) :]

    def evaluate(constants: list[Array], columns: list[Array], found: _Moments) -> Any:
        rows = [_Rows(*each) for each in zip(owners, columns, strict=True)]
        return found.run(program.jaxpr, constants[: len(own)], [*constants[len(own) :], *rows])[0]

    def terms(constants: list[Array], columns: list[Array]) -> Any:
        output = evaluate(constants, columns, found := _Moments(max(owners) + 1))
        types = {term.dtype for table in found.tables for term in table.values()}
        if not isinstance(output, _Summary) or len(types) != 1 or not all(found.tables):
            raise _NeedsRows
        tables = [jnp.stack(list(table.values()), axis=1) for table in found.tables]
        return tables, jnp.array(list(found.centres.values()))

    def finish(constants: list[Array], centres: Array, sums: list[Array]) -> Array:
        # Nothing that is computed from these rows is used.
        columns = [jnp.zeros(shape.shape, shape.dtype) for shape in shapes]
        return evaluate(constants, columns, _Moments(len(sums), centres, sums)).value

    try:
        first = trace(terms, constants, shapes)
    except _NeedsRows:
        return None
    *tables, centres = (var.aval for var in first.program.jaxpr.outvars)
    sums = [table.update(shape=table.shape[1:]) for table in tables]
    return Summed(first, trace(finish, constants, centres, sums))


class _NeedsRows(Exception):
    pass


@dataclasses.dataclass(frozen=True, eq=False)
class _Rows:
    """A vector whose entries each follow from one row. `values` has them for the data."""

    sample: int | None
    values: Array


@dataclasses.dataclass(frozen=True, eq=False)
class _Deviations:
    """The product of some vectors, each standardised and less its own mean.

    Attributes:
        scalings: Operations and numbers to apply to it. In one product those could overflow.
    """

    factors: tuple[_Rows, ...]
    scalings: tuple[tuple[Callable[..., Array], Array], ...]

    def scaled(self, value: Array) -> Array:
        for operation, number in self.scalings:
            value = operation(value, number)
        return value


@dataclasses.dataclass(frozen=True, eq=False)
class _Summary:
    """A value that depends on the resample, through its sums alone."""

    value: Array
    sum_of: _Rows | None = None
    mean_of: _Rows | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class _Unknown:
    """Depends on the resample in some other way."""


class _Moments(Interpreter):
    """With no `sums`, it only collects the terms. Values outside these classes are constants."""

    def __init__(self, samples: int, centres: Array = None, sums: Any = None) -> None:
        super().__init__()
        self.given_centres, self.sums = centres, sums
        self.centres: dict[_Rows, Any] = {}
        self.tables: list[dict[Any, Array]] = [{} for _ in range(samples)]

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Any]:
        name, kinds = eqn.primitive.name, {type(x) for x in inputs}
        if not kinds & {_Rows, _Deviations, _Unknown} and not eqn.effects:
            return self._of_summaries(eqn, inputs)
        found: Any = None
        if name == "reduce_sum" and eqn.outvars[0].aval.dtype.name in _HEADROOM:
            found = self._sum(*inputs)
        elif name in ELEMENTWISE and _Unknown not in kinds:
            if not kinds & {_Deviations, _Summary}:
                found = self._of_rows(eqn, inputs)
            else:
                found = self._centred(*inputs) if name == "sub" else _multiplied(eqn, *inputs)
        return [found or _Unknown()] * len(eqn.outvars)

    def _of_summaries(self, eqn: Any, inputs: list[Any]) -> list[Any]:
        name, out = eqn.primitive.name, eqn.outvars[0].aval
        outputs = super().apply(eqn, [x.value if isinstance(x, _Summary) else x for x in inputs])
        if not any(isinstance(x, _Summary) for x in inputs):
            is_fill = name == "broadcast_in_dim" and not np.shape(inputs[0]) and out.size > 1
            return [_Rows(None, outputs[0])] if is_fill and out.ndim == 1 else outputs
        summed = getattr(inputs[0], "sum_of", None)
        if name == "div" and summed and _is_number(inputs[1], len(summed.values)):
            return [_Summary(outputs[0], mean_of=summed)]
        if name == "convert_element_type" and eqn.invars[0].aval.dtype == out.dtype:
            return [dataclasses.replace(inputs[0], value=outputs[0])]
        return list(map(_Summary, outputs))

    def _of_rows(self, eqn: Any, inputs: list[Any]) -> _Rows | None:
        samples = {x.sample for x in inputs if isinstance(x, _Rows)} - {None}
        # A constant vector goes by position in the resample, and not with the rows.
        if len(samples) > 1 or any(np.shape(x) for x in inputs if not isinstance(x, _Rows)):
            return None
        (values,) = super().apply(eqn, [x.values if isinstance(x, _Rows) else x for x in inputs])
        return _Rows(next(iter(samples), None), values)

    def _centred(self, vector: Any, centre: Any) -> _Deviations | None:
        is_own_mean = isinstance(centre, _Summary) and centre.mean_of is vector
        return self._deviations(vector) if is_own_mean else None

    def _deviations(self, vector: _Rows) -> _Deviations:
        headroom, unit = _HEADROOM[vector.values.dtype.name], self.centres[vector][1]
        return _Deviations((vector,), ((jnp.divide, headroom), (jnp.multiply, unit)))

    def _sum(self, vector: Any) -> _Summary | None:
        if isinstance(vector, _Deviations):
            return _Summary(vector.scaled(self._central(vector.factors)))
        if not isinstance(vector, _Rows) or vector.sample is None:
            return None
        total = self._total((vector,))
        shift = len(vector.values) * self.centres[vector][0]
        return _Summary(self._deviations(vector).scaled(total) + shift, sum_of=vector)

    def _central(self, factors: tuple[_Rows, ...]) -> Array:
        """Σ Π (z − mean of z), multiplied out.

        Little cancels: z is centred on a median, and that lies within a standard deviation or so
        of the mean of any resample of all the rows.
        """
        n, total = len(factors[0].values), 0
        for keeps in itertools.product([True, False], repeat=len(factors)):
            kept = tuple(itertools.compress(factors, keeps))
            means = [-self._total((f,)) / n for f, k in zip(factors, keeps, strict=True) if not k]
            total += math.prod(means, start=self._total(kept) if kept else n)
        return total

    def _total(self, factors: tuple[_Rows, ...]) -> Array:
        """The sum of the product of those vectors, each standardised."""
        sample, name = factors[0].sample or 0, frozenset(collections.Counter(factors).items())
        table = self.tables[sample]
        if name not in table:
            table[name] = math.prod(map(self._standardised, factors))
        return table[name][0] if self.sums is None else self.sums[sample][list(table).index(name)]

    def _standardised(self, vector: _Rows) -> Array:
        """Less a fixed centre, and in a unit that keeps its powers from overflowing."""
        if vector not in self.centres and self.sums is not None:
            self.centres[vector] = self.given_centres[len(self.centres)]
        elif vector not in self.centres:
            finite = jnp.where(jnp.isfinite(vector.values), vector.values, 0)
            middle = rough_median(finite)
            self.centres[vector] = middle, magnitude(finite - middle, axis=0)
        centre, unit = self.centres[vector]
        return (vector.values - centre) / unit * _HEADROOM[unit.dtype.name]


def _multiplied(eqn: Any, first: Any, second: Any = None, *_: Any) -> _Deviations | None:
    name, params = eqn.primitive.name, eqn.params
    if name == "mul" and not isinstance(first, _Deviations):
        first, second = second, first
    if not isinstance(first, _Deviations):
        return None
    scaling: dict[str, Callable[..., Any]] = {"mul": jnp.multiply, "div": jnp.divide}
    number = second.value if isinstance(second, _Summary) else second
    if name in scaling and not isinstance(second, _Rows | _Deviations) and not np.shape(number):
        if len(first.factors) > 1:
            return _Deviations(first.factors, (*first.scalings, (scaling[name], number)))
        headroom, (times, unit) = first.scalings
        return _Deviations(first.factors, (headroom, (times, scaling[name](unit, number))))
    if name == "mul" and isinstance(second, _Deviations):
        both = [first, second]
    else:
        both = [first] * {"square": 2, "integer_pow": params.get("y", 0)}.get(name, 0)
    factors = tuple(factor for each in both for factor in each.factors)
    if len({factor.sample for factor in factors}) != 1 or len(factors) > _HIGHEST_MOMENT:
        return None
    return _Deviations(factors, tuple(step for each in both for step in each.scalings))


def _is_number(value: Any, number: int) -> bool:
    return (
        not isinstance(value, _Summary) and not is_traced(value) and np.array_equal(value, number)
    )
