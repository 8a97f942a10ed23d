"""The state of a streaming bootstrap."""

import dataclasses
import itertools
from typing import Any, Self

import numpy as np

from jboot.core import checks
from jboot.core.arrays import is_tracing
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.inference.result import Result
from jboot.inference.stored import restored_layout, stored_layout
from jboot.inputs import Argument, Data, Sample, read
from jboot.inputs.labels import Labels
from jboot.inputs.pooling import form_of
from jboot.large import summed
from jboot.large.blocks import Blocks, Rows, State, numbered, with_columns
from jboot.large.results import Group, assemble
from jboot.large.signature import signature
from jboot.large.summed import Share
from jboot.large.weighing import identities
from jboot.stats.differences import Difference
from jboot.stats.functions import plain_calls
from jboot.stats.totals import Totals

FORMAT = 1


class RunningSums:
    """A streaming bootstrap that you feed yourself. `stream` has the arguments.

    It pickles if its statistic does, so workers can send theirs to be merged.

    >>> first, second = (jboot.RunningSums(stats.mean, key=0, first_row=row) for row in (0, 50))
    >>> whole = first.add(np.arange(50)).merge(second.add(np.arange(50, 100)))
    >>> whole.n_rows, float(whole.result().estimate)
    (100, 49.5)
    """

    def __init__(
        self,
        statistic: Any,
        *,
        key: Any,
        n_resamples: int = 999,
        unit: str | None = None,
        by: str | None = None,
        arms: tuple[Any, Any] | None = None,
        first_row: int = 0,
        nan_policy: str = "raise",
        devices: Any = None,
    ) -> None:
        if is_tracing():
            raise TypeError("Streaming reads chunks in Python, so it cannot run under a JAX trace.")
        if not summed.is_summed(statistic):
            raise TypeError(
                "Streaming needs a statistic made of sums: stats.mean, sum, var, std, ratio, "
                "correlation, ols, a difference or a dict of these, or jboot.from_sums(terms, "
                f"finish); not {statistic!r}. For others, use jboot.little_bootstraps."
            )
        for name, column in (("unit", unit), ("by", by)):
            if not isinstance(column, str | None):
                raise TypeError(
                    f"{name} must be the name of a column of each chunk, not {column!r}."
                )
        compares = by is not None and isinstance(statistic, Difference)
        if arms is not None and not (compares and len(set(arms)) == len(arms) == 2):
            raise ValueError("arms takes two labels of by=, for stats.difference to compare.")
        self.statistic, self.unit, self.by, self.words = statistic, unit, by, key_words(key)
        self.key = key if isinstance(key, int) else self.words
        self.n_resamples = checks.count("n_resamples", n_resamples, least=0)
        self.arms, self.nan_policy = arms and tuple(arms), nan_policy
        engine, seed = Engine.of(None, None, False, devices), seed_for(self.words, 0)
        self._blocks = Blocks(self._each_group, engine, seed, self.n_resamples, bool(unit))
        self._state = State(((checks.count("first_row", first_row, 0, 2**63),) * 2,))

    @property
    def n_rows(self) -> int:
        """How many rows have been read, with any that were omitted."""
        return sum(stop - start for start, stop in self._state.spans)

    def add(self, chunk: Any) -> Self:
        """Take in more rows. If that fails, nothing has changed."""
        members = chunk if type(chunk) is tuple else (chunk,)
        sizes = {Argument.of(member).n for member in members}
        if sizes == {0}:
            return self
        state, size = self._state, max(sizes)
        labels = {"positions": Labels(np.arange(size), size)} if len(sizes) == 1 else {}
        labels |= {r: Labels.of(c) for r, c in (("units", self.unit), ("groups", self.by)) if c}
        data = read(
            chunk,
            paired=True,
            labels=labels,
            nan_policy=self.nan_policy,
            in_parts=True,
            readers=plain_calls(self._each_group),
        )
        (sample,), (*earlier, (start, stop)) = data.samples, state.spans
        state = dataclasses.replace(state, spans=(*earlier, (start, stop + size)))
        if sample.n:
            data, form = _like_the_first(data, state.form)
            columns, shares = summed.columns_of(self._each_group, data)
            state = with_columns(state, form, tuple(shares))
            ids = sample.labels["positions"].codes.astype(np.uint64) + np.uint64(stop)
            if self.unit:
                ids = identities(sample.labels["units"].values)[sample.labels["units"].codes]
            state, groups = numbered(state, sample.labels.get("groups"), sample.n)
            state = self._blocks.taking(state, Rows(columns, ids, groups))
        self._state = state
        return self

    def merge(self, other: "RunningSums") -> Self:
        """Take in another worker's rows, which `first_row` or `unit` must tell apart from these."""
        if not isinstance(other, RunningSums):
            raise TypeError(f"merge takes a jboot.RunningSums, not {type(other).__name__}.")
        for name, value in self._identity.items():
            if value != other._identity[name]:
                raise ValueError(f"Only like runs merge, and these differ in their {name}.")
        ours, theirs = self._blocks.flushed(self._state), other._blocks.flushed(other._state)
        spans = sorted(span for span in ours.spans + theirs.spans if span[0] < span[1])
        if other is self or (
            not self.unit and any(a[1] > b[0] for a, b in itertools.pairwise(spans))
        ):
            raise ValueError(
                "These runs numbered some rows alike, so those have the same weights. Give each "
                "worker its own first_row, such as worker * 2**40."
            )
        if theirs.form is not None:
            ours = with_columns(ours, theirs.form, theirs.shares)
        groups = dict(ours.groups)
        for label, group in theirs.groups.items():
            groups[label] = self._blocks.joined(groups.get(label), group)
        self._state = dataclasses.replace(ours, groups=groups, spans=tuple(spans) or ours.spans)
        return self

    def result(self) -> Result:
        """The bootstrap of the rows so far. More can be added afterwards."""
        state = self._blocks.flushed(self._state)
        groups = {label: self._blocks.rescaled(group) for label, group in state.groups.items()}
        return assemble(self, groups, list(state.shares))

    def __reduce__(self) -> Any:
        state = self._blocks.flushed(self._state)
        names = ("statistic", "key", "n_resamples", "unit", "by", "arms", "nan_policy")
        saved = {
            "settings": {name: getattr(self, name) for name in names},
            "spans": state.spans,
            "form": state.form,
            "shares": [(share.width, stored_layout(share.layout)) for share in state.shares],
            "groups": {k: (tuple(g.totals), g.units) for k, g in state.groups.items()},
        }
        return load_running_sums, ({"format": FORMAT} | saved,)

    @property
    def _each_group(self) -> Any:
        compares = self.by is not None and isinstance(self.statistic, Difference)
        return self.statistic.statistic if compares else self.statistic

    @property
    def _identity(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("n_resamples", "unit", "by", "arms")}
        return settings | {"statistic": signature(self.statistic), "key": self.words.tolist()}


