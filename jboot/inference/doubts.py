"""Reasons not to trust a result, in plain words."""

from collections.abc import Iterator

import numpy as np

from jboot.core.trees import flatten
from jboot.inference.about import About, Status
from jboot.inference.intervals import Sides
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
# With fewer, the usual intervals for a normal mean cover under 93% of the time.
_FEW_UNITS = 20
_FEW_IF_STUDENTIZED = 8
_FEW_BEYOND_A_LIMIT = 10
_FEW_VALUES = 10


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
    elif result._errors is not None and (unknown := np.isnan(result._errors[rows > 1])).any():
        yield (
            f"The standard error is undefined on {unknown.any(axis=0).sum():,} of "
            f"{result.n_resamples:,} resamples, so studentized intervals are NaN. Use another "
            "method, or interval(drop_failed=True)."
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


def all_doubts(result: Result, level: float, method: str | None) -> Iterator[str]:
    yield from serious(result)
    yield from _few_units(result, result.about.methods_for(method)[0] == "studentized")
    flat = np.concatenate([np.ravel(flag) for flag in flatten(result.degenerate)[1]])
    if flat.any():
        yield f"{_which(result, flat)} is degenerate: every resample gives the same value."
    yield from _shape(result, ~flat)
    yield from _few_replicates(result, ~flat, level, method)


def _few_units(result: Result, studentized: bool) -> Iterator[str]:
    about = result.about
    counts, unit = np.array(about.group_sizes or about.sizes), "rows"
    if "clusters" in result.chosen:
        counts, unit = np.ravel(result.chosen["clusters"]), "clusters"
    fewest = counts[counts > 1].min(initial=_FEW_UNITS)
    if fewest < (_FEW_IF_STUDENTIZED if studentized else _FEW_UNITS):
        where = "In the smallest group, " * bool(about.groups)
        could_help = "bca" in about.methods and not any(about.probabilities)
        effect = (
            "can be very wide, and still miss more often than their level says."
            if studentized
            else "tend to be too narrow." + " studentize=True helps." * could_help
        )
        yield f"{where}{fewest} {unit} are few: intervals from so few {effect}"


def _shape(result: Result, varies: np.ndarray) -> Iterator[str]:
    replicates = result._distribution()
    lowest, low, high, highest = replicates.quantile(np.array([0, 0.025, 0.975, 1])).T
    tie = replicates.rounding[:, 0]
    at_edge = varies & ((result._estimate <= lowest + tie) | (result._estimate >= highest - tie))
    if at_edge.any():
        yield (
            f"{_which(result, at_edge)} sits at the edge of its replicates, as a minimum or a "
            "value on a boundary does, or any value under a model that does not fit. The "
            "bootstrap is unreliable there."
        )
    ordered = replicates.ascending
    steps = (np.diff(ordered) > tie[:, None]) & (ordered[:, :-1] >= low[:, None] - tie[:, None])
    distinct = 1 + (steps & (ordered[:, 1:] <= high[:, None] + tie[:, None])).sum(axis=1)
    coarse = varies & ~at_edge & np.isfinite(low) & (distinct < _FEW_VALUES)
    if coarse.any() and result.n_resamples >= 10 * _FEW_VALUES:
        yield (
            f"{_which(result, coarse)} has few distinct replicates: {distinct[coarse].min()} "
            "value(s) make up 95% of them. Its limits move in steps, and may be a step off."
        )
    if result._dominant_rows is not None and (heavy := result._dominant_rows < _FEW_UNITS).any():
        yield (
            f"{_which(result, heavy)} owes its variance to about "
            f"{result._dominant_rows[heavy].min():.0f} extreme or rare value(s). If the tails are "
            "so heavy that the variance is infinite, no bootstrap interval holds; a median, a "
            "trimmed mean or a logarithm is safer."
        )
    if result._error is not None and (unscaled := varies & (result._error == 0)).any():
        yield (
            f"{_which(result, unscaled)} has a standard error of zero on the data, or moves in "
            "steps as a median of tied values does. Its studentized interval is the percentile one."
        )


def _few_replicates(
    result: Result, varies: np.ndarray, level: float, method: str | None
) -> Iterator[str]:
    tail = Sides("two-sided").tail(level)
    p = np.tile([tail, 1 - tail], (len(varies), 1))
    read = result._by_method(method, result._distribution(), lambda each: each.read_at(p))
    beyond = np.nanmin(np.minimum(read, 1 - read)[varies], initial=0.5)
    if beyond * (result.n_resamples + 1) > _FEW_BEYOND_A_LIMIT - 1e-6:
        return
    needed = 2.5 * _FEW_BEYOND_A_LIMIT / max(beyond, 1e-300)
    advice = f"Use about {float(f'{needed:.1g}'):,.0f}." if needed < 1e7 else "Try another method."
    yield (
        f"{result.n_resamples:,} replicates are too few for this interval: fewer than "
        f"{_FEW_BEYOND_A_LIMIT} lie beyond a limit, so another key would move it. {advice}"
    )


def _which(result: Result, flags: np.ndarray) -> str:
    if len(flags) == 1:
        return "The estimate"
    names = [name for name, flag in zip(result.names, flags, strict=True) if flag]
    return f"The estimate of {', '.join(names[:3])}" + f" and {len(names) - 3} more" * (
        len(names) > 3
    )
