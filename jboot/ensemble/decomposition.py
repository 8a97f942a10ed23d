"""Squared error as squared bias, variance and noise."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jboot.core import checks
from jboot.ensemble.bagging import bag
from jboot.ensemble.choose import fitter_for, task_of
from jboot.ensemble.problem import Problem
from jboot.ensemble.trials import OutOfBag, trials
from jboot.inference import tables
from jboot.inference.bootstrap import bootstrap
from jboot.schemes import Parametric


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(tables.Shown):
    """Each figure is a number, or for a dict of learners, an array in the order of `labels`.

    Attributes:
        error: The expected squared error: `bias_and_noise` + `variance`.
        squared_bias: None from a bootstrap, which cannot tell it from noise.
        noise: Likewise.
    """

    labels: tuple[Any, ...]
    error: Any
    variance: Any
    bias_and_noise: Any
    squared_bias: Any = None
    noise: Any = None

    def parts(self) -> dict[str, np.ndarray]:
        """What is known, by its name."""
        apart = {"squared bias": self.squared_bias, "noise": self.noise}
        known = {"squared bias + noise": self.bias_and_noise} if self.noise is None else apart
        named = known | {"variance": self.variance, "error": self.error}
        return {name: np.ravel(values) for name, values in named.items()}

    def plot(self, ax: Any = None) -> Any:
        """Each part against the labels, such as the learners' complexity."""
        from jboot import plotting

        return plotting.bias_variance(self, ax)

    def _page(self) -> tables.Page:
        each = zip(self.labels, *self.parts().values(), strict=True)
        rows = [[str(label), *(f"{value:.4g}" for value in values)] for label, *values in each]
        note = ["One data set cannot tell bias from noise. That takes simulate= and truth=."]
        return tables.Page(
            "Squared error", [["", *self.parts()], *rows], note * (self.noise is None)
        )


def bias_variance(
    learner: Any,
    X: Any,
    y: Any = None,
    *,
    key: Any,
    simulate: Callable[[Any], tuple[Any, Any]] | None = None,
    truth: Callable[[Any], Any] | None = None,
    n_fits: int = 200,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> BiasVariance:
    """Why a regression errs: because it is too rigid, too sensitive to its sample, or by chance.

    Give `y`, to use bootstrap resamples of one data set, with each row judged by the fits that did
    not see it. Or give `simulate` and `truth`, to use fresh data sets, judged at the points X.

    Args:
        learner: One, or a dict of them by complexity.
        simulate: `simulate(key)` returns a training set (X, y), drawn with `jax.random`.
        truth: `truth(X)` is the mean of y at those points.

    The other arguments are those of `bag`.

    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> found = ensemble.bias_variance({a: ensemble.Ridge(a) for a in (1, 999)}, X, X[:, 0], key=0)
    >>> found.bias_and_noise.round(1)
    array([0. , 0.7])
    """
    count, several = checks.count("n_fits", n_fits, least=2), isinstance(learner, dict)
    learners = learner if several else {"": learner}
    options = {"batch_size": batch_size, "progress": progress, "devices": devices}
    if any(task_of(each, None) != "regression" for each in learners.values()) or not learners:
        raise ValueError("bias_variance splits squared error, so it needs learners for regression.")
    if y is not None and simulate is None and truth is None:
        rows = [_by_bootstrap(each, X, y, key, count, options) for each in learners.values()]
    elif y is None and callable(simulate) and callable(truth):
        rows = [
            _by_simulation(each, X, simulate, truth, key, count, options)
            for each in learners.values()
        ]
    else:
        raise TypeError("bias_variance takes either y, or the two functions simulate and truth.")
    variance, both, *apart = np.array(rows).T if several else rows[0]
    return BiasVariance(tuple(learners), variance + both, variance, both, *apart)


def _by_bootstrap(learner: Any, X: Any, y: Any, key: Any, count: int, options: Any) -> list[float]:
    problem = Problem.of(X, y, "regression", None, key, None, count, *options.values())
    sampler, misses, squares = problem.sampler(), OutOfBag(), OutOfBag()
    for weights, found in trials(fitter_for(learner, problem, sampler), problem, sampler, count):
        misses.add(weights, found - problem.y)
        squares.add(weights, (found - problem.y) ** 2)
    if not (usable := np.ravel(misses.count) > 1).any():
        raise ValueError("No row was out of bag twice, so there is no variance. Raise n_fits.")
    times, error = misses.count[usable], squares.mean[usable]
    variance = ((error - misses.mean[usable] ** 2) * times / (times - 1)).mean()
    return [variance, error.mean() - variance]


def _by_simulation(
    learner: Any, X: Any, simulate: Any, truth: Any, key: Any, count: int, options: Any
) -> list[float]:
    first, again = (tuple(simulate(jax.random.key(0))) for _ in range(2))
    if not all(map(np.array_equal, *map(jax.tree.leaves, (first, again)))):
        raise ValueError("simulate gives different data for the same key. Draw with jax.random.")
    scheme = Parametric(lambda key, *_: tuple(simulate(key)))
    model = bag(learner, *first, key=key, n_members=count, scheme=scheme, **options)
    predicted, variance = np.asarray(model.predict(X)), np.mean(np.square(model.spread(X)))
    # The mean of finitely many fits still has some of their variance.
    bias = max(
        np.mean((predicted - np.reshape(truth(X), predicted.shape)) ** 2) - variance / count, 0
    )

    def squared_noise(x: Any, y: Any) -> Any:
        return ((y - truth(x).reshape(y.shape)) ** 2).mean()

    noise = bootstrap(
        first, squared_noise, key=key, n_resamples=count, scheme=scheme, paired=True
    ).mean
    return [float(variance), float(bias) + float(noise), float(bias), float(noise)]
