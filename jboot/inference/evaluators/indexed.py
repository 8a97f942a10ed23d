"""Outputs that are pandas objects. Their order can change between resamples, as counts' does."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from jboot.core.trees import flatten


class Indexes:
    """For each leaf of an output, its axes if they are the same labels on every resample."""

    def __init__(self, output: Any, others: Iterable[Any], rows: set[int]) -> None:
        """`others` lazily gives the output on a few resamples. `rows` has the samples' sizes."""
        self.leaves = flatten(output)[1]
        # An index as long as the data only numbers its rows.
        self.axes = [x.axes if _is_pandas(x) and len(x) not in rows else None for x in self.leaves]
        for other in others if any(self.axes) else ():
            each = zip(self.axes, flatten(other)[1], strict=False)
            self.axes = [axes if axes and _same_labels(axes, x) else None for axes, x in each]

    @property
    def names(self) -> tuple[str | None, ...]:
        """For each entry of the flat output."""
        each = zip(self.axes, self.leaves, strict=False)
        return tuple(itertools.chain(*itertools.starmap(_names, each))) if any(self.axes) else ()

    def aligned(self, output: Any) -> Any:
        if not any(self.axes):
            return output
        _, leaves, structure = flatten(output)
        return structure.unflatten(map(_in_order, leaves, [*self.axes, *[None] * len(leaves)]))


def _in_order(leaf: Any, axes: list[Any] | None) -> Any:
    if axes is None or (_is_pandas(leaf) and all(map(_equal, axes, leaf.axes))):
        return leaf
    if not _same_labels(axes, leaf):
        raise ValueError(
            f"The statistic's values have the labels {list(axes[0])!r:.100} on the data, but "
            "others on a resample. Give each a value, as with .reindex(labels, fill_value=0), "
            "or go by position with .to_numpy()."
        )
    return leaf.reindex(**dict(zip(("index", "columns"), axes, strict=False)))


def _equal(ours: Any, theirs: Any) -> bool:
    return bool(ours.equals(theirs))


def _same_labels(axes: list[Any], leaf: Any) -> bool:
    return _is_pandas(leaf) and all(
        theirs.is_unique and len(ours) == len(theirs) and theirs.isin(ours).all()
        for ours, theirs in zip(axes, leaf.axes, strict=False)
    )


def _is_pandas(leaf: Any) -> bool:
    return hasattr(type(leaf), "reindex_like") and hasattr(type(leaf), "axes")


def _names(axes: list[Any] | None, leaf: Any) -> list[str | None]:
    if axes is None or all(list(axis) == list(range(len(axis))) and not axis.name for axis in axes):
        return [None] * np.size(leaf)
    return [", ".join(map(str, labels)) for labels in itertools.product(*axes)]
