"""Evaluating a user's JAX function: traced once for each call, and batched by the engine."""

import copy
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_tracing, pad_rows
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout, ravel
from jboot.core.tracing import Traced, trace
from jboot.inference.evaluators import ragged
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inputs import Data
from jboot.rewriting import smoothness
from jboot.rewriting.kernels import Arrays, kernel_for
from jboot.schemes.sampler import Sampler
from jboot.stats.functions import Function


class CompiledEvaluator(Evaluator):
    """Constructing one traces the function, and raises whatever that raises."""

    def __init__(self, statistic: Function, data: Data, setting: Setting) -> None:
        super().__init__(data, setting)
        self.statistic, self.name = statistic, statistic.name
        self.arrays = [sample.arrays for sample in data.samples]
        self._traces: dict[Hashable, Traced] = {}
        self.function = self.traced(self.prepared(self.arrays, self.originals())[0])

    @functools.cached_property
    def estimate(self) -> Array:
        return self._run(self.arrays, self.originals(), range(1))[0]

    def at(self, rows: list[np.ndarray]) -> Array:
        """The values on n chosen rows of each sample, with all weights 1."""
        arrays = [[x[chosen] for x in xs] for xs, chosen in zip(self.arrays, rows, strict=True)]
        return self._run(arrays, self.originals(), range(1))[0]

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        if (
            self.statistic.takes_weights
            or all(s.size is not None for s in samplers)
            or is_tracing()
        ):
            return self._run(self.arrays, samplers, numbers)
        with self.data.precision.context():
            return ragged.replicates(self, samplers, numbers)

    def moved_to(self, pool: Data) -> Evaluator:
        twin: Any = super().moved_to(pool)
        # Booleans stay numbers, if they had to become that.
        twin.arrays = jax.tree.map(
            lambda new, old: new.astype(old.dtype) if new.dtype == bool else new,
            [sample.arrays for sample in pool.samples],
            self.arrays,
        )
        return twin

    @functools.cached_property
    def is_smooth(self) -> bool:  # type: ignore[override]
        sizes = frozenset(aval.shape[0] for aval in self.function.program.input_shapes[1])
        return smoothness.is_smooth(self.function.program, sizes)

    def linearised(self, rows: list[int]) -> Kernel | None:
        if not (self.statistic.takes_weights and self.is_smooth):
            return None
        arrays, dtype = self.prepared(self.arrays, self.originals())[0], self.data.precision.dtype
        ones = [np.ones(len(xs[0]), dtype) for xs in arrays]

        def with_slopes(arrays: Arrays, weights: list[Array]) -> tuple[Array, list[Array]]:
            twice = lambda weights: (self._flat(arrays, weights),) * 2  # noqa: E731
            return jax.jacrev(twice, has_aux=True)(weights)[::-1]

        try:
            with self.context():
                function = trace(with_slopes, arrays, ones)
        except (ValueError, NotImplementedError):  # As for a while loop.
            return None
        call = Partial(_linearised, function, arrays, np.ones((), dtype))
        return Kernel(call, function.program.footprint, function.program.cost + 8 * sum(rows))

    def prepared(self, arrays: Arrays, samplers: Sequence[Sampler]) -> tuple[Arrays, list[Sampler]]:
        return arrays, list(samplers)

    def traced(self, arrays: Arrays) -> Traced:
        """The function for arrays of these shapes and types."""
        key = tuple((x.shape, x.dtype) for sample in arrays for x in sample)
        if key not in self._traces:
            shapes = [[jax.ShapeDtypeStruct(x.shape, x.dtype) for x in xs] for xs in arrays]
            dtype = self.data.precision.dtype
            weights = (
                [jax.ShapeDtypeStruct(xs[0].shape[:1], dtype) for xs in arrays]
                if self.statistic.takes_weights
                else []
            )
            with self.data.precision.context():
                self._traces[key] = trace(self._flat, shapes, weights)
        return self._traces[key]

    def _run(self, arrays: Arrays, samplers: Sequence[Sampler], numbers: range) -> Array:
        arrays, samplers = self.prepared(arrays, samplers)
        with self.data.precision.context():
            seen = [self._seen(s, xs) for s, xs in zip(samplers, arrays, strict=True)]
            function = self.traced(seen)
            if self.statistic.takes_weights:
                kernel = self._weighted_kernel(function, samplers, arrays, _bytes(seen))
            else:
                kernel = kernel_for(function, samplers, arrays, _bytes(seen), self.engine)
            return self.engine.run(kernel, numbers, "F")

    def _weighted_kernel(
        self, function: Traced, samplers: list[Sampler], arrays: Arrays, drawn: int
    ) -> Kernel:
        program, unit = function.program, np.ones((), self.data.precision.dtype)
        if not any(sampler.changes_values for sampler in samplers):
            drawn = unit.itemsize * sum(sampler.n for sampler in samplers)
        call = Partial(_on_weights, function, samplers, arrays, unit)
        sorts = program.sorts or any(sampler.sorts for sampler in samplers)
        return Kernel(call, max(drawn, program.footprint), drawn // 4 + program.cost, sorts)

    def _seen(self, sampler: Sampler, arrays: list[Array]) -> list[Any]:
        """The shapes and types that the function receives from one sample."""
        if sampler.changes_values:
            return list(jax.eval_shape(type(sampler).resample, sampler, np.uint32(0), arrays))
        if self.statistic.takes_weights or (sampler.has_rows and sampler.size == sampler.n):
            return arrays
        # If there are no rows of a fixed number, asking for them raises the error that says why.
        size = sampler.size if sampler.has_rows and sampler.size else len(sampler.indices(0))
        return [jax.ShapeDtypeStruct((size, *x.shape[1:]), x.dtype) for x in arrays]

    def _flat(self, arrays: Arrays, weights: list[Array]) -> Array:
        output = self.statistic(*self.data.for_jax(arrays), weights=one_or_tuple(weights))
        flat = ravel(output, self.data.precision.dtype)
        if not hasattr(self, "layout"):
            self.layout = Layout.of(output)
        elif Layout.of(output) != self.layout:
            raise ValueError("The shape of the statistic's output depends on the number of rows.")
        return flat


class PaddedEvaluator(CompiledEvaluator):
    """A weighted function on extra rows of weight zero, so that groups share compiled programs.

    There are always enough of them to show if the function fails to ignore them.
    """

    # Gives the row to pad an array with.
    fill: Callable[..., Array] = staticmethod(lambda array, axis: array[0])

    def estimate_with(self, fill: Callable[..., Array]) -> Array:
        twin = copy.copy(self)
        twin.fill = fill
        return twin._run(self.arrays, self.originals(), range(1))[0]

    def prepared(self, arrays: Arrays, samplers: Sequence[Sampler]) -> tuple[Arrays, list[Sampler]]:
        if any(sampler.changes_values for sampler in samplers):
            return arrays, list(samplers)
        rows = [bucket(sampler.n + sampler.n // 8 + 1) for sampler in samplers]
        padded = [
            [pad_rows(x, n, self.fill(x, axis=0)) for x in xs]
            for xs, n in zip(arrays, rows, strict=True)
        ]
        return padded, [sampler.with_capacity(n) for sampler, n in zip(samplers, rows, strict=True)]


def one_or_tuple(weights: list[Array]) -> Any:
    return weights[0] if len(weights) == 1 else tuple(weights)


def _bytes(arrays: Arrays) -> int:
    return sum(x.size * x.dtype.itemsize for xs in arrays for x in xs)


def _linearised(function: Traced, arrays: Arrays, unit: Array, weights: list[Array]) -> Any:
    def resized(array: Array, rows: int) -> Array:
        return pad_rows(array[:rows], rows)

    own = [resized(w, len(xs[0])).astype(unit.dtype) for w, xs in zip(weights, arrays, strict=True)]
    values, slopes = function(arrays, own)
    return values, [resized(s.T, len(w)).T for s, w in zip(slopes, weights, strict=True)]


def _on_weights(
    function: Traced, samplers: list[Sampler], arrays: Arrays, unit: Array, replicate: Array
) -> Array:
    pairs = list(zip(samplers, arrays, strict=True))
    return function(
        [s.resample(replicate, xs) if s.changes_values else xs for s, xs in pairs],
        [pad_rows(s.weights(replicate), len(xs[0])).astype(unit.dtype) for s, xs in pairs],
    )
