"""Fitting a learner to many resamples and predicting from each."""

from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, power_of_two, take
from jboot.core.kernel import Kernel
from jboot.engine import Engine
from jboot.ensemble.learners import one_hot
from jboot.ensemble.problem import Problem
from jboot.inputs import Argument, Precision
from jboot.schemes.sampler import Sampler, stream_of

_BYTES_AT_ONCE = 2**25


class Fitter:
    """`members` stands for the fitted models of a range of resamples."""

    member_bytes = _BYTES_AT_ONCE // 16

    def __init__(
        self, learner: Any, classes: np.ndarray | None, precision: Precision, engine: Engine
    ) -> None:
        self.learner, self.classes = learner, classes
        self.n_classes = 0 if classes is None else len(classes)
        self.precision, self.engine = precision, engine

    def fit(self, problem: Problem, sampler: Sampler, numbers: range) -> Any:
        raise NotImplementedError

    def predict(self, members: Any, numbers: range, X: Argument) -> np.ndarray:
        """For each of those members, a value or a row of probabilities for each row."""
        raise NotImplementedError

    def chunks(self, count: int, rows: int) -> Iterator[range]:
        """As many members at a time as can be held with their predictions."""
        size = self.member_bytes + 16 * rows * max(self.n_classes, 1)
        step = max(power_of_two(_BYTES_AT_ONCE // size + 1) // 2, 2 * self.engine.width)
        return (range(start, min(start + step, count)) for start in range(0, count, step))

    def weights(self, sampler: Sampler, numbers: range) -> np.ndarray:
        kernel = Kernel(Partial(type(sampler).weights, sampler), 16 * sampler.n, 4 * sampler.n)
        with self.precision.context():
            return self.engine.run(
                kernel._replace(sorts=sampler.sorts, output=8 * sampler.n), numbers
            )

    def checked(self, found: np.ndarray) -> np.ndarray:
        if self.n_classes and ((found < -1e-3).any() or (abs(found.sum(-1) - 1) > 1e-2).any()):
            raise ValueError(
                f"predict must return classes from 0 to {self.n_classes - 1}, or probabilities. "
                "Pass logits through a sigmoid or a softmax first."
            )
        return found

    def as_scores(self, found: Array, rows: int) -> Array:
        """Any form of prediction of classes, as probabilities."""
        if found.shape[:1] != (rows,):
            raise ValueError(
                f"predict must return a value for each of {rows:,} rows, not {found.shape}."
            )
        if not self.n_classes or found.shape[1:] == (self.n_classes,):
            return found
        if found.ndim > 1:
            raise ValueError(
                f"predict returned {found.shape}, but there are {self.n_classes} classes."
            )
        if self.n_classes == 2:
            return found[:, None] * np.array([-1, 1], "f4") + np.array([1, 0], "f4")
        return one_hot(found, self.n_classes)


def key_of(seed: Array, replicate: Array) -> Array:
    return stream_of(seed, replicate).key()


def rows_shown(sampler: Sampler, replicate: Array) -> tuple[Array, Array]:
    """No row of weight zero is among them, so none can reach a `fit` that ignores its weights.

    Their places go to the further copies of rows drawn more than once, still with weight zero. A
    bootstrap resample is then right whether or not its weights are heeded.
    """
    weights, rows = sampler.weights(replicate), jnp.arange(sampler.n, dtype=jnp.int32)
    kept = weights > 0
    if sampler.most_kept is not None:
        places = rows[: sampler.most_kept]
        chosen = jnp.nonzero(kept, size=sampler.n)[0][places % kept.sum()]
        return chosen, jnp.where(places < kept.sum(), weights[chosen], 0)
    spare = jnp.maximum(jnp.round(weights).astype(jnp.int32) - 1, 0)
    spare = jnp.where(spare.any(), spare, kept)
    copies = jnp.repeat(rows, spare, total_repeat_length=sampler.n)
    turn = (jnp.cumsum(~kept) - 1) % jnp.clip(spare.sum(), 1, sampler.n)
    return jnp.where(kept, rows, take(copies, turn)), weights
