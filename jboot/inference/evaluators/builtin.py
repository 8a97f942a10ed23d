"""Evaluating a built-in through its tuned kernel."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, is_tracing, widest_precision
from jboot.engine import Engine
from jboot.inference.evaluators.base import Evaluator
from jboot.inputs import Data
from jboot.schemes.sampler import Sampler
from jboot.stats.base import Builtin


class BuiltinEvaluator(Evaluator):
    def __init__(self, statistic: Builtin, data: Data, engine: Engine) -> None:
        super().__init__(data, engine)
        xp = jnp if is_tracing() else np
        self.fit, self.layout = statistic.prepare(data.arguments, data.precision.dtype, xp)
        if len(data.samples) > 1:
            raise ValueError(f"{statistic!r} is computed on rows, so it cannot take paired=False.")
        if not statistic.accepts_infinity:
            _refuse_infinity(statistic, data)
        self.name, self.probabilities = statistic.name, self.fit.probabilities
        self.origin, self.estimate = self.fit.origin, self.fit.estimate()

    def replicates(self, samplers: Sequence[Sampler], numbers: range, alone: bool = False) -> Array:
        kernel = self.fit.kernel(samplers[0], self.engine.platform, alone)
        # A kernel sets its own floating-point type, and x64 makes its random words faster.
        with widest_precision():
            return self.engine.run(kernel, numbers).astype(self.fit.dtype, copy=False)

    def jackknife(self, sample: int) -> Array:
        closed_form = self.fit.leave_one_out()
        return super().jackknife(sample) if closed_form is None else closed_form


def _refuse_infinity(statistic: Builtin, data: Data) -> None:
    for column in data.samples[0].columns:
        if not is_traced(column.values) and (count := np.isinf(column.values).sum()):
            raise ValueError(
                f"{statistic!r} is undefined with infinite values, and there are {count:,} in "
                f"{column.label}. Drop those rows, or use a quantile."
            )
