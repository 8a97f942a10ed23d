"""What a coverage study returns."""

from typing import Any

import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.core.trees import static
from jboot.inference import tables
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import TITLES
from jboot.inference.report import Report, summarises

_FIGURES = ("coverage", "below", "above", "failed", "width")


class CoverageResult(Report):
    """Each figure is a dict by method, of values with the structure of the statistic's output."""

    _truth: Array
    # Less the truth, and shaped (method, low or high, output, data set).
    _limits: Array
    level: float = static()

    @property
    def methods(self) -> tuple[str, ...]:
        return self.about.methods

    @property
    def n_datasets(self) -> int:
        return int(self._limits.shape[-1])

    @property
    def coverage(self) -> dict[str, Any]:
        """The share of intervals that hold the truth. One that is NaN does not."""
        return self._by_method("coverage", 0)

    @property
    def below(self) -> dict[str, Any]:
        """The share of intervals that lie wholly below the truth."""
        return self._by_method("below", 0)

    @property
    def above(self) -> dict[str, Any]:
        """The share of intervals that lie wholly above the truth."""
        return self._by_method("above", 0)

    @property
    def failed(self) -> dict[str, Any]:
        """The share of intervals that are NaN."""
        return self._by_method("failed", 0)

    @property
    def width(self) -> dict[str, Any]:
        """The mean width of the intervals that are finite."""
        return self._by_method("width", 0)

    @property
    def standard_errors(self) -> dict[str, dict[str, Any]]:
        """Those of each figure above, by its name, from the finite number of data sets."""
        return {n: self._by_method(n, 1) for n in _FIGURES}

    def plot(self, ax: Any = None) -> Any:
        """Each method's coverage, with two standard errors either side, against the level."""
        from jboot import plotting

        return plotting.coverage(self._single(), ax)

    def _by_method(self, name: str, part: int) -> dict[str, Any]:
        return dict(zip(self.methods, self._shaped_figure(name, part), strict=True))

    @summarises
    def _shaped_figure(self, name: str, part: int) -> list[Any]:
        values = self._figure(name)[part]
        return [self._shaped(values[..., i, :]) for i in range(len(self.methods))]

    def _figure(self, name: str) -> tuple[Array, Array]:
        """Means over data sets and their standard errors, shaped (method, output)."""
        xp, low, high = (
            namespace(self._limits),
            self._limits[..., 0, :, :],
            self._limits[..., 1, :, :],
        )
        each = {
            "coverage": lambda: (low <= 0) & (high >= 0),
            "below": lambda: high < 0,
            "above": lambda: low > 0,
            "failed": lambda: xp.isnan(low + high),
            "width": lambda: high - low,
        }[name]().astype(low.dtype)
        found = Distribution(0 * each[..., 0], each, drop_failed=True)
        return found.mean[..., 0], (found.standard_error / xp.sqrt(found.count))[..., 0]

    def _failures(self) -> list[str]:
        count = np.isnan(self._limits).any(axis=(0, 1, 2)).sum()
        return [
            f"On {count:,} of {self.n_datasets:,} data sets an interval is NaN, and counts as a "
            "miss. Run bootstrap on such data to see why."
        ] * bool(count)

    def _columns(self) -> tuple[dict[str, Any], dict[str, Any]]:
        pairs = [(name, method) for name in self.names for method in self.methods]
        figures = {name: self._figure(name)[0].T.ravel() for name in _FIGURES}
        errors = {"standard_error": self._figure("coverage")[1].T.ravel()}
        return dict(
            zip(("name", "method"), zip(*pairs, strict=True), strict=True)
        ), figures | errors

    def _page(self) -> tables.Page:
        shares = [self._figure(name) for name in ("coverage", "below", "above")]
        widths = self._figure("width")
        rows = [["", "method", "coverage", "below truth", "above truth", "mean width"]]
        for j, i in np.ndindex(widths[0].shape[::-1]):
            cells = [f"{100 * mean[i, j]:.1f}% ± {100 * error[i, j]:.1f}" for mean, error in shares]
            width = tables.formatted([part[i, j] for part in widths], 10 * widths[1][i, j])
            method = TITLES.get(self.methods[i], self.methods[i])
            rows.append([self.names[j], method, *cells, " ± ".join(width)])
        title = (
            f"{tables.percent(self.level)} intervals on {self.n_datasets:,} data sets of "
            f"{tables.rows_of(self.about.sizes)}, {self.about.scheme}"
        )
        return tables.Page(title, rows, self._failures())
