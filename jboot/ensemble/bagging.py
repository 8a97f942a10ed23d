"""Bagging."""

import copy
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.draws import seed_for
from jboot.draws.subsets import permutation
from jboot.engine import Engine
from jboot.ensemble.choose import FITTERS, fitter_for, task_of
from jboot.ensemble.fitters import Fitter
from jboot.ensemble.learners import one_hot
from jboot.ensemble.problem import Problem, checked_features
from jboot.ensemble.trials import OutOfBag, like_targets, trials
from jboot.inputs import Argument, Precision
from jboot.inputs.columns import Column
from jboot.inputs.pooling import form_of
from jboot.schemes import Scheme
from jboot.schemes.sampler import Sampler

FORMAT = 1


@dataclasses.dataclass(repr=False, eq=False)
class Bag:
    """Models fitted to resamples. It pickles if its learner does, without the training data.

    Attributes:
        members: The parameters, with the members on axis 0 of each array; or on the host, a list.
        classes: The labels in the order of `probabilities`; None for a regression.
    """

    members: Any
    n_members: int
    classes: np.ndarray | None
    _columns: list[Any]
    _fitter: Fitter
    _training: tuple[Problem, Sampler] | None = None

    def predict(self, X: Any, vote: bool = False) -> Any:
        """The members' average; for classes, the most probable, or with `vote` the most chosen."""
        if self.classes is None:
            return self._answer(X, self._mean(X))
        return self._answer(X, self.classes[self._mean(X, vote).argmax(axis=1)])

    def probabilities(self, X: Any, vote: bool = False) -> Any:
        """The members' average probability of each class, or with `vote` its share of the votes."""
        if self.classes is None:
            raise ValueError('This is a regression. For classes, fit with task="classification".')
        return self._answer(X, self._mean(X, vote))

    def member_predictions(self, X: Any) -> Any:
        """Each member's values or probabilities, on axis 0. Their quantiles make a band."""
        return self._answer(X, np.concatenate(list(self._each(X))))

    def spread(self, X: Any) -> Any:
        """The members' standard deviation: how much one fit depends on its sample."""
        first, total, squares = None, 0.0, 0.0
        for found in self._each(X):
            first = found[0].astype(float) if first is None else first
            total, squares = total + (found - first).sum(0), squares + ((found - first) ** 2).sum(0)
        variance = (squares - total**2 / self.n_members) / max(self.n_members - 1, 1)
        return self._answer(X, np.sqrt(np.maximum(variance, 0)))

    @property
    def out_of_bag_predictions(self) -> np.ndarray:
        """Each training row's average over the members that did not see it; NaN if all did."""
        return self._out_of_bag["predictions"]

    @property
    def out_of_bag_error(self) -> float:
        """The mean loss of those predictions, over the rows that have one."""
        self._out_of_bag["tally"].check()
        return float(self._out_of_bag["error"])

    @property
    def n_never_out_of_bag(self) -> int:
        """How many training rows every member saw."""
        return int((~self._out_of_bag["tally"].seen).sum())

    def importance(self, n_shuffles: int = 3) -> Any:
        """How much shuffling each feature raises a member's out-of-bag loss (Breiman 2001).

        A table gives a dict by column. Features that are correlated share their importance.
        """
        if self._training is None:
            raise ValueError(
                "A stored bag has no training data. Find importances before storing it."
            )
        self._out_of_bag["tally"].check()
        (problem, sampler), count = self._training, checks.count("n_shuffles", n_shuffles)

        def error(X: Argument) -> float:
            total = rows = 0
            for numbers in self._fitter.chunks(self.n_members, X.n):
                found = like_targets(problem, self._fitter.predict(self.members, numbers, X))
                out = self._fitter.weights(sampler, numbers) == 0
                total, rows = total + problem.losses(found)[out].sum(), rows + out.sum()
            return total / rows

        X, plain = problem.X, error(problem.X)
        orders = [permutation(seed_for(problem.job.key, 2, i), X.n) for i in range(count)]
        rises = [
            [
                np.mean([error(_shuffled(X, column, j, order)) for order in orders]) - plain
                for j in range(column.width)
            ]
            for column in X.columns
        ]
        each = zip(rises, X.columns, strict=True)
        return X.with_columns(np.reshape(rise, c.values.shape[1:])[()] for rise, c in each)

    def __repr__(self) -> str:
        kind = "regression" if self.classes is None else f"{len(self.classes)} classes"
        return f"Bag({self.n_members:,} members, {kind})"

    def __reduce__(self) -> Any:
        fitter, tally = self._fitter, self._out_of_bag["tally"]
        saved = {
            name: getattr(self, name) for name in ("members", "n_members", "classes", "_columns")
        }
        return load_bag, (
            {
                "format": FORMAT,
                "bag": saved,
                "fitter": next(name for name, kind in FITTERS.items() if kind is type(fitter)),
                "learner": fitter.learner,
                "precision": (fitter.precision.dtype.name, fitter.precision.x64),
                "out_of_bag": (tally.total, tally.count, self._out_of_bag["error"]),
            },
        )

    @functools.cached_property
    def _out_of_bag(self) -> dict[str, Any]:
        assert self._training is not None
        (problem, sampler), tally = self._training, OutOfBag()
        for weights, found in trials(self._fitter, problem, sampler, self.n_members, self.members):
            tally.add(weights, found)
        losses = (
            problem.loss(problem.y[tally.seen], tally.mean[tally.seen])
            if tally.seen.any()
            else np.nan
        )
        return {"tally": tally, "predictions": tally.mean, "error": np.mean(losses)}

    def _each(self, X: Any) -> Iterator[np.ndarray]:
        features = checked_features(X, self._columns)
        for numbers in self._fitter.chunks(self.n_members, features.n):
            yield self._fitter.predict(self.members, numbers, features)

    def _mean(self, X: Any, vote: bool = False) -> np.ndarray:
        total: Any = sum(
            (one_hot(found.argmax(-1), found.shape[-1]) + 0 * found if vote else found).sum(
                0, float
            )
            for found in self._each(X)
        )
        if np.isnan(total).any():
            raise ValueError("Some members predict NaN. member_predictions shows which.")
        return total / self.n_members

    def _answer(self, X: Any, values: np.ndarray) -> Any:
        """In JAX if the features are, unless the values are labels that JAX cannot hold."""
        given = [h.source for h in Argument.of(X).holders if h.source is not None]
        if not given or values.dtype.kind not in "fiub":
            return values
        precision = Precision.of(given, given)
        return precision.answer(
            values.astype(precision.dtype) if values.dtype.kind == "f" else values
        )


