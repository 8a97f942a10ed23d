"""Learners that JAX traces: fitted and asked for predictions in batches."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, is_traced, pad_rows, power_of_two, take
from jboot.core.kernel import Kernel
from jboot.core.tracing import Traced, trace
from jboot.draws import seed_for
from jboot.engine import Engine
from jboot.ensemble.fitters import Fitter, key_of, rows_shown
from jboot.ensemble.learners import OwnLearner, as_columns, one_hot
from jboot.ensemble.problem import Problem, as_array
from jboot.inputs import Argument, Precision
from jboot.schemes.sampler import Sampler


class CompiledFitter(Fitter):
    """Members are a pytree of parameters, each array stacked on axis 0."""

    def __init__(
        self, learner: Any, classes: np.ndarray | None, precision: Precision, engine: Engine
    ) -> None:
        self.is_own = isinstance(learner, OwnLearner)
        wide = Precision(np.dtype(float), x64=True, on_host=True)
        super().__init__(learner, classes, wide if self.is_own else precision, engine)
        self.member_bytes = 0
        self._fitting: Any = None
        self._predicting: dict[Any, Traced] = {}

    def trace_fit(self, problem: Problem, sampler: Sampler) -> None:
        """Raises whatever the learner does."""
        shared: Any = self._arrays(problem.X, problem.y)
        skeleton = []
        in_place = self.is_own and not sampler.changes_values
        examples: Any = jax.random.key(0), shared, np.ones(sampler.n, self.precision.dtype)
        if in_place:
            shared = self.learner, self.learner.prepare(*self._for_own(*shared))
            examples = examples[0], shared, examples[2]
        elif not sampler.changes_values:
            rows = sampler.n if sampler.most_kept is None else sampler.most_kept
            examples = examples[0], *jax.tree.map(lambda x: x[:rows], examples[1:])

        def fit(key: Array, given: Any, weights: Array) -> list[Array]:
            if in_place:
                parameters = given[0].fit_prepared(key, given[1], weights)
            elif self.is_own:
                parameters = self.learner.fit(key, *self._for_own(*given), weights)
            else:
                parameters = self.learner.fit(key, *given, weights)
            skeleton.append(parameters := jax.tree.map(_number_as_array, parameters))
            return _arrays_in(parameters)

        with self.precision.context():
            function = trace(fit, *examples)
            if not self.is_own and not function.is_like(trace(fit, *examples)):
                raise TypeError("A trace would freeze its random numbers.")
        self._fitting = function, shared, in_place, skeleton.pop()
        self.member_bytes = sum(x.size * x.dtype.itemsize for x in _arrays_in(self._fitting[3]))
        with self.precision.context():
            predict = self._traced_predict(self._fitting[3], self._features(problem.X))
        if any(map(is_traced, predict.constants)):
            raise TypeError("Its parameters are not a pytree.")

    def fit(self, problem: Problem, sampler: Sampler, numbers: range) -> Any:
        function, shared, in_place, skeleton = self._fitting
        seed, unit = seed_for(problem.job.key, 1), np.ones((), self.precision.dtype)
        call = Partial(
            _in_place if in_place else _on_own_rows, function, sampler, seed, shared, unit
        )
        program, size = function.program, self.member_bytes
        if in_place:
            # What fits share is not batched, and products with it are fast only over many fits.
            footprint, cost, sorts = 8 * sampler.n, program.cost // 32, False
        else:
            footprint = max(program.footprint, shared[0].nbytes)
            cost, sorts = program.cost, program.sorts
        kernel = Kernel(call, max(footprint, size), cost, sorts or sampler.sorts, output=size)
        with self.precision.context():
            return _with_arrays(skeleton, self.engine.run(kernel, numbers))

    def predict(self, members: Any, numbers: range, X: Argument) -> np.ndarray:
        x, stacks = (
            self._features(X),
            [s[numbers.start : numbers.stop] for s in _arrays_in(members)],
        )
        with self.precision.context():
            function = self._traced_predict(_with_arrays(members, [s[0] for s in stacks]), x)
            stacks = [pad_rows(stack, power_of_two(len(numbers))) for stack in stacks]
            program, size = function.program, 8 * len(x) * max(self.n_classes, 1)
            kernel = Kernel(
                Partial(_of_member, function, stacks, x),
                max(program.footprint, size),
                program.cost,
                program.sorts,
                output=size,
            )
            found = self.engine.run(kernel, range(len(numbers)))[:, : X.n]
        return found if self.is_own else self.checked(found)

    def _traced_predict(self, member: Any, x: Array) -> Traced:
        def predict(arrays: list[Array], x: Array) -> Array:
            found = jnp.asarray(self.learner.predict(_with_arrays(member, arrays), x))
            return self.as_scores(found, len(x)).astype(self.precision.dtype)

        if (key := (x.shape, x.dtype)) not in self._predicting:
            shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype) for a in _arrays_in(member)]
            self._predicting[key] = trace(predict, shapes, x)
        return self._predicting[key]

    def _features(self, X: Argument) -> Array:
        x = as_array(X, self.precision.dtype)
        return (
            pad_rows(as_columns(x).astype(float, copy=False), bucket(len(x))) if self.is_own else x
        )

    def _arrays(self, X: Argument, y: np.ndarray) -> list[Array]:
        return [
            as_array(X, self.precision.dtype),
            y if self.n_classes else y.astype(self.precision.dtype),
        ]

    def _for_own(self, x: Array, y: Array) -> tuple[Array, Array]:
        return as_columns(x).astype(float), one_hot(y, self.n_classes) if self.n_classes else y


def _in_place(
    fit: Traced, sampler: Sampler, seed: Array, shared: Any, unit: Array, replicate: Array
) -> Any:
    return fit(key_of(seed, replicate), shared, sampler.weights(replicate).astype(unit.dtype))


def _on_own_rows(
    fit: Traced, sampler: Sampler, seed: Array, arrays: Any, unit: Array, replicate: Array
) -> Any:
    if sampler.changes_values:
        new, weights = sampler.resample(replicate, arrays), sampler.weights(replicate)
    else:
        rows, weights = rows_shown(sampler, replicate)
        new = [take(array, rows) for array in arrays]
    new = [array.astype(old.dtype) for array, old in zip(new, arrays, strict=True)]
    return fit(key_of(seed, replicate), new, weights.astype(unit.dtype))


def _of_member(predict: Traced, stacks: list[Array], x: Array, number: Array) -> Array:
    return predict([take(stack, jnp.minimum(number, len(stack) - 1)) for stack in stacks], x)


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic)


def _number_as_array(leaf: Any) -> Any:
    return jnp.asarray(leaf) if _is_array(leaf) else leaf


def _arrays_in(tree: Any) -> list[Array]:
    """Other leaves, such as a network's activation function, are the same in every member."""
    return list(filter(_is_array, jax.tree.leaves(tree)))


def _with_arrays(tree: Any, arrays: list[Array]) -> Any:
    new = iter(arrays)
    return jax.tree.map(lambda leaf: next(new) if _is_array(leaf) else leaf, tree)
