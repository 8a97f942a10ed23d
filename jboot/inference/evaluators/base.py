"""What the rest of inference may ask of a statistic, whatever its kind."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.core.layout import Layout
from jboot.core.warnings import PerformanceWarning, warn
from jboot.engine import Engine
from jboot.inference.influence import Jackknife, acceleration
from jboot.inputs import Data
from jboot.schemes.deletion import Deletions, Original
from jboot.schemes.sampler import Sampler
from jboot.stats.fit import changes


@dataclasses.dataclass(frozen=True)
class Setting:
    """What an evaluator knows of the call that it is part of.

    Attributes:
        ordinary: Whether the scheme is the independent bootstrap.
        alone: Whether nothing else is computed from this evaluator's resamples.
        n_sizes: How many different numbers of rows the call's groups have.
    """

    engine: Engine
    ordinary: bool = False
    alone: bool = True
    n_sizes: int = 1
    _noticed: set[str] = dataclasses.field(default_factory=set)

    def shared(self) -> "Setting":
        return dataclasses.replace(self, alone=False)

    def is_first(self, topic: str) -> bool:
        """Whether this call has yet to give a notice on the topic, which it now does."""
        first = topic not in self._noticed
        self._noticed.add(topic)
        return first

    def notice(self, topic: str, message: str) -> None:
        if self.is_first(topic):
            warn(message, PerformanceWarning)


class NeedsEveryRow(Exception):
    """A function that works on resamples fails on fewer rows, as one that reshapes them does."""


class Evaluator:
    """Values are flat vectors of offsets from `origin`. Samplers come one for each sample.

    Attributes:
        name: What to call the statistic in a summary.
        failure_hint: What to suggest if replicates fail.
        probabilities: For each value, the probability of the quantile that it is, or None.
            Empty if none is a quantile.
    """

    layout: Layout
    estimate: Array
    origin: Array = 0.0
    name: str = ""
    failure_hint: str = ""
    has_jackknife: bool = True
    probabilities: tuple[float | None, ...] = ()

    def __init__(self, data: Data, setting: Setting) -> None:
        self.data, self.setting, self.engine = data, setting, setting.engine

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        """One row of values for each number."""
        raise NotImplementedError

    def influence(self, sample: int) -> Array | None:
        """Each row's influence on each value, up to scale, if that is cheap to know."""
        return None

    def jackknife(self, sample: int, sampler: Sampler) -> Jackknife:
        """The effect of leaving out each unit of one sample, or groups of them if they are many."""
        samplers, units = self.originals(), sampler.units
        deletions = Deletions.of(units, sampler.n)
        samplers[sample] = sampler.over_units(deletions)
        try:
            values = self.replicates(samplers, range(deletions.count))
        except (TypeError, ValueError, IndexError) as error:
            raise NeedsEveryRow from error
        if deletions.count < units.number:
            return Jackknife(changes(values, self.estimate))
        return by_unit(changes(values, self.estimate), sampler)

    def acceleration(self, samplers: Sequence[Sampler]) -> Array:
        """BCa's a for each value; NaN where there is no jackknife."""
        try:
            return acceleration([self.jackknife(*each) for each in enumerate(samplers)])
        except NeedsEveryRow:
            self.has_jackknife = False
            return np.full(self.layout.size, np.nan)

    def originals(self) -> list[Sampler]:
        return [Original.of(sample.n) for sample in self.data.samples]


def by_unit(changes: Array, sampler: Sampler) -> Jackknife:
    units = sampler.units
    if units.present is not None:
        changes = namespace(units.present).where(units.present[:, None], changes, np.nan)
    return Jackknife(changes, units.strata)
