"""The parts of a result that are not numbers."""

import dataclasses
import enum
import functools
from typing import Any

from jboot.core import checks
from jboot.core.layout import Layout
from jboot.inference.intervals import METHODS


class Status(enum.IntEnum):
    """Why a result is NaN. Under `jit`, where values cannot raise, this is all that says so."""

    OK = 0
    MISSING_VALUES = 1
    UNDEFINED_ESTIMATE = 2
    FAILED_REPLICATES = 3
    RESUMED_ANOTHER_RUN = 4
    BAD_LABELS = 5


@dataclasses.dataclass(frozen=True)
class About:
    """The hashable part of a result.

    Attributes:
        name: The statistic's, if it has one.
        sizes: Rows in each sample.
        scheme: A description of the scheme.
        methods: The valid interval methods, with the default first.
        probabilities: For each output, the probability of the quantile that it is, or None.
        dtype: The type of the answers.
        cautions: The scheme's doubts.
        failure_hint: What the statistic suggests if replicates fail.
        labels: A checksum of the rows' labels, unless they are traced.
        groups: The labels of `by=`, in the order of the outputs' axis 0.
        group_sizes: Rows in each group; with several samples, in its smallest.
        entry_names: For each output, any label that stands for its index in an array.
    """

    layout: Layout
    name: str
    sizes: tuple[int, ...]
    dtype: str
    scheme: str = ""
    methods: tuple[str, ...] = ()
    probabilities: tuple[float | None, ...] = ()
    cautions: tuple[str, ...] = ()
    failure_hint: str = ""
    labels: int | None = None
    groups: tuple[Any, ...] = ()
    group_sizes: tuple[int, ...] = ()
    entry_names: tuple[str | None, ...] = ()

    def methods_for(self, method: str | None) -> tuple[str, ...]:
        """The interval method of each output, if a user asks for `method`."""
        if method is None:
            return self._default_methods
        method = checks.choice("method", method, METHODS)
        if method == "studentized" and method not in self.methods:
            raise ValueError(
                "The studentized interval needs each resample's standard error. "
                "Call bootstrap with studentize=True."
            )
        if method not in self.methods:
            raise ValueError(
                f"The {method!r} interval is not valid for this statistic under "
                f"{self.scheme}. Use one of {', '.join(map(repr, self.methods))}."
            )
        return (method,) * self.layout.size

    @functools.cached_property
    def _default_methods(self) -> tuple[str, ...]:
        """A quantile's jackknife is too rough to improve on percentiles."""
        usual = self.methods[0]
        for_quantiles = "percentile" if usual in ("bca", "bc") else usual
        probabilities = self.probabilities or [None] * self.layout.size
        return tuple(usual if q is None else for_quantiles for q in probabilities)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        labels = self.row_labels.values()
        return tuple(": ".join(map(str, each)) for each in zip(*labels, strict=True))

    @property
    def row_labels(self) -> dict[str, list[Any]]:
        """For each output, its "group" if there are any, and its "name" within that."""
        entries, skip = list(self.layout.entries()), bool(self.groups)
        groups = {"group": [self.groups[index[0]] for _, index in entries]} if skip else {}
        each = zip(entries, self.entry_names or [None] * len(entries), strict=True)
        return groups | {"name": [self._name(array, at[skip:], own) for (array, at), own in each]}

    def _name(self, array: str, index: tuple[int, ...], own: str | None) -> str:
        if own is not None:
            return f"{array}[{own}]" if array else own
        whole = (self.name or "statistic") if array[:1] in ("", "[") else ""
        return f"{whole}{array}{list(index) or ''}"
