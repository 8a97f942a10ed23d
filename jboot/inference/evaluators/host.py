"""Evaluating a function that JAX cannot trace: the engine draws, and Python computes."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout, ravel
from jboot.core.trees import flatten
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.compiled import one_or_tuple
from jboot.inference.evaluators.indexed import Indexes
from jboot.inputs import Data
from jboot.inputs.samples import probe_rows
from jboot.schemes.sampler import Sampler
from jboot.stats.functions import Function

_SECONDS_BETWEEN_REPORTS = 0.1


class HostEvaluator(Evaluator):
    """Constructing one calls the function on the data, and raises whatever that raises."""

    on_host = True

    def __init__(self, statistic: Function, data: Data, setting: Setting) -> None:
        super().__init__(data, setting)
        self.statistic, self.name = statistic, statistic.name
        self.all_rows = [np.arange(sample.n) for sample in data.samples]
        with data.precision.context(), _naming_text(data):
            output = self._call(self.all_rows)
            self.estimate = np.asarray(ravel(output, data.precision.dtype))
            others = map(self._call, probe_rows(data.samples))
            self.indexes = Indexes(output, others, {sample.n for sample in data.samples})
        self.layout, self.entry_names = Layout.of(output), self.indexes.names
        self.is_scalar = self.layout == Layout.of(0.0)

    def at(self, rows: list[np.ndarray]) -> Array:
        """The values on chosen rows of each sample, with all weights 1."""
        with self.data.precision.context():
            return np.array(self._flat(self._call(rows)), self.estimate.dtype)

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        changed = [
            x.arrays if s.changes_values else []
            for s, x in zip(samplers, self.data.samples, strict=True)
        ]
        n = sum(sampler.n for sampler in samplers)
        size = 16 * n + sum(array.nbytes for arrays in changed for array in arrays)
        sorts = any(sampler.sorts for sampler in samplers)
        stacks = all(s.size is not None and s.has_rows for s in samplers) and self._takes_axis
        form = "weights" if self.statistic.takes_weights else "indices" if stacks else "outline"
        draws = [Partial(getattr(type(sampler), form), sampler) for sampler in samplers]
        kernel = Kernel(Partial(_draw, draws, list(samplers), changed), size, n, sorts)

        def evaluate(drawn: Any) -> Iterator[np.ndarray]:
            if stacks:
                return iter([self._all_at_once(drawn[0])])
            return self._one_by_one(samplers, *drawn)

        with self.data.precision.context():
            return self.engine.run_on_host(kernel, numbers, evaluate)

    def moved_to(self, pool: Data) -> Evaluator:
        twin: Any = super().moved_to(pool)
        twin._takes_axis = self._takes_axis
        return twin

    def _call(
        self, rows: Sequence[Any], values: Sequence[Any] = (), weights: Sequence[Any] = ()
    ) -> Any:
        arguments, dtype = self.data.for_host(rows, values), self.data.precision.dtype
        if self.statistic.takes_weights:
            weights = [np.array(w, dtype) for w in weights or [np.ones(len(r)) for r in rows]]
            output = self.statistic(*arguments, weights=one_or_tuple(weights))
        else:
            output = self.statistic.function(*arguments)
        # SciPy's results look like named tuples, but cannot be rebuilt from their fields.
        if hasattr(output, "_extra_fields"):
            return dict(zip(output._fields, output, strict=True))
        return output

    def _flat(self, output: Any) -> Any:
        if self.is_scalar and isinstance(output, float):
            return (output,)
        if (layout := Layout.of(output := self.indexes.aligned(output))) != self.layout:
            raise ValueError(
                f"The statistic returned {layout.slots()} on a resample but {self.layout.slots()} "
                "on the data. Its shape must not change; return NaN for a value that is absent."
            )
        return np.asarray(ravel(output, self.estimate.dtype), self.estimate.dtype)

    def _one_by_one(
        self, samplers: Sequence[Sampler], drawn: list[np.ndarray], changed: list[list[np.ndarray]]
    ) -> Iterator[np.ndarray]:
        values, reported = [], time.monotonic()
        for number, each in enumerate(zip(*drawn, strict=True)):
            new = [[x[number] for x in arrays] for arrays in changed] if any(changed) else ()
            if self.statistic.takes_weights:
                output = self._call(self.all_rows, new, each)
            else:
                output = self._call(
                    [s.expand(part) for s, part in zip(samplers, each, strict=True)], new
                )
            values.append(self._flat(output))
            if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
                yield np.array(values, self.estimate.dtype)
                values, reported = [], time.monotonic()
        if values:
            yield np.array(values, self.estimate.dtype)

    def _all_at_once(self, rows: list[np.ndarray]) -> np.ndarray:
        values = self.statistic.function(*self.data.for_host(rows), axis=-1)
        leaves = [np.reshape(leaf, (-1, len(rows[0]))) for leaf in flatten(values)[1]]
        return np.concatenate(leaves).T.astype(self.estimate.dtype)

    @functools.cached_property
    def _takes_axis(self) -> bool:
        """Whether `axis=-1` on a stack of resamples gives what separate calls do, as in SciPy."""
        vectors = all(a.is_vector and a.holders[0].labelled is None for a in self.data.arguments)
        if not vectors or self.statistic.takes_weights or not self.statistic.has_keyword("axis"):
            return False
        probes = list(probe_rows(self.data.samples))
        expected = np.stack([self.at(rows) for rows in probes])
        try:
            with self.data.precision.context():
                found = self._all_at_once([np.stack(rows) for rows in zip(*probes, strict=True)])
        except Exception:  # The separate calls work, so only the shortcut is at fault.
            return False
        return agree(found, expected)


@contextlib.contextmanager
def _naming_text(data: Data) -> Iterator[None]:
    """Other libraries' errors seldom say which column was not made of numbers."""
    try:
        yield
    except Exception as error:
        if (columns := data.other_columns) and not isinstance(error, LookupError | NameError):
            error.add_note(f"Note that {'; '.join(c.not_numbers for c in columns)}.")
        raise


def agree(found: np.ndarray, expected: np.ndarray, *, roughly: bool = False) -> bool:
    """Whether values, a row for each probe, differ by rounding alone, or `roughly` by 1%."""
    if found.shape != expected.shape:
        return False
    eps = max(np.finfo(found.dtype).eps, np.finfo(expected.dtype).eps)
    spread = np.ptp(np.nan_to_num(expected, nan=0, posinf=0, neginf=0), axis=0)
    share = max(32 * eps**0.5, 0.01 * roughly)
    return bool(np.allclose(found, expected, 64 * eps, share * spread, equal_nan=True))


def _draw(draws: list[Any], samplers: list[Sampler], changed: list[Any], replicate: Array) -> Any:
    values = [
        s.resample(replicate, xs) if xs else [] for s, xs in zip(samplers, changed, strict=True)
    ]
    return [draw(replicate) for draw in draws], values
