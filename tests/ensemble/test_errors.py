"""Cross-validation, the .632 family, and bias and variance."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, model_selection, neighbors

import jboot
from jboot import ensemble
from jboot.ensemble import Logistic, Ridge, Tree
from tests.ensemble.test_bagging import LEARNERS, X, Y, by_hand
from tests.support import allow_doubts, close

memorise = (
    lambda key, x, y, weights: (x, y),
    lambda seen, x: seen[1][abs(x[:, None] - seen[0]).argmin(axis=1)],
)


@pytest.mark.parametrize("name", LEARNERS)
def test_cross_validation_is_scikit_learns_on_the_same_folds(name):
    found = ensemble.cross_validate(LEARNERS[name], X, Y, key=0, n_folds=5, n_repeats=2)
    splits = map(model_selection.PredefinedSplit, found.folds)
    expected = np.stack(
        [model_selection.cross_val_predict(linear_model.Ridge(), X, Y, cv=s) for s in splits]
    )
    close((found.predictions, found.error), (expected, ((expected - Y) ** 2).mean()))
    close(found.fold_errors[1, 3], ((expected[1] - Y)[found.folds[1] == 3] ** 2).mean())
    assert (found.folds[0] != found.folds[1]).any()


def test_uneven_folds_and_leaving_one_out():
    ours, theirs = (
        ensemble.cross_validate(LEARNERS[n], X, Y, key=0, n_folds=7) for n in ("own", "pair")
    )
    close(ours.predictions, theirs.predictions)
    expected = np.diagonal(by_hand(1 - np.eye(60)))
    close(ensemble.cross_validate(Ridge(), X, Y, key=0, n_folds=60).predictions[0], expected)


def test_strata_are_shared_out_and_groups_stay_whole():
    rare = np.arange(60) < 10
    folds = ensemble.cross_validate(Logistic(), X, rare, key=0, n_folds=5, n_repeats=3).folds
    assert all(list(np.bincount(each[rare])) == [2] * 5 for each in folds)
    frame = pd.DataFrame({"x": X[:, 0], "site": [f"s{int(i**0.5)}" for i in range(60)]})
    (folds,) = ensemble.cross_validate(Ridge(), frame, Y, key=0, n_folds=4, groups="site").folds
    assert (frame.assign(fold=folds).groupby("site").fold.nunique() == 1).all()
    with pytest.raises(ValueError, match="8 groups cannot fill 10 folds"):
        ensemble.cross_validate(Ridge(), frame, Y, key=0, groups="site")


def test_choosing_features_inside_the_fold_does_not_flatter():
    def fit(key, x, y, weights):
        signs, centre = 2.0 * y - 1, x.mean(axis=0)
        score = (signs - signs.mean()) @ (x - centre) / x.std(axis=0)
        return score * (abs(score) >= jnp.sort(abs(score))[-100]), centre

    learner = fit, lambda model, x: (x - model[1]) @ model[0] > 0
    honest, flattered = [], []
    for seed in range(6):
        x, y = np.random.default_rng(seed).normal(size=(50, 5000)), np.arange(50) % 2
        chosen = np.argsort(abs((2 * y - 1) @ x / x.std(axis=0)))[-100:]
        for errors, features in ((honest, x), (flattered, x[:, chosen])):
            found = ensemble.cross_validate(
                learner, features, y, key=seed, n_folds=5, task="classification"
            )
            errors.append(found.error)
    assert 0.4 < np.mean(honest) < 0.6
    assert np.mean(flattered) < 0.03


@pytest.mark.parametrize(
    "learner", [Logistic(), Tree("classification"), linear_model.LogisticRegression()], ids=str
)
def test_a_class_missing_from_a_fold_is_counted_wrong(learner):
    labels = np.where(np.arange(60) == 7, "rare", "usual")
    with pytest.warns(jboot.BootstrapWarning, match="1 of 10 fits saw no row of some class"):
        found = ensemble.cross_validate(learner, X, labels, key=0)
    close(found.predictions[0, 7], np.array([0, 1]), 0, 1e-6)


@pytest.mark.parametrize(
    ("learner", "task"),
    [
        (memorise, None),
        (memorise, "classification"),
        (Tree("classification"), None),
        (neighbors.KNeighborsClassifier(1), None),
    ],
)
def test_one_nearest_neighbour_on_coin_flips(learner, task):
    x, y = np.arange(200.0), np.random.default_rng(0).integers(2, size=200)
    found = ensemble.prediction_error(
        learner, x if learner is memorise else x[:, None], y, key=0, task=task
    )
    assert found.apparent == 0
    close([found.out_of_bag, found.point632, found.point632_plus], [0.5, 0.32, 0.5], 0, 0.07)


@pytest.mark.parametrize("loss", ["squared", "absolute", lambda y, found: (found - y) ** 4])
def test_prediction_errors_by_their_definitions(loss):
    power = {"squared": 2, "absolute": 1}.get(loss, 4)
    found = ensemble.prediction_error(Ridge(), X, Y, key=4, n_resamples=40, loss=loss)
    counts = jboot.weights(60, key=4, n_resamples=40)
    losses, (fitted,) = abs(by_hand(counts) - Y) ** power, by_hand([None])
    apparent, out = (abs(fitted - Y) ** power).mean(), np.average(losses, 0, counts == 0).mean()
    ceiling = (abs(fitted[:, None] - Y) ** power).mean()
    weight = 0.632 / (1 - 0.368 * (out - apparent) / (ceiling - apparent))
    close((found.apparent, found.out_of_bag, found.no_information), (apparent, out, ceiling))
    close(found.point632_plus, (1 - weight) * apparent + weight * out)
    close(found.optimism_corrected, apparent + ((1 - counts) * losses).mean())
    assert ".632+" in repr(found)


def test_no_information_from_random_pairings():
    x = np.random.default_rng(0).normal(size=(900, 1))
    found = ensemble.prediction_error(Ridge(0), x, x[:, 0], key=0, n_resamples=30, loss="absolute")
    close(found.no_information, abs(x - x.T).mean(), 0.01)


@allow_doubts
def test_bias_and_variance_of_a_shrunken_slope():
    """With x = ±1 in equal numbers, ridge's slope is the least-squares one times n/(n + α)."""
    x = jnp.tile(jnp.array([[-1.0], [1.0]]), (20, 1))

    def simulate(key):
        return x, 2 * x[:, 0] + 3 * jax.random.normal(key, (40,))

    learners, kept = {alpha: Ridge(alpha) for alpha in (10, 40)}, 40 / np.array([50, 80])
    found = ensemble.bias_variance(
        learners, x[:2], key=0, simulate=simulate, truth=lambda x: 2 * x[:, 0], n_fits=3000
    )
    close(found.squared_bias, (2 - 2 * kept) ** 2, 0.15)
    close(found.variance, 9 / 40 * (1 + kept**2), 0.07)
    close(found.noise, 9, 0.02)
    close(found.error, found.squared_bias + found.variance + found.noise)

    resampled = ensemble.bias_variance(Tree(), X, Y, key=0)
    assert resampled.noise is None
    assert "cannot tell bias from noise" in repr(resampled)
    close(resampled.error, ensemble.prediction_error(Tree(), X, Y, key=0).out_of_bag)
    close(
        resampled.bias_and_noise,
        ensemble.bag(Tree(), X, Y, key=0, n_members=200).out_of_bag_error,
        0.05,
    )


