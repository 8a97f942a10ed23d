"""Evaluating a user's JAX function: traced once for each call, and batched by the engine."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout, ravel
from jboot.core.tracing import Traced, trace
from jboot.engine import Engine
from jboot.inference.evaluators import presorted
from jboot.inference.evaluators.base import Evaluator
from jboot.inputs import Data
from jboot.schemes.sampler import Sampler
from jboot.stats.functions import Function


class CompiledEvaluator(Evaluator):
    """Constructing one traces the function, and raises whatever that raises."""

    def __init__(self, statistic: Function, data: Data, engine: Engine) -> None:
        super().__init__(data, engine)
        self.statistic, self.name = statistic, statistic.name
        self.arrays = [sample.arrays for sample in data.samples]
        self._traces: dict[tuple[int, ...], Traced] = {}
        self.function = self._traced(self.originals())

    @functools.cached_property
    def estimate(self) -> Array:
        return self.at([slice(None)] * len(self.arrays))

    def at(self, rows: list[Any]) -> Array:
        """The values on chosen rows of each sample, with all weights 1."""
        arrays = [[x[chosen] for x in xs] for xs, chosen in zip(self.arrays, rows, strict=True)]
        return self._run(self.function, self.originals(), arrays, range(1))[0]

    def replicates(self, samplers: Sequence[Sampler], numbers: range, alone: bool = False) -> Array:
        return self._run(self._traced(samplers), samplers, self.arrays, numbers)

    def _run(
        self, function: Traced, samplers: Sequence[Sampler], arrays: list[Any], numbers: range
    ) -> Array:
        if self.statistic.takes_weights:
            unit = np.ones((), self.data.precision.dtype)
            call = Partial(_on_weights, function, list(samplers), arrays, unit)
            drawn = unit.itemsize * sum(sampler.n for sampler in samplers)
        else:
            columns = [array for sample in arrays for array in sample]
            with self.data.precision.context():
                to_rank = presorted.columns_sorted_by(function.program)
            ranked = {number: presorted.Ranked.of(columns[number]) for number in to_rank}
            call = Partial(_on_resamples, function, list(samplers), arrays, ranked)
            drawn = sum(array.nbytes for sample in arrays for array in sample)
        program = function.program
        kernel = Kernel(
            call, max(drawn, program.footprint), drawn // 4 + program.cost, program.sorts
        )
        with self.data.precision.context():
            return self.engine.run(kernel, numbers)

    def _traced(self, samplers: Sequence[Sampler]) -> Traced:
        sizes = tuple(s.n if self.statistic.takes_weights else s.size for s in samplers)
        if sizes not in self._traces:
            arrays = [
                [jax.ShapeDtypeStruct((size, *x.shape[1:]), x.dtype) for x in sample]
                for size, sample in zip(sizes, self.arrays, strict=True)
            ]
            weights = [jax.ShapeDtypeStruct((size,), self.data.precision.dtype) for size in sizes]
            with self.data.precision.context():
                self._traces[sizes] = trace(
                    self._flat, arrays, weights * self.statistic.takes_weights
                )
        return self._traces[sizes]

    def _flat(self, arrays: list[list[Array]], weights: list[Array]) -> Array:
        output = self.statistic(*self.data.for_jax(arrays), weights=one_or_tuple(weights))
        flat = ravel(output, self.data.precision.dtype)
        if not hasattr(self, "layout"):
            self.layout = Layout.of(output)
        elif Layout.of(output) != self.layout:
            raise ValueError("The shape of the statistic's output depends on the number of rows.")
        return flat


def one_or_tuple(weights: list[Array]) -> Any:
    return weights[0] if len(weights) == 1 else tuple(weights)


def _on_resamples(
    function: Traced,
    samplers: list[Sampler],
    arrays: list[list[Array]],
    ranked: dict[int, presorted.Ranked],
    replicate: Array,
) -> Array:
    drawn = [s.resample(replicate, x) for s, x in zip(samplers, arrays, strict=True)]
    if not ranked:
        return function(drawn)
    owners = [sampler for sampler, x in zip(samplers, arrays, strict=True) for _ in x]
    return presorted.call(
        function,
        jax.tree.leaves(drawn),
        lambda number: ranked[number].sorted_at(owners[number].indices(replicate)),
    )


def _on_weights(
    function: Traced, samplers: list[Sampler], arrays: list[Any], unit: Array, replicate: Array
) -> Array:
    return function(arrays, [s.weights(replicate).astype(unit.dtype) for s in samplers])
