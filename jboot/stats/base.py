"""What every built-in statistic offers."""

import pkgutil
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, namespace
from jboot.core.layout import Layout, Slot
from jboot.inputs import Argument, Precision, Sample
from jboot.stats.fit import Fit
from jboot.stats.totals import Totals


class Builtin:
    """A statistic of one sample: call it as `f(*data)`, `f(*data, weights)` or with `weights=`."""

    name: str
    parameters: tuple[str, ...] = ("x",)
    accepts_infinity = False
    takes_classes = False
    # Whether it has `pairs` and `from_totals`, and so can be streamed.
    is_summed = False
    # Said when replicates fail.
    failure_hint = ""

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        raise NotImplementedError

    def output(self, arguments: list[Argument]) -> Any:
        """The output's pytree of slots. By default, one value for each column."""
        (argument,) = arguments
        return per_column(argument)

    def pairs(self, width: int) -> np.ndarray:
        """Of its columns, those whose products it needs summed, shaped (2, products)."""
        return np.zeros((2, 0), int)

    def from_totals(self, totals: Totals) -> tuple[Array, Array]:
        """An origin, and the offsets from it for each row of the sums."""
        raise NotImplementedError

    def __reduce__(self) -> Any:
        """Pickles name the public object, which cannot move."""
        return pkgutil.resolve_name, (f"jboot:stats.{self.name}",)

    def __repr__(self) -> str:
        return f"stats.{self.name}"

    def __call__(self, *data: Any, weights: Any = None) -> Any:
        arguments = list(map(Argument.of, data))
        if weights is None and len(data) > 1 and self._accepts(arguments[:-1]):
            arguments, weights = arguments[:-1], data[-1]
        given = Sample(arguments).jax_inputs
        given += [weights] * isinstance(weights, jax.Array)
        precision = Precision.of(Sample(arguments).arrays, given)
        with np.errstate(all="ignore"):
            fit, layout = self.prepare(arguments, precision.dtype)
            offset = fit.estimate() if weights is None else fit.at(_checked(weights, fit.n))
            value = (fit.origin + offset).astype(precision.dtype)
        return precision.answer(layout.unflatten(value))

    def layout(self, arguments: list[Argument]) -> Layout:
        if not self._accepts(arguments):
            hint = " To compare two samples, use stats.difference." * (len(self.parameters) == 1)
            raise TypeError(
                f"{self!r} takes ({', '.join(self.parameters)}), but the data have "
                f"{len(arguments)} member(s) and {sum(map(_width, arguments))} column(s).{hint}"
            )
        if len({argument.n for argument in arguments}) > 1:
            raise ValueError(f"{self!r} needs equal lengths, not {[a.n for a in arguments]}.")
        return Layout.of(self.output(arguments))

    def prepare(self, arguments: list[Argument], dtype: np.dtype) -> tuple[Fit, Layout]:
        layout = self.layout(arguments)
        columns = [Sample([argument]).matrix(repr(self)) for argument in arguments]
        if any(map(is_traced, columns)):
            columns = [jnp.asarray(matrix, dtype) for matrix in columns]
        if len(columns) < len(self.parameters):
            columns = [columns[0][:, :1], columns[0][:, 1:]]
        return self.fit(columns, dtype, arguments), layout

    def _accepts(self, arguments: list[Argument]) -> bool:
        return len(arguments) == len(self.parameters)


class OnPairs(Builtin):
    """One number from two columns, given as two arguments or as one table."""

    def _accepts(self, arguments: list[Argument]) -> bool:
        return len(arguments) == 2 or (len(arguments) == 1 and _width(arguments[0]) == 2)

    def output(self, arguments: list[Argument]) -> Any:
        if (width := sum(map(_width, arguments))) != 2:
            raise ValueError(f"{self!r} takes two single columns, but the data have {width}.")
        return Slot(())


class Scored(OnPairs):
    def scores(self, x: Array, y: Array) -> tuple[Array, Array]:
        """A score for each value of x and of y, whose dot product is any pairing's statistic."""
        raise NotImplementedError


def per_column(argument: Argument, leading: tuple[int, ...] = ()) -> Any:
    """Slots in the shape of one row of `argument`, after any leading axes."""
    return argument.with_columns(Slot(leading + c.values.shape[1:]) for c in argument.columns)


def _width(argument: Argument) -> int:
    return sum(column.width for column in argument.columns)


def _checked(weights: Any, n: int) -> Array:
    weights = weights if is_traced(weights) else np.asarray(weights)
    if weights.shape != (n,):
        raise ValueError(f"weights must have one entry for each of {n} rows, not {weights.shape}.")
    if not is_traced(weights) and (weights < 0).any():
        raise ValueError("weights are on the scale of counts, and cannot be negative.")
    return weights.astype(float)


def binary(column: Array, user: str) -> Array:
    """Two-class labels as 0 and 1, the larger being 1. NaN if traced labels are not that."""
    xp, low, high = namespace(column), column.min(), column.max()
    valid = ((column == low) | (column == high)).all() & (low < high)
    if not is_traced(valid) and not valid:
        found = "only one" if low == high else "more than two"
        raise ValueError(
            f"{user} needs labels of two classes, such as 0 and 1, but there are {found}."
        )
    return xp.where(valid, (column == high).astype(column.dtype), np.nan)
