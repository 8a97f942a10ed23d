"""One weighted tree, for regression and classification."""

import math
from typing import Any

import jax.numpy as jnp

from jboot.core import checks
from jboot.core.arrays import Array, take
from jboot.core.segments import segment_sum
from jboot.core.trees import static
from jboot.ensemble.growing import Limits, Sorted, Splits, descend, grow
from jboot.ensemble.learners import TASKS, OwnLearner, as_columns, check_within


class Tree(OwnLearner):
    """A binary tree that splits on squared error, or Gini impurity (Breiman et al. 1984).

    It grows until its leaves are pure unless told otherwise, and has at most 2n nodes.

    Args:
        task: "regression" or "classification".
        min_leaf: The least total weight in a leaf.
        max_features: How many features each split may choose from, drawn at random: a number,
            a fraction or "sqrt". By default, all.

    >>> import jax
    >>> tree = ensemble.Tree(max_depth=1)
    >>> stump = tree.fit(jax.random.key(0), [[0], [1], [2], [3]], [5, 5, 7, 9])
    >>> tree.predict(stump, [[1.4], [1.6]]).tolist()
    [5.0, 8.0]
    """

    task: str = static(default="regression")
    max_depth: int | None = static(default=None)
    min_leaf: float = static(default=1)
    max_features: Any = static(default=None)

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", checks.choice("task", self.task, TASKS))
        check_within("min_leaf", self.min_leaf, 1, math.inf)
        if self.max_depth is not None:
            checks.count("max_depth", self.max_depth)
        if isinstance(self.max_features, float):
            check_within("max_features, as a fraction,", self.max_features, 0, 1, above=True)
        elif self.max_features not in (None, "sqrt"):
            checks.count("max_features", self.max_features)

    def __repr__(self) -> str:
        return f"Tree({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def prepare(self, X: Array, y: Array) -> Any:
        checks.count("The number of values in X", X.size)
        return Sorted.of(X), y

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        x, y = prepared
        # The second of two classes says all that the first does.
        binary = self.task == "classification" and y.shape[1] == 2
        return self.grown(key, x, y, weights, y[:, 1:] if binary else y, jnp.ones_like(y))

    def grown(
        self, key: Array, x: Sorted, y: Array, weights: Array, split_on: Array, divisors: Array
    ) -> dict[str, Array]:
        """A tree whose leaves hold Σ weight × y over Σ weight × divisor."""
        limits = Limits(self._n_features(len(x.columns)), self.max_depth, self.min_leaf)
        splits, leaves = grow(key, x, as_columns(split_on), weights, limits)
        total, divisor = (
            segment_sum((weights * each.T).T, leaves, len(splits.left)) for each in (y, divisors)
        )
        return {**splits._asdict(), "value": total / jnp.where(divisor > 0, divisor, 1)}

    def predict(self, parameters: Any, X: Any) -> Array:
        splits = Splits(*(parameters[name] for name in Splits._fields))
        return take(parameters["value"], descend(splits, jnp.asarray(X, splits.threshold.dtype)))

    def _n_features(self, p: int) -> int:
        asked = self.max_features or p
        if asked == "sqrt" or isinstance(asked, float):
            return max(int(p**0.5 if asked == "sqrt" else asked * p), 1)
        return min(int(asked), p)
