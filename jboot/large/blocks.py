"""Gathering a stream's rows into blocks, and each block into its group's totals."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jboot import stats
from jboot.core.arrays import power_of_two
from jboot.core.segments import segment_sum
from jboot.engine import Engine, memory
from jboot.inputs.labels import Labels
from jboot.large import summed
from jboot.large.results import Group
from jboot.large.summed import Share
from jboot.large.weighing import weighted_sums
from jboot.stats.functions import FromSums
from jboot.stats.sums import centred
from jboot.stats.totals import Totals

_VALUES_IN_A_BLOCK = 2**19
# Enough to tell whether units are few.
_UNITS_REMEMBERED = 1000


class Rows(NamedTuple):
    """Arrays have the rows on their last axis."""

    columns: np.ndarray
    ids: np.ndarray
    groups: np.ndarray

    def select(self, rows: Any) -> "Rows":
        return Rows(*(array[..., rows] for array in self))


@dataclasses.dataclass(frozen=True)
class State:
    """Never changed, only replaced, so that an error or Ctrl-C cannot leave half a chunk in it.

    Attributes:
        spans: The ranges of row numbers that are used. Further rows extend the last.
        form: The columns of the first chunk.
        waiting: Rows short of a whole block, as a linked list (rows, earlier).
    """

    spans: tuple[tuple[int, int], ...]
    form: Any = None
    shares: tuple[Share, ...] = ()
    labels: tuple[Any, ...] = ()
    groups: dict[Any, Group] = dataclasses.field(default_factory=dict)
    waiting: Any = None
    n_waiting: int = 0


def with_columns(state: State, form: Any, shares: tuple[Share, ...]) -> State:
    if state.form is not None and (state.form, state.shares) != (form, shares):
        raise ValueError("These rows give other columns, or other terms, than the earlier ones.")
    return dataclasses.replace(state, form=form, shares=shares)


def numbered(state: State, labels: Labels | None, size: int) -> tuple[State, np.ndarray]:
    """Each row's group, numbered in order of arrival."""
    labels = labels or Labels(np.zeros(size, np.int32), 1, None, (None,))
    numbers = {label: i for i, label in enumerate(dict.fromkeys(state.labels + labels.values))}
    codes = np.array([numbers[label] for label in labels.values], np.int32)[labels.codes]
    return dataclasses.replace(state, labels=tuple(numbers)), codes


@dataclasses.dataclass(frozen=True)
class Blocks:
    """The steps from one `State` to the next. `statistic` is that of a single group."""

    statistic: Any
    engine: Engine
    seed: np.ndarray
    n_resamples: int
    unit: bool

    def _sizes(self, state: State) -> tuple[np.ndarray, int]:
        """The pairs of columns to multiply, and the rows in a block."""
        pairs = summed.pairs_of(self.statistic, list(state.shares))
        terms = 1 + sum(share.width for share in state.shares) + pairs.shape[1]
        memory.check_room(self.n_resamples, 8 * terms * max(len(state.labels), 1))
        return pairs, max(_VALUES_IN_A_BLOCK // power_of_two(terms), 1024)

    def taking(self, state: State, rows: Rows) -> State:
        """Blocks have a fixed length, so that not even rounding depends on the chunks."""
        block, start, size = self._sizes(state)[1], 0, len(rows.ids)
        while start < size:
            stop = min(start + block - state.n_waiting, size)
            waiting = rows.select(slice(start, stop)), state.waiting
            state = dataclasses.replace(
                state, waiting=waiting, n_waiting=state.n_waiting + stop - start
            )
            state, start = self.flushed(state) if state.n_waiting == block else state, stop
        return state

    def flushed(self, state: State) -> State:
        if not state.n_waiting:
            return state
        pieces = list(_unlinked(state.waiting))[::-1]
        rows = Rows(*(np.concatenate(each, axis=-1) for each in zip(*pieces, strict=True)))
        (pairs, block), groups = self._sizes(state), dict(state.groups)
        labels = Labels(rows.groups, len(state.labels))
        parts = (
            np.split(labels.order(), np.cumsum(labels.sizes())[:-1])
            if labels.count > 1
            else [slice(None)]
        )
        for label, own in zip(state.labels, map(rows.select, parts), strict=True):
            if len(own.ids):
                groups[label] = self.joined(groups.get(label), self._weighed(own, pairs, block))
        return dataclasses.replace(state, groups=groups, waiting=None, n_waiting=0)

    def _weighed(self, rows: Rows, pairs: np.ndarray, block: int) -> Group:
        totals, ids = Totals(centred(rows.columns.T)[1], pairs, np.empty(0)), rows.ids
        terms = totals.terms(rows.columns)
        if self.unit:
            ids, codes = np.unique(ids, return_inverse=True)
            terms = segment_sum(terms.T, codes, len(ids)).T
        return Group(totals._replace(sums=self._sums(ids, terms, block)), [ids] * self.unit)

    def _sums(self, ids: np.ndarray, terms: np.ndarray, block: int) -> np.ndarray:
        return weighted_sums(self.engine, self.seed, ids, terms, block, self.n_resamples)

    def joined(self, earlier: Group | None, later: Group) -> Group:
        if earlier is None:
            return later
        units = earlier.units + later.units
        # Merging only when the new ones match the old in number keeps the work n log n.
        if units and sum(map(len, units)) >= 2 * len(units[0]):
            units = [
                np.unique(np.concatenate(units))[
                    : None if self._needs_every_unit else _UNITS_REMEMBERED
                ]
            ]
        return Group(earlier.totals.plus(later.totals), units)

    def rescaled(self, group: Group) -> Group:
        """With each replicate's weights summing to the number of units, as in a bootstrap."""
        drawn, units, block = group.totals.weight, group.units, _VALUES_IN_A_BLOCK
        if self.unit:
            units = [ids := np.unique(np.concatenate(units))]
            if self._needs_every_unit:
                parts = np.split(ids, range(block, len(ids), block))
                drawn = np.sum([self._sums(p, np.ones((1, len(p))), block) for p in parts], axis=0)
        with np.errstate(all="ignore"):
            return Group(group.totals._replace(sums=group.totals.sums * (drawn[0] / drawn)), units)

    @property
    def _needs_every_unit(self) -> bool:
        """A total would vary with the random number of units, so it is scaled to their count."""
        parts = summed.simple_parts(self.statistic)
        return any(part is stats.sum or isinstance(part, FromSums) for part in parts)


def _unlinked(node: Any) -> Iterator[Rows]:
    while node is not None:
        rows, node = node
        yield rows
