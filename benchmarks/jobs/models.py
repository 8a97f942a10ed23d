"""Bagging, cross-validation and forests, against scikit-learn on every core."""

import functools

import numpy as np

from benchmarks.peers import library
from benchmarks.timing import Job
from jboot import ensemble


def table(n, columns, task):
    """Friedman's first problem, with the classes being the halves of y."""
    random = np.random.default_rng(0)
    x = random.random((n, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3]
    y += 5 * x[:, 4] + random.normal(size=n)
    return (x - 0.5) * 12**0.5, y if task == "regression" else y > np.median(y)


def on_one_and_all_cores(call):
    calls = [functools.partial(call, jobs) for jobs in (1, -1)]
    calls[0].whole = True
    return {"scikit-learn": calls}


def bagging(task, n):
    (x, y), regresses = table(n, 20, task), task == "regression"

    def theirs(jobs, count):
        linear, bags = library("sklearn.linear_model"), library("sklearn.ensemble")
        kind = bags.BaggingRegressor if regresses else bags.BaggingClassifier
        learner = linear.Ridge() if regresses else linear.LogisticRegression()
        return kind(learner, count, n_jobs=jobs, random_state=0).fit(x, y).predict(x[:1000])

    def ours(count):
        learner = ensemble.Ridge() if regresses else ensemble.Logistic()
        return ensemble.bag(learner, x, y, key=0, n_members=count).predict(x[:1000])

    return ours, on_one_and_all_cores(theirs)


def validation(n):
    x, y = table(n, 20, "classification")

    def theirs(jobs, count):
        selection, linear = library("sklearn.model_selection"), library("sklearn.linear_model")
        folds = selection.RepeatedStratifiedKFold(
            n_splits=10, n_repeats=count // 10, random_state=0
        )
        return selection.cross_val_score(linear.LogisticRegression(), x, y, cv=folds, n_jobs=jobs)

    def ours(count):
        return ensemble.cross_validate(
            ensemble.Logistic(), x, y, key=0, n_repeats=count // 10
        ).error

    return ours, on_one_and_all_cores(theirs)


def out_of_bag(name, n):
    x, y = table(n, 20, "regression")

    def theirs(jobs, count):
        learner = library("sklearn.linear_model").Ridge()
        bag = library("sklearn.ensemble").BaggingRegressor(
            learner, count, oob_score=True, n_jobs=jobs
        )
        return bag.fit(x, y).oob_score_

    def ours(count):
        size = {"n_fits" if name == "bias_variance" else "n_resamples": count}
        return repr(getattr(ensemble, name)(ensemble.Ridge(), x, y, key=0, **size))

    return ours, on_one_and_all_cores(theirs)


def forest(task, n):
    """Both sides try the same number of features at each split."""
    (x, y), regresses = table(n, 20, task), task == "regression"

    def theirs(count):
        bags = library("sklearn.ensemble")
        kind = bags.RandomForestRegressor if regresses else bags.RandomForestClassifier
        model = kind(count, max_features=0.5 if regresses else "sqrt", n_jobs=-1, random_state=0)
        return model.fit(x, y).predict(x[:1000])

    def ours(count):
        return ensemble.forest(x, y, key=0, n_members=count, task=task).predict(x[:1000])

    theirs.whole = True
    return ours, {"scikit-learn": theirs}


def boosting(n):
    x, y = table(n, 20, "regression")

    def theirs(count):
        kind = library("sklearn.ensemble").GradientBoostingRegressor
        return kind(n_estimators=count, subsample=0.7, random_state=0).fit(x, y).predict(x[:1000])

    theirs.whole = True
    return lambda count: ensemble.boost(x, y, key=0, n_members=count).predict(x[:1000]), {
        "scikit-learn": theirs
    }


def jobs():
    listed = []
    for name, task in (("ridge", "regression"), ("logistic", "classification")):
        build = functools.partial(bagging, task)
        listed += [
            Job(f"bagged {name}, 20 columns", n, 500, build, 10, n == 1000) for n in (1000, 7919)
        ]
    listed += [Job("10 × 10-fold logistic", n, 100, validation, 5, n == 1000) for n in (1000, 7919)]
    for task in ("regression", "classification"):
        build = functools.partial(forest, task)
        listed += [
            Job(f"forest: {task}", 10_000, 100, build, 1),
            Job(f"forest: {task}", 1237, 100, build, fresh=False),
        ]
    for name in ("prediction_error", "bias_variance"):
        listed.append(Job(f"{name}: ridge", 1237, 200, functools.partial(out_of_bag, name)))
    return [*listed, Job("boosting", 2003, 100, boosting, fresh=False)]
