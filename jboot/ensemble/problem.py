"""The door for models: checked features, targets and losses."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing
from jboot.ensemble.learners import TASKS, one_hot
from jboot.inference.job import Job
from jboot.inputs import Argument, Data, Sample
from jboot.inputs.labels import Labels
from jboot.inputs.pooling import form_of
from jboot.schemes import Parametric, Scheme
from jboot.schemes.sampler import Sampler

# (targets, predictions with any leading axes) → a loss for each row
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _by_row(y: np.ndarray, losses: np.ndarray) -> np.ndarray:
    return losses.mean(axis=tuple(range(1 - y.ndim, 0))) if y.ndim > 1 else losses


def _of_the_class(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    return p[..., np.arange(len(y)), y]


LOSSES: dict[str, dict[str, Loss]] = {
    "regression": {
        "squared": lambda y, found: _by_row(y, (found - y) ** 2),
        "absolute": lambda y, found: _by_row(y, abs(found - y)),
    },
    "classification": {
        "misclassification": lambda y, p: (p.argmax(axis=-1) != y) + 0 * p[..., 0],
        "brier": lambda y, p: ((p - one_hot(y, p.shape[-1])) ** 2).sum(axis=-1) / 2,
        "log": lambda y, p: -np.log(np.maximum(_of_the_class(y, p), 1e-15)),
    },
}


@dataclasses.dataclass(frozen=True)
class Problem:
    """
    Attributes:
        job: Its one sample is (X, y), with classes as their codes.
        classes: Their labels in sorted order; None for a regression.
    """

    job: Job
    classes: np.ndarray | None
    loss: Loss
    loss_name: str

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        task: str,
        loss: Any,
        key: Any,
        scheme: Scheme | None,
        count: int,
        *options: Any,
    ) -> "Problem":
        """`options` are `batch_size`, `progress` and `devices`."""
        if is_tracing():
            raise TypeError("jboot.ensemble runs outside jit. A learner's own methods work inside.")
        features, targets, classes = checked_features(X), _targets(y), None
        if features.n != targets.n:
            raise ValueError(
                f"X has {features.n:,} rows, and y has {targets.n:,}. They must match."
            )
        (column,) = targets.columns
        if checks.choice("task", task, TASKS) == "classification":
            labels = Labels.of(column.values.ravel() if column.width == 1 else column.values)
            y, classes = labels.codes, np.array(labels.values)
            measured = classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > 20
            if len(classes) < 2 or measured:
                raise ValueError(
                    f"y must hold two or more classes, but it has {len(classes):,} distinct "
                    f"value(s), such as {labels.values[0]!r}."
                )
        elif not column.is_numeric or np.isinf(column.values).any():
            raise ValueError('y must hold finite numbers. For classes, pass task="classification".')
        else:
            y = column.values
        job = Job.of((X, y), None, key, scheme, range(count), True, "raise", *options)
        if callable(loss):
            return cls(job, classes, _each_member(loss, classes), getattr(loss, "__name__", "loss"))
        named = LOSSES[task.lower()]
        name = next(iter(named)) if loss is None else checks.choice("loss", loss, named)
        return cls(job, classes, named[name], name)

    @functools.cached_property
    def data(self) -> Data:
        """Without columns of labels, apart from strata that are numbers: those are features too."""
        (sample,) = self.job.data.samples
        numeric = {column.name for column in sample.columns if column.is_numeric}
        named = [(role, each.column) for role, each in sample.labels.items() if each.column]
        dropped = [name for role, name in named if not (role == "strata" and name in numeric)]
        return self.job.data.with_samples([sample.without(dropped)])

    @property
    def X(self) -> Argument:
        return self.data.arguments[0]

    @functools.cached_property
    def y(self) -> np.ndarray:
        values = self.data.arguments[1].columns[0].values
        return values.astype(float) if self.classes is None else values

    def sampler(self) -> Sampler:
        sampler = self.job.bind()[0].sampler
        keeps_classes = isinstance(self.job.scheme, Parametric) or not sampler.changes_values
        if self.classes is not None and not keeps_classes:
            raise ValueError(
                f"{self.job.scheme!r} would give the classes new values. Resample rows."
            )
        return sampler

    def losses(self, predictions: np.ndarray) -> np.ndarray:
        return self.loss(self.y, predictions)


def checked_features(X: Any, like: list[Any] | None = None) -> Argument:
    """With no missing values, and if `like` is given, with those columns of `form_of`."""
    features = _complete(X, "X")
    if not features.n:
        raise ValueError("X has no rows.")
    if like is not None and form_of(features) != like:
        features = _matched(features, like)
    for column in features.columns:
        if column.values.dtype.kind == "f" and np.isinf(column.values).any():
            raise ValueError(f"X has infinite values, in {column.label}. Drop or replace them.")
    return features


def as_array(X: Argument, dtype: Any) -> Array:
    """A lone array as it is, apart from its precision; a table as a matrix."""
    if X.structure.num_nodes > 1 or X.holders[0].is_frame or not X.columns[0].is_numeric:
        return Sample([X]).matrix("A JAX learner").astype(dtype, copy=False)
    values = X.columns[0].values
    return values.astype(dtype, copy=False) if values.dtype.kind == "f" else values


def _complete(held: Any, name: str) -> Argument:
    argument = Argument.of(held)
    for column in argument.columns:
        if (missing := column.missing()) is not None and missing.any():
            raise ValueError(
                f"{name} has {missing.sum():,} missing value(s), in {column.label}. Drop those "
                "rows, or mark the gaps with a number and fill them inside the learner's fit."
            )
    return argument


def _targets(y: Any) -> Argument:
    targets = _complete(y, "y")
    if len(targets.columns) > 1:
        raise ValueError("y must be one column. For several targets, pass an array.")
    return targets


def _matched(features: Argument, like: list[Any]) -> Argument:
    """A table may have its columns in another order, and others beside them."""
    matched = features.with_names([entry[0] for entry in like if entry])
    if form_of(matched) == like:
        return matched
    raise ValueError(f"X has the columns {form_of(features)}, but the model was fitted to {like}.")


def _each_member(loss: Callable[..., Any], classes: np.ndarray | None) -> Loss:
    """A user's loss takes one model's predictions."""

    def losses(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if predictions.ndim > y.ndim + (classes is not None):
            return np.stack([losses(y, each) for each in predictions])
        if (found := np.asarray(loss(y, predictions), float)).shape != (len(y),):
            raise ValueError(
                f"loss must return a value for each of {len(y):,} rows, not {found.shape}."
            )
        return found

    return losses
