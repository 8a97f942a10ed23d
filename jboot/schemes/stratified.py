"""Resampling within strata."""

import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.segments import inverse, pick
from jboot.core.trees import Value, static
from jboot.draws import Stream
from jboot.inputs.labels import Labels
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme, settings
from jboot.schemes.gather import MOST_COLUMNS, gather_sums, table_rows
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


class _WithinStrata(Value):
    """Draws over rows in stratum order: place p is filled from starts[p] + (0, …, sizes[p] − 1)."""

    starts: Array
    sizes: Array
    size: Array
    bootknife: bool = static()
    lanes: ClassVar[int] = 1

    def by_word(self, stream: Stream, words: Array) -> list[Array]:
        places = jnp.minimum(words, len(self.starts) - 1)
        return [self.at(stream, words, take(self.starts, places), take(self.sizes, places))]

    def at(self, stream: Stream, places: Array, starts: Array, sizes: Array) -> Array:
        if not self.bootknife:
            return starts + stream.integers_at(places, sizes, 1)
        # Each stratum's choice is read from a word past any that a place uses.
        aside = stream.integers_at(starts.astype(jnp.uint32) + np.uint32(2**31), sizes, 1)
        drawn = stream.integers_at(places, sizes - 1, 1)
        return starts + jnp.minimum(drawn + (drawn >= aside), sizes - 1)


class StratifiedRows(RowSampler):
    """Attributes other than `order` are listed by row."""

    seed: Array
    order: Array
    places: Array
    draws: _WithinStrata
    strata: Labels | None

    @classmethod
    def of(cls, strata: Labels, bootknife: bool, seed: Array) -> Self:
        n, order, sizes = len(strata.codes), strata.order(), strata.sizes()
        starts = namespace(sizes).cumsum(sizes, dtype=np.int32) - sizes
        draws = _WithinStrata(pick(starts, strata.codes), pick(sizes, strata.codes), n, bootknife)
        return cls(n, seed, order, inverse(order), draws, strata)

    @property
    def live(self) -> Array:
        return self.draws.size

    @property
    def units(self) -> Units:
        return Units(self.n, strata=self.strata)

    def with_capacity(self, rows: int) -> Self:
        order, places = pad_rows(self.order, rows), pad_rows(self.places, rows)
        draws = self._draws(self.draws.starts, self.draws.sizes, rows)
        return dataclasses.replace(
            self, n=rows, order=order, places=places, draws=draws, strata=None
        )

    def indices(self, replicate: Array) -> Array:
        stream, draws = stream_of(self.seed, replicate), self.draws
        return take(self.order, draws.at(stream, self.places, draws.starts, draws.sizes))

    def sums(self, table: Array, platform: str) -> Kernel:
        if table.shape[1] > MOST_COLUMNS:
            return super().sums(table, platform)
        starts, sizes = pick(self.draws.starts, self.order), pick(self.draws.sizes, self.order)
        draws = self._draws(starts, sizes, table_rows(self.n))
        return gather_sums(pick(table, self.order), draws, self.n, self.seed, platform)

    def _draws(self, starts: Array, sizes: Array, rows: int) -> _WithinStrata:
        starts, sizes = pad_rows(starts, rows), pad_rows(sizes, rows, fill=1)
        return dataclasses.replace(self.draws, starts=starts, sizes=sizes)
