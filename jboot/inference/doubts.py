"""Reasons not to trust a result, in plain words."""

from collections.abc import Iterator

import jax
import numpy as np

from jboot.core.trees import flatten
from jboot.inference.about import About, Status
from jboot.inference.result import Result

_REFUSALS = {
    Status.MISSING_VALUES: "The data have missing values (NaN), so every answer is NaN.",
    Status.BAD_LABELS: (
        "The labels are out of range, name a single cluster, or put a cluster in two strata, so "
        "every answer is NaN."
    ),
    Status.RESUMED_ANOTHER_RUN: "resume= was given another run's result, so every answer is NaN.",
}


_RARE_GROUPS = (
    "If resamples miss a rare group, make the groups strata with schemes.Stratified, or pass them "
    "as separate samples."
)


def serious(result: Result) -> Iterator[str]:
    """The doubts that also raise a warning, since a program may never print the summary."""
    about = result.about
    yield from about.cautions
    if result._refusal:
        yield _REFUSALS[Status(int(result._refusal))]
        return
    rows = _rows_behind(about)
    if tiny := [label for label, n in zip(about.groups, about.group_sizes, strict=True) if n < 2]:
        yield (
            f"{len(tiny):,} of {len(about.groups):,} groups, such as {tiny[0]!r}, have fewer than "
            "two rows. They cannot be resampled, so their intervals are NaN."
        )
    undefined = ~np.isfinite(result._origin + result._estimate) & (rows > 1)
    if undefined.any():
        yield f"{_which(result, undefined)} is NaN or infinite on the data themselves."
    elif not (finite := np.isfinite(result._offsets)).all() and not finite[rows > 1].all():
        failed = (~finite[rows > 1]).any(axis=0).sum()
        yield (
            f"{failed:,} of {result.n_resamples:,} replicates failed (NaN or infinite), so "
            f"intervals are NaN. {about.failure_hint or _RARE_GROUPS} "
            "interval(drop_failed=True) uses the rest."
        )
    if result._rescale is not None and result.n_resamples >= 100:
        lowest, highest = result._offsets.min(axis=-1), result._offsets.max(axis=-1)
        gap = np.maximum(lowest - result._estimate, result._estimate - highest)
        if (far := gap > 0.5 * (highest - lowest)).any():
            yield (
                f"{_which(result, far)} is far from all its replicates, so its interval is wrong. "
                "On fewer rows a statistic must estimate the same thing: use a mean or stats.sum, "
                "not your own total."
            )
    yield from _extreme_quantiles(about, rows)


def _rows_behind(about: About) -> np.ndarray:
    """For each output, the rows in the smallest sample that it is computed from."""
    if not about.groups:
        return np.full(about.layout.size, min(about.sizes))
    return np.array([about.group_sizes[index[0]] for _, index in about.layout.entries()])


def _extreme_quantiles(about: About, rows: np.ndarray) -> Iterator[str]:
    fewest: dict[float, int] = {}
    for q, n in zip(about.probabilities, rows.tolist(), strict=False):
        if q is not None and n > 1:
            fewest[q] = min(n, fewest.get(q, n))
    for q, n in fewest.items():
        if (best := 1 - q**n - (1 - q) ** n) < 0.95:
            where = "In the smallest group, " * bool(about.groups)
            yield (
                f"{where}{n:,} rows are too few for the {q:g} quantile: no interval within the "
                f"data covers it more than {best:.0%} of the time."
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
            "value on a boundary does, or any value under a model that does not fit. The "
            "bootstrap is unreliable there."
        )


def _which(result: Result, flags: np.ndarray) -> str:
    if len(flags) == 1:
        return "The estimate"
    names = [name for name, flag in zip(result.names, flags, strict=True) if flag]
    return f"The estimate of {', '.join(names[:3])}" + f" and {len(names) - 3} more" * (
        len(names) > 3
    )
