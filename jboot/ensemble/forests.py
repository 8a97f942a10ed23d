"""Forests and boosting, from `Tree`."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jboot.core import checks
from jboot.core.arrays import Array, matmul
from jboot.core.trees import static
from jboot.ensemble.bagging import Bag, bag
from jboot.ensemble.learners import OwnLearner, check_within
from jboot.ensemble.tree import Tree
from jboot.schemes import Scheme
from jboot.schemes.base import Bound, Request
from jboot.schemes.deletion import Original


class _OfMembers(OwnLearner):
    learner: Any
    n_members: int = static(default=100)

    def __post_init__(self) -> None:
        checks.count("n_members", self.n_members)
        if not isinstance(self.learner, OwnLearner):
            raise TypeError(f"{type(self).__name__} takes a learner of jboot's, such as Tree().")

    @property
    def task(self) -> str:
        return str(self.learner.task)

    def prepare(self, X: Array, y: Array) -> Any:
        return self.learner.prepare(X, y)

    def _total(self, members: Any, X: Any) -> Array:
        def add(total: Array, member: Any) -> tuple[Array, None]:
            return total + self.learner.predict(member, X), None

        one = jax.eval_shape(self.learner.predict, jax.tree.map(lambda x: x[0], members), X)
        return lax.scan(add, jnp.zeros(one.shape, one.dtype), members)[0]


class Bagged(_OfMembers):
    """A whole bag as one learner, so that it can be cross-validated. Its weights are Poisson."""

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        def member(key: Array) -> Any:
            first, second = jax.random.split(key)
            counts = jax.random.poisson(first, weights).astype(weights.dtype)
            return self.learner.fit_prepared(
                second, prepared, jnp.where(counts.any(), counts, weights)
            )

        return lax.map(member, jax.random.split(key, self.n_members))

    def predict(self, parameters: Any, X: Any) -> Array:
        return self._total(parameters, jnp.asarray(X)) / self.n_members


class Boosted(_OfMembers):
    """Stochastic gradient boosting of a `Tree`, on squared error or log-loss (Friedman 2002).

    Args:
        rate: The share of each tree's step that is taken.
        subsample: Each row's chance of being shown to each tree.
    """

    rate: Any = 0.1
    subsample: Any = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.learner, Tree):
            raise TypeError("Boosted takes a Tree, such as Tree(max_depth=3).")
        for name in ("rate", "subsample"):
            check_within(name, getattr(self, name), 0, 1, above=True)

    def fit_prepared(self, key: Array, prepared: Any, weights: Array) -> Any:
        (x, y), classifies = prepared, self.task == "classification"
        mean = matmul(weights, y) / weights.sum()
        start = jnp.log(jnp.maximum(mean, 1e-12)) if classifies else mean

        def add_tree(scores: Array, key: Array) -> tuple[Array, Any]:
            first, second = jax.random.split(key)
            shown = weights * jax.random.bernoulli(first, self.subsample, weights.shape)
            fitted, curvature = self._link(scores), jnp.ones_like(scores)
            if classifies:
                curvature = fitted * (1 - fitted) * y.shape[1] / (y.shape[1] - 1) + 1e-12
            tree = self.learner.grown(
                second, x, self.rate * (y - fitted), shown, y - fitted, curvature
            )
            return scores + self.learner.predict(tree, x.columns.T), tree

        keys = jax.random.split(key, self.n_members)
        return {"start": start, "trees": lax.scan(add_tree, start + 0 * y, keys)[1]}

    def predict(self, parameters: Any, X: Any) -> Array:
        return self._link(parameters["start"] + self._total(parameters["trees"], jnp.asarray(X)))

    def _link(self, scores: Array) -> Array:
        return jax.nn.softmax(scores, axis=1) if self.task == "classification" else scores


def forest(
    X: Any,
    y: Any,
    *,
    key: Any,
    n_members: int = 100,
    task: str = "regression",
    max_features: Any = None,
    max_depth: int | None = None,
    min_leaf: float = 1,
    **options: Any,
) -> Bag:
    """A random forest: bagged trees, with features drawn at each split (Breiman 2001).

    By default a split chooses among √p features for classes, and half of them otherwise.
    `Tree` has the other settings, and `bag` the `options`.

    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> y = np.where(X[:, 0] > 0, "up", "down")
    >>> model = ensemble.forest(X, y, key=0, task="classification")
    >>> model.predict([[1, 0, 0, 0]]).tolist(), bool(model.out_of_bag_error < 0.05)
    (['up'], True)
    """
    usual = "sqrt" if Tree(task).task == "classification" else 0.5
    tree = Tree(task, max_depth, min_leaf, usual if max_features is None else max_features)
    return bag(tree, X, y, key=key, n_members=n_members, **options)


def boost(
    X: Any,
    y: Any,
    *,
    key: Any,
    n_members: int = 100,
    task: str = "regression",
    rate: float = 0.1,
    subsample: float = 0.7,
    max_depth: int = 3,
    min_leaf: float = 1,
    **options: Any,
) -> Bag:
    """`Boosted` trees, fitted once to all the rows. It predicts as a bag does.

    No row is out of bag, so use `cross_validate` on a `Boosted` for its error.
    """
    learner = Boosted(Tree(task, max_depth, min_leaf), n_members, rate, subsample)
    return bag(learner, X, y, key=key, n_members=1, scheme=_AllRows(), **options)


class _AllRows(Scheme):
    def bind(self, request: Request) -> Bound:
        return Bound(Original.of(request.sample.n))
