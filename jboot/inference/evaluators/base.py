"""What the rest of inference may ask of a statistic, whatever its kind."""

from collections.abc import Sequence

from jboot.core.arrays import Array, namespace
from jboot.core.layout import Layout
from jboot.engine import Engine
from jboot.inference.influence import acceleration
from jboot.inputs import Data
from jboot.schemes.deletion import Deletions, Original
from jboot.schemes.sampler import Sampler
from jboot.stats.base import changes


class NeedsEveryRow(Exception):
    """A function that works on resamples fails on fewer rows, as one that reshapes them does."""


class Evaluator:
    """Values are flat vectors of offsets from `origin`.

    Attributes:
        name: What to call the statistic in a summary.
        probabilities: For each value, the probability of the quantile that it is, or None.
            Empty if none is a quantile.
    """

    layout: Layout
    estimate: Array
    origin: Array = 0.0
    name: str = ""
    has_jackknife: bool = True
    probabilities: tuple[float | None, ...] = ()

    def __init__(self, data: Data, engine: Engine) -> None:
        self.data, self.engine = data, engine

    def replicates(self, samplers: Sequence[Sampler], numbers: range, alone: bool = False) -> Array:
        """One row of values for each number.

        Args:
            samplers: One for each sample.
            alone: Whether these values are the only ones computed from their resamples.
        """
        raise NotImplementedError

    def jackknife(self, sample: int) -> Array:
        """How the values change as each part of one sample is left out."""
        samplers = self.originals()
        samplers[sample] = deletions = Deletions.of(self.data.samples[sample].n)
        try:
            values = self.replicates(samplers, range(deletions.count))
        except (TypeError, ValueError, IndexError) as error:
            raise NeedsEveryRow from error
        return changes(values, self.estimate)

    def acceleration(self) -> Array:
        """BCa's a for each value; NaN where there is no jackknife."""
        try:
            return acceleration([self.jackknife(i) for i in range(len(self.data.samples))])
        except NeedsEveryRow:
            self.has_jackknife = False
            return namespace(self.estimate).full_like(self.estimate, float("nan"))

    def originals(self) -> list[Sampler]:
        return [Original(sample.n) for sample in self.data.samples]
