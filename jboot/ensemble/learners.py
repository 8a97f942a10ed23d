"""What a learner is."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, is_traced, namespace
from jboot.core.trees import Value

TASKS = ("regression", "classification")


class Learner(NamedTuple):
    """Two functions. A plain tuple, or any object with these two methods, serves as well.

    Attributes:
        fit: `fit(key, X, y, weights)` returns parameters, as any pytree. Classes arrive as the
            integers from 0, in sorted order.
        predict: `predict(parameters, X)` returns a value for each row. For classes that is the
            class, a row of probabilities, or the probability of the second of two.
    """

    fit: Callable[..., Any]
    predict: Callable[..., Any]


class OwnLearner(Value):
    """A learner of jboot's, on which rows of weight zero have no effect.

    Its `task` is an attribute, and work that all fits share is done once, by `prepare`.
    """

    def fit(self, key: Array, X: Any, y: Any, weights: Any = None) -> Any:
        """The parameters. Classes must be the integers from 0; under a trace, one-hot rows."""
        X, y = jnp.asarray(X, float), namespace(y).asarray(y)
        if self.task == "classification" and y.ndim == 1:  # type: ignore[attr-defined]
            if is_traced(y):
                raise TypeError("Traced classes cannot be counted. Pass y as one-hot rows.")
            y = one_hot(y, max(int(y.max()) + 1, 2))
        weights = jnp.ones(len(X)) if weights is None else jnp.asarray(weights, float)
        return self.fit_prepared(key, self.prepare(X, jnp.asarray(y, X.dtype)), weights)

    def prepare(self, X: Array, y: Array) -> Any:
        raise NotImplementedError

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        raise NotImplementedError

    def predict(self, parameters: Any, X: Any) -> Array:
        """A value for each row, or a row of probabilities."""
        raise NotImplementedError


def one_hot(codes: Array, count: int) -> Array:
    return (codes[..., None] == np.arange(count, dtype=np.int32)).astype(float)


def as_columns(y: Array) -> Array:
    return namespace(y).reshape(y, (len(y), -1))


def check_within(name: str, value: Any, low: float, high: float, above: bool = False) -> None:
    """Traced settings cannot be checked."""
    if is_traced(value):
        return
    number = isinstance(value, numbers.Real) or getattr(value, "shape", None) == ()
    if not (number and low <= value <= high) or (above and value == low):
        reach = f"{'above' if above else 'from'} {low:g}" + f" up to {high:g}" * (high < np.inf)
        raise ValueError(f"{name} must be a number {reach}, not {value!r}.")
