"""The Bag of Little Bootstraps."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import is_tracing
from jboot.core.warnings import BootstrapWarning, warn
from jboot.draws import key_words, seed_for
from jboot.engine import Engine, memory
from jboot.engine.progress import Progress
from jboot.inference.about import About
from jboot.inference.evaluators import Evaluator, Setting, draws_rows_together
from jboot.inference.evaluators.choose import widest_evaluator
from jboot.inputs import Data, Precision, Sample, read
from jboot.inputs.data import samples_of
from jboot.large import summed
from jboot.large.little_result import LittleResult
from jboot.large.running import RunningSums
from jboot.large.subsets import Inflated, distinct_rows, taken
from jboot.stats.differences import Difference
from jboot.stats.functions import plain_calls

_MOST_ROWS = 2**40
_MOST_IN_A_SUBSET = 2**26
_FEWEST_SUBSETS, _MOST_SUBSETS = 10, 100
# With up to this many values, any statistic can be computed on all the data at once.
_VALUES_AT_ONCE = 2**24
_VALUES_IN_A_CHUNK = 2**20


def little_bootstraps(
    data: Any,
    statistic: Any,
    *,
    key: Any,
    gamma: float | None = None,
    n_subsets: int | None = None,
    n_resamples: int = 199,
    tolerance: float = 0.015,
    estimate: Any = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> LittleResult:
    """Standard errors and intervals for very many rows, from bootstraps of small subsets.

    Each subset has n ** gamma rows, and is resampled to the full size n as counts, so the work
    follows the subset's size (Kleiner, Talwalkar, Sarkar and Jordan 2014). Only those rows are
    read, apart from one pass for the estimate, so a memory-mapped array works.

    Args:
        statistic: A built-in or a `weighted` function, or a dict of these.
        gamma: From 0.6 to 0.9 is usual. Raise it for long tails, rare events or many columns.
            By default 0.8, falling to 0.7 once subsets have 65,536 rows.
        n_subsets: By default from 10 to 100: enough to meet `tolerance`.
        n_resamples: For each subset.
        tolerance: The Monte Carlo error allowed in each standard error, as a share of it.
        estimate: The statistic of all the data, on which intervals are centred. By default it is
            computed, if it is made of sums or the data have up to 2²⁴ values. Otherwise, or with
            False, the centre is the subsets' average, and intervals widen to match.
        devices: A list of devices or a mesh. Each takes whole subsets.

    The other arguments are those of `bootstrap`.

    >>> x = np.random.default_rng(0).normal(size=10**6)
    >>> print(f"{jboot.little_bootstraps(x, np.mean, key=0).standard_error:.4f}")
    0.0010
    """
    if is_tracing():
        raise TypeError("little_bootstraps reads rows in Python, so it cannot run under a trace.")
    paired = True if paired is None and draws_rows_together(statistic) else paired
    samples = samples_of(data, paired)
    jax_inputs = [array for sample in samples for array in sample.jax_inputs]
    given = Precision.of([array[:2] for sample in samples for array in sample.arrays], jax_inputs)
    engine = Engine.of(given.device, batch_size, progress, devices)
    bag = _Bag(
        samples,
        [_subset_size(sample, gamma) for sample in samples],
        statistic,
        key_words(key),
        checks.count("n_resamples", n_resamples, least=2),
        nan_policy,
    )
    most = _MOST_SUBSETS if n_subsets is None else checks.count("n_subsets", n_subsets)
    tolerance = checks.level(tolerance, "tolerance", 0.015)
    with np.errstate(all="ignore"):
        first = bag.evaluator(0, engine)
        layout, computed = first.layout, estimate is None or estimate is False
        centre = None if computed else layout.broadcast("estimate", estimate)
        memory.check_room(most * n_resamples, 8 * layout.size)
        centre = bag.whole_estimate(engine) if estimate is None else centre
        # A user's estimate may be rounded, so only the computed one is held against the subsets.
        settled = functools.partial(bag.settled, tolerance, centre if estimate is None else None)
        values = bag.run(engine, first, most, settled if n_subsets is None else lambda found: False)
        unsettled = n_subsets is None and not settled(list(values))

    sizes, few = tuple(sample.n for sample in samples), min(bag.sizes)
    cautions = [f"Subsets of {few} rows are too small to stand for the data. Use bootstrap."] * (
        few < 100
    )
    cautions += [
        f"After {most} subsets the standard errors have not settled. With long tails or rare "
        "events they also come out too small. Use jboot.stream, or raise gamma."
    ] * unsettled
    about = About(
        layout, first.name, sizes, (given.half or given.dtype).name, cautions=tuple(cautions)
    )
    about = dataclasses.replace(about, failure_hint=first.failure_hint)
    result = LittleResult.of(about, values, centre, tuple(bag.sizes))
    for doubt in result._doubts():
        warn(doubt, BootstrapWarning)
    return given.answer(result)


def _subset_size(sample: Sample, gamma: float | None) -> int:
    if gamma is not None and not checks.level(gamma, "gamma", 0.7) >= 0.5:
        raise ValueError(f"gamma must be from 0.5 up to 1, and is usually 0.6 to 0.9, not {gamma}.")
    if not 2 <= sample.n <= _MOST_ROWS:
        raise ValueError(f"A sample needs from 2 to {_MOST_ROWS:,} rows, not {sample.n:,}.")
    usual = min(sample.n**0.8, max(sample.n**0.7, 2**16))
    if (size := max(round(usual if gamma is None else sample.n**gamma), 2)) > _MOST_IN_A_SUBSET:
        raise ValueError(
            f"Subsets would have {size:,} rows, and may have up to {_MOST_IN_A_SUBSET:,}. "
            f"Use gamma={math.floor(100 * math.log(_MOST_IN_A_SUBSET, sample.n)) / 100} or less."
        )
    return size


@dataclasses.dataclass(frozen=True)
class _Bag:
    samples: list[Sample]
    sizes: list[int]
    statistic: Any
    key: np.ndarray
    n_resamples: int
    nan_policy: str

    def run(
        self,
        engine: Engine,
        first: Evaluator,
        most: int,
        enough: Callable[[list[np.ndarray]], bool],
    ) -> np.ndarray:
        """The `values` of each subset."""
        found: list[np.ndarray] = []

        def own(one: Engine, place: int) -> np.ndarray:
            number = len(found) + place
            if number >= most:
                return np.zeros((2 + self.n_resamples, first.layout.size))
            return self.values(number, self.evaluator(number, one))

        with Progress(most, engine.progress, "subsets") as progress:
            while len(found) < most:
                for values in engine.one_on_each(own, not first.on_host)[: most - len(found)]:
                    found.append(values)
                    progress.advance(1)
                    if enough(found):
                        return np.stack(found)
        return np.stack(found)

    def settled(self, tolerance: float, whole: np.ndarray | None, found: list[np.ndarray]) -> bool:
        """Whether the subsets agree, and have missed nothing that moves the whole."""
        if (count := len(found)) < _FEWEST_SUBSETS:
            return False
        errors = np.array([values[2:].std(axis=0) for values in found])
        unsure = errors.std(axis=0, ddof=1) / count**0.5 > tolerance * errors.mean(axis=0)
        if whole is not None:
            estimates = np.array([values[0] + values[1] for values in found])
            ratio = max(
                sample.n / size for sample, size in zip(self.samples, self.sizes, strict=True)
            )
            spread = np.maximum(errors.mean(axis=0) * ratio**0.5, estimates.std(axis=0))
            unsure |= abs(estimates.mean(axis=0) - whole) > 6 * spread / count**0.5 + 1e-12 * abs(
                whole
            )
        # Outputs that are NaN would never settle, and count as if they had.
        return not unsure.any()

    def evaluator(self, number: int, engine: Engine) -> Evaluator:
        each = enumerate(zip(self.samples, self.sizes, strict=True))
        rows = [distinct_rows(self._seed(i, 2 * number), s.n, size) for i, (s, size) in each]
        setting = Setting(dataclasses.replace(engine, progress=False), alone=False)
        # The user hears of a slow function once, and not for every subset.
        setting.is_first("host" if number else "")
        try:
            return widest_evaluator(self.statistic, self._read(rows), setting)[1]
        except ValueError as error:
            error.add_note(f"This happened in a subset of {self.sizes[0]:,} rows; gamma sets that.")
            raise

    def values(self, number: int, evaluator: Evaluator) -> np.ndarray:
        """Rows: the origin; the subset's own estimate; and its replicates."""
        samplers = [
            # Where rows were omitted, the rest stand for as large a share of the whole.
            Inflated.of(self._seed(i, 2 * number + 1), kept.n, round(sample.n * kept.n / size))
            for i, (sample, kept, size) in enumerate(
                zip(self.samples, evaluator.data.samples, self.sizes, strict=True)
            )
        ]
        values = evaluator.replicates(samplers, range(1 + self.n_resamples))
        return np.vstack([np.zeros(values.shape[1]) + evaluator.origin, values])

    def whole_estimate(self, engine: Engine) -> np.ndarray | None:
        statistic, samples = self.statistic, self.samples
        size = sum(sample.n * column.width for sample in samples for column in sample.columns)
        if size > _VALUES_IN_A_CHUNK and summed.is_summed(statistic):
            if len(samples) == 1:
                return self._in_one_pass(statistic, samples[0])
            if isinstance(statistic, Difference):
                a, b = (self._in_one_pass(statistic.statistic, s, unpack=True) for s in samples)
                return statistic.contrast(0, a, 0, b)
        if size > _VALUES_AT_ONCE:
            return None
        setting = Setting(dataclasses.replace(engine, mesh=None))
        setting.is_first("host")
        evaluator = widest_evaluator(
            statistic, self._read([slice(0, s.n) for s in samples]), setting
        )[1]
        return evaluator.origin + evaluator.estimate

    def _in_one_pass(self, statistic: Any, sample: Sample, unpack: bool = False) -> np.ndarray:
        sample = Sample(sample.arguments[0].members() or sample.arguments) if unpack else sample
        sums = RunningSums(statistic, key=0, n_resamples=0, nan_policy=self.nan_policy)
        step = _VALUES_IN_A_CHUNK // sum(column.width for column in sample.columns) + 1
        for start in range(0, sample.n, step):
            sums.add(taken([sample], [slice(start, start + step)]))
        result = sums.result()
        return result._origin + result._estimate

    def _read(self, rows: list[Any]) -> Data:
        data = taken(self.samples, rows)
        paired, calls = len(self.samples) == 1, plain_calls(self.statistic)
        return read(data, paired=paired, labels={}, nan_policy=self.nan_policy, readers=calls)

    def _seed(self, sample: int, stream: int) -> np.ndarray:
        return seed_for(self.key, sample, stream + 1)
