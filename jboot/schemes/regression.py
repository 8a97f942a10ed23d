"""Schemes that keep a regression's X and fitted values, and redraw its errors."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_traced, is_tracing, namespace, take
from jboot.core.linear import Basis
from jboot.core.trees import Value, static
from jboot.draws import Stream, words
from jboot.inputs import Sample
from jboot.inputs.labels import Labels
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.cluster import clusters_of
from jboot.schemes.sampler import ValueSampler, stream_of

_GOLDEN = (1 + 5**0.5) / 2
EQUALLY_LIKELY = {
    "rademacher": np.array([-1.0, 1.0]),
    "webb": np.outer([1, -1], np.sqrt([0.5, 1, 1.5])).ravel(),
}


def _rademacher(stream: Stream, count: int) -> Array:
    return 2 * stream.integers(2, count) - 1


def _mammen(stream: Stream, count: int) -> Array:
    bits = words.high(stream.words(jnp.arange(count, dtype=jnp.uint32)))
    return jnp.where(bits < np.uint32(2**32 * _GOLDEN / 5**0.5), 1 - _GOLDEN, _GOLDEN)


def _webb(stream: Stream, count: int) -> Array:
    return take(EQUALLY_LIKELY["webb"], stream.integers(6, count))


MULTIPLIERS: dict[str, Callable[[Stream, int], Array]] = {
    "rademacher": _rademacher,
    "mammen": _mammen,
    "webb": _webb,
    "normal": Stream.normal,
}


class Residual(Scheme, Value):
    """y* = fitted values + resampled residuals, for data `(X, y)` (Freedman 1981).

    For a fixed design with errors of equal variance. Least-squares residuals are divided by
    √(1 − leverage), which restores that variance, and all residuals are centred. For a single
    sample the model is its mean.

    Args:
        fit: `fit(X, y)` returns the fitted values, in place of least squares. It is called once.

    >>> X, y = np.vander(np.arange(5.0), 2), [1, 3, 2, 5, 4]
    >>> jboot.bootstrap((X, y), stats.ols, key=0, scheme=schemes.Residual()).estimate
    array([0.8, 1.4])
    """

    fit: Callable[..., Any] | None = static(default=None)

    pairs_rows: ClassVar = True
    reads_values: ClassVar = True

    def __repr__(self) -> str:
        return settings(self, fit=self.fit)

    def bind(self, request: Request) -> Bound:
        model = _model(self, request)
        errors = model.residuals * model.inflation
        fitted, errors = (
            a.astype(request.precision.dtype) for a in (model.fitted, errors - errors.mean(axis=0))
        )
        return Bound(
            _Redrawn(request.sample.n, request.seed, fitted, errors, _place_of_y(request.sample))
        )


class Wild(Scheme, Value):
    """y* = fitted values + each row's own residual × a random multiplier (Wu 1986; Liu 1988).

    For data `(X, y)` whose errors differ in variance, or are dependent within clusters.
    Least-squares residuals are scaled so that the coefficients' covariance is the HC2 estimate,
    or CR1 with clusters. For a single sample the model is its mean.

    Args:
        distribution: Of the multipliers, which have mean 0 and variance 1: "rademacher" (±1),
            "mammen" (two points, with third moment 1), "webb" (six points, for few clusters) or
            "normal".
        clusters: Labels or a column's name. A cluster's rows share one multiplier.
        fit: `fit(X, y)` returns the fitted values, in place of least squares. It is called once.
        n_groups: The number of clusters, if the labels are traced integer codes.

    >>> drawn = jboot.resamples([1.0, 3.0], key=0, n_resamples=99, scheme=schemes.Wild())
    >>> np.unique(drawn.round(2))
    array([0.59, 3.41])
    """

    distribution: str = static(default="rademacher")
    clusters: Any = None
    fit: Callable[..., Any] | None = static(default=None)
    n_groups: int | None = static(default=None)

    pairs_rows: ClassVar = True
    reads_values: ClassVar = True

    def __post_init__(self) -> None:
        name = checks.choice("distribution", self.distribution, MULTIPLIERS)
        object.__setattr__(self, "distribution", name)
        if self.clusters is not None:
            object.__setattr__(self, "clusters", Labels.of(self.clusters, self.n_groups))

    def __repr__(self) -> str:
        return settings(self, distribution=self.distribution, clusters=self.clusters, fit=self.fit)

    def row_labels(self) -> dict[str, Labels]:
        return {} if self.clusters is None else {"clusters": self.clusters}

    def bind(self, request: Request) -> Bound:
        model, n = _model(self, request), request.sample.n
        inflation, codes, count, bad, chosen = model.inflation, None, n, False, {}
        if self.clusters is not None:
            clusters, bad = clusters_of(request.sample.labels["clusters"])
            codes, count, g = clusters.codes, clusters.count, (clusters.sizes() > 0).sum()
            inflation = (g / (g - 1) * (n - 1) / (n - model.parameters)) ** 0.5
            chosen = {"clusters": g}
        fitted, errors = (
            a.astype(request.precision.dtype) for a in (model.fitted, model.residuals * inflation)
        )
        sampler = _Multiplied(
            n,
            request.seed,
            fitted,
            errors,
            _place_of_y(request.sample),
            codes,
            count,
            self.distribution,
        )
        return Bound(sampler, chosen, bad_labels=bad)


def _place_of_y(sample: Sample) -> int:
    y = sample.without_label_columns().arrays[-1]
    return max(i for i, array in enumerate(sample.arrays) if array is y)


class _Model(NamedTuple):
    """Arrays have a row for each row of y."""

    fitted: Array
    residuals: Array
    inflation: Array = 1.0
    parameters: int = 1


def _model(scheme: Residual | Wild, request: Request) -> _Model:
    name = type(scheme).__name__
    *predictors, response = request.sample.with_values(name).without_label_columns().arguments
    if len(predictors) > 1 or len(response.columns) > 1:
        raise TypeError(f"{name} takes data (X, y), where y is one array, or a single sample y.")
    y = Sample([response]).matrix(name)
    xp, n = namespace(y), len(y)
    if scheme.fit is not None:
        with request.precision.context():
            fitted = scheme.fit(*Sample([*predictors, response]).for_user())
        xp = jnp if is_tracing() else np
        if np.size(fitted) != y.size:
            raise ValueError(
                f"fit must return {n:,} fitted values, one for each row, not {np.shape(fitted)}."
            )
        fitted = xp.asarray(fitted, y.dtype).reshape(y.shape)
        if not is_traced(fitted) and not np.isfinite(fitted).all():
            raise ValueError("fit returned fitted values that are NaN or infinite.")
        return _Model(fitted, y - fitted)
    x = Sample(predictors).matrix(name) if predictors else np.ones((n, 1))
    if n <= x.shape[1]:
        raise ValueError(
            f"{n:,} rows leave no residuals after fitting {x.shape[1]:,} coefficients."
        )
    basis = Basis.of(x)
    residuals, xp = basis.residuals(y), namespace(x, y)
    # A row with leverage 1 is fitted exactly, and has no residual to scale.
    slack = 1 - basis.leverages[:, None]
    inflation = xp.where(slack > xp.finfo(slack.dtype).eps ** 0.5, slack, 1) ** -0.5
    return _Model(y - residuals, residuals, inflation, x.shape[1])


class NewResponse(ValueSampler):
    seed: Array
    fitted: Array
    errors: Array
    # y's place among all of the sample's arrays. A built-in gets none of labels, so y is its last.
    place: int = static()

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        y = self.fitted + self.new_errors(stream_of(self.seed, replicate))
        place = min(self.place, len(arrays) - 1)
        return [y.reshape(x.shape) if i == place else x for i, x in enumerate(arrays)]

    def new_errors(self, stream: Stream) -> Array:
        raise NotImplementedError


class _Redrawn(NewResponse):
    def new_errors(self, stream: Stream) -> Array:
        return take(self.errors, stream.integers(self.n, self.n))


class _Multiplied(NewResponse):
    codes: Array | None
    count: int = static()
    distribution: str = static()

    def new_errors(self, stream: Stream) -> Array:
        multipliers = MULTIPLIERS[self.distribution](stream, self.count).astype(self.errors.dtype)
        return (
            self.errors
            * (multipliers if self.codes is None else take(multipliers, self.codes))[:, None]
        )
