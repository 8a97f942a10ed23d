"""What every built-in statistic offers."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, fused, is_traced, is_tracing, namespace, pad_rows
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout, Slot
from jboot.inputs import Argument, Sample
from jboot.schemes.sampler import Sampler


class Fit:
    """A built-in, prepared for one sample.

    Values are flat vectors of offsets from `origin`. Keeping the two apart preserves a spread
    that is small beside the value itself. A subclass defines `weighted`; the rest have defaults.
    """

    origin: Array = 0.0
    # For each value, the probability of the quantile that it is, if they are quantiles.
    probabilities: tuple[float, ...] = ()

    def __init__(self, columns: list[Array], dtype: np.dtype) -> None:
        """
        Args:
            columns: One matrix for each argument: float64 NumPy, or JAX under a trace.
            dtype: The precision of kernels.
        """
        self.columns, self.dtype, self.n = columns, dtype, len(columns[0])

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        """The definition: a pytree function of `rows` weights, zero past the sample's end."""
        raise NotImplementedError

    def estimate(self) -> Array:
        return self.weighted(self.n)(namespace(*self.columns).ones(self.n, np.int32))

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        """`alone` says that no other output shares the resamples, so any exact sampler will do."""
        weights, rows = sampler.weigher()
        function = Partial(_compose, self.narrow(self.weighted(rows)), weights)
        values = rows * sum(matrix.shape[1] for matrix in self.columns)
        return Kernel(function, 2 * values * self.dtype.itemsize, 8 * values)

    def leave_one_out(self) -> Array | None:
        """How the value changes without each row in turn; None if that has no closed form."""
        return None

    def narrow(self, tree: Any) -> Any:
        """The floating-point arrays of `tree`, in the precision of kernels."""

        def cast(leaf: Any) -> Any:
            is_float = getattr(leaf, "dtype", np.dtype(int)).kind == "f"
            return leaf.astype(self.dtype, copy=False) if is_float else leaf

        return jax.tree.map(cast, tree)


class Builtin:
    """A statistic of one sample: call it as `f(*data)`, `f(*data, weights)` or with `weights=`."""

    name: str
    parameters: tuple[str, ...] = ("x",)
    accepts_infinity = False

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        raise NotImplementedError

    def output(self, arguments: list[Argument]) -> Any:
        """The output's pytree of slots. By default, one value for each column."""
        (argument,) = arguments
        return per_column(argument)

    def __repr__(self) -> str:
        return f"stats.{self.name}"

    def __call__(self, *data: Any, weights: Any = None) -> Any:
        arguments = list(map(Argument.of, data))
        if weights is None and len(data) > 1 and self._accepts(arguments[:-1]):
            arguments, weights = arguments[:-1], data[-1]
        arrays = Sample(arguments).arrays
        given = [h.source for a in arguments for h in a.holders if h.source is not None]
        xp = namespace(*given, weights)
        single = all(array.dtype != np.float64 for array in arrays) and np.float32 in [
            array.dtype for array in arrays
        ]
        dtype = np.dtype("f4" if single else "f8")
        dtype = dtype if xp is np else jax.dtypes.canonicalize_dtype(dtype)
        with np.errstate(all="ignore"):
            fit, layout = self.prepare(arguments, dtype, xp)
            if weights is None:
                offset = fit.estimate()
            else:
                offset = fit.weighted(fit.n)(_checked_weights(xp.asarray(weights), fit.n))
            return layout.unflatten(xp.asarray(fit.origin + offset, dtype))

    def prepare(self, arguments: list[Argument], dtype: np.dtype, xp: Any) -> tuple[Fit, Layout]:
        if not self._accepts(arguments):
            hint = " To compare two samples, use stats.difference." * (len(self.parameters) == 1)
            raise TypeError(
                f"{self!r} takes ({', '.join(self.parameters)}), but the data have "
                f"{len(arguments)} member(s) and {sum(map(_width, arguments))} column(s).{hint}"
            )
        if len({argument.n for argument in arguments}) > 1:
            raise ValueError(f"{self!r} needs equal lengths, not {[a.n for a in arguments]}.")
        columns = [self._matrix(a, np.float64 if xp is np else dtype, xp) for a in arguments]
        if len(columns) < len(self.parameters):
            columns = [columns[0][:, :1], columns[0][:, 1:]]
        return self.fit(columns, dtype, arguments), Layout.of(self.output(arguments))

    def _accepts(self, arguments: list[Argument]) -> bool:
        if len(self.parameters) == 2 and len(arguments) == 1:
            return _width(arguments[0]) == 2
        return len(arguments) == len(self.parameters)

    def _matrix(self, argument: Argument, dtype: Any, xp: Any) -> Array:
        parts = []
        for column in argument.columns:
            if not column.is_numeric:
                raise TypeError(
                    f"{self!r} needs numbers, but {column.label} holds text, dates or objects "
                    f"such as {column.values.flat[0]!r}. Convert it, or leave it out."
                )
            parts.append(xp.asarray(column.values, dtype).reshape(argument.n, -1))
        return parts[0] if len(parts) == 1 else xp.concatenate(parts, axis=1)


class OnPairs(Builtin):
    """One number from two columns, given as two arguments or as one table."""

    def output(self, arguments: list[Argument]) -> Any:
        if (width := sum(map(_width, arguments))) != 2:
            raise ValueError(f"{self!r} takes two single columns, but the data have {width}.")
        return Slot(())


def per_column(argument: Argument, leading: tuple[int, ...] = ()) -> Any:
    """Slots in the shape of one row of `argument`, after any leading axes."""
    return argument.with_columns(Slot(leading + c.values.shape[1:]) for c in argument.columns)


@fused
def changes(values: Array, estimate: Array) -> Array:
    """Jackknife values less the estimate; zero where they differ only by rounding."""
    xp = namespace(values, estimate)
    change = values - estimate
    rounding = 4 * xp.finfo(values.dtype).eps * xp.abs(estimate)
    return xp.where((xp.abs(change) <= rounding).all(axis=0), 0, change)


def padded(table: Array) -> Array:
    """Rows of zeros added so that samples of similar length share a compiled kernel."""
    return table if is_tracing() else pad_rows(table, bucket(max(len(table), 4096)))


def _width(argument: Argument) -> int:
    return sum(column.width for column in argument.columns)


def _checked_weights(weights: Array, n: int) -> Array:
    if weights.shape != (n,):
        raise ValueError(f"weights must have one entry for each of {n} rows, not {weights.shape}.")
    if not is_traced(weights) and (np.asarray(weights) < 0).any():
        raise ValueError("weights are on the scale of counts, and cannot be negative.")
    return weights.astype(jnp.int32) if weights.dtype == bool else weights


def _compose(outer: Callable[[Any], Any], inner: Callable[[Array], Any], replicate: Array) -> Any:
    return outer(inner(replicate))
