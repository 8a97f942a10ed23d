"""Learners that Python runs: scikit-learn's, and functions that JAX cannot trace."""

import copy
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array
from jboot.core.kernel import Kernel
from jboot.draws import seed_for
from jboot.ensemble.fitters import Fitter, key_of, rows_shown
from jboot.ensemble.problem import Problem, as_array
from jboot.inputs import Argument
from jboot.schemes.sampler import Sampler


class HostFitter(Fitter):
    """Members are a list."""

    def fit(self, problem: Problem, sampler: Sampler, numbers: range) -> list[Any]:
        data, members = problem.data, []
        arrays = data.samples[0].arrays if sampler.changes_values else []
        call = Partial(_draw, sampler, seed_for(problem.job.key, 1), arrays)
        size = 32 * sampler.n + sum(array.nbytes for array in arrays)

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
        return self.checked(np.stack([self.as_scores(each, X.n) for each in found]))

    def rows_for(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Any]:
        return rows, weights.astype(self.precision.dtype)

    def fit_one(self, key: Array, X: Any, y: np.ndarray, weights: Any) -> Any:
        key = jax.random.wrap_key_data(key, impl="threefry2x32")
        y = y if self.n_classes else y.astype(self.precision.dtype)
        if (parameters := self.learner.fit(key, self._array(X), y, weights)) is None:
            raise TypeError("fit must return its parameters, which are passed to predict.")
        # It may return the same object each time, and so the fit that saw this fold's rows.
        return copy.deepcopy(parameters)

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
        y = y if self.classes is None else self.classes[y]
        return model.fit(X, y, **({} if weights is None else {"sample_weight": weights}))

    def predict_one(self, member: Any, X: Any) -> Any:
        if isinstance(member, int):
            return np.full(Argument.of(X).n, member)
        if self.classes is None:
            return member.predict(X)
        if hasattr(member, "predict_proba"):
            return member.predict_proba(X) @ (member.classes_[:, None] == self.classes)
        return member.predict(X)[:, None] == self.classes


def _draw(sampler: Sampler, seed: Array, arrays: list[Array], replicate: Array) -> list[Array]:
    values = sampler.resample(replicate, arrays) if arrays else []
    return [jax.random.key_data(key_of(seed, replicate)), *rows_shown(sampler, replicate), *values]
