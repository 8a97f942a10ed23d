"""The trimmed mean."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, namespace, pad_rows, row_dots
from jboot.core.segments import running_total
from jboot.inputs import Argument
from jboot.stats.base import Builtin
from jboot.stats.fit import Fit
from jboot.stats.ordered import InOrder


class TrimmedMean(Builtin):
    def __init__(self, proportion: float) -> None:
        self.proportion, self.name = proportion, f"trimmed_mean({proportion})"

    def __reduce__(self) -> Any:
        return trimmed_mean, (self.proportion,)

    def fit(self, columns: list[Array], dtype: np.dtype, arguments: list[Argument]) -> Fit:
        return _Trimmed(columns[0], dtype, self.proportion)


def trimmed_mean(proportion: float) -> TrimmedMean:
    """The mean of each column without its ⌊proportion × n⌋ lowest and highest values.

    Use it for a location that outliers cannot move and that is smoother than the median. The
    definition is that of `scipy.stats.trim_mean`.

    >>> float(stats.trimmed_mean(0.2)([1, 2, 3, 4, 100]))
    3.0
    """
    if not isinstance(proportion, numbers.Real) or not 0 <= float(proportion) < 0.5:
        raise ValueError(
            "stats.trimmed_mean takes the share to cut from each end, from 0 up to but not "
            f"including 0.5, not {proportion!r}."
        )
    return TrimmedMean(float(proportion))


class _Trimmed(InOrder):
    def __init__(self, matrix: Array, dtype: np.dtype, proportion: float) -> None:
        super().__init__(matrix, dtype)
        self.proportion, self.origin = proportion, self.ascending[self.n // 2]

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        gaps = pad_rows(self.xp.diff(self.ascending, axis=0), self.n_cells).T
        settings = np.array([self.proportion, self.n, int(self.proportion * self.n)])
        return Partial(_trimmed, gaps, self.n // 2, settings)


def _trimmed(gaps: Array, middle: Array, settings: Array, weights: Array) -> Array:
    """Each gap between neighbours counts for the kept weight that lies beyond it, seen from the
    middle. That is exactly zero in the tails, however far out they are."""
    xp, (proportion, n, usual_cut) = namespace(gaps, weights), settings.astype(gaps.dtype)
    ends = running_total(weights, gaps.dtype)
    total = ends[:, -1:]
    # Weights that sum to n up to rounding must not cut one row fewer.
    cut = xp.where(xp.abs(total - n) < 0.25, usual_cut, xp.floor(proportion * total))
    above = np.arange(gaps.shape[1], dtype=np.int32) >= middle
    beyond = xp.where(above, total - cut, cut) - xp.clip(ends, cut, total - cut)
    return row_dots(beyond, gaps) / (total - 2 * cut)[:, 0]
