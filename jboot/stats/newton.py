"""Logistic regression, by Newton's method."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jboot.core.arrays import (
    Array,
    constant,
    is_traced,
    is_tracing,
    matmul,
    namespace,
    pad_rows,
    stored,
)
from jboot.core.kernel import Kernel
from jboot.core.linear import Basis, solve_gram, solve_penalised
from jboot.core.trees import Value, static
from jboot.inputs import Argument
from jboot.schemes.sampler import Sampler
from jboot.stats.base import binary
from jboot.stats.fit import Fit
from jboot.stats.least_squares import Design, Regression, score_slopes

# Separated classes push the coefficients out by about one unit a step, for ever.
_MOST_STEPS = 50


class Logistic(Regression):
    """Unpenalised maximum-likelihood logistic regression. X is used as given: add a column of ones.

    The larger of y's two labels is the event. A resample whose classes X separates has no finite
    fit, and counts as failed.

    >>> stats.logistic(np.ones((4, 1)), [0, 1, 1, 1]).round(4)
    array([1.0986])
    """

    name = "logistic"
    takes_classes = True
    failure_hint = (
        "A logistic regression fails on a resample whose classes are separated, or that misses "
        "every row of a dummy column. schemes.Bayesian() keeps every row."
    )

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        return _Logistic(columns[0], binary(columns[1][:, 0], repr(self)), dtype)


class _Logistic(Fit):
    """Resamples start from the data's own fit, in a basis where its information is the identity."""

    def __init__(self, x: Array, y: Array, dtype: np.dtype) -> None:
        super().__init__(len(x), dtype)
        xp, basis, self.factorises = namespace(x, y), Basis.of(x), x.shape[1]
        # With each row signed by its class, the likelihood is Π sigmoid(margin).
        signed, ones = basis.q * (2 * y - 1)[:, None], xp.ones_like(y)
        solution = maximise(Design(signed, None), 0 * ones, ones)
        if not is_traced(solution) and np.isnan(solution).any():
            raise ValueError(
                "X separates the two classes, so logistic regression has no finite fit. Drop the "
                "separating column, or write a penalised fit as a weighted function."
            )
        self.origin, self.margins = (
            matmul(basis.to_coefficients, solution),
            matmul(signed, solution),
        )
        information = Design(signed, None).gram(_miss(self.margins) * _miss(-self.margins))
        whiten = constant(xp.linalg.inv(xp.linalg.cholesky(information)).T)
        self.signed, self.to_offsets = matmul(signed, whiten), matmul(basis.to_coefficients, whiten)

    def estimate(self) -> Array:
        return 0 * self.origin

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        design = Design.of(pad_rows(self.signed, rows))
        return _FromWeights(design, pad_rows(self.margins, rows), self.to_offsets, is_tracing())

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        design = Design.of(pad_rows(self.signed, rows))
        return Partial(_linearised, design, pad_rows(self.margins, rows), self.to_offsets)

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        kernel = super().kernel(sampler, platform, alone)
        # Stored products are efficient over many replicates, even if those leave a CPU's cache.
        shared = platform == "cpu" and Design.fits(sampler.n, self.factorises)
        return kernel._replace(
            footprint=max(kernel.footprint // (8 if shared else 1), 128 * self.factorises**2)
        )

    def sized(self, function: Callable[[Array], Array], sampler: Sampler) -> Kernel:
        p, kernel = self.factorises, super().sized(function, sampler)
        footprint = kernel.footprint * (1 if Design.fits(sampler.n, p) else p)
        return kernel._replace(footprint=footprint, cost=kernel.cost * (2 + p * p // 64))


class _Search(NamedTuple):
    steps: Array
    point: Array
    largest_shift: Array


def maximise(
    design: Design,
    margins: Array,
    weights: Array,
    differentiable: bool = True,
    penalty: Array | None = None,
) -> Array:
    """The c that maximises Σ w log sigmoid(margins + z c) − Σ penalty c²/2, or else NaN."""
    xp = namespace(design.z, margins, weights)
    still, start, counts = jax.tree.map(constant, (design, margins, weights))
    # Each step doubles the digits, so one this small leaves an error near eps ** 0.6.
    tolerance = xp.finfo(margins.dtype).eps ** 0.3

    # A penalty ensures a maximum, however far off.
    most = _MOST_STEPS if penalty is None else 4 * _MOST_STEPS

    def unsettled(search: _Search) -> Array:
        return (search.steps < most) & (search.largest_shift > tolerance)

    def advance(search: _Search) -> _Search:
        here = start + matmul(still.z, search.point)
        move = _newton(still, here, counts, penalty, search.point)
        shift = matmul(still.z, move)
        # With dependent columns, a move can be large and shift nothing.
        size = xp.abs(move * reach).sum() if penalty is None else xp.abs(shift * (counts > 0)).max()
        return _Search(
            search.steps + 1, search.point + _safe_share(counts, here, shift) * move, size
        )

    reach = xp.abs(still.z).max(axis=0)
    # The first step stands apart because its margins are the same for every replicate.
    search = advance(_Search(np.int32(0), xp.zeros_like(reach), np.inf))
    if xp is np:
        while unsettled(search):
            search = advance(search)
    else:
        search = lax.while_loop(unsettled, advance, search)
    # At the maximum, the derivative of one Newton step is that of the maximum itself.
    solution = search.point
    if differentiable:
        solution += _newton(
            design, margins + matmul(design.z, solution), weights, penalty, solution
        )
    return xp.where(search.steps < most, solution, np.nan)


def _newton(
    design: Design, margins: Array, weights: Array, penalty: Array | None, point: Array
) -> Array:
    miss = stored(_miss(margins))
    pull = stored(weights * miss)
    curvature, slope = design.gram(stored(pull * (1 - miss))), matmul(pull, design.z)
    if penalty is None:
        return solve_gram(curvature, slope)
    curvature += namespace(penalty).diag(penalty)
    return solve_penalised(curvature, slope - penalty * point)


def _safe_share(weights: Array, margins: Array, shift: Array) -> Array:
    """How much of a step to take, so that it cannot overshoot far.

    A row's curvature grows by up to eᵗ as its margin comes t closer to zero. Steps that do that
    by more than 1 are damped as for self-concordant functions (Bach 2010).
    """
    xp = namespace(margins, weights, shift)
    approach = -xp.sign(margins) * shift
    # A row that stays far out on the correct side has no curvature to speak of.
    matters = (weights > 0) & (margins - approach < 10)
    worst = xp.maximum(xp.where(matters, approach, 0).max(), 1)
    return (1 + xp.log(worst)) / worst


def _miss(margins: Array) -> Array:
    """The fitted chance of the other class. The clip keeps the odds finite in float32."""
    xp = namespace(margins)
    return 1 / (1 + xp.exp(xp.minimum(margins, 80)))


def _linearised(
    design: Design, margins: Array, to_offsets: Array, weights: Array
) -> tuple[Array, Array]:
    weights = weights.astype(margins.dtype)
    solution = maximise(design, margins, weights)
    miss = stored(_miss(margins + matmul(design.z, solution)))
    information = design.gram(stored(weights * miss * (1 - miss)))
    return matmul(to_offsets, solution), score_slopes(information, design.z, miss, to_offsets)


class _FromWeights(Value):
    design: Design
    margins: Array
    to_offsets: Array
    differentiable: bool = static()

    def __call__(self, weights: Array) -> Array:
        weights = weights.astype(self.margins.dtype)
        return matmul(
            self.to_offsets, maximise(self.design, self.margins, weights, self.differentiable)
        )


logistic = Logistic()
