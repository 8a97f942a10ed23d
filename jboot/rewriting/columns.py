"""Tall, narrow matrices as separate columns.

On a CPU, XLA vectorises along the last axis only, and its matrix products expect big matrices. So
a resample of 1,000 × 3 is handled several times faster as three vectors.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core.arrays import Array, rows_contiguous, x64_enabled
from jboot.core.interpreter import ELEMENTWISE, Interpreter
from jboot.core.tracing import Program, Traced, trace
from jboot.rewriting import least_squares

LONG = 64
_MOST_COLUMNS, _MOST_ENTRIES = 6, 36
_REDUCTIONS = {"reduce_sum": lax.add, "reduce_max": lax.max, "reduce_min": lax.min}


def by_column(function: Traced) -> Traced | None:
    """A function of `(function's constants, columns_of(its arrays))`, if it needs no matrix."""
    return _rewritten(function.program, x64_enabled())


@functools.lru_cache(maxsize=256)
def has_matrices(program: Program) -> bool:
    shapes = (getattr(x, "shape", ()) for x in (*program.input_shapes[1], *program.values()))
    return any(1 < _length(shape) < math.prod(shape) for shape in shapes)


def columns_of(arrays: list[Array]) -> list[Array]:
    return [
        column
        for array in arrays
        for column in ([array] if array.ndim == 1 else rows_contiguous(_flat_rows(array).T))
    ]


def _flat_rows(array: Array) -> Array:
    return array.reshape(len(array), -1)


@functools.lru_cache(maxsize=256)
def _rewritten(program: Program, x64: bool) -> Traced | None:
    constants, arrays = program.input_shapes
    if any(_long_axis(array.shape) != 0 or not _fits(array) for array in arrays):
        return None

    def evaluate(constants: list[Array], columns: list[list[Array]]) -> Array:
        given = [_Split.of(*each) for each in zip(columns, arrays, strict=True)]
        (output,) = _Columnwise().run(program.jaxpr, constants, given)
        return _whole(output)

    columns = [[a.update(shape=a.shape[:1])] * math.prod(a.shape[1:]) for a in arrays]
    try:
        return trace(evaluate, constants, columns)
    except _NeedsMatrix:
        return None


class _NeedsMatrix(Exception):
    """Putting the columns together again would cost all that was gained."""


@dataclasses.dataclass(frozen=True, eq=False)
class _Split:
    """An array as its vectors along the long axis; or if it has none, as its numbers.

    Attributes:
        parts: Shaped like the array, with 1 for the long axis. A number there fills a vector.
    """

    parts: np.ndarray
    aval: Any

    @classmethod
    def of(cls, parts: list[Any], aval: Any) -> "_Split":
        return cls(np.fromiter(parts, object, len(parts)).reshape(_short(aval.shape)), aval)

    @property
    def filled(self) -> np.ndarray:
        """With every part at its full length."""
        shape = tuple(size for size in self.aval.shape if size >= LONG)
        return _each(lambda part: _filled(part, shape, self.aval.dtype), self.parts)

    @functools.cached_property
    def whole(self) -> Array:
        first, *others = parts = list(self.filled.flat)
        if others and first.ndim:
            raise _NeedsMatrix
        return (jnp.stack(parts) if others else first).reshape(self.aval.shape)


class _Columnwise(Interpreter):
    products = 0

    def enter(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        avals = [atom.aval for atom in eqn.invars]
        tall = all(_fits(aval) and _long_axis(aval.shape) == 0 for aval in avals[:2])
        if not (tall and least_squares.is_called_by(eqn)):
            return super().enter(eqn, inputs)
        a, b = (list(_split(*each).filled.flat) for each in zip(inputs[:2], avals, strict=False))
        found = least_squares.solve(a, b, *map(_whole, inputs[2:]))
        return [x.reshape(var.aval.shape) for x, var in zip(found, eqn.outvars, strict=True)]

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Any]:
        avals = [atom.aval for atom in (*eqn.invars, *eqn.outvars)]
        # The exponents of `polyfit` come from an iota, and XLA simplifies those that it can see.
        if eqn.primitive.name == "iota" and avals[0].dtype.kind == "f" and avals[0].ndim == 1:
            if 0 < avals[0].size <= _MOST_COLUMNS:
                return [_Split.of(list(np.arange(avals[0].size, dtype=avals[0].dtype)), avals[0])]
        elif all(map(_fits, avals)) and (
            any(isinstance(x, _Split) for x in inputs) or any(a.size >= LONG for a in avals)
        ):
            operands = [_split(*each) for each in zip(inputs, avals, strict=False)]
            if (parts := self._by_part(eqn, operands)) is not None:
                return [_Split(np.broadcast_to(parts, _short(avals[-1].shape)), avals[-1])]
        return super().apply(eqn, list(map(_whole, inputs)))

    def _by_part(self, eqn: Any, operands: list[_Split]) -> np.ndarray | None:
        if not operands or len(eqn.outvars) != 1:
            return None
        name, params, out = eqn.primitive.name, eqn.params, eqn.outvars[0].aval
        first, short = operands[0], _short(out.shape)
        # Whether it has the same long axis as its first operand, whole.
        keeps_rows = _length(first.aval.shape) == _length(out.shape)
        if name in ELEMENTWISE:
            parts = [x.filled if name in ("select_n", "clamp") else x.parts for x in operands]
            return _each(lambda *xs: Interpreter.apply(self, eqn, list(xs))[0], *parts)
        if name in _REDUCTIONS:
            return _reduced(first, params["axes"], name)
        if name == "dot_general":
            # Each is a pass over memory, and past this many a matrix product does better.
            self.products += out.size * (out.size < LONG <= first.aval.size)
            if self.products > _MOST_ENTRIES:
                raise _NeedsMatrix
            return _product(first, operands[1], params["dimension_numbers"], out)
        if name == "broadcast_in_dim":
            sizes = dict(zip(params["broadcast_dimensions"], first.parts.shape, strict=True))
            return first.parts.reshape([sizes.get(axis, 1) for axis in range(out.ndim)])
        if name == "transpose":
            return first.parts.transpose(params["permutation"])
        if name == "squeeze" or (name == "reshape" and params["dimensions"] is None):
            same = [n for n in first.aval.shape if n > 1] == [n for n in out.shape if n > 1]
            return first.parts.reshape(short) if same else None
        if name == "slice" and keeps_rows:
            steps = params["strides"] or [1] * out.ndim
            return first.parts[
                tuple(map(slice, params["start_indices"], params["limit_indices"], steps))
            ]
        if name == "concatenate" and out.shape[params["dimension"]] < LONG:
            return np.concatenate([x.parts for x in operands], params["dimension"])
        if name == "stack":
            return np.stack([x.parts for x in operands], params["axis"])
        return None


def _reduced(operand: _Split, axes: tuple[int, ...], name: str) -> np.ndarray:
    parts = operand.parts
    if _long_axis(operand.aval.shape) in axes:
        parts = _each(lambda part: getattr(lax, name)(part, (0,)), operand.filled)
    return _folded(_REDUCTIONS[name], parts, axes)


def _product(left: _Split, right: _Split, numbers: Any, out: Any) -> np.ndarray | None:
    (ours, theirs), (batch, _) = numbers
    alike = left.aval.dtype == right.aval.dtype == out.dtype and out.dtype.kind == "f"
    if batch or len(ours) != 1 or not alike:
        return None
    a, b = np.moveaxis(left.filled, ours[0], -1), np.moveaxis(right.filled, theirs[0], -1)
    products = _each(lax.mul, a.reshape(*a.shape[:-1], *[1] * (b.ndim - 1), -1), b)
    if left.aval.shape[ours[0]] >= LONG:
        products = _each(jnp.sum, products)
    return _folded(lax.add, products, (products.ndim - 1,))


def _folded(combine: Callable[..., Any], parts: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    for axis in sorted(axes, reverse=True):
        layers = [np.moveaxis(parts, axis, 0)[i, ...] for i in range(parts.shape[axis])]
        parts = _each(lambda *xs: functools.reduce(combine, xs), *layers)
    return parts


def _each(function: Callable[..., Any], *parts: np.ndarray) -> np.ndarray:
    together = np.broadcast_arrays(*parts)
    found = map(function, *(each.flat for each in together))
    return np.fromiter(found, object, together[0].size).reshape(together[0].shape)


def _split(value: Any, aval: Any) -> _Split:
    if isinstance(value, _Split):
        return value
    if not aval.shape:
        return _Split.of([value], aval)
    if (axis := _long_axis(aval.shape)) is None:
        return _Split.of(list(jnp.ravel(value)), aval)
    return _Split.of(columns_of([jnp.moveaxis(value, axis, 0)]), aval)


def _whole(value: Any) -> Array:
    return value.whole if isinstance(value, _Split) else value


def _filled(part: Any, shape: tuple[int, ...], dtype: Any) -> Array:
    return jnp.broadcast_to(jnp.asarray(part, dtype), shape)


def _long_axis(shape: tuple[int, ...]) -> int | None:
    return next((axis for axis, size in enumerate(shape) if size >= LONG), None)


def _length(shape: tuple[int, ...]) -> int:
    return math.prod(size for size in shape if size >= LONG)


def _short(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(1 if size >= LONG else size for size in shape)


def _fits(aval: Any) -> bool:
    if not isinstance(aval, jax.core.ShapedArray) or not isinstance(aval.dtype, np.dtype):
        return False
    long = [size for size in aval.shape if size >= LONG]
    most = _MOST_COLUMNS if long else _MOST_ENTRIES
    return len(long) <= 1 and 0 < math.prod(_short(aval.shape)) <= most
