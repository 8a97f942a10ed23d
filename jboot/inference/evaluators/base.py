"""What the rest of inference may ask of a statistic, whatever its kind."""

import contextlib
import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout
from jboot.core.warnings import PerformanceWarning, warn
from jboot.engine import Engine
from jboot.inference import delta, nesting
from jboot.inference.distribution import Distribution
from jboot.inference.influence import Jackknife, shape_of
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
        pairs_anew: Whether resamples match the rows of one sample to other rows of the next.
    """

    engine: Engine
    ordinary: bool = False
    alone: bool = True
    n_sizes: int = 1
    pairs_anew: bool = False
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


class Studentized(NamedTuple):
    """Replicates and their standard errors, a row for each; and the estimate's standard error."""

    values: Array
    errors: Array
    error: Array


class Evaluator:
    """Values are flat vectors of offsets from `origin`. Samplers come one for each sample.

    Attributes:
        name: What to call the statistic in a summary.
        failure_hint: What to suggest if replicates fail.
        on_host: Whether it runs Python code of the user's on each resample.
        is_smooth: Whether it is known to move smoothly with each row's weight.
        probabilities: For each value, the probability of the quantile that it is, or None.
            Empty if none is a quantile.
        entry_names: Likewise, its label in the pandas object that the statistic returned.
    """

    layout: Layout
    estimate: Array
    origin: Array = 0.0
    name: str = ""
    failure_hint: str = ""
    has_jackknife: bool = True
    is_smooth: bool = False
    on_host: bool = False
    probabilities: tuple[float | None, ...] = ()
    entry_names: tuple[str | None, ...] = ()

    def __init__(self, data: Data, setting: Setting) -> None:
        self.data, self.setting, self.engine = data, setting, setting.engine

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        """One row of values for each number."""
        raise NotImplementedError

    def moved_to(self, pool: Data) -> "Evaluator":
        """A twin whose `replicates` draw from other rows of the same columns."""
        twin = copy.copy(self)
        twin.data = pool
        return twin

    def influence(self, sample: int) -> Array | None:
        """Each row's influence on each value, up to scale, if that is cheap to know."""
        return None

    def linearised(self, rows: list[int]) -> Kernel | None:
        """If there are derivatives, a kernel whose function is a `delta.Linearised`.

        Args:
            rows: The length of each sample's weights, which are zero past its end.
        """
        return None

    def context(self) -> contextlib.AbstractContextManager[Any]:
        """The x64 flag under which its kernels run."""
        return self.data.precision.context()

    def studentized(self, samplers: Sequence[Sampler], numbers: range) -> Studentized:
        """A rough statistic that one value dominates has no standard error, and is given zero."""
        found = self.with_errors(samplers, numbers)
        if self.is_smooth:
            return found
        some = Distribution(self.estimate, self.replicates(samplers, range(500)).T)
        gaps = some.ascending[:, 100:] - some.ascending[:, :-100]
        return found._replace(error=found.error * ~(gaps <= some.rounding).any(axis=1))

    def with_errors(self, samplers: Sequence[Sampler], numbers: range) -> Studentized:
        """Standard errors by derivatives if there are any, or else by resampling again."""
        with self.context():
            if (kernels := self.kernels_with_errors(samplers)) is not None:
                values, errors = self.engine.run(kernels[0], numbers)
                return Studentized(values, errors, self.engine.run(kernels[1], range(1))[1][0])
        values = self.replicates(samplers, numbers)
        if self.is_smooth and nesting.suits_a_jackknife(samplers):
            with contextlib.suppress(NeedsEveryRow):
                return Studentized(values, *nesting.jackknife_errors(self, samplers, numbers))
        return Studentized(values, *nesting.bootstrap_errors(self, samplers, numbers))

    def kernels_with_errors(self, samplers: Sequence[Sampler]) -> list[Kernel] | None:
        return delta.kernels(self, samplers)

    def jackknife(self, sample: int, sampler: Sampler, exact: bool = False) -> Jackknife:
        """The effect of leaving out each unit of one sample; unless `exact`, groups if many."""
        samplers, units = self.originals(), sampler.units
        deletions = Deletions.of(units, None if exact else sampler.n)
        samplers[sample] = sampler.over_units(deletions)
        try:
            values = self.replicates(samplers, range(deletions.count))
        except (TypeError, ValueError, IndexError) as error:
            raise NeedsEveryRow from error
        if deletions.count < units.number:
            return Jackknife(changes(values, self.estimate))
        return by_unit(changes(values, self.estimate), sampler)

    def shape(self, samplers: Sequence[Sampler]) -> Array:
        """The two rows of `shape_of`; NaN where there is no jackknife."""
        try:
            return shape_of([self.jackknife(*each) for each in enumerate(samplers)])
        except NeedsEveryRow:
            self.has_jackknife = False
            return np.full((2, self.layout.size), np.nan)

    def originals(self) -> list[Sampler]:
        return [Original.of(sample.n) for sample in self.data.samples]


def by_unit(changes: Array, sampler: Sampler) -> Jackknife:
    units = sampler.units
    if units.present is not None:
        changes = namespace(units.present).where(units.present[:, None], changes, np.nan)
    return Jackknife(changes, units.strata)
