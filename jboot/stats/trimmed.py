"""The trimmed mean."""

import numbers
from collections.abc import Callable

import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, constant, namespace, pad_rows, row_dots
from jboot.core.segments import running_total
from jboot.inputs import Argument
from jboot.stats.base import Builtin
from jboot.stats.fit import Fit
from jboot.stats.ordered import InOrder


class TrimmedMean(Builtin):
    def __init__(self, proportion: float) -> None:
        self.proportion, self.name = proportion, f"trimmed_mean({proportion})"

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
        self.proportion, self.origin = proportion, constant(self.ascending[self.n // 2])

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        deviations = pad_rows(self.ascending - self.origin, self.n_cells).T
        settings = np.array([self.proportion, self.n, int(self.proportion * self.n)])
        return Partial(_trimmed, deviations, settings)


def _trimmed(ascending: Array, settings: Array, weights: Array) -> Array:
    xp, (proportion, n, usual_cut) = namespace(ascending, weights), settings.astype(ascending.dtype)
    ends = running_total(weights, ascending.dtype)
    total = ends[:, -1:]
    # Weights that sum to n up to rounding must not cut one row fewer.
    cut = xp.where(xp.abs(total - n) < 0.25, usual_cut, xp.floor(proportion * total))
    kept = xp.clip(ends, cut, total - cut) - xp.clip(
        ends - weights.astype(ends.dtype), cut, total - cut
    )
    return row_dots(kept, ascending) / (total - 2 * cut)[:, 0]
