"""How often intervals hold the truth."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jboot import stats
from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, namespace
from jboot.core.layout import ravel
from jboot.core.trees import static
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import tables
from jboot.inference.abc import abc_interval
from jboot.inference.bootstrap import bootstrap
from jboot.inference.calibrated import calibrated_interval
from jboot.inference.distribution import Distribution
from jboot.inference.evaluators.choose import builtin_twin
from jboot.inference.intervals import METHODS, TITLES, Sides
from jboot.inference.report import Report, summarises
from jboot.inference.simulation.study import Columns, Study
from jboot.schemes import IID, Scheme

_MOST_VALUES = 2**21


class CoverageResult(Report):
    """Each figure is a dict by method, of values with the structure of the statistic's output."""

    _truth: Array
    # Less the truth, and shaped (method, low or high, output, data set).
    _limits: Array
    level: float = static()

    @property
    def methods(self) -> tuple[str, ...]:
        return self.about.methods

    @property
    def n_datasets(self) -> int:
        return int(self._limits.shape[-1])

    @property
    def coverage(self) -> dict[str, Any]:
        """The share of intervals that hold the truth. One that is NaN does not."""
        return self._by_method("coverage", 0)

    @property
    def below(self) -> dict[str, Any]:
        """The share of intervals that lie wholly below the truth."""
        return self._by_method("below", 0)

    @property
    def above(self) -> dict[str, Any]:
        """The share of intervals that lie wholly above the truth."""
        return self._by_method("above", 0)

    @property
    def failed(self) -> dict[str, Any]:
        """The share of intervals that are NaN."""
        return self._by_method("failed", 0)

    @property
    def width(self) -> dict[str, Any]:
        """The mean width of the intervals that are finite."""
        return self._by_method("width", 0)

    @property
    def standard_errors(self) -> dict[str, dict[str, Any]]:
        """Those of each figure above, by its name, from the finite number of data sets."""
        return {n: self._by_method(n, 1) for n in ("coverage", "below", "above", "failed", "width")}

    def plot(self, ax: Any = None) -> Any:
        """Each method's coverage, with two standard errors either side, against the level."""
        from jboot import plotting

        return plotting.coverage(self._single(), ax)

    def _by_method(self, name: str, part: int) -> dict[str, Any]:
        return dict(zip(self.methods, self._shaped_figure(name, part), strict=True))

    @summarises
    def _shaped_figure(self, name: str, part: int) -> list[Any]:
        values = self._figure(name)[part]
        return [self._shaped(values[..., i, :]) for i in range(len(self.methods))]

    def _figure(self, name: str) -> tuple[Array, Array]:
        """Means over data sets and their standard errors, shaped (method, output)."""
        xp, low, high = (
            namespace(self._limits),
            self._limits[..., 0, :, :],
            self._limits[..., 1, :, :],
        )
        each = {
            "coverage": lambda: (low <= 0) & (high >= 0),
            "below": lambda: high < 0,
            "above": lambda: low > 0,
            "failed": lambda: xp.isnan(low + high),
            "width": lambda: high - low,
        }[name]().astype(low.dtype)
        found = Distribution(0 * each[..., 0], each, drop_failed=True)
        return found.mean[..., 0], (found.standard_error / xp.sqrt(found.count))[..., 0]

    def _failures(self) -> list[str]:
        count = np.isnan(self._limits).any(axis=(0, 1, 2)).sum()
        return [
            f"On {count:,} of {self.n_datasets:,} data sets an interval is NaN, and counts as a "
            "miss. Run bootstrap on such data to see why."
        ] * bool(count)

    def _describe(self) -> str:
        shares = [self._figure(name) for name in ("coverage", "below", "above")]
        widths = self._figure("width")
        rows = [["", "method", "coverage", "below truth", "above truth", "mean width"]]
        for j, i in np.ndindex(widths[0].shape[::-1]):
            cells = [f"{100 * mean[i, j]:.1f}% ± {100 * error[i, j]:.1f}" for mean, error in shares]
            width = tables.formatted([part[i, j] for part in widths], 10 * widths[1][i, j])
            method = TITLES.get(self.methods[i], self.methods[i])
            rows.append([self.names[j], method, *cells, " ± ".join(width)])
        title = (
            f"{tables.percent(self.level)} intervals on {self.n_datasets:,} data sets of "
            f"{tables.rows_of(self.about.sizes)}, {self.about.scheme}"
        )
        return tables.page(title, rows, self._failures())


