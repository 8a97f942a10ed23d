"""The door: a user's data become checked samples."""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_traced, is_tracing, namespace
from jboot.inputs.arguments import Argument
from jboot.inputs.columns import Column
from jboot.inputs.labels import Labels
from jboot.inputs.missing import complete
from jboot.inputs.precision import Precision
from jboot.inputs.samples import Sample


@dataclasses.dataclass(frozen=True)
class Data:
    """
    Attributes:
        samples: Drawn independently of one another. Their arguments, in order, are the statistic's.
        has_missing: Only traced data can have missing values; others are refused or omitted.
    """

    samples: list[Sample]
    precision: Precision
    has_missing: Array = False

    @property
    def arguments(self) -> list[Argument]:
        return [argument for sample in self.samples for argument in sample.arguments]

    @property
    def other_columns(self) -> list[Column]:
        """The first few that are not numbers."""
        return [c for sample in self.samples for c in sample.columns if not c.is_numeric][:8]

    def for_jax(self, arrays: list[list[Array]]) -> list[Any]:
        """The statistic's arguments, from new arrays for each sample."""
        leaves = (array for sample in arrays for array in sample)
        return [argument.for_jax(leaves) for argument in self.arguments]

    def for_host(self, rows: Sequence[np.ndarray], values: Sequence[Any] = ()) -> list[Any]:
        """The statistic's arguments in the user's own types.

        Args:
            rows: The rows to take from each sample.
            values: For each sample, new numeric columns, if the scheme makes any.
        """
        arguments = []
        for number, sample in enumerate(self.samples):
            new = iter(values[number]) if values and values[number] else None
            arguments += [argument.for_host(rows[number], new) for argument in sample.arguments]
        return arguments

    def with_samples(self, samples: list[Sample]) -> "Data":
        return Data(samples, self.precision, self.has_missing)

    def widened(self) -> "Data":
        """In float64, unless under a trace."""
        if is_tracing() or self.precision.dtype == np.float64:
            return self
        wide = Precision(np.dtype(float), x64=True, on_host=True, device=self.precision.device)
        return Data([sample.map_arrays(wide.cast) for sample in self.samples], wide)


def read(
    data: Any,
    *,
    paired: bool | None,
    labels: dict[str, Labels],
    nan_policy: str,
    pairs_rows: bool = False,
    in_parts: bool = False,
    readers: Sequence[Callable[..., Any]] = (),
) -> Data:
    """
    Args:
        labels: For each role, labels that must travel with their rows.
        pairs_rows: Whether equal lengths settle that a tuple's members are paired.
        in_parts: Whether any number of rows will do, as when they are only some of the data.
        readers: The user's functions of the data. Gaps in columns that none reads do not count.
    """
    nan_policy = checks.choice("nan_policy", nan_policy, ("raise", "omit"))
    names = [each.column for each in labels.values() if each.column]
    samples = samples_of(data, paired, names if pairs_rows else None)
    jax_inputs = [array for sample in samples for array in sample.jax_inputs]
    for sample in [] if in_parts else samples:
        sample.check_size()

    labelled = map(Sample.labelled, samples, _shared_out(labels, [s.n for s in samples]))
    samples = complete(list(labelled), nan_policy, in_parts, readers)
    if by := labels.get("groups"):
        # It is constant within each group, so no statistic has a use for it.
        samples = [sample.without([by.column] if by.column else []) for sample in samples]
    arrays = [array for sample in samples for array in sample.arrays]
    precision = Precision.of(arrays, jax_inputs)
    unknown = [namespace(array).isnan(array).any() for array in arrays if is_traced(array)]
    return Data(
        [sample.map_arrays(precision.cast) for sample in samples],
        precision,
        functools.reduce(operator.or_, unknown, False),
    )


def samples_of(
    data: Any, paired: bool | None, label_columns: list[str] | None = None
) -> list[Sample]:
    """The data's samples, with no value looked at.

    Args:
        label_columns: Given if equal lengths settle that a tuple's members are paired.
    """
    is_tuple = type(data) is tuple
    if is_tuple and (not data or np.isscalar(data[0])):
        raise TypeError(
            "A tuple is unpacked into the statistic's arguments, so its members must be samples. "
            "For one sample of numbers, pass a list or an array."
        )
    arguments = [Argument.of(member) for member in (data if is_tuple else (data,))]
    if paired is None and label_columns is not None and len({a.n for a in arguments}) == 1:
        # Members that each have their own column of labels may well be separate samples.
        found = (sum(a.find(name) is not None for a in arguments) for name in label_columns)
        paired = max(found, default=0) <= 1 or None
    return _pair(arguments, paired)


def _pair(arguments: list[Argument], paired: bool | None) -> list[Sample]:
    if paired not in (None, True, False):
        raise TypeError(f"paired must be True, False or None, not {paired!r}.")
    lengths = [argument.n for argument in arguments]
    unequal = len(set(lengths)) > 1
    if paired and unequal:
        raise ValueError(
            f"Rows that are drawn together need equal lengths, but these are {lengths}. "
            "Independent samples take paired=False and a statistic such as stats.difference."
        )
    if paired is None and not unequal and len(arguments) > 1:
        raise ValueError(
            f"The {len(arguments)} members of the data have {lengths[0]:,} rows each, so say how "
            "to draw them: paired=True if row i of each belongs to the same unit (before and "
            "after; x and y), or paired=False if they are independent samples."
        )
    return [Sample(arguments)] if paired else [Sample([argument]) for argument in arguments]


def _shared_out(labels: dict[str, Labels], sizes: list[int]) -> Iterator[dict[str, Labels]]:
    """Each sample's labels. Those that run through all the samples are cut at their ends."""

    def own(each: Labels, end: int, size: int) -> Labels:
        runs_through = each.codes is not None and len(each.codes) == sum(sizes) > size
        return each.select(slice(end - size, end)) if runs_through else each

    for end, size in zip(itertools.accumulate(sizes), sizes, strict=True):
        yield {role: own(each, end, size) for role, each in labels.items()}
