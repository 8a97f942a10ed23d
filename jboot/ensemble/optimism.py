"""Bootstrap estimates of a learner's error on new rows."""

import dataclasses
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.draws import seed_for
from jboot.draws.subsets import permutation
from jboot.ensemble.choose import fitter_for, task_of
from jboot.ensemble.problem import Problem
from jboot.ensemble.trials import OutOfBag, trials
from jboot.inference import tables
from jboot.schemes import Scheme
from jboot.schemes.deletion import Original

_MOST_PAIRINGS = 256


@dataclasses.dataclass(frozen=True, repr=False)
class PredictionError(tables.Shown):
    """Mean losses, as in Efron and Tibshirani (1997), "Improvements on cross-validation".

    Attributes:
        apparent: On the rows that the model was fitted to. It is too low.
        out_of_bag: Each row's, under the fits that did not see it. It is too high, since those
            saw 63% of the rows.
        point632: 0.368 × apparent + 0.632 × out of bag. It is too low for a learner that overfits.
        point632_plus: The same, leaning further on the out-of-bag error as overfitting grows.
        optimism_corrected: Apparent, plus the amount by which a fit's error on all the rows exceeds
            that on its own resample. It, too, is too low for a learner that overfits.
        no_information: With targets and predictions paired at random.
        n_never_out_of_bag: The rows that are left out of `out_of_bag`.
    """

    apparent: float
    out_of_bag: float
    point632: float
    point632_plus: float
    optimism_corrected: float
    no_information: float
    n_never_out_of_bag: int
    loss: str

    def _page(self) -> tables.Page:
        names = ("apparent", "out of bag", ".632", ".632+", "optimism-corrected", "no information")
        rows = [[n, f"{v:.4g}"] for n, v in zip(names, dataclasses.astuple(self), strict=False)]
        return tables.Page("Prediction error", [["", self.loss], *rows])


def prediction_error(
    learner: Any,
    X: Any,
    y: Any,
    *,
    key: Any,
    n_resamples: int = 200,
    scheme: Scheme | None = None,
    task: str | None = None,
    loss: Any = None,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> PredictionError:
    """Estimate the error on new rows of a learner fitted to all of these. Prefer `point632_plus`.

    The arguments are those of `bag`.

    >>> X, y = np.arange(200.0), np.random.default_rng(0).integers(2, size=200)
    >>> found = ensemble.prediction_error(ensemble.Tree("classification"), X, y, key=0)
    >>> found.apparent, round(found.point632, 1), round(found.point632_plus, 1)
    (0.0, 0.3, 0.5)
    """
    count = checks.count("n_resamples", n_resamples)
    problem = Problem.of(
        X, y, task_of(learner, task), loss, key, scheme, count, batch_size, progress, devices
    )
    sampler, tally, optimism = problem.sampler(), OutOfBag(), 0.0
    fitter = fitter_for(learner, problem, sampler)
    for weights, found in trials(fitter, problem, sampler, count):
        losses = problem.losses(found)
        tally.add(weights, losses)
        optimism += (losses.mean(axis=1) - np.average(losses, 1, weights)).sum() / count
    tally.check()
    ((_, (fitted,)),) = trials(fitter, problem, Original.of(sampler.n), 1)
    apparent, out = problem.losses(fitted).mean(), tally.mean[tally.seen].mean()

    ceiling = _no_information(problem, fitted)
    capped, point632 = np.minimum(out, ceiling), 0.368 * apparent + 0.632 * out
    overfit = (capped - apparent) / (ceiling - apparent) if capped > apparent else 0.0
    plus = point632 + (capped - apparent) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
    errors = [float(e) for e in (apparent, out, point632, plus, apparent + optimism, ceiling)]
    return PredictionError(*errors, int((~tally.seen).sum()), problem.loss_name)  # type: ignore[call-arg,arg-type]


def _no_information(problem: Problem, fitted: np.ndarray) -> float:
    """The mean loss over all n² pairs, in linear time: exactly, or from many random pairings."""
    y = problem.y
    if problem.loss_name == "squared":
        return float(np.mean(y.var(0) + fitted.var(0) + (y.mean(0) - fitted.mean(0)) ** 2))
    values, counts = np.unique(y, axis=0, return_counts=True)
    if len(values) <= _MOST_PAIRINGS:
        means = [problem.loss(np.broadcast_to(value, y.shape), fitted).mean() for value in values]
        return float(np.average(means, weights=counts))
    shuffled = y[permutation(seed_for(problem.job.key, 2), len(y))]
    shifts = np.arange(_MOST_PAIRINGS) * len(y) // _MOST_PAIRINGS
    return float(
        np.mean([problem.loss(np.roll(shuffled, s, axis=0), fitted).mean() for s in shifts])
    )
