"""Statistics that are made of sums: their columns in a chunk, and their values from the totals."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jboot.core.layout import Layout, Slot, ravel
from jboot.core.trees import flatten
from jboot.inference.evaluators.choose import builtin_twin
from jboot.inference.evaluators.difference import halves
from jboot.inputs import Data, Sample
from jboot.stats.base import Builtin
from jboot.stats.differences import Difference
from jboot.stats.functions import FromSums
from jboot.stats.totals import Totals


class Share(NamedTuple):
    """One simple statistic's share of the columns. `layout` is its output's, or a user's terms'."""

    width: int
    layout: Layout


class Values(NamedTuple):
    """`offsets` has a row for the data themselves, and then one for each replicate."""

    layout: Layout
    origin: np.ndarray
    offsets: np.ndarray


def simple_parts(statistic: Any) -> list[Any]:
    if isinstance(statistic, dict):
        return [part for each in statistic.values() for part in simple_parts(each)]
    if isinstance(statistic, Difference):
        return 2 * simple_parts(statistic.statistic)
    return [builtin_twin(statistic)]


def is_summed(statistic: Any) -> bool:
    parts = simple_parts(statistic)
    return bool(parts) and all(isinstance(p, FromSums) or _is_summed_builtin(p) for p in parts)


def columns_of(statistic: Any, data: Data) -> tuple[np.ndarray, list[Share]]:
    """The columns to be summed, with rows on axis 1."""
    found = list(itertools.starmap(_simple_columns, _with_data(statistic, data)))
    columns = np.vstack([matrix.T for matrix, _ in found], dtype=float)
    if not np.isfinite(columns).all():
        raise ValueError("Sums are undefined with values that are not finite. Drop those rows.")
    return columns, [Share(matrix.shape[1], layout) for matrix, layout in found]


def pairs_of(statistic: Any, shares: list[Share]) -> np.ndarray:
    pairs, start = [np.zeros((2, 0), int)], 0
    for part, share in zip(simple_parts(statistic), shares, strict=True):
        pairs += [start + part.pairs(share.width)] if isinstance(part, Builtin) else []
        start += share.width
    return np.hstack(pairs)


def values_of(statistic: Any, shares: list[Share], totals: Totals) -> Values:
    ends = itertools.accumulate(share.width for share in shares)
    own = [totals.of_columns(end - s.width, end) for end, s in zip(ends, shares, strict=True)]
    return _combined(statistic, map(_simple_values, simple_parts(statistic), shares, own))


def contrast(statistic: Difference, a: Values, b: Values) -> Values:
    if a.layout != b.layout:
        raise ValueError(f"{statistic!r} needs the same output from both samples.")
    origin = np.zeros(a.layout.size) + statistic.origin(a.origin, b.origin)
    return Values(a.layout, origin, statistic.contrast(a.origin, a.offsets, b.origin, b.offsets))


def _is_summed_builtin(part: Any) -> bool:
    return isinstance(part, Builtin) and part.is_summed


def _with_data(statistic: Any, data: Data) -> Iterator[tuple[Any, Data]]:
    if isinstance(statistic, dict):
        for part in statistic.values():
            yield from _with_data(part, data)
    elif isinstance(statistic, Difference):
        if len(data.arguments) != 2:
            raise TypeError(
                f"{statistic!r} compares two arms. Pass it alone, with their column as by=; or "
                "give each chunk as a tuple (a, b) of paired rows."
            )
        for half in halves(data):
            yield from _with_data(statistic.statistic, half)
    else:
        yield statistic, data


def _simple_columns(statistic: Any, data: Data) -> tuple[np.ndarray, Layout]:
    (sample,) = data.samples
    if isinstance(statistic, FromSums):
        with jax.enable_x64(True), np.errstate(all="ignore"):
            _, terms, structure = flatten(statistic.terms(*data.for_host([np.arange(sample.n)])))
        terms = [np.asarray(term, float) for term in terms]
        if not terms or any(term.shape[:1] != (sample.n,) for term in terms):
            raise ValueError(
                f"terms must return arrays with an entry for each of {sample.n:,} rows."
            )
        layout = Layout.of(structure.unflatten(Slot(term.shape[1:]) for term in terms))
        return np.hstack([term.reshape(sample.n, -1) for term in terms]), layout
    builtin, arguments = builtin_twin(statistic), sample.without_label_columns().arguments
    if builtin is not statistic and not all(argument.is_vector for argument in arguments):
        raise TypeError(f"On a table, {statistic.__name__} would mix the columns. Use {builtin!r}.")
    return Sample(arguments).matrix(repr(builtin)), builtin.layout(arguments)


def _simple_values(statistic: Any, share: Share, totals: Totals) -> Values:
    if isinstance(statistic, Builtin):
        origin, offsets = statistic.from_totals(totals)
        return Values(share.layout, np.zeros(share.layout.size) + origin, offsets)
    with jax.enable_x64(True):
        each = zip(map(share.layout.unflatten, totals.uncentred), totals.weight[:, 0], strict=True)
        outputs = list(itertools.starmap(statistic.finish, each))
        offsets = np.array([ravel(output, float) for output in outputs])
    return Values(Layout.of(outputs[0]), np.zeros(offsets.shape[1]), offsets)


def _combined(statistic: Any, simple: Iterator[Values]) -> Values:
    if isinstance(statistic, Difference):
        return contrast(statistic, *(_combined(statistic.statistic, simple) for _ in "ab"))
    if not isinstance(statistic, dict):
        return next(simple)
    parts = {name: _combined(part, simple) for name, part in statistic.items()}
    _, origins, offsets = zip(*parts.values(), strict=True)
    layout = Layout.of({name: part.layout.slots() for name, part in parts.items()})
    return Values(layout, np.hstack(origins), np.hstack(offsets))
