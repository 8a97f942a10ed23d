"""Bags: their members, out-of-bag errors and accuracy."""

import pickle

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn import compose, datasets, linear_model, pipeline, preprocessing
from sklearn import ensemble as scikit

import jboot
from jboot import ensemble, schemes
from jboot.ensemble import Ridge, Tree
from tests.schemes.cases import SCHEMES, N
from tests.support import allow_doubts, close

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(N, 3))
Y = X @ [2, -1, 0] + RANDOM.normal(size=N)
FEW = {"key": 4, "n_members": 40}


def solved(key, x, y, weights):
    z = jnp.c_[jnp.ones(len(x)), x]
    return jnp.linalg.solve(
        z.T * weights @ z + jnp.diag(jnp.array([0.0, 1, 1, 1])), z.T * weights @ y
    )


def applied(beta, x):
    return beta[0] + x @ beta[1:]


LEARNERS = {
    "own": Ridge(),
    "pair": (solved, applied),
    "ignores weights": (lambda key, x, y, weights: solved(key, x, y, 1.0), applied),
    "host": (jboot.host(lambda *given: np.asarray(solved(*given))), applied),
    "scikit-learn": linear_model.Ridge(),
}


def by_hand(weights):
    return np.stack([linear_model.Ridge().fit(X, Y, w).predict(X) for w in weights])


@pytest.mark.parametrize("name", LEARNERS)
def test_members_and_out_of_bag_errors_use_the_same_counts(name):
    model, counts = (
        ensemble.bag(LEARNERS[name], X, Y, **FEW),
        jboot.weights(N, key=4, n_resamples=40),
    )
    each = by_hand(counts)
    close(model.member_predictions(X), each)
    close((model.predict(X), model.spread(X)), (each.mean(axis=0), each.std(axis=0, ddof=1)))
    out = np.average(each, 0, counts == 0)
    close((model.out_of_bag_predictions, model.out_of_bag_error), (out, ((out - Y) ** 2).mean()))


@pytest.mark.parametrize("name", ["clusters", "stratified", "stationary", "bayesian", "subsample"])
def test_other_schemes(name):
    expected = by_hand(jboot.weights(N, key=4, n_resamples=40, scheme=SCHEMES[name]))
    for kind in ("own", "pair", "scikit-learn"):
        model = ensemble.bag(LEARNERS[kind], X, Y, scheme=SCHEMES[name], **FEW)
        close(model.member_predictions(X), expected, 1e-6, 1e-6)


def test_a_scheme_that_makes_new_targets():
    _, targets = jboot.resamples((X, Y), key=4, n_resamples=40, scheme=schemes.Residual())
    expected = linear_model.Ridge().fit(X, targets.T).predict(X).T
    for kind in ("own", "pair", "scikit-learn"):
        model = ensemble.bag(LEARNERS[kind], X, Y, scheme=schemes.Residual(), **FEW)
        close(model.member_predictions(X), expected)
        with pytest.raises(ValueError, match="ever out of bag"):
            _ = model.out_of_bag_error


def test_rows_that_are_never_out_of_bag_are_counted():
    model = ensemble.bag(Ridge(), X, Y, key=4, n_members=2)
    always = (jboot.weights(N, key=4, n_resamples=2) > 0).all(axis=0)
    assert model.n_never_out_of_bag == always.sum()
    assert np.array_equal(np.isnan(model.out_of_bag_predictions), always)
    with pytest.warns(jboot.BootstrapWarning, match=f"{always.sum()} of 60 rows"):
        close(model.out_of_bag_error, np.nanmean((model.out_of_bag_predictions - Y) ** 2))


def test_classes_by_probability_and_by_vote():
    labels = np.array(["low", "mid", "top"])[np.digitize(Y, [-1, 1])]
    model = ensemble.bag(ensemble.Logistic(), X, labels, **FEW)
    each = model.member_predictions(X)
    votes = np.eye(3)[each.argmax(axis=2)].mean(axis=0)
    close((model.probabilities(X), model.probabilities(X, vote=True)), (each.mean(axis=0), votes))
    assert list(model.predict(X, vote=True)) == list(model.classes[votes.argmax(axis=1)])
    assert (model.predict(X) == labels).mean() > 0.7
    theirs = ensemble.bag(linear_model.LogisticRegression(tol=1e-9), X, Y > 0, loss="brier", **FEW)
    ours = ensemble.bag(ensemble.Logistic(), X, Y > 0, loss="brier", **FEW)
    close(ours.out_of_bag_error, theirs.out_of_bag_error, 1e-4)


