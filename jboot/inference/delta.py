"""Standard errors from a statistic's derivatives with respect to the weights of its rows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_tracing, pad_rows, safe_sqrt, take
from jboot.core.kernel import Kernel
from jboot.core.segments import segment_sum
from jboot.core.trees import Value, static
from jboot.inference.influence import scaled
from jboot.schemes.deletion import Original
from jboot.schemes.sampler import Sampler

if TYPE_CHECKING:
    from jboot.inference.evaluators import Evaluator

# Weights for each sample → the values, and for each sample their derivatives, (output, row).
Linearised = Callable[[list[Array]], tuple[Array, list[Array]]]


class Grouping(Value):
    """How one sample's rows make up units, and its units strata. Padding has no weight."""

    unit_of_row: Array | None
    stratum_of_unit: Array | None
    rows: int = static()
    units: int = static()
    strata: int = static()

    @classmethod
    def of(cls, sampler: Sampler, capacity: int) -> Self:
        """`capacity` is the number of units with their padding."""
        units, rows, of_row = sampler.units, capacity, None
        if units.of_row is not None:
            rows = sampler.n if is_tracing() else bucket(sampler.n)
            of_row = pad_rows(units.of_row, rows, capacity - 1)
        if units.strata is None:
            return cls(of_row, None, rows, capacity, 1)
        return cls(
            of_row, pad_rows(units.strata.codes, capacity), rows, capacity, units.strata.count
        )

    def on_rows(self, weights: Array) -> Array:
        return weights if self.unit_of_row is None else take(weights, self.unit_of_row)

    def influence(self, slopes: Array, weights: Array) -> Array:
        """Each unit's derivatives, less their weighted mean in its stratum."""
        if self.unit_of_row is not None:
            slopes = segment_sum(slopes.T, self.unit_of_row, self.units).T
        slopes = jnp.where(weights > 0, slopes, 0)
        return jnp.where(weights > 0, self.centred(slopes, weights.astype(slopes.dtype)), 0)

    def centred(self, values: Array, weights: Array) -> Array:
        if self.stratum_of_unit is None:
            return values - (values * weights).sum(axis=-1, keepdims=True) / weights.sum()
        totals = segment_sum((values * weights).T, self.stratum_of_unit, self.strata)
        sizes = segment_sum(weights, self.stratum_of_unit, self.strata)
        return values - take(totals / jnp.maximum(sizes, 1)[:, None], self.stratum_of_unit).T


class Design(Value):
    """A linearised statistic, as a function of the weights of units."""

    function: Linearised
    groupings: list[Grouping]

    def __call__(self, weights: list[Array]) -> tuple[Array, list[Array]]:
        """The values, and each sample's influence values."""
        values, slopes = self.on_units(weights)
        each = zip(self.groupings, slopes, weights, strict=True)
        return values, [grouping.influence(*rest) for grouping, *rest in each]

    def on_units(self, weights: list[Array]) -> tuple[Array, list[Array]]:
        return self.function([g.on_rows(w) for g, w in zip(self.groupings, weights, strict=True)])


def design_of(
    evaluator: "Evaluator", samplers: Sequence[Sampler]
) -> tuple[Kernel, list[Sampler], list[Sampler]] | None:
    """A kernel whose function is a `Design`; padded samplers of units; and the units undrawn."""
    drawn, groupings = [], []
    undrawn: list[Sampler] = []
    for sampler in samplers:
        # Padding rows need a unit past the last.
        room = bucket(sampler.units.number + (sampler.units.of_row is not None))
        units = sampler.of_units if is_tracing() else sampler.of_units.with_capacity(room)
        drawn.append(units)
        undrawn.append(Original.of_units_in(sampler).with_capacity(units.n))
        groupings.append(Grouping.of(sampler, units.n))
    kernel = evaluator.linearised([grouping.rows for grouping in groupings])
    if kernel is None:
        return None
    function: Any = Design(kernel.function, groupings)
    return kernel._replace(function=function), drawn, undrawn


def kernels(evaluator: "Evaluator", samplers: Sequence[Sampler]) -> list[Kernel] | None:
    """Kernels for values and their standard errors: on resamples, and on the data themselves."""
    if (found := design_of(evaluator, samplers)) is None:
        return None
    kernel, *sources = found
    return [kernel._replace(function=Partial(_with_errors, kernel.function, s)) for s in sources]


def _with_errors(design: Design, samplers: list[Sampler], replicate: Array) -> tuple[Array, Array]:
    weights = [sampler.weights(replicate) for sampler in samplers]
    values, influences = design(weights)
    scale, influences = scaled(influences)
    each = zip(weights, influences, strict=True)
    return values, scale * safe_sqrt(sum((w.astype(u.dtype) * u * u).sum(axis=1) for w, u in each))
