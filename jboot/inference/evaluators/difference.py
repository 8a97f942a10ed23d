"""A statistic compared between two samples. Each side runs on its own tuned kernel."""

import contextlib
from collections.abc import Sequence
from typing import Any

from jboot.core.arrays import Array, namespace, safe_sqrt
from jboot.core.kernel import Kernel
from jboot.core.trees import Value, static
from jboot.inference.evaluators.base import Evaluator, Setting, Studentized
from jboot.inference.evaluators.functions import function_evaluator
from jboot.inference.influence import Jackknife, scaled
from jboot.inputs import Data, Sample
from jboot.schemes.regression import NewResponse
from jboot.schemes.sampler import Sampler
from jboot.stats.differences import Difference
from jboot.stats.functions import Function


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
        if a.entry_names and b.entry_names and a.entry_names != b.entry_names:
            raise ValueError(
                f"{statistic!r} needs the same labels in the same order from both samples, but "
                f"they give {a.entry_names!r:.100} and {b.entry_names!r:.100}. Use .sort_index()."
            )
        self.statistic, self.a, self.b, self.entry_names = statistic, a, b, a.entry_names
        self.paired, self.on_host = len(data.samples) == 1, a.on_host or b.on_host
        self.layout, self.probabilities, self.failure_hint = (
            a.layout,
            a.probabilities,
            a.failure_hint,
        )
        self.name = statistic.name_for(a.name)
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

    def moved_to(self, pool: Data) -> Evaluator:
        a, b = (
            part.moved_to(half) for part, half in zip((self.a, self.b), halves(pool), strict=True)
        )
        return DifferenceEvaluator(self.statistic, a, b, pool, self.setting)

    def influence(self, sample: int) -> Array | None:
        a, b = (
            part.influence(0) if self._moves(part, sample) else 0.0 for part in (self.a, self.b)
        )
        return None if a is None or b is None else self._change(a, b)

    @property
    def is_smooth(self) -> bool:  # type: ignore[override]
        return self.a.is_smooth and self.b.is_smooth

    def context(self) -> contextlib.AbstractContextManager[Any]:
        return self.a.context()

    def linearised(self, rows: list[int]) -> Kernel | None:
        a, b = self.a.linearised(rows[:1]), self.b.linearised(rows[-1:])
        if a is None or b is None:
            return None
        origins = [namespace(o).asarray(o, self.data.precision.dtype) for o in self._origins]
        function = _Linearised(a.function, b.function, origins, self.statistic.relative)
        return Kernel.calling(function, [a, b])

    def with_errors(self, samplers: Sequence[Sampler], numbers: range) -> Studentized:
        if self.paired:
            return super().with_errors(samplers, numbers)
        a, b = self.a.with_errors(samplers[:1], numbers), self.b.with_errors(samplers[1:], numbers)

        def error(a: Array, error_a: Array, b: Array, error_b: Array) -> Array:
            slope_a, slope_b = self.statistic.slopes(self.a.origin + a, self.b.origin + b)
            both = namespace(a, b, error_a).stack([slope_a * error_a, slope_b * error_b], axis=-1)
            scale, (both,) = scaled([both.reshape(-1, 2)])
            return (scale * safe_sqrt((both * both).sum(axis=1))).reshape(error_a.shape)

        values = self.statistic.contrast(self.a.origin, a.values, self.b.origin, b.values)
        return Studentized(
            values.astype(a.values.dtype),
            error(a.values, a.errors, b.values, b.errors),
            error(self.a.estimate, a.error, self.b.estimate, b.error),
        )

    @property
    def _origins(self) -> list[Array]:
        return [self.a.origin, self.b.origin]

    def jackknife(self, sample: int, sampler: Sampler, exact: bool = False) -> Jackknife:
        a, b = (
            part.jackknife(0, sampler, exact) if self._moves(part, sample) else Jackknife(0.0)
            for part in (self.a, self.b)
        )
        return (b if sample else a)._replace(changes=self._change(a.changes, b.changes))

    def _moves(self, part: Evaluator, sample: int) -> bool:
        return self.paired or part is (self.a, self.b)[sample]

    def _change(self, change_a: Array, change_b: Array) -> Array:
        a, b = (part.origin + part.estimate for part in (self.a, self.b))
        return self.statistic.change(a, change_a, b, change_b)


def halves(data: Data) -> list[Data]:
    """The data of each side of a difference."""
    return [
        data.with_samples([Sample(argument.members() or [argument], sample.labels)])
        for sample in data.samples
        for argument in sample.arguments
    ]


class _Linearised(Value):
    a: Any
    b: Any
    origins: list[Array]
    relative: bool = static()

    def __call__(self, weights: list[Array]) -> tuple[Array, list[Array]]:
        (a, (of_a,)), (b, (of_b,)) = self.a(weights[:1]), self.b(weights[-1:])
        statistic, (origin_a, origin_b) = Difference(None, self.relative), self.origins
        slope_a, slope_b = statistic.slopes((origin_a + a)[:, None], (origin_b + b)[:, None])
        slopes = [slope_a * of_a, slope_b * of_b]
        values = statistic.contrast(origin_a, a, origin_b, b)
        return values, slopes if len(weights) == 2 else [slopes[0] + slopes[1]]
