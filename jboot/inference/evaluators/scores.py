"""A built-in on two columns that are paired anew: each pairing is one dot product."""

from collections.abc import Sequence

from jax.tree_util import Partial

from jboot.core.arrays import Array, row_dots
from jboot.core.kernel import Kernel
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.builtin import BuiltinEvaluator
from jboot.inputs import Data, Sample
from jboot.schemes.sampler import Sampler
from jboot.stats.base import Scored


class ScoresEvaluator(BuiltinEvaluator):
    def __init__(self, statistic: Scored, data: Data, setting: Setting) -> None:
        super().__init__(statistic, data.with_samples([Sample(data.arguments)]), setting)
        columns = Sample(data.arguments).matrix(repr(statistic))
        self.scores = self.fit.narrow(statistic.scores(*columns.T))

    def moved_to(self, pool: Data) -> Evaluator:
        return self

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        n, sorts = self.fit.n, any(sampler.sorts for sampler in samplers)
        kernel = Kernel(Partial(_product, list(samplers), self.scores), 16 * n, 24 * n, sorts)
        with self.context():
            return self.engine.run(kernel, numbers)


def _product(samplers: list[Sampler], scores: tuple[Array, Array], replicate: Array) -> Array:
    (a,), (b,) = (s.resample(replicate, [x]) for s, x in zip(samplers, scores, strict=True))
    return row_dots(a, b)[None]
