"""jboot's learners, against scikit-learn's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn import datasets, linear_model, multiclass, tree

from jboot import ensemble
from jboot.ensemble import Tree
from tests.support import close

KEY = jax.random.key(0)


def fitted(learner, x, y, weights=None):
    with jax.enable_x64(True):
        parameters = jax.jit(lambda x: learner.fit(KEY, x, y, weights))(x)
        return jax.tree.map(np.asarray, parameters)


def predicted(learner, parameters, x):
    with jax.enable_x64(True):
        return np.asarray(jax.jit(learner.predict)(parameters, x))


def problem(n, columns, classes=0):
    random = np.random.default_rng(0)
    x = random.normal(size=(n, columns)).astype("float32").astype(float)
    y = np.sin(2 * x[:, 0]) + x[:, 1] + random.normal(size=n)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
    return x, y, random.poisson(1, n) * random.uniform(0.5, 1.5, n)


@pytest.mark.parametrize("columns", [4, 90])
def test_ridge_and_logistic(columns):
    x, y, weights = problem(60, columns)
    x = x * np.geomspace(0.01, 100, columns) + 50
    x[:, 2] = 7
    ours = fitted(ensemble.Ridge(3.0), x, np.c_[y, -y], weights)
    theirs = linear_model.Ridge(3.0, solver="svd").fit(x, np.c_[y, -y], weights)
    close(ours, {"coefficients": theirs.coef_.T, "intercept": theirs.intercept_}, 1e-6, 1e-9)
    learner = ensemble.Logistic(2.0)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    found = predicted(learner, fitted(learner, x, 1 * (y > 0), weights), x)
    close(found, theirs.fit(x, y > 0, weights / 2).predict_proba(x), 0, 1e-4)


def test_logistic_with_three_classes_and_on_raw_measurements():
    theirs, learner = (
        linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10),
        ensemble.Logistic(),
    )
    for x, y in (problem(90, 3, 3)[:2], datasets.load_breast_cancer(return_X_y=True)):
        expected = multiclass.OneVsRestClassifier(theirs).fit(x, y).predict_proba(x)
        close(predicted(learner, fitted(learner, x, y), x), expected, 0, 1e-4)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_shallow_tree_is_scikit_learns(classes):
    x, y, weights = problem(900, 5, classes)
    x[:, 1] = x[:, 1].round()
    learner = Tree("classification" if classes else "regression", max_depth=3, min_leaf=12)
    kind = tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor
    theirs = kind(max_depth=3, min_weight_fraction_leaf=12 / weights.sum(), random_state=0)
    theirs.fit(x[weights > 0], y[weights > 0], weights[weights > 0])
    expected = theirs.predict_proba(x) if classes else theirs.predict(x)
    close(predicted(learner, fitted(learner, x, y, weights), x), expected)


def test_a_deep_tree_on_one_feature_is_the_nearest_neighbour():
    x, y, weights = problem(1500, 2)
    parameters, kept = fitted(Tree(), x[:, :1], y, weights), weights > 0
    nearest = abs(x[:, :1] - x[kept, 0]).argmin(axis=1)
    close(predicted(Tree(), parameters, x[:, :1]), y[kept][nearest])
    assert len(parameters["left"]) == 3000
    assert (parameters["left"] > 0).sum() == kept.sum() - 1


def test_leaves_are_pure_unless_their_rows_are_alike():
    bits = np.indices([2] * 4).reshape(4, -1).T
    x, parity = np.c_[np.tile(bits, (2, 1)), np.zeros((32, 9))], np.tile(bits.sum(axis=1) % 2, 2)
    learner = Tree(max_features=1)
    close(predicted(learner, fitted(learner, x, parity), x), parity)
    close(predicted(learner, fitted(learner, x, np.arange(32)), x), np.tile(np.arange(16) + 8, 2))
    assert not fitted(learner, x, np.full(32, 0.1))["left"].any()


def test_a_tree_as_deep_as_its_rows_in_float32_under_vmap():
    x, y = jnp.arange(300.0)[:, None], jnp.arange(300.0) % 2
    grow = jax.vmap(lambda y: Tree().predict(Tree().fit(KEY, x, y), x))
    close(jax.jit(grow)(jnp.stack([y, -y])), np.stack([y, -y]))


def test_each_feature_is_tried_equally_often():
    x, y, _ = problem(40, 5)
    model = ensemble.forest(x, y, key=0, n_members=1000, max_features=1, max_depth=2)
    close(np.bincount(model.members["feature"][:, 0]), 200, 0.25)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ensemble.Ridge(-1),
        lambda: Tree("ranking"),
        lambda: Tree(max_depth=0),
        lambda: Tree(max_features=1.5),
        lambda: Tree(min_leaf=0),
        lambda: ensemble.Boosted(Tree(), rate=0),
    ],
)
def test_bad_settings(make):
    with pytest.raises(ValueError, match="must be"):
        make()


@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"min_leaf": 5}])
def test_constant_columns_do_not_stunt_a_tree(limit):
    x, y, _ = problem(200, 2)
    padded, learner = np.c_[np.zeros((200, 30)), x[:, :1]], Tree(max_features=2, **limit)
    expected = predicted(learner, fitted(learner, x[:, :1], y), x[:, :1])
    close(predicted(learner, fitted(learner, padded, y), padded), expected)


def test_rows_that_no_split_can_part_end_the_search():
    x, learner = np.array([[0.0, np.nan], [-0.0, -np.nan]]), Tree(max_features=1)
    assert fitted(learner, x, np.array([1.0, 3.0]))["value"][0] == 2
