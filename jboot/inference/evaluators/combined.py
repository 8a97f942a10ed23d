"""Statistics made of other statistics.

A replicate depends only on the key and its number, so each part runs on its own tuned kernel
and still sees the same resamples as the others.
"""

from collections.abc import Sequence
from typing import Any

from jboot.core.arrays import Array, namespace
from jboot.core.layout import Layout
from jboot.engine import Engine
from jboot.inference.evaluators.base import Evaluator
from jboot.inputs import Data
from jboot.schemes.sampler import Sampler
from jboot.stats.differences import Difference


class SeveralEvaluator(Evaluator):
    """A dict of statistics."""

    def __init__(self, parts: dict[Any, Evaluator], data: Data, engine: Engine) -> None:
        super().__init__(data, engine)
        self.parts = list(parts.values())
        self.layout = Layout.of({name: part.layout.slots() for name, part in parts.items()})
        self.estimate = _joined([part.estimate for part in self.parts])
        xp = namespace(self.estimate)
        self.origin = _joined([xp.zeros_like(part.estimate) + part.origin for part in self.parts])
        self.probabilities = tuple(
            q for part in self.parts for q in part.probabilities or [None] * part.layout.size
        )

    def replicates(self, samplers: Sequence[Sampler], numbers: range, alone: bool = False) -> Array:
        alone = alone and len(self.parts) == 1
        return _joined([part.replicates(samplers, numbers, alone) for part in self.parts])

    def acceleration(self) -> Array:
        values = _joined([part.acceleration() for part in self.parts])
        self.has_jackknife = all(part.has_jackknife for part in self.parts)
        return values


class DifferenceEvaluator(Evaluator):
    def __init__(
        self, statistic: Difference, a: Evaluator, b: Evaluator, data: Data, engine: Engine
    ) -> None:
        super().__init__(data, engine)
        if a.layout != b.layout:
            raise ValueError(
                f"{statistic!r} needs the same output from both samples, but they give "
                f"{a.layout.slots()} and {b.layout.slots()}."
            )
        self.statistic, self.a, self.b = statistic, a, b
        self.paired = len(data.samples) == 1
        self.layout, self.probabilities = a.layout, a.probabilities
        self.name = ("lift" if statistic.relative else "difference") + f" in {a.name}" * bool(
            a.name
        )
        self.origin = statistic.origin(a.origin, b.origin)
        self.estimate = statistic.contrast(a.origin, a.estimate, b.origin, b.estimate)

    def replicates(self, samplers: Sequence[Sampler], numbers: range, alone: bool = False) -> Array:
        alone = alone and not self.paired
        a = self.a.replicates(samplers[:1], numbers, alone)
        b = self.b.replicates(samplers[-1:], numbers, alone)
        return self.statistic.contrast(self.a.origin, a, self.b.origin, b).astype(a.dtype)

    def jackknife(self, sample: int) -> Array:
        a, b = self.a, self.b
        change_a = a.jackknife(0) if self.paired or sample == 0 else 0.0
        change_b = b.jackknife(0) if self.paired or sample == 1 else 0.0
        return self.statistic.change(
            a.origin + a.estimate, change_a, b.origin + b.estimate, change_b
        )


def _joined(parts: list[Array]) -> Array:
    return namespace(*parts).concatenate(parts, axis=-1)
