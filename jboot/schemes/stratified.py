"""Resampling within strata."""

import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.segments import inverse, pick, segment_sum, tally
from jboot.core.trees import Value, static
from jboot.draws import Stream, lanes_for
from jboot.inputs.labels import Labels
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme, settings
from jboot.schemes.gather import gather_sums, suits, table_rows
from jboot.schemes.sampler import RowSampler, Units, stream_of


class Stratified(Scheme, Value):
    """Resample each stratum alone, keeping its size. For designs that fixed those sizes.

    Each row is replaced by one from its own stratum. The textbook draw makes a stratum of m rows
    look (m − 1)/m as variable as it is. The bootknife (Hesterberg 2004) first sets one random row
    of each stratum aside and draws m from the rest, which makes a mean's variance unbiased.

    Args:
        labels: One label of any type for each row, or a column's name.
        bootknife: False gives the textbook draw.
        n_groups: The number of strata, if the labels are traced integer codes.

    >>> scheme = schemes.Stratified(["a", "a", "b", "b", "b"])
    >>> jboot.weights(5, key=0, n_resamples=3, scheme=scheme)[:, :2].sum(axis=1)
    array([2, 2, 2])
    """

    labels: Any
    bootknife: bool = static(default=True)
    n_groups: int | None = static(default=None)

    methods: ClassVar = WITH_JACKKNIFE
    pairs_rows: ClassVar = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", Labels.of(self.labels, self.n_groups))

    def __repr__(self) -> str:
        return settings(self, bootknife=self.bootknife)

    def row_labels(self) -> dict[str, Labels]:
        return {"strata": self.labels}

    def bind(self, request: Request) -> Bound:
        labels = request.sample.labels["strata"]
        strata = labels.in_order_of_appearance()
        sampler = StratifiedRows.of(strata, self.bootknife, request.seed)
        return Bound(sampler, cautions=lonely(strata, "row"), bad_labels=labels.out_of_range)


def lonely(strata: Labels, unit: str) -> tuple[str, ...]:
    """A caution about strata that resampling cannot vary."""
    if is_traced(strata.codes) or not (count := int((strata.sizes() == 1).sum())):
        return ()
    if count == len(strata.codes):
        raise ValueError(
            f"Every stratum has only one {unit}, so all resamples would be the same. "
            "Merge similar strata, or use schemes.Cluster if the labels name the sampled units."
        )
    return (
        f"{count:,} of {strata.count:,} strata have only one {unit}, which adds nothing to the "
        "standard error. Merge each with a similar stratum.",
    )


class StratifiedRows(RowSampler):
    """Row i is replaced by order[starts[i] + d], where d < sizes[i] is drawn at places[i].

    Places run through one stratum after another, and each stratum begins on a fresh random word.
    """

    seed: Array
    rows: Array
    order: Array
    places: Array
    starts: Array
    sizes: Array
    strata: Labels | None
    lanes: int = static()
    bootknife: bool = static()

    @classmethod
    def of(cls, strata: Labels, bootknife: bool, seed: Array) -> Self:
        n, order, sizes = len(strata.codes), strata.order(), strata.sizes()
        xp, lanes = namespace(sizes), min(lanes_for(n), 2)
        starts, skipped = (xp.cumsum(a, dtype=np.int32) - a for a in (sizes, -sizes % lanes))
        places = inverse(order) + pick(skipped, strata.codes)
        by_row = (pick(each, strata.codes) for each in (starts, sizes))
        return cls(n, seed, n, order, places, next(by_row), next(by_row), strata, lanes, bootknife)

    @property
    def live(self) -> Array:
        return self.rows

    @property
    def units(self) -> Units:
        return Units(self.n, strata=self.strata)

    def textbook(self) -> Self:
        return dataclasses.replace(self, bootknife=False) if self.bootknife else self

    def with_capacity(self, rows: int) -> Self:
        padded = {
            name: pad_rows(getattr(self, name), rows) for name in ("order", "places", "starts")
        }
        return dataclasses.replace(
            self, n=rows, sizes=pad_rows(self.sizes, rows, 1), strata=None, **padded
        )

    def indices(self, replicate: Array) -> Array:
        stream = stream_of(self.seed, replicate)
        drawn = stream.integers_at(self.places, self.sizes - int(self.bootknife), self.lanes)
        return take(self.order, _rows(stream, [drawn], self.starts, self.sizes, self.bootknife)[0])

    def sums(self, table: Array, platform: str) -> Kernel:
        if not suits(table, platform) or self.strata is None:
            return super().sums(table, platform)
        lanes, words = self.lanes, self.places // self.lanes
        most = (
            self.n + (lanes - 1) * self.strata.count
            if is_traced(words)
            else lanes * (int(words.max()) + 1)
        )
        room, first = table_rows(most // lanes), self.places % lanes == 0
        starts, sizes = (
            segment_sum(each * first, words, room) for each in (self.starts, self.sizes)
        )
        draws = _ByWord(starts, sizes, tally(words, room), most, self.n, lanes, self.bootknife)
        return gather_sums(pick(table, self.order), draws, most, self.seed, platform, self.n)


class _ByWord(Value):
    """The same draws, over rows in stratum order. Arrays have an entry for each random word."""

    starts: Array
    sizes: Array
    lanes_used: Array
    size: Array
    zero_row: Array
    lanes: int = static()
    bootknife: bool = static()

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        entry = jnp.minimum(words, len(self.starts) - 1)
        starts, sizes, used = (
            take(each, entry) for each in (self.starts, self.sizes, self.lanes_used)
        )
        drawn = stream.integers_by_word(words, sizes - int(self.bootknife), self.lanes)
        rows, zero_row = (
            _rows(stream, drawn, starts, sizes, self.bootknife),
            jnp.asarray(self.zero_row, jnp.int32),
        )
        return [jnp.where(lane < used, each, zero_row) for lane, each in enumerate(rows)]


def _rows(
    stream: Stream, drawn: list[Array], starts: Array, sizes: Array, bootknife: bool
) -> list[Array]:
    """Draws within a stratum as rows in stratum order, stepping over the one set aside."""
    if not bootknife:
        return [starts + each for each in drawn]
    # Each stratum's choice is read from a word past any that its draws use.
    aside = stream.integers_at(jnp.asarray(starts, jnp.uint32) + np.uint32(2**31), sizes, 1)
    return [starts + jnp.minimum(each + (each >= aside), sizes - 1) for each in drawn]
