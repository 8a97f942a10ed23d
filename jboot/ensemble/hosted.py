"""Learners that Python runs: scikit-learn's, and functions that JAX cannot trace."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array
from jboot.core.kernel import Kernel
from jboot.core.warnings import PerformanceWarning, warn
from jboot.draws import seed_for
from jboot.engine import Engine
from jboot.ensemble.fitters import CompiledFitter, Fitter, key_of, rows_shown
from jboot.ensemble.learners import Learner, OwnLearner, one_hot
from jboot.ensemble.problem import Problem, as_array
from jboot.inputs import Argument, Precision
from jboot.schemes.sampler import Sampler
from jboot.stats.functions import Function


class HostFitter(Fitter):
    """Members are a list."""

    def fit(self, problem: Problem, sampler: Sampler, numbers: range) -> list[Any]:
        sample, members = problem.job.data.samples[0].without_label_columns(), []
        arrays = sample.arrays if sampler.changes_values else []
        call = Partial(_draw, sampler, seed_for(problem.job.key, 1), arrays)
        size = 32 * sampler.n + sum(array.nbytes for array in arrays)
        data = problem.job.data.with_samples([sample])

        def each(drawn: Any) -> Iterator[np.ndarray]:
            for key, rows, weights, *values in zip(*jax.tree.leaves(drawn), strict=True):
                rows, weights = self.rows_for(rows, weights)
                X, y = data.for_host([rows], [values])
                members.append(self.fit_one(key, X, y, weights))
                yield np.zeros(1)

        with self.precision.context():
            self.engine.run_on_host(Kernel(call, size, size, sampler.sorts), numbers, each)
        return members

    def predict(self, members: Any, numbers: range, X: Argument) -> np.ndarray:
        held = X.for_host(np.arange(X.n))
        with self.precision.context():
            found = [np.asarray(self.predict_one(members[i], held), float) for i in numbers]
        return np.stack([self.as_scores(each, X.n) for each in found])

    def rows_for(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Any]:
        return rows, weights.astype(self.precision.dtype)

    def fit_one(self, key: Array, X: Any, y: np.ndarray, weights: Any) -> Any:
        key = jax.random.wrap_key_data(key, impl="threefry2x32")
        return self.learner.fit(key, self._array(X), y, weights)

    def predict_one(self, member: Any, X: Any) -> Any:
        return self.learner.predict(member, self._array(X))

    def _array(self, X: Any) -> Array:
        return np.array(as_array(Argument.of(X), self.precision.dtype))


class ScikitFitter(HostFitter):
    """An estimator gets each row as often as it was drawn, in the user's own container."""

    def rows_for(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Any]:
        if (weights % 1).any():
            return rows[weights > 0], weights[weights > 0]
        return np.repeat(rows, weights.astype(int)), None

    def fit_one(self, key: Array, X: Any, y: np.ndarray, weights: Any) -> Any:
        from sklearn.base import clone

        if self.n_classes and len(np.unique(y)) == 1:  # Most classifiers refuse a single class.
            return int(y[0])
        model = clone(self.learner)
        unset = [
            n for n, v in model.get_params().items() if n.endswith("random_state") and v is None
        ]
        model.set_params(**dict.fromkeys(unset, int(key[0])))
        return model.fit(X, y, **({} if weights is None else {"sample_weight": weights}))

    def predict_one(self, member: Any, X: Any) -> Any:
        if isinstance(member, int):
            return np.full(Argument.of(X).n, member)
        if self.n_classes and hasattr(member, "predict_proba"):
            return member.predict_proba(X) @ one_hot(member.classes_, self.n_classes)
        return member.predict(X)


FITTERS = {"compiled": CompiledFitter, "host": HostFitter, "scikit-learn": ScikitFitter}


def task_of(learner: Any, task: str | None) -> str:
    """Regression, unless the learner or the user says otherwise."""
    own = getattr(learner, "task", None)
    if hasattr(learner, "get_params"):
        from sklearn.base import is_classifier

        own = "classification" if is_classifier(learner) else "regression"
    if own and task and own != str(task).lower():
        raise ValueError(f"{learner!r} is for {own}, so it cannot take task={task!r}.")
    return own or task or "regression"


def fitter_for(learner: Any, problem: Problem, sampler: Sampler) -> Fitter:
    job = problem.job
    settings: tuple[int, Precision, Engine] = (
        0 if problem.classes is None else len(problem.classes),
        job.data.precision,
        job.engine,
    )
    if isinstance(learner, type):
        raise TypeError(f"The learner must be an instance, such as {learner.__name__}().")
    if hasattr(learner, "get_params"):
        return ScikitFitter(learner, *settings)
    learner = Learner(*learner) if type(learner) is tuple and len(learner) == 2 else learner
    if not all(callable(getattr(learner, name, None)) for name in Learner._fields):
        raise TypeError(
            "A learner is a pair of functions, fit(key, X, y, weights) and predict(parameters, X); "
            f"one of jboot's, such as Ridge(); or a scikit-learn estimator. It is not {learner!r}."
        )
    if any(isinstance(f, Function) and f.on_host for f in (learner.fit, learner.predict)):
        return HostFitter(learner, *settings)
    compiled = CompiledFitter(learner, *settings)
    try:
        compiled.trace_fit(problem, sampler)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError, TypeError) as error:
        if isinstance(learner, OwnLearner):
            raise
        host = HostFitter(learner, *settings)
        # A fault in the learner itself surfaces here.
        host.predict(host.fit(problem, sampler, range(1)), range(1), problem.X)
        warn(
            f"JAX cannot trace this learner ({type(error).__name__}), so it runs in Python. To "
            "keep it there without this notice, wrap its fit in jboot.host.",
            PerformanceWarning,
        )
        return host
    return compiled


def _draw(sampler: Sampler, seed: Array, arrays: list[Array], replicate: Array) -> list[Array]:
    values = sampler.resample(replicate, arrays) if arrays else []
    return [jax.random.key_data(key_of(seed, replicate)), *rows_shown(sampler, replicate), *values]
