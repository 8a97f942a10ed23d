"""Fitting to each resample and predicting every row, a bounded number of fits at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jboot.core.warnings import BootstrapWarning, warn
from jboot.engine.progress import Progress
from jboot.ensemble.fitters import Fitter
from jboot.ensemble.problem import Problem
from jboot.schemes.sampler import Sampler


def trials(
    fitter: Fitter, problem: Problem, sampler: Sampler, count: int, members: Any = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stacks of the rows' weights, and of their predictions by the models fitted with those."""
    failed = lacking = 0
    chunks = list(fitter.chunks(count, sampler.n))
    with Progress(count, fitter.engine.progress if len(chunks) > 1 else False, "fits") as progress:
        for numbers in chunks:
            if members is None:
                found = fitter.predict(
                    fitter.fit(problem, sampler, numbers), range(len(numbers)), problem.X
                )
            else:
                found = fitter.predict(members, numbers, problem.X)
            found, weights = like_targets(problem, found), fitter.weights(sampler, numbers)
            failed += (~np.isfinite(found.reshape(len(found), -1).sum(axis=1))).sum()
            lacking += _lacking_a_class(problem, weights)
            progress.advance(len(numbers))
            yield weights, found
    if failed:
        warn(
            f"{failed:,} of {count:,} fits predict NaN or infinite values, so errors are NaN.",
            BootstrapWarning,
        )
    if lacking and members is None:
        warn(
            f"{lacking:,} of {count:,} fits saw no row of some class, so they get every row of it "
            "wrong. Those errors are counted.",
            BootstrapWarning,
        )


def like_targets(problem: Problem, found: np.ndarray) -> np.ndarray:
    """A column of predictions beside a vector of targets would otherwise broadcast to a matrix."""
    if problem.classes is not None:
        return found
    if found[0].size != problem.y.size:
        raise ValueError(f"predict returned {found.shape[1:]}, but y has shape {problem.y.shape}.")
    return found.reshape(len(found), *problem.y.shape)


class OutOfBag:
    """For each row, the mean of some value over the fits that did not see it."""

    def __init__(self) -> None:
        self.total: Any = 0.0
        self.count: Any = 0

    def add(self, weights: np.ndarray, values: np.ndarray) -> None:
        out = (weights == 0).reshape(*weights.shape, *[1] * (values.ndim - 2))
        self.total = self.total + np.where(out, values, 0).sum(axis=0, dtype=float)
        self.count = self.count + out.sum(axis=0)

    @property
    def seen(self) -> np.ndarray:
        """Which rows were ever out of bag."""
        return np.ravel(self.count) > 0

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.count > 0, self.total / np.maximum(self.count, 1), np.nan)

    def check(self) -> None:
        if not self.seen.any():
            raise ValueError(
                "No row is ever out of bag here, so there is no out-of-bag error. Use a scheme "
                "that leaves rows out, or cross_validate."
            )
        if not self.seen.all():
            warn(
                f"{(~self.seen).sum():,} of {len(self.seen):,} rows were never out of bag, and are "
                "left out of the error. Use more resamples.",
                BootstrapWarning,
            )


def _lacking_a_class(problem: Problem, weights: np.ndarray) -> int:
    if problem.classes is None:
        return 0
    present = [
        (weights[:, problem.y == code] > 0).any(axis=1) for code in range(len(problem.classes))
    ]
    return int((~np.all(present, axis=0)).sum())