def test_tables_importance_and_storing():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = ensemble.bag(Ridge(), frame, pd.Series(Y), **FEW)
    frame.iloc[:] = 0
    found = model.importance(n_shuffles=20)
    # Shuffling a feature adds twice the variance that it explains.
    close(np.array(list(found.values())), 2 * np.array([4, 1, 0]) * X.var(axis=0), 0.35, 0.3)
    loaded, shuffled = (
        pickle.loads(pickle.dumps(model)),
        {"z": Y, "c": X[:, 2], "a": X[:, 0], "b": X[:, 1]},
    )
    expected = ensemble.bag(Ridge(), X, Y, **FEW)
    close(loaded.predict(pd.DataFrame(shuffled)), expected.predict(X))
    close(loaded.out_of_bag_error, expected.out_of_bag_error)
    assert X[0].tobytes() not in pickle.dumps(model)


def test_a_pipeline_with_a_column_of_text():
    frame = pd.DataFrame({"x": X[:, 2], "kind": np.where(Y > 0, "up", "down")})
    encode = compose.make_column_transformer((preprocessing.OneHotEncoder(), ["kind"]))
    model = ensemble.bag(
        pipeline.make_pipeline(encode, linear_model.Ridge()), frame, Y, key=0, n_members=25
    )
    found = model.importance(1)
    assert found["kind"] > 1 > found["x"] == 0
    with pytest.raises(TypeError, match="column 'kind'"):
        ensemble.bag(Ridge(), frame, Y, key=0)


def test_jax_input_and_an_untraceable_learner():
    model = ensemble.bag(LEARNERS["pair"], jnp.array(X), jnp.array(Y), **FEW)
    assert model.predict(jnp.array(X)).dtype == jnp.float32
    with pytest.warns(jboot.PerformanceWarning, match="cannot trace"):
        host = ensemble.bag((lambda *given: np.asarray(solved(*given)), applied), X, Y, **FEW)
    close(host.predict(X), model.predict(X), 0, 1e-4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ensemble.bag(Ridge(), X, Y[1:], key=0), ValueError, "60 rows, and y has 59"),
        (lambda: ensemble.bag(Ridge(), X * np.nan, Y, key=0), ValueError, "X has 180 missing"),
        (lambda: ensemble.bag(Ridge(), X, Y, **FEW).predict(X[:, :2]), ValueError, "fitted to"),
        (lambda: ensemble.bag(Ridge(), X, Y, **FEW).predict(X * np.nan), ValueError, "missing"),
        (lambda: ensemble.forest(X, Y.astype(str), key=0), ValueError, "classification"),
        (lambda: ensemble.bag(ensemble.Logistic(), X, Y, key=0), ValueError, "classes"),
        (lambda: ensemble.bag(Ridge, X, Y, key=0), TypeError, "an instance"),
        (lambda: ensemble.bag(solved, X, Y, key=0), TypeError, "pair of functions"),
        (lambda: ensemble.bag((solved, lambda beta, x: beta), X, Y, key=0), ValueError, "60 rows"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


DATA_SETS = {
    "diabetes": lambda: (*datasets.load_diabetes(return_X_y=True), "regression"),
    "breast cancer": lambda: (*datasets.load_breast_cancer(return_X_y=True), "classification"),
    "Friedman": lambda: (*datasets.make_friedman1(600, noise=1, random_state=0), "regression"),
}


@allow_doubts
@pytest.mark.parametrize("name", DATA_SETS)
def test_forests_and_boosting_match_scikit_learn(name):
    x, y, task = DATA_SETS[name]()
    kind = "Regressor" if task == "regression" else "Classifier"
    features = 0.5 if task == "regression" else "sqrt"

    def error(learner):
        loss = "squared" if task == "regression" else "brier"
        return ensemble.cross_validate(learner, x, y, key=0, n_folds=4, loss=loss).error

    forest = error(ensemble.Bagged(Tree(task, max_features=features)))
    assert forest < 1.08 * error(getattr(scikit, f"RandomForest{kind}")(max_features=features))
    boosted = error(ensemble.Boosted(Tree(task, max_depth=3)))
    assert boosted < 1.1 * error(getattr(scikit, f"GradientBoosting{kind}")(subsample=0.7))
    assert forest < 0.7 * error(Tree(task))


def test_boosting_three_classes():
    labels = np.digitize(X[:, 0], [-0.5, 0.5])
    model = ensemble.boost(X, labels, key=0, task="classification")
    assert np.array_equal(model.predict(X), labels)
    close(pickle.loads(pickle.dumps(model)).probabilities(X).sum(axis=1), 1)


def test_numpys_random_numbers_in_a_learner_are_not_frozen():
    learner = (
        lambda key, x, y, weights: y.mean() + 9 * RANDOM.normal(),
        lambda m, x: m + 0 * x[:, 0],
    )
    with pytest.warns(jboot.PerformanceWarning):
        assert ensemble.bag(learner, X, Y, **FEW).spread(X[:1]) > 4
