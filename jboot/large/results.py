"""From a stream's totals to a result like a bootstrap's."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import doubts
from jboot.inference.about import About
from jboot.inference.evaluators.choose import builtin_twin
from jboot.inference.groups import in_order, stacked
from jboot.inference.result import Result
from jboot.large import summed
from jboot.large.summed import Share, Values
from jboot.stats.totals import Totals

if TYPE_CHECKING:
    from jboot.large.running import RunningSums

_FAILURE_HINT = "With so few rows or units, some get no weight at all. Use bootstrap."


class Group(NamedTuple):
    """`units` has arrays of the identities seen, or of enough of them to show if they are few."""

    totals: Totals
    units: list[np.ndarray]

    @property
    def n_rows(self) -> int:
        return int(self.totals.weight[0, 0])


def assemble(run: "RunningSums", groups: dict[Any, Group], shares: list[Share]) -> Result:
    if sum(group.n_rows for group in groups.values()) < 2:
        raise ValueError("The chunks have fewer than two complete rows, which resampling needs.")
    each, labels = run._each_group, in_order(groups)
    name = getattr(builtin_twin(each), "name", "")

    def values(label: Any) -> Values:
        try:
            with np.errstate(all="ignore"):
                return summed.values_of(each, shares, groups[label].totals)
        except ValueError as error:
            error.add_note(f"This happened in group {label!r}." * (run.by is not None))
            raise

    if each is not run.statistic:
        a, b = arms = _arms(run, labels)
        with np.errstate(all="ignore"):
            difference = summed.contrast(run.statistic, values(a), values(b))
        relative, compared = run.statistic.relative, [groups[k] for k in arms]
        result = _result(
            run,
            run.statistic.name_for(name),
            difference,
            compared,
            f", {a} {'over' if relative else 'less'} {b}",
        )
    elif run.by is None:
        result = _result(run, name, values(None), [groups[None]])
    else:
        sizes = [groups[label].n_rows for label in labels]
        parts = [_result(run, name, values(label), [groups[label]]) for label in labels]
        result = stacked(parts, labels, sizes, (sum(sizes),))
    for doubt in doubts.serious(result) if run.n_resamples else ():
        warn(doubt, BootstrapWarning)
    return result


def _arms(run: "RunningSums", labels: list[Any]) -> list[Any]:
    arms = list(run.arms or labels)
    if len(arms) != 2 or not set(arms) <= set(labels):
        raise ValueError(
            f"{run.statistic!r} compares two arms, and column {run.by!r} has {labels[:12]}. "
            "Name two of those with arms=(first, second)."
        )
    return arms


def _result(
    run: "RunningSums", name: str, values: Values, groups: list[Group], note: str = ""
) -> Result:
    sizes = tuple(group.n_rows for group in groups)
    about = About(values.layout, name, sizes, "float64", "streamed with Poisson weights")
    about = dataclasses.replace(
        about, methods=("percentile", "bc", "basic", "normal"), failure_hint=_FAILURE_HINT
    )
    if run.unit:
        about = dataclasses.replace(about, scheme=f"{about.scheme} by {run.unit!r}")
        # Where there are many, they were not all remembered.
        if (fewest := min(len(group.units[0]) for group in groups)) < 20:
            caution = f"{fewest} units are few: intervals from so few tend to be too narrow."
            about = dataclasses.replace(about, cautions=(caution,))
    about = dataclasses.replace(about, scheme=about.scheme + note)
    single = min(len(g.units[0]) if run.unit else g.n_rows for g in groups) < 2
    offsets = np.ascontiguousarray(values.offsets[1:].T) * (np.nan if single else 1)
    unknown = np.full(values.layout.size, np.nan)
    return Result(
        about, values.origin, values.offsets[0], offsets, unknown, None, run.words, np.int32(0), {}
    )