def load_running_sums(saved: dict[str, Any]) -> RunningSums:
    """Pickles name this function, so it can never move."""
    checks.stored_format(saved, FORMAT, "RunningSums")
    sums = RunningSums(**saved["settings"])
    shares = tuple(Share(width, restored_layout(layout)) for width, layout in saved["shares"])
    groups = {k: Group(Totals(*totals), units) for k, (totals, units) in saved["groups"].items()}
    sums._state = State(saved["spans"], saved["form"], shares, (), groups)
    return sums


def _like_the_first(data: Data, first: Any) -> tuple[Data, Any]:
    """A chunk with its columns in the first one's order, and a description of them."""
    (sample,) = data.samples
    kinds = {
        each.column: "text" if isinstance(each.values[0], str) else "values"
        for each in sample.labels.values()
        if each.column
    }
    if first and kinds != first[0]:
        raise ValueError(
            f"Labels were {first[0]} in earlier chunks, and are now {kinds}, so 7 and '7' would "
            "be told apart. Give the reader one type for those columns."
        )
    arguments = sample.without_label_columns().arguments
    if first and [len(a.columns) for a in arguments] == list(map(len, first[1])):
        each = zip(arguments, first[1], strict=True)
        arguments = [a.with_names([entry[0] for entry in form]) for a, form in each]
    form = list(map(form_of, arguments))
    if first and form != first[1]:
        raise ValueError(f"This chunk has the columns {form}, and earlier ones {first[1]}.")
    return data.with_samples([Sample(arguments)]), (kinds, form)
