"""What the Bag of Little Bootstraps returns."""

from typing import Any, ClassVar, Self

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, namespace
from jboot.core.trees import static
from jboot.inference import intervals, tables
from jboot.inference.about import About
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import Interval, Sides
from jboot.inference.report import Report, summarises


class LittleResult(Report):
    """Values have the structure of the statistic's output.

    Attributes:
        subset_sizes: The rows in a subset of each sample.
    """

    _estimate: Array
    # Each subset's estimate less `_estimate`, and its replicates less its own estimate.
    _subsets: Array
    _offsets: Array
    _widening: Array
    subset_sizes: tuple[int, ...] = static()
    _tabled: ClassVar = ("estimate", "standard_error", "low", "high", "subset_average")

    @classmethod
    def of(cls, about: About, values: Array, centre: Array | None, sizes: tuple[int, ...]) -> Self:
        estimates, widening = values[:, 0] + values[:, 1], np.ones(values.shape[2])
        offsets = (values[:, 2:] - values[:, 1:2]).transpose(2, 0, 1)
        if centre is None:
            # A subset's estimate strays from the full one with n/b − 1 times the latter's variance.
            # Far more than that shows another cause, such as a total over an unknown count of rows.
            ratio = max(n / size for n, size in zip(about.sizes, sizes, strict=True)) - 1
            error = offsets.std(axis=2).mean(axis=1)
            seen = (
                estimates.var(axis=0, ddof=min(len(values) - 1, 1))
                / np.where(error > 0, error, np.inf) ** 2
            )
            widening = (1 + np.where(seen > 4 * ratio, seen, ratio) / len(values)) ** 0.5
            centre = estimates.mean(axis=0)
        return cls(
            about, np.asarray(centre, float), (estimates - centre).T, offsets, widening, sizes
        )

    @property
    @summarises
    def widening(self) -> Any:
        """The factor by which intervals grow if they are centred on `subset_average`; or 1."""
        return self._shaped(self._widening)

    @property
    @summarises
    def estimate(self) -> Any:
        """The centre of the intervals: the statistic of all the data, if that is known."""
        return self._shaped(self._estimate)

    @property
    @summarises
    def subset_average(self) -> Any:
        """The average of the subsets' estimates, which is far noisier than that of all the data."""
        return self._shaped(self._estimate + self._subsets.mean(axis=-1))

    @property
    @summarises
    def standard_error(self) -> Any:
        """That of the statistic of all the data: the average of the subsets' standard errors."""
        return self._shaped(self._distribution().standard_error.mean(axis=(-2, -1)))

    @property
    @summarises
    def n_failed(self) -> Array:
        """How many replicates have an output that is NaN or infinite."""
        return (~namespace(self._offsets).isfinite(self._offsets)).any(axis=-3).sum(axis=(-2, -1))

    @property
    def n_subsets(self) -> int:
        return int(self._offsets.shape[-2])

    @property
    def n_resamples(self) -> int:
        return int(self._offsets.shape[-1])

    @summarises
    def interval(
        self, level: float = 0.95, method: str = "basic", alternative: str = "two-sided"
    ) -> Interval:
        """`estimate`, plus the average of the subsets' offsets to their own limits.

        `method` is "basic", "percentile" or "normal"; the last suits levels too high for the
        number of resamples.
        """
        method, sides = checks.choice("method", method, _METHODS), Sides.of(alternative)
        tail = sides.tail(level)
        if method != "normal":
            intervals.check_enough(self.n_resamples, tail)
        p = namespace(self._offsets).asarray([tail, 1 - tail])
        offsets = _METHODS[method](self._distribution()).limits(p).mean(axis=-2)
        limits = self._estimate[..., None] + self._widening[..., None] * offsets
        return Interval(*map(self._shaped, sides.opened(limits)))

    def _distribution(self) -> Distribution:
        return Distribution(namespace(self._subsets).zeros_like(self._subsets), self._offsets)

    def _doubts(self) -> list[str]:
        return [*self.about.cautions] + [
            f"{self.n_failed:,} replicates failed (NaN or infinite), so intervals are NaN. "
            f"{self.about.failure_hint or 'Subsets may miss a rare group.'} Try a larger gamma."
        ] * bool(self.n_failed)

    def _page(self) -> tables.Page:
        title = (
            f"Little bootstraps of {tables.rows_of(self.about.sizes)}: {self.n_subsets:,} subsets "
            f"of {tables.rows_of(self.subset_sizes)}, {self.n_resamples:,} resamples each"
        )
        limits = self.interval(method="basic" if self.n_resamples >= 39 else "normal")
        numbers = tables.columns(self.estimate, self.standard_error, *limits, self.subset_average)
        rows = [["", "estimate", "std. error", "95% low", "95% high", "subsets' average"]]
        rows += [[n, *tables.formatted(v, v[1])] for n, v in zip(self.names, numbers, strict=True)]
        widened = [
            f"The estimate is the subsets' average, so intervals are {self._widening.max():.2g} "
            "times as wide as the standard error implies. Pass estimate= to narrow them."
        ] * bool(self._widening.max() > 1)
        return tables.Page(title, rows, self._doubts() + widened)


_METHODS = {
    "basic": intervals.Basic,
    "percentile": intervals.Percentile,
    "normal": intervals.Normal,
}
