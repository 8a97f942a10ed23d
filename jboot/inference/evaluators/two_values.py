"""A long sample with only two values, such as conversions: a resample is one binomial count."""

from collections.abc import Callable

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
from jboot.schemes.sampler import Sampler, stream_of
from jboot.stats.base import Builtin

# Below this, drawing the rows takes only milliseconds.
_FEWEST_ROWS = 2**14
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
        assert isinstance(sampler, IndependentRows)
        law = Binomial.of(sampler.n, self.counts[0] / sampler.n)
        return Kernel(Partial(_from_count, self.fit.weighted(2), law, sampler.seed), 64, 200)

    def jackknife(self, sample: int, sampler: Sampler) -> Jackknife:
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


def _from_count(
    value: Callable[[Array], Array], law: Binomial, seed: Array, replicate: Array
) -> Array:
    first = law.draw(stream_of(seed, replicate))
    return value(jnp.stack([first, law.n - first]))
