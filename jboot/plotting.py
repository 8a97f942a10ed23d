"""Pictures of results. Each function takes matplotlib axes, or makes them, and returns them."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from jboot.core import checks
from jboot.core.normal import normal_quantile
from jboot.inference import tables
from jboot.inference.intervals import TITLES

with checks.extra("plot"):
    from matplotlib import pyplot
    from matplotlib.ticker import PercentFormatter

if TYPE_CHECKING:
    from jboot import CoverageResult, PermutationResult, Result, WildClusterResult
    from jboot.ensemble import BiasVariance

_MOST_PANELS = 6
_MOST_LABELS = 40
_MOST_BARS = 60
_BLUE, _PALE, _RED, _INK = "#3274a1", "#b4cde0", "#c44e52", "#222222"
# Users' names are shown as they are, even with dollar signs in them.
_PLAIN: dict[str, Any] = {"parse_math": False}


def replicates(result: "Result", ax: Any, level: float, method: str | None) -> Any:
    numbers = tables.columns(result.estimate, *result.interval(level, method))
    titles = [TITLES.get(each, each) for each in result.about.methods_for(method)]
    count = len(numbers)
    if (count > _MOST_PANELS and np.size(ax) == 1) or (count > 1 == np.size(ax) and ax is not None):
        label = (
            f"estimate and {tables.percent(level)} {' or '.join(dict.fromkeys(titles))} interval"
        )
        return _forest(ax, result.names, numbers.T, label)
    axes, values = _axes(ax, count), result._origin[:, None] + result._distribution().replicates
    for i, panel in _panels(axes, result.names):
        estimate, low, high = numbers[i]
        _histogram(panel, values[i])
        label = f"{tables.percent(level)} {titles[i]} interval"
        panel.axvspan(low, high, color=_BLUE, alpha=0.12, linewidth=0, zorder=0, label=label)
        panel.axvline(estimate, color=_INK, label="estimate")
        panel.set_ylabel("share of resamples")
        _legend(panel)
    return axes


def normal_quantiles(result: "Result", ax: Any) -> Any:
    axes, replicates = _axes(ax, len(result.names)), result._distribution(drop_failed=True)
    for i, panel in _panels(axes, result.names):
        count = int(replicates.count[i, 0])
        # The tails in full, and the crowded middle thinned.
        steps = np.unique(np.geomspace(1, count / 2 + 1, 400).astype(int)) - 1
        ranks = np.union1d(steps, count - 1 - steps)[:count]
        z, origin = normal_quantile((ranks + 0.5) / max(count, 1)), result._origin[i]
        panel.plot(z, origin + replicates.ascending[i, ranks], ".", color=_BLUE, label="replicates")
        line = origin + replicates.mean[i] + z * replicates.standard_error[i]
        panel.plot(z, line, color=_INK, linewidth=1, label="normal law")
        panel.set_ylabel(result.names[i], **_PLAIN)
        panel.set_xlabel("normal quantile")
        panel.legend(frameon=False, fontsize="small")
    return axes


def band(result: "Result", x: Any, ax: Any, level: float) -> Any:
    numbers = tables.columns(result.estimate, *result.band(level), *result.interval(level))
    label, x = getattr(x, "name", None), np.arange(len(numbers)) if x is None else np.asarray(x)
    if x.shape != (len(numbers),):
        raise ValueError(f"x needs a value for each of {len(numbers):,} outputs, not {x.shape}.")
    ax, order, share = _axes(ax, 1), np.argsort(x), tables.percent(level)
    x, (estimate, *limits) = x[order], numbers[order].T
    ax.fill_between(
        x, *limits[:2], color=_PALE, linewidth=0, label=f"{share} at all points at once"
    )
    ax.plot(x, limits[2], "--", color=_BLUE, linewidth=1, label=f"{share} at each point")
    ax.plot(x, limits[3], "--", color=_BLUE, linewidth=1)
    ax.plot(x, estimate, color=_INK, label="estimate")
    ax.set_xlabel(label or "", **_PLAIN)
    ax.set_ylabel(result.about.name, **_PLAIN)
    ax.legend(frameon=False, fontsize="small")
    return ax


def permutations(result: "PermutationResult", ax: Any) -> Any:
    axes, p_values = _axes(ax, len(result.names)), result._p_value()
    for i, panel in _panels(axes, result.names):
        shifts, doubled = result._shifts[i], result.alternative == "two-sided"
        upper = np.sign(shifts).sum() <= 0 if doubled else result.alternative == "greater"
        extreme = shifts >= 0 if upper else shifts <= 0
        note = f"p = {p_values[i]:.3g}" + " (this tail, doubled)" * doubled
        _null(panel, result._estimate[i] + shifts, extreme, result._estimate[i], note)
    return axes


def wild_cluster(result: "WildClusterResult", ax: Any) -> Any:
    ax, extreme = _axes(ax, 1), result._extreme(result._observed, result.alternative)[0]
    ax.set_xlabel(f"t for {result.about.name}", **_PLAIN)
    _null(ax, result.replicates, extreme, result.t, f"p = {result.p_value:.3g}")
    return ax


def coverage(result: "CoverageResult", ax: Any) -> Any:
    shares, errors = (part.T.ravel() for part in result._figure("coverage"))
    prefixes = [f"{name}, " for name in result.names] if len(result.names) > 1 else [""]
    names = [prefix + TITLES.get(m, m) for prefix in prefixes for m in result.methods]
    label = f"coverage of {tables.percent(result.level)} intervals, ± 2 standard errors"
    ax = _forest(ax, names, (shares, shares - 2 * errors, shares + 2 * errors), label)
    ax.axvline(result.level, color=_RED, linewidth=1, zorder=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def bias_variance(result: "BiasVariance", ax: Any) -> Any:
    ax, numeric = _axes(ax, 1), np.array(result.labels).dtype.kind in "iuf"
    x = np.array(result.labels) if numeric else np.arange(len(result.labels))
    colors, order = {"variance": _RED, "noise": "#999999", "error": _INK}, np.argsort(x)
    for name, values in result.parts().items():
        ax.plot(
            x[order], values[order], "o-", markersize=3, color=colors.get(name, _BLUE), label=name
        )
    if not numeric:
        ax.set_xticks(x, list(map(str, result.labels)), **_PLAIN)
    elif 0 < 50 * x.min() < x.max():
        ax.set_xscale("log")
    ax.set(xlabel="learner", ylabel="squared error", ylim=(0, None))
    ax.legend(frameon=False, fontsize="small")
    return ax


def _axes(ax: Any, count: int) -> Any:
    """One axes, or an array with one for each output."""
    if ax is not None:
        if np.size(ax) < count:
            raise ValueError(f"There are {count:,} outputs, so ax must be as many axes.")
        return ax
    if count > 4 * _MOST_PANELS:
        raise ValueError(f"{count:,} outputs are too many for a panel each. Pass as many axes.")
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    size = (6, 3.6) if count == 1 else (3.9 * columns, 3 * rows)
    figure = pyplot.figure(figsize=size, layout="constrained")
    axes = np.array([figure.add_subplot(rows, columns, i + 1) for i in range(count)])
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes[0] if count == 1 else axes


def _panels(axes: Any, names: tuple[str, ...]) -> Iterator[tuple[int, Any]]:
    for i, (panel, name) in enumerate(zip(np.ravel(axes), names, strict=False)):
        panel.set_xlabel(name, **_PLAIN)
        yield i, panel


def _histogram(ax: Any, values: np.ndarray, marked: Any = None) -> None:
    """The share of replicates in each bin, or at each value if there are few."""
    finite = np.isfinite(values)
    if not finite.all():
        note = f"{(~finite).sum():,} NaN or infinite values not shown"
        ax.text(0.02, 0.98, note, transform=ax.transAxes, va="top", color=_RED, fontsize="small")
    if not finite.any():
        return
    edges, shrink = _bins(np.sort(values[finite]).astype(float))
    if len(edges) == 2:
        ax.set_xlim(edges.mean() + 10 * np.ptp(edges) * np.array([-1, 1]))
    layers: list[Any] = [(finite, _PALE, None)]
    layers += [] if marked is None else [(finite & marked, _RED, "as extreme")]
    for flags, color, label in layers:
        heights = np.histogram(values[flags], edges)[0] / len(values)
        shown, widths = heights > 0, np.diff(edges)
        centres = edges[:-1] + widths / 2
        ax.bar(centres[shown], heights[shown], shrink * widths[shown], color=color, label=label)


def _bins(ascending: np.ndarray) -> tuple[np.ndarray, float]:
    """Edges, and the share of each bin that its bar fills."""
    low, high = np.quantile(ascending, [0.001, 0.999])
    tie = 1e-5 * (high - low) + 1e-12 * abs(high)
    distinct = ascending[np.append(True, np.diff(ascending) > tie)]
    step = np.diff(distinct).min(initial=np.inf) if len(distinct) > 1 else abs(high) / 20 or 1
    if len(distinct) <= _MOST_BARS:
        half = min(step, (np.ptp(distinct) or np.inf) / 4) / 2
        half = max(half, np.ptp(distinct) / 400)
        return np.unique(
            np.concatenate([distinct - half, distinct + half]).round(12 - int(np.log10(half)))
        ), 0.8
    # Bins that hold whole numbers of a lattice's points do not make a comb.
    width = step * math.ceil((high - low) / _MOST_BARS / step)
    start = distinct[np.searchsorted(distinct, low) - 1 if low > distinct[0] else 0] - step / 2
    return np.arange(start, high + 2 * width, width), 1.0


def _null(ax: Any, values: np.ndarray, extreme: np.ndarray, observed: float, note: str) -> None:
    _histogram(ax, values, extreme if extreme.any() else None)
    ax.axvline(observed, color=_INK, label=f"observed, {note}")
    ax.set_ylabel("share under the null")
    _legend(ax)


def _legend(ax: Any) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")


def _forest(ax: Any, names: Any, numbers: Any, label: str) -> Any:
    centre, low, high = numbers
    count, made = len(centre), ax is None
    ax, rows = np.ravel(_axes(ax, 1))[0], np.arange(count)
    if made:
        ax.figure.set_figheight(1.2 + 0.25 * min(count, _MOST_LABELS))
    ax.hlines(rows, low, high, color=_BLUE)
    ax.plot(centre, rows, "o", color=_INK, markersize=4 if count <= _MOST_LABELS else 1.5)
    every = math.ceil(count / _MOST_LABELS)
    ax.set_yticks(rows[::every], names[::every], **_PLAIN)
    ax.set_ylim(count - 0.4, -0.6)
    ax.set_xlabel(label)
    return ax