def test_integer_targets_and_strata_by_name_lose_nothing():
    def error(x, y, **options):
        return ensemble.cross_validate(Ridge(), x, y, key=0, **options).error

    late = 1_700_000_000 + np.round(10 * Y).astype(int)
    close(error(X > 0, late), error(1.0 * (X > 0), late - 1.7e9), 1e-6)
    frame = pd.DataFrame({"sex": 1 * (Y > 0), "x": X[:, 2]})
    assert error(frame, Y, stratify="sex") == error(frame, Y, stratify=frame.sex)


@pytest.mark.filterwarnings("ignore::jboot.PerformanceWarning")
def test_a_learner_that_keeps_its_state_leaks_nothing():
    class Nearest:
        def fit(self, key, x, y, weights):
            self.seen = x, y
            return self

        def predict(self, model, x):
            return memorise[1](model.seen, x)

    errors = [
        ensemble.cross_validate(each, X[:, 2], Y, key=0).error for each in (Nearest(), memorise)
    ]
    close(*errors)


def test_scikit_learn_sees_the_classes_own_labels():
    labels, learner = (
        np.where(Y > 0, "up", "down"),
        linear_model.LogisticRegression(class_weight={"up": 99}),
    )
    found = ensemble.cross_validate(learner, X, labels[:, None], key=0)
    out = found.folds[0] == 0
    close(found.predictions[0, out], learner.fit(X[~out], labels[~out]).predict_proba(X[out]))


@pytest.mark.parametrize("kind", ["total", "outlier"])
def test_linear_learners_on_awkward_scales(kind):
    x = np.c_[X, X.sum(axis=1)] * 1e6 if kind == "total" else np.where(X[0, 0] == X, 99_999_999, X)
    ours, theirs = (
        ensemble.cross_validate(r, x, Y, key=0) for r in (Ridge(), linear_model.Ridge(solver="svd"))
    )
    close(ours.predictions, theirs.predictions, 1e-4, 1e-4)
    assert (
        ensemble.cross_validate(Logistic(), x, Y + 2 * X[:, 2] ** 3 % 1 > 0.5, key=0).error < 0.45
    )


def test_what_cannot_be_classes_is_refused():
    with pytest.raises(ValueError, match="sigmoid"):
        ensemble.cross_validate(LEARNERS["pair"], 9 * X, Y > 0, key=0, task="classification")
    with pytest.raises(ValueError, match="new values"):
        ensemble.bag(Logistic(), X, Y > 0, key=0, scheme=jboot.schemes.Smoothed())
