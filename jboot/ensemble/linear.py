"""Linear learners with a penalty on the squared coefficients, and none on the intercept."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, matmul, namespace
from jboot.core.linear import solve_penalised
from jboot.ensemble.learners import OwnLearner, as_columns, check_within
from jboot.stats.least_squares import Design
from jboot.stats.newton import maximise
from jboot.stats.sums import centred


class _Features(NamedTuple):
    """A column of ones and then X, centred where no outlier can pull it, and scaled.

    Attributes:
        to_raw: Turns coefficients of z into the intercept and those of X.
        penalty: The squared length that each adds to X's coefficients.
    """

    z: Array
    to_raw: Array
    penalty: Array

    @classmethod
    def of(cls, x: Array) -> "_Features":
        xp, (n, p), centre = namespace(x), x.shape, centred(x)[1]
        # The best coefficients lie in the span of the rows.
        axes = xp.linalg.qr((x - centre).T)[0] if p > n else xp.eye(p, dtype=x.dtype)
        z = matmul(x - centre, axes) if p > n else x - centre
        spread = xp.sqrt((z * z).mean(axis=0))
        scale = xp.where(spread > 1e-12 * abs(x).max(), spread, xp.maximum(spread, 1))
        slopes = xp.column_stack([xp.zeros(p, x.dtype), axes / scale])
        first = xp.eye(1, slopes.shape[1], dtype=x.dtype) - matmul(centre, slopes)
        penalty = xp.concatenate([xp.zeros(1, x.dtype), scale**-2])
        return cls(
            xp.column_stack([xp.ones(n, x.dtype), z / scale]), xp.vstack([first, slopes]), penalty
        )


class _Linear(OwnLearner):
    alpha: Any = 1.0

    def __post_init__(self) -> None:
        check_within("alpha", self.alpha, 0, np.inf)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(alpha={self.alpha})"

    def _parameters(self, features: _Features, solution: Array) -> dict[str, Array]:
        raw = matmul(features.to_raw, solution)
        return {"intercept": raw[0], "coefficients": raw[1:]}

    def predict(self, parameters: Any, X: Any) -> Array:
        return matmul(jnp.asarray(X), parameters["coefficients"]) + parameters["intercept"]


class Ridge(_Linear):
    """Minimises Σ weight × (y − intercept − Xβ)² + alpha × |β|².

    >>> X, y = np.arange(20.0)[:, None], 2 * np.arange(20.0) + 1
    >>> ensemble.bag(ensemble.Ridge(alpha=0), X, y, key=0).predict([[100.0]]).round(6)
    array([201.])
    """

    task: ClassVar = "regression"

    def prepare(self, X: Array, y: Array) -> Any:
        features, centre = _Features.of(X), centred(y)[1]
        with_y = features.z[:, :, None] * as_columns(y - centre)[:, None, :]
        return features, Design.of(features.z), as_columns(with_y), centre

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        features, design, with_y, centre = prepared
        gram = design.gram(weights) + jnp.diag(self.alpha * features.penalty)
        right = matmul(weights, with_y).reshape(len(gram), *jnp.shape(centre))
        return self._parameters(features, solve_penalised(gram, right).at[0].add(centre))


class Logistic(_Linear):
    """Minimises Σ weight × log-loss + alpha/2 × |β|², so alpha is scikit-learn's 1/C.

    More than two classes are fitted one against the rest.
    """

    task: ClassVar = "classification"

    def prepare(self, X: Array, y: Array) -> Any:
        features, signs = _Features.of(X), 2 * (y[:, 1:] if y.shape[1] == 2 else y).T - 1
        return features, Design.of(features.z).products, signs

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        features, products, signs = prepared
        # A trace of penalty keeps the intercept finite when a class is absent.
        penalty = (self.alpha * jnp.asarray(features.penalty)).at[0].set(1e-8)

        def against_the_rest(sign: Array) -> Array:
            design = Design(features.z * sign[:, None], products)
            return maximise(design, jnp.zeros_like(sign), weights, False, penalty)

        return self._parameters(features, jnp.stack(list(map(against_the_rest, signs)), axis=1))

    def predict(self, parameters: Any, X: Any) -> Array:
        margins = super().predict(parameters, X)
        if margins.shape[1] == 1:
            return jax.nn.sigmoid(jnp.concatenate([-margins, margins], axis=1))
        return jax.nn.softmax(jax.nn.log_sigmoid(margins), axis=1)