def bag(
    learner: Any,
    X: Any,
    y: Any,
    *,
    key: Any,
    n_members: int = 100,
    scheme: Scheme | None = None,
    task: str | None = None,
    loss: Any = None,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> Bag:
    """Fit a learner to resamples, and predict with them all (Breiman 1996).

    Averaging lowers the variance of an unstable learner, such as a tree. Member b is fitted with
    row b of `jboot.weights(n, key=key, scheme=scheme)`.

    Args:
        learner: A pair `(fit, predict)` as in `Learner`, one of jboot's, or a scikit-learn
            estimator.
        task: "regression" or "classification", if the learner does not say. By default the first.
        loss: For out-of-bag errors. "squared" (the default) or "absolute"; for classes,
            "misclassification" (the default), "brier" or "log"; or `loss(y, predictions)`, with a
            value for each row.

    The other arguments are those of `bootstrap`.
    """
    count = checks.count("n_members", n_members)
    # Out-of-bag errors are worked out later, by when the user may have changed these.
    X, y = (
        copy.copy(each) if isinstance(each, np.ndarray) else copy.deepcopy(each) for each in (X, y)
    )
    problem = Problem.of(
        X, y, task_of(learner, task), loss, key, scheme, count, batch_size, progress, devices
    )
    sampler = problem.sampler()
    fitter = fitter_for(learner, problem, sampler)
    members = fitter.fit(problem, sampler, range(count))
    return Bag(members, count, problem.classes, form_of(problem.X), fitter, (problem, sampler))


def load_bag(saved: dict[str, Any]) -> Bag:
    """Pickles name this function, so it can never move."""
    checks.stored_format(saved, FORMAT, "bag")
    (dtype, x64), classes, tally = saved["precision"], saved["bag"]["classes"], OutOfBag()
    settings = Precision(np.dtype(dtype), x64, on_host=True), Engine.of(None, None, None)
    fitter = FITTERS[saved["fitter"]](saved["learner"], classes, *settings)
    loaded = Bag(**saved["bag"], _fitter=fitter)
    tally.total, tally.count, error = saved["out_of_bag"]
    loaded._out_of_bag = {"tally": tally, "predictions": tally.mean, "error": error}
    return loaded


def _shuffled(X: Argument, column: Column, entry: int, order: np.ndarray) -> Argument:
    values = column.values.reshape(X.n, -1).copy()
    values[:, entry] = values[order, entry]
    new = Column(column.name, values.reshape(column.values.shape))
    return X.map(lambda holder: holder.like([new if c is column else c for c in holder.columns]))
