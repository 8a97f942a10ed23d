"""Statistics made of other statistics.

A replicate depends only on the key and its number, so each part runs on its own tuned kernel
and still sees the same resamples as the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.core.layout import Layout
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.functions import function_evaluator
from jboot.inference.influence import Jackknife
from jboot.inputs import Data
from jboot.schemes.block_length import squared_deviations
from jboot.schemes.regression import NewResponse
from jboot.schemes.sampler import Sampler
from jboot.stats.differences import Difference
from jboot.stats.functions import Function


class SeveralEvaluator(Evaluator):
    """A dict of statistics."""

    def __init__(self, parts: dict[Any, Evaluator], data: Data, setting: Setting) -> None:
        super().__init__(data, setting)
        self.parts = list(parts.values())
        self.layout = Layout.of({name: part.layout.slots() for name, part in parts.items()})
        self.estimate = _joined([part.estimate for part in self.parts])
        self.origin = _joined(
            [np.zeros(part.layout.size, "f4") + part.origin for part in self.parts]
        )
        self.failure_hint = " ".join(dict.fromkeys(p.failure_hint for p in self.parts)).strip()
        self.probabilities = tuple(
            q for part in self.parts for q in part.probabilities or [None] * part.layout.size
        )

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        return _joined([part.replicates(samplers, numbers) for part in self.parts])

    def influence(self, sample: int) -> Array | None:
        parts = [part.influence(sample) for part in self.parts]
        if all(part is not None for part in parts):
            return _joined(parts)
        known = [part for part in parts if part is not None]
        return (
            _joined(
                [*known, squared_deviations(self.data.samples[sample].matrix("", strict=False))]
            )
            if known
            else None
        )

    def acceleration(self, samplers: Sequence[Sampler]) -> Array:
        values = _joined([part.acceleration(samplers) for part in self.parts])
        self.has_jackknife = all(part.has_jackknife for part in self.parts)
        return values


class DifferenceEvaluator(Evaluator):
    def __init__(
        self, statistic: Difference, a: Evaluator, b: Evaluator, data: Data, setting: Setting
    ) -> None:
        super().__init__(data, setting)
        if a.layout != b.layout:
            raise ValueError(
                f"{statistic!r} needs the same output from both samples, but they give "
                f"{a.layout.slots()} and {b.layout.slots()}."
            )
        self.statistic, self.a, self.b = statistic, a, b
        self.paired = len(data.samples) == 1
        self.layout, self.probabilities, self.failure_hint = (
            a.layout,
            a.probabilities,
            a.failure_hint,
        )
        self.name = ("lift" if statistic.relative else "difference") + f" in {a.name}" * bool(
            a.name
        )
        self.origin = statistic.origin(a.origin, b.origin)
        self.estimate = statistic.contrast(a.origin, a.estimate, b.origin, b.estimate)

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        if self.paired and isinstance(samplers[0], NewResponse):
            raise ValueError(
                f"Residual and Wild take paired data for (X, y), which {self.statistic!r} does not "
                "compare. Bootstrap the row-by-row differences, or pass paired=False."
            )
        if self.paired and samplers[0].changes_values:
            # New values are made for both members at once.
            data = self.data.with_samples([self.data.samples[0].without_label_columns()])
            whole = function_evaluator(Function(self.statistic), data, self.setting)
            values = whole.replicates(samplers, numbers)
            return (values - self.origin).astype(values.dtype)
        a = self.a.replicates(samplers[:1], numbers)
        b = self.b.replicates(samplers[-1:], numbers)
        return self.statistic.contrast(self.a.origin, a, self.b.origin, b).astype(a.dtype)

    def influence(self, sample: int) -> Array | None:
        a, b = (
            part.influence(0) if self._moves(part, sample) else 0.0 for part in (self.a, self.b)
        )
        return None if a is None or b is None else self._change(a, b)

    def jackknife(self, sample: int, sampler: Sampler) -> Jackknife:
        a, b = (
            part.jackknife(0, sampler) if self._moves(part, sample) else Jackknife(0.0)
            for part in (self.a, self.b)
        )
        return (b if sample else a)._replace(changes=self._change(a.changes, b.changes))

    def _moves(self, part: Evaluator, sample: int) -> bool:
        return self.paired or part is (self.a, self.b)[sample]

    def _change(self, change_a: Array, change_b: Array) -> Array:
        a, b = (part.origin + part.estimate for part in (self.a, self.b))
        return self.statistic.change(a, change_a, b, change_b)


def _joined(parts: list[Array]) -> Array:
    return namespace(*parts).concatenate(parts, axis=-1)
