"""Cross-validation, with folds as weights."""

import dataclasses
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, take
from jboot.core.trees import static
from jboot.draws import seed_for
from jboot.draws.subsets import permutation
from jboot.ensemble.choose import fitter_for, task_of
from jboot.ensemble.problem import Problem
from jboot.ensemble.trials import trials
from jboot.inputs.labels import Labels
from jboot.schemes import Scheme
from jboot.schemes.sampler import Sampler


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class CrossValidation:
    """What `cross_validate` returns.

    Attributes:
        error: The mean loss of every held-out prediction.
        fold_errors: Shaped (repeats, folds).
        predictions: Each row's held-out value or probabilities, with repeats on axis 0.
        folds: The fold that held each row out, shaped (repeats, rows).
    """

    error: float
    fold_errors: np.ndarray
    predictions: np.ndarray
    folds: np.ndarray
    loss: str

    @property
    def standard_error(self) -> float:
        """From the spread between folds. It tends to be too small, since their fits share rows."""
        return float(
            np.sqrt(self.fold_errors.var(axis=1, ddof=1).mean() / self.fold_errors.shape[1])
        )

    def __repr__(self) -> str:
        repeats, folds = self.fold_errors.shape
        return (
            f"{folds:,}-fold cross-validation{f', {repeats:,} repeats' * (repeats > 1)}: "
            f"{self.loss} error {self.error:.4g} ± {self.standard_error:.2g}"
        )


def cross_validate(
    learner: Any,
    X: Any,
    y: Any,
    *,
    key: Any,
    n_folds: int = 10,
    n_repeats: int = 1,
    stratify: Any = None,
    groups: Any = None,
    task: str | None = None,
    loss: Any = None,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Estimate a learner's error on new rows, by holding out each fold in turn (Stone 1974).

    Put every step that looks at the data, such as choosing features, inside `fit`. It is never
    shown the held-out rows.

    Args:
        n_repeats: How many times to shuffle and divide the rows.
        stratify: Labels, or a column's name, to share evenly among the folds. By default the
            classes, if there are any; False for none.
        groups: Labels, or a column's name. A group's rows are held out together.

    The other arguments are those of `bag`.

    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = X.sum(axis=1) + np.random.default_rng(1).normal(size=500)
    >>> round(ensemble.cross_validate(ensemble.Ridge(), X, y, key=0).error, 1)
    0.8
    """
    n_folds, n_repeats = checks.count("n_folds", n_folds, 2), checks.count("n_repeats", n_repeats)
    count = checks.count("The number of fits", n_folds * n_repeats)
    by_class = stratify is True or (stratify is None and task_of(learner, task) == "classification")
    labels = {"strata": None if isinstance(stratify, bool) else stratify, "groups of rows": groups}
    scheme = _Labelled({role: Labels.of(each) for role, each in labels.items() if each is not None})
    problem = Problem.of(
        X, y, task_of(learner, task), loss, key, scheme, count, batch_size, progress, devices
    )
    found, n = problem.job.data.samples[0].labels, len(problem.y)
    units = (
        found["groups of rows"].in_order_of_appearance()
        if groups is not None
        else Labels(np.arange(n), n)
    )
    if units.count < n_folds:
        what = "rows" if groups is None else "groups"
        raise ValueError(f"{units.count:,} {what} cannot fill {n_folds:,} folds. Lower n_folds.")
    strata = Labels.of(problem.y) if by_class else found.get("strata")
    folds = np.stack(
        [_dealt(units, strata, n_folds, seed_for(problem.job.key, 0, r)) for r in range(n_repeats)]
    )
    sizes = np.stack([np.bincount(each) for each in folds])
    sampler = _Folds(n, folds, n_folds, n - int(sizes.min()))

    held_out, number = None, 0
    for weights, values in trials(fitter_for(learner, problem, sampler), problem, sampler, count):
        held_out = np.empty((n_repeats, *values.shape[1:])) if held_out is None else held_out
        fits, rows = np.nonzero(weights == 0)
        held_out[(number + fits) // n_folds, rows], number = (
            values[fits, rows],
            number + len(values),
        )
    assert held_out is not None
    losses = problem.losses(held_out)
    by_fold = np.stack(list(map(np.bincount, folds, losses))) / sizes
    return CrossValidation(float(losses.mean()), by_fold, held_out, folds, problem.loss_name)


class _Labelled(Scheme):
    def __init__(self, labels: dict[str, Labels]) -> None:
        self.labels = labels

    def row_labels(self) -> dict[str, Labels]:
        return self.labels


class _Folds(Sampler):
    folds: Array
    n_folds: Array
    largest: int = static()

    @property
    def most_kept(self) -> int:
        return self.largest

    def weights(self, replicate: Array) -> Array:
        repeat = (replicate // self.n_folds) % len(self.folds)
        return (take(self.folds, repeat) != replicate % self.n_folds).astype(np.int32)


def _dealt(units: Labels, strata: Labels | None, n_folds: int, seed: np.ndarray) -> np.ndarray:
    """Each row's fold. Shuffled units are dealt out in turn, one stratum after another."""
    order = permutation(seed, units.count)
    if strata is not None:
        # A group that spans strata takes its place by their average.
        place = np.bincount(units.codes, strata.codes) / units.sizes()
        order = order[np.argsort(place[order], kind="stable")]
    folds = np.empty(units.count, np.int32)
    folds[order] = np.arange(units.count) % n_folds
    return folds[units.codes]
