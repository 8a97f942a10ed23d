"""Evaluating a built-in through its tuned kernel."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, is_traced, widest_precision
from jboot.core.kernel import Kernel
from jboot.inference.evaluators.base import Evaluator, Setting, by_unit
from jboot.inference.evaluators.compiled import CompiledEvaluator
from jboot.inference.influence import Jackknife
from jboot.inputs import Data
from jboot.schemes.deletion import Original
from jboot.schemes.sampler import Sampler, Units
from jboot.stats.base import Builtin
from jboot.stats.functions import Function


class BuiltinEvaluator(Evaluator):
    def __init__(self, statistic: Builtin, data: Data, setting: Setting) -> None:
        data = data.with_samples([sample.without_label_columns() for sample in data.samples])
        super().__init__(data, setting)
        if not statistic.accepts_infinity:
            _refuse_infinity(statistic, data)
        self.fit, self.layout = statistic.prepare(data.arguments, data.precision.dtype)
        if len(data.samples) > 1:
            raise ValueError(f"{statistic!r} is computed on rows, so it cannot take paired=False.")
        self.statistic, self.name = statistic, statistic.name
        self.failure_hint, self.probabilities = statistic.failure_hint, self.fit.probabilities
        self.origin, self.estimate = self.fit.origin, self.fit.estimate()
        self.is_smooth = not self.probabilities

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        (sampler,) = samplers
        with self.context():
            make = self.fit.kernel_on_values if sampler.changes_values else self.kernel
            if (kernel := make(sampler)) is not None:
                return self.engine.run(kernel, numbers, "F").astype(self.fit.dtype, copy=False)
        plain = CompiledEvaluator(Function(self.statistic), self.data, self.setting)
        values = plain.replicates(samplers, numbers)
        if not is_traced(values) and np.isnan(values).all() and self.statistic.takes_classes:
            raise ValueError(
                f"This scheme gives the class labels new values, so {self.statistic!r} is "
                "undefined. Smoothed leaves boolean labels alone; otherwise resample rows."
            )
        return (values - self.origin).astype(self.fit.dtype)

    def moved_to(self, pool: Data) -> Evaluator:
        return BuiltinEvaluator(self.statistic, pool, self.setting)

    def context(self) -> contextlib.AbstractContextManager[Any]:
        # A kernel sets its own floating-point type, and x64 makes its random words faster.
        return widest_precision()

    def linearised(self, rows: list[int]) -> Kernel:
        function = Partial(_of_one_sample, self.fit.narrow(self.fit.linearised(rows[0])))
        kernel, slopes = self.fit.sized(function, Original.of(rows[0])), rows[0] * self.layout.size
        footprint = max(kernel.footprint, 2 * slopes * self.fit.dtype.itemsize)
        return kernel._replace(footprint=footprint, cost=kernel.cost + 8 * slopes)

    def kernels_with_errors(self, samplers: Sequence[Sampler]) -> list[Kernel] | None:
        (sampler,) = samplers
        sources = [sampler.of_units, Original.of_units_in(sampler)]
        tuned = self.fit.kernels_with_errors(
            sources, sampler.units, self.engine.platform, self.setting.alone
        )
        return tuned or super().kernels_with_errors(samplers)

    def kernel(self, sampler: Sampler) -> Kernel:
        return self.fit.kernel(sampler, self.engine.platform, self.setting.alone)

    def influence(self, sample: int) -> Array | None:
        return self.fit.leave_out(Units(self.fit.n))

    def jackknife(self, sample: int, sampler: Sampler, exact: bool = False) -> Jackknife:
        closed_form = self.fit.leave_out(sampler.units)
        if closed_form is None:
            return super().jackknife(sample, sampler, exact)
        return by_unit(closed_form, sampler)


def _of_one_sample(function: Callable[[Array], Any], weights: list[Array]) -> Any:
    values, slopes = function(*weights)
    return values, [slopes]


def _refuse_infinity(statistic: Builtin, data: Data) -> None:
    for column in data.samples[0].columns:
        values = column.values
        if values.dtype.kind == "f" and not is_traced(values) and np.isinf(values).any():
            raise ValueError(
                f"{statistic!r} is undefined with infinite values, and there are "
                f"{np.isinf(values).sum():,} in {column.label}. Drop those rows, or use a quantile."
            )
