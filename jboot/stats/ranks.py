"""Rank statistics. Tied values share their mean rank, and a row drawn twice ties with itself."""

from collections.abc import Callable

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, constant, namespace, pad_rows, stored
from jboot.core.segments import inverse, pick, running_total, tally
from jboot.inputs import Argument
from jboot.stats.base import Scored, binary
from jboot.stats.fit import Fit
from jboot.stats.moments import correlation
from jboot.stats.ordered import OnCells, dense_ranks, room_for


class Auc(Scored):
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    Ties count half (Hanley and McNeil 1982). The larger of the two labels is the positive class.

    >>> float(stats.auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]))
    0.875
    """

    name = "auc"
    takes_classes = True
    parameters = ("labels", "scores")
    accepts_infinity = True
    failure_hint = "An AUC fails on a resample with one class: try schemes.Stratified(labels)."

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        return _Auc(binary(columns[0][:, 0], repr(self)), constant(columns[1][:, 0]), dtype)

    def scores(self, x: Array, y: Array) -> tuple[Array, Array]:
        positive = binary(x, repr(self))
        count = positive.sum()
        return positive / count, (_mean_ranks(y) - count / 2) / (len(x) - count)


class Spearman(Scored):
    """Spearman's correlation: Pearson's, of the ranks within each resample.

    >>> float(stats.spearman([1, 2, 3], [1, 10, 1000]))
    1.0
    """

    name = "spearman"
    parameters = ("x", "y")
    accepts_infinity = True

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        return _Spearman(constant(columns[0][:, 0]), constant(columns[1][:, 0]), dtype)

    def scores(self, x: Array, y: Array) -> tuple[Array, Array]:
        return correlation.scores(_mean_ranks(x), _mean_ranks(y))


def _mean_ranks(column: Array) -> Array:
    """From ½ up."""
    _, ranks, count = dense_ranks(column)
    sizes = tally(ranks, count)
    return pick(sizes.cumsum() - sizes / 2, ranks)


class _Auc(OnCells):
    """Cells go up the scores in steps, with a step's negative rows in the first half of them and
    its positive rows in the second. A step is one tied score, or a run that is all one class."""

    def __init__(self, labels: Array, scores: Array, dtype: np.dtype) -> None:
        super().__init__(len(labels), dtype)
        xp, positive = namespace(labels, scores), labels == 1
        _, ranks, count = dense_ranks(scores)
        tied = xp.ones(count, bool)
        if xp is np:
            ranks, tied = _merge_runs(ranks, count, positive)
        self.half_if_tied = pad_rows(xp.where(tied, 0.5, 0.0), room_for(len(tied)))
        self.n_cells = 2 * len(self.half_if_tied)
        self.cells = (ranks + positive * (self.n_cells // 2)).astype(np.int32)[None]
        self.origin = 0 * labels[:1] + _nan_if_any(scores)

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        return Partial(_auc, self.half_if_tied)


def _merge_runs(ranks: Array, count: int, positive: Array) -> tuple[Array, Array]:
    """Steps that each hold a run of negative scores and the run of positive ones above it."""
    has_positive, has_negative = (
        np.bincount(ranks[rows], minlength=count) > 0 for rows in (positive, ~positive)
    )
    tied = has_positive & has_negative
    begins = np.append(True, tied[1:] | tied[:-1] | (has_negative[1:] & has_positive[:-1]))
    return (np.cumsum(begins) - 1)[ranks], tied[begins]


def _auc(half_if_tied: Array, totals: Array) -> Array:
    xp, dtype = namespace(totals, half_if_tied), half_if_tied.dtype
    negative, positive = totals.reshape(2, -1)
    beaten = running_total(negative, dtype)
    wins = stored(positive.astype(dtype) * (beaten - half_if_tied * negative.astype(dtype))).sum()
    return xp.reshape(wins / (positive.sum().astype(dtype) * beaten[-1]), 1)


class _Spearman(OnCells):
    """The cells are: each row's place in x's order; its distinct y; its distinct x, if any tie."""

    width = 5

    def __init__(self, x: Array, y: Array, dtype: np.dtype) -> None:
        super().__init__(len(x), dtype)
        xp, self.n_cells = namespace(x, y), room_for(self.n)
        (order, x_ranks, distinct), (_, y_ranks, _) = dense_ranks(x), dense_ranks(y)
        ranks = [y_ranks] if xp is np and distinct == self.n else [y_ranks, x_ranks]
        self.cells = xp.stack([inverse(order), *ranks])
        self.in_x_order = [pad_rows(each[order], self.n_cells) for each in ranks]
        self.origin = _nan_if_any(x) + _nan_if_any(y)

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        return Partial(_spearman, self.in_x_order, np.ones((), self.origin.dtype))


def _spearman(in_x_order: list[Array], unit: Array, totals: Array) -> Array:
    xp, has_ties = namespace(totals), len(in_x_order) == 2

    def centred_ranks(weights: Array) -> tuple[Array, Array]:
        ends, weights = running_total(weights, unit.dtype), weights.astype(unit.dtype)
        ranks = (ends - 0.5 * weights) / ends[-1] - 0.5
        return ranks, stored(weights * ranks * ranks).sum()

    y, y_squares = centred_ranks(totals[1])
    x, x_squares = centred_ranks(totals[2 if has_ties else 0])
    x = pick(x, in_x_order[1]) if has_ties else x
    products = stored(totals[0].astype(unit.dtype) * x * pick(stored(y), in_x_order[0])).sum()
    return xp.clip(products / xp.sqrt(x_squares * y_squares), -1, 1).reshape(1)


def _nan_if_any(column: Array) -> Array:
    """NaN sorts last, and would otherwise pass for a large value."""
    xp = namespace(column)
    return xp.where(xp.isnan(column).any(keepdims=True), np.nan, xp.zeros(1, column.dtype))


auc, spearman = Auc(), Spearman()
