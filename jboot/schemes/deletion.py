"""The samplers that draw nothing: the original rows, and the jackknife's deletions."""

import dataclasses
from typing import Self

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, ceil_div, namespace, pad_rows, take
from jboot.core.segments import inverse, pick
from jboot.core.trees import static
from jboot.inputs.labels import Labels
from jboot.schemes.sampler import RowSampler, Sampler, Units

# The jackknife leaves out single units while that touches at most this many rows. Beyond, it
# leaves out groups: with G of them, the acceleration has an error near 0.4 / G.
_BUDGET = 10**6
_FEWEST_GROUPS = 100


class Original(RowSampler):
    """Every replicate is the sample itself."""

    rows: Array

    @classmethod
    def of(cls, n: int) -> Self:
        return cls(n, n)

    @classmethod
    def of_units_in(cls, sampler: Sampler) -> Self:
        units = sampler.units
        return cls(units.number, units.number if units.present is None else units.present.sum())

    @property
    def live(self) -> Array:
        return self.rows

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows)

    def indices(self, replicate: Array) -> Array:
        return jnp.arange(self.n, dtype=jnp.int32)

    def weights(self, replicate: Array) -> Array:
        return (self.indices(replicate) < self.rows).astype(jnp.int32)

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        return arrays


class Deletions(RowSampler):
    """Replicate g leaves out the g-th run of rows in `order`.

    The last run overlaps the one before it, so that all have one length and every row is in one.
    """

    order: Array
    places: Array
    rows: Array
    run: Array
    kept: int = static()

    @classmethod
    def of(cls, units: Units, rows: int | None = None) -> Self:
        """Deletions of single units; or, given the sample's rows, of as many as are affordable."""
        n = units.number
        run = 1 if rows is None else ceil_div(n, max(_BUDGET // rows, _FEWEST_GROUPS))
        order = np.arange(n, dtype=np.int32) if run == 1 else _shuffled(n, units.strata)
        return cls(n, order, inverse(order), n, run, n - run)

    @property
    def count(self) -> int:
        return ceil_div(self.n, self.n - self.kept)

    @property
    def size(self) -> int:
        return self.kept

    @property
    def live(self) -> Array:
        return self.rows - self.run

    def with_capacity(self, rows: int) -> Self:
        order, places = pad_rows(self.order, rows), pad_rows(self.places, rows, fill=-1)
        return dataclasses.replace(self, n=rows, order=order, places=places, kept=rows)

    def indices(self, replicate: Array) -> Array:
        kept = jnp.arange(self.kept, dtype=jnp.int32)
        places = kept + (kept >= self._start(replicate)) * jnp.asarray(self.run, jnp.int32)
        if self.kept == self.n - 1:
            return places
        return take(self.order, jnp.minimum(places, self.n - 1))

    def weights(self, replicate: Array) -> Array:
        after = self.places - self._start(replicate)
        return ((self.places >= 0) & ((after < 0) | (after >= self.run))).astype(jnp.int32)

    def _start(self, replicate: Array) -> Array:
        return jnp.minimum(replicate * self.run, self.rows - self.run).astype(jnp.int32)


def _shuffled(n: int, strata: Labels | None) -> Array:
    """A random order, any run of which has its share of each stratum."""
    # A frozen generator: the groups must not depend on the key or on NumPy's version.
    order = np.random.RandomState(0x6A61636B).permutation(n).astype(np.int32)
    if strata is None:
        return order
    shuffled = strata.select(order)
    xp, sizes = namespace(shuffled.codes), shuffled.sizes()
    within = inverse(shuffled.order()) - pick(xp.cumsum(sizes) - sizes, shuffled.codes)
    return pick(order, xp.argsort((within + 0.5) / pick(sizes, shuffled.codes), stable=True))
