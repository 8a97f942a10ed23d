"""Reasons not to trust a result, in plain words."""

from collections.abc import Iterator

import jax
import numpy as np

from jboot.core.trees import flatten
from jboot.inference.result import Result, Status

_REFUSALS = {
    Status.MISSING_VALUES: "The data have missing values (NaN), so every answer is NaN.",
    Status.RESUMED_ANOTHER_RUN: "resume= was given another run's result, so every answer is NaN.",
}


def serious(result: Result) -> Iterator[str]:
    """The doubts that also raise a warning, since a program may never print the summary."""
    if (status := result.status) in _REFUSALS:
        yield _REFUSALS[status]
    elif status == Status.UNDEFINED_ESTIMATE:
        undefined = ~np.isfinite(result._origin + result._estimate)
        yield f"{_which(result, undefined)} is NaN or infinite on the data themselves."
    elif status == Status.FAILED_REPLICATES:
        yield (
            f"{int(result.n_failed):,} of {result.n_resamples:,} replicates failed (NaN or "
            "infinite), so intervals are NaN. If resamples miss a rare group, make the groups "
            "strata with schemes.Stratified, or pass them as separate samples. "
            "interval(drop_failed=True) uses the rest."
        )
    n = min(result.about.sizes)
    for q in dict.fromkeys(result.about.probabilities):
        if q is not None and (best := 1 - q**n - (1 - q) ** n) < 0.95:
            yield (
                f"{n:,} rows are too few for the {q:g} quantile: no interval within the data "
                f"covers it more than {best:.0%} of the time."
            )


def all_doubts(result: Result) -> Iterator[str]:
    result = jax.tree.map(np.asarray, result)
    yield from serious(result)
    flat = np.concatenate([np.ravel(flag) for flag in flatten(result.degenerate)[1]])
    if flat.any():
        yield f"{_which(result, flat)} is degenerate: every resample gives the same value."
    replicates = result._distribution()
    lowest, highest = replicates.quantile(np.array([0.0, 1.0])).T
    tie = replicates.rounding[:, 0]
    at_edge = ~flat & ((result._estimate <= lowest + tie) | (result._estimate >= highest - tie))
    if at_edge.any():
        yield (
            f"{_which(result, at_edge)} sits at the edge of its replicates, as a minimum or a "
            "value on a boundary does. The bootstrap is unreliable there."
        )


def _which(result: Result, flags: np.ndarray) -> str:
    if len(flags) == 1:
        return "The estimate"
    names = [name for name, flag in zip(result.names, flags, strict=True) if flag]
    return f"The estimate of {', '.join(names[:3])}" + f" and {len(names) - 3} more" * (
        len(names) > 3
    )
