"""Resampling whole clusters."""

import dataclasses
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_traced, namespace, pad_rows, take
from jboot.core.kernel import Kernel
from jboot.core.segments import segment_sum
from jboot.core.trees import Value, static
from jboot.inputs.labels import Labels
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme, settings
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler, Units
from jboot.schemes.stratified import StratifiedRows, lonely


class Cluster(Scheme, Value):
    """Draw G of the G clusters with replacement, each with all its rows.

    For rows that are dependent within a unit: the visits of a user, the pupils of a school. A
    cluster that is drawn twice counts twice. With unequal clusters a resample's size varies, which
    built-ins and `weighted` functions handle without compiling again.

    Args:
        labels: One label of any type for each row, or a column's name.
        strata: Labels of strata, within which clusters are then drawn, with the bootknife unless
            that is turned off. The same cluster label in two strata names two clusters.
        n_groups: The number of clusters, if the labels are traced integer codes.
        n_strata: Likewise for the strata. Traced cluster codes must differ between strata.

    >>> scheme = schemes.Cluster(["ann", "bo", "ann"])
    >>> counts = jboot.weights(3, key=0, n_resamples=50, scheme=scheme)
    >>> bool((counts[:, 0] == counts[:, 2]).all())
    True
    """

    labels: Any
    strata: Any = None
    bootknife: bool = static(default=True)
    n_groups: int | None = static(default=None)
    n_strata: int | None = static(default=None)

    methods: ClassVar = WITH_JACKKNIFE
    pairs_rows: ClassVar = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", Labels.of(self.labels, self.n_groups))
        if self.strata is not None:
            object.__setattr__(self, "strata", Labels.of(self.strata, self.n_strata, "n_strata"))

    def __repr__(self) -> str:
        if self.strata is None:
            return settings(self)
        return settings(self, strata=self.strata, bootknife=self.bootknife)

    def row_labels(self) -> dict[str, Labels]:
        return {"clusters": self.labels} | ({} if self.strata is None else {"strata": self.strata})

    def bind(self, request: Request) -> Bound:
        given, strata = request.sample.labels["clusters"], request.sample.labels.get("strata")
        clusters, bad = clusters_of(given, strata)
        sizes = clusters.sizes()
        cautions: tuple[str, ...] = ()
        inner: Sampler
        if strata is None:
            inner = IndependentRows.of(clusters.count, request.seed)
            if is_traced(sizes):
                present = (sizes > 0).sum(dtype=np.int32)
                draws = dataclasses.replace(inner.draws, n=present, size=present)
                inner = dataclasses.replace(inner, draws=draws)
        else:
            of_cluster, spanning = _strata_of(clusters, strata.in_order_of_appearance())
            inner = StratifiedRows.of(of_cluster, self.bootknife, request.seed)
            cautions, bad = lonely(of_cluster, "cluster"), bad | spanning | strata.out_of_range
        equal = not is_traced(sizes) and bool((sizes == sizes[0]).all())
        sampler = ClusteredRows(
            len(clusters.codes), inner, clusters.codes, clusters.order(), sizes, equal
        )
        return Bound(sampler, {"clusters": (sizes > 0).sum()}, cautions, bad_labels=bad)


def clusters_of(labels: Labels, strata: Labels | None = None) -> tuple[Labels, Array]:
    """Clusters in a fixed order, and whether traced labels are unusable."""
    if strata is not None and not is_traced(labels.codes) and not is_traced(strata.codes):
        labels = Labels.of(labels.codes.astype(np.int64) * strata.count + strata.codes)
    clusters = labels.in_order_of_appearance()
    if clusters.count < 2:
        raise ValueError(
            "All rows are in a single cluster, and resampling needs at least two. "
            "Label the units that were sampled independently."
        )
    return clusters, labels.out_of_range | (clusters.codes == 0).all()


def _strata_of(clusters: Labels, strata: Labels) -> tuple[Labels, Array]:
    """Each cluster's stratum, and whether any cluster spans two."""
    if namespace(clusters.codes, strata.codes) is np:
        codes: Array = np.empty(clusters.count, np.int32)
        codes[clusters.codes] = strata.codes
        return Labels(codes, strata.count), False
    # Clusters with no rows get a stratum of their own.
    least = jax.ops.segment_min(strata.codes, clusters.codes, clusters.count)
    codes = least.clip(0, strata.count)
    return Labels(codes, strata.count + 1), (codes[clusters.codes] != strata.codes).any()


class ClusteredRows(Sampler):
    """Any sampler of clusters, as a sampler of their rows."""

    inner: Sampler
    codes: Array
    order: Array
    sizes: Array
    equal_sizes: bool = static()

    has_rows: ClassVar = True

    @property
    def size(self) -> int | None:
        return self.n // self.inner.n * (self.inner.size or 0) if self.equal_sizes else None

    @property
    def units(self) -> Units:
        present = self.sizes > 0 if is_traced(self.sizes) else None
        return self.inner.units._replace(of_row=self.codes, present=present)

    @property
    def of_units(self) -> Sampler:
        return self.inner

    def textbook(self) -> Sampler:
        inner = self.inner.textbook()
        return self if inner is self.inner else self.over_units(inner)

    def over_units(self, sampler: Sampler) -> Self:
        return dataclasses.replace(self, inner=sampler)

    def with_capacity(self, rows: int) -> Self:
        # Padding joins a cluster past the last, which is never drawn.
        inner = self.inner.with_capacity(bucket(self.inner.n + 1))
        return type(self)(rows, inner, pad_rows(self.codes, rows, inner.n - 1), None, None, False)

    def weights(self, replicate: Array) -> Array:
        return take(self.inner.weights(replicate), self.codes)

    def indices(self, replicate: Array) -> Array:
        if not self.equal_sizes:
            raise TypeError(
                "Resamples of unequal or traced clusters vary in size, which a JAX trace cannot "
                "follow. Use a built-in statistic, or write yours with jboot.weighted."
            )
        return take(self.order.reshape(self.inner.n, -1), self.inner.indices(replicate)).ravel()

    def outline(self, replicate: Array) -> Array:
        return self.inner.indices(replicate)

    def expand(self, outline: np.ndarray) -> np.ndarray:
        sizes, ends = self.sizes[outline], np.cumsum(self.sizes)[outline]
        filled = np.cumsum(sizes)
        return self.order[np.repeat(ends - filled, sizes) + np.arange(filled[-1])]

    def sums(self, table: Array, platform: str) -> Kernel:
        by_cluster = segment_sum(table, self.codes, self.inner.n)
        xp = namespace(by_cluster)
        with_sizes = xp.concatenate([by_cluster, self.sizes[:, None].astype(table.dtype)], axis=1)
        kernel = self.inner.sums(with_sizes, platform)
        return kernel._replace(function=Partial(_split_off_count, kernel.function))


def _split_off_count(cluster_sums: Any, replicate: Array) -> tuple[Array, Array]:
    sums, _ = cluster_sums(replicate)
    return sums[:-1], sums[-1]
