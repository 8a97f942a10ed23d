"""A long sample with only two values, such as conversions: a resample is one binomial count."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot import stats
from jboot.core.arrays import Array, is_tracing
from jboot.core.kernel import Kernel
from jboot.draws.binomial import Binomial
from jboot.inference.evaluators.base import Setting
from jboot.inference.evaluators.builtin import BuiltinEvaluator
from jboot.inference.influence import Jackknife
from jboot.inputs import Data
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler, Units, stream_of
from jboot.stats.base import Builtin
from jboot.stats.fit import on_weights

# Below this, drawing the rows costs about as little.
_FEWEST_ROWS = 2**9
_CHUNK = 2**16


class TwoValuesEvaluator(BuiltinEvaluator):
    """The built-in, fitted to the two values and weighted by their counts."""

    counts: np.ndarray

    @classmethod
    def if_suited(
        cls, statistic: Builtin, data: Data, setting: Setting
    ) -> "TwoValuesEvaluator | None":
        sample = data.samples[0]
        suited = setting.ordinary and setting.alone and sample.n >= _FEWEST_ROWS
        if (
            not suited
            or is_tracing()
            or statistic not in (stats.mean, stats.sum, stats.var, stats.std)
        ):
            return None
        (column, *others) = (c for s in data.samples for c in s.columns)
        found = (
            None
            if others or column.width != 1 or not column.is_numeric
            else _count(column.values.ravel())
        )
        if found is None:
            return None
        rows, counts = found
        evaluator = cls(statistic, data.with_samples([sample.select(rows)]), setting)
        evaluator.counts, evaluator.estimate = counts, evaluator.fit.at(counts)
        return evaluator

    def kernel(self, sampler: Sampler) -> Kernel:
        return Kernel(Partial(on_weights, self.fit.weighted(2), self._counts(sampler)), 64, 200)

    def kernels_with_errors(self, samplers: Sequence[Sampler]) -> list[Kernel] | None:
        sources = [self._counts(*samplers), _Fixed(2, self.counts)]
        return self.fit.kernels_with_errors(sources, Units(2), self.engine.platform, alone=True)

    def _counts(self, sampler: Sampler) -> Sampler:
        assert isinstance(sampler, IndependentRows)
        return _TwoCounts(2, Binomial.of(sampler.n, self.counts[0] / sampler.n), sampler.seed)

    def jackknife(self, sample: int, sampler: Sampler, exact: bool = False) -> Jackknife:
        values = np.stack([self.fit.at(fewer) for fewer in self.counts - np.eye(2)])
        return Jackknife(values - self.estimate, repeats=self.counts)


def _count(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A row with each value, and how many there are of each; None unless there are exactly two."""
    other, others = 0, 0
    # In chunks, so that the usual answer comes from the first, and the rest are read only once.
    for start in range(0, len(values), _CHUNK):
        chunk = values[start : start + _CHUNK]
        differs = chunk != values[0]
        if count := np.count_nonzero(differs):
            other = other or start + int(differs.argmax())
            if np.count_nonzero(chunk == values[other]) != count:
                return None
            others += int(count)
    return (
        (np.array([0, other]), np.array([len(values) - others, others], float)) if others else None
    )


class _TwoCounts(Sampler):
    law: Binomial
    seed: Array

    def weights(self, replicate: Array) -> Array:
        first = self.law.draw(stream_of(self.seed, replicate))
        return jnp.stack([first, self.law.n - first])


class _Fixed(Sampler):
    counts: Array

    def weights(self, replicate: Array) -> Array:
        return self.counts