def coverage(
    simulate: Callable[[Array], Any],
    statistic: Any,
    truth: Any,
    *,
    key: Any,
    n_datasets: int,
    methods: str | Sequence[str] | None = None,
    level: float = 0.95,
    n_resamples: int = 1999,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    studentize: Any = False,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> CoverageResult:
    """Simulate data sets, bootstrap each, and count how often each kind of interval is right.

    Args:
        simulate: `simulate(key)` returns one data set, drawn with `jax.random`. One that JAX
            cannot trace also works, far more slowly.
        truth: The statistic's value in the population: a number, or of its structure.
        methods: Those of `Result.interval`, "abc" or "calibrated". By default, all of the first
            kind that are valid.
        batch_size: Data sets to compute at once.

    The other arguments are those of `bootstrap`.

    >>> import jax
    >>> normal = lambda key: jax.random.normal(key, (10,))
    >>> study = jboot.coverage(normal, np.mean, 0, key=0, n_datasets=2000, studentize=True)
    >>> print(f"{study.coverage['bca']:.1f}", study.coverage["studentized"] > 0.935)
    0.9 True
    """
    tail = Sides("two-sided").tail(level)
    if methods is not None:
        asked = [methods] if isinstance(methods, str) else list(methods) or [""]
        known = (*METHODS, "abc", "calibrated")
        methods = tuple(dict.fromkeys(checks.choice("methods", each, known) for each in asked))
        studentize = studentize or "studentized" in methods

    builtin = builtin_twin(statistic)
    by_column = any(builtin is each for each in (stats.mean, stats.sum, stats.var, stats.std))

    def as_columns(data: Any) -> Columns | None:
        """Few enough that sharing resamples adds about 1% to the variance of a coverage."""
        plain = type(scheme or IID()) is IID and isinstance(studentize, bool)
        if not (by_column and plain and set(methods or ()) <= set(METHODS)):
            return None
        if not isinstance(data, jax.Array) or data.ndim != 1:
            return None
        group = min(n_resamples // 8, 256, _MOST_VALUES // max(len(data), n_resamples))
        return (
            Columns(group, functools.partial(analyse, statistic=builtin)) if group >= 16 else None
        )

    def analyse(data: Any, key: Array, statistic: Any = statistic) -> Any:
        shared: dict[str, Any] = {"scheme": scheme, "paired": paired}
        drawn: dict[str, Any] = {"key": key, "n_resamples": n_resamples, "progress": False}
        result = bootstrap(data, statistic, studentize=studentize, **shared, **drawn)
        result.about.layout.broadcast("truth", truth)
        others = {
            "abc": lambda: abc_interval(data, statistic, level=level, **shared),
            "calibrated": lambda: calibrated_interval(
                data, statistic, level=level, **shared, **drawn
            ),
        }
        dtype = result._origin.dtype
        return result, {
            m: [ravel(x, dtype) for x in others[m]()] for m in methods or () if m in others
        }

    def summarise(analysis: Any) -> Array:
        result, others = analysis if is_tracing() else jax.tree.map(np.asarray, analysis)
        xp, replicates = namespace(result._offsets), result._distribution()
        true = result.about.layout.broadcast("truth", truth)

        def less_truth(method: str) -> Array:
            if method in others:
                origin, offsets = 0 * true, xp.stack(others[method], axis=-1)
            else:
                origin, offsets = result._origin, result._limits(tail, method, replicates)
            # A discrete limit may equal the truth, and rounding must not make that a miss.
            tie = xp.minimum(8 * replicates.eps * abs(offsets), 1e-3 * abs(xp.diff(offsets)))
            gaps = (origin - true)[..., None] + offsets
            return xp.where(abs(gaps) <= tie, 0, gaps)

        limits = xp.stack(list(map(less_truth, methods or result.about.methods)), axis=-3)
        return limits.swapaxes(-1, -2).astype(result._origin.dtype)

    with np.errstate(all="ignore"):
        (first, _), limits = Study(simulate, analyse, summarise, as_columns).run(
            key, n_datasets, batch_size, progress, devices
        )
    about = dataclasses.replace(
        first.about, methods=tuple(methods or first.about.methods), dtype=limits.dtype.name
    )
    truth = about.layout.broadcast("truth", truth).astype(limits.dtype)
    result = CoverageResult(about, truth, namespace(limits).moveaxis(limits, 0, -1), level)
    for doubt in () if is_tracing() else result._failures():
        warn(doubt, BootstrapWarning)
    return result
