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
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference.abc import abc_interval
from jboot.inference.bootstrap import bootstrap
from jboot.inference.calibrated import calibrated_interval
from jboot.inference.evaluators.choose import builtin_twin
from jboot.inference.intervals import METHODS, Sides
from jboot.inference.simulation.coverage_result import CoverageResult
from jboot.inference.simulation.study import Columns, Study
from jboot.schemes import IID, Scheme

_MOST_VALUES = 2**21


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
