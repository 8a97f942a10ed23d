"""What a permutation test returns."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from jax import lax

from jboot.core.arrays import Array, namespace
from jboot.core.trees import static
from jboot.inference import tables
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import Sides
from jboot.inference.report import Report, summarises


class PermutationResult(Report):
    """Values have the structure of the statistic's output.

    Attributes:
        exact: Whether every arrangement was used once, instead of a random few.
    """

    _estimate: Array
    # Replicates less the estimate, on the last axis, with ties exactly zero.
    _shifts: Array
    alternative: str = static()
    exact: bool = static()
    # The replicates themselves, where an infinite estimate hides them in the shifts.
    _values: Array | None = None
    _tabled: ClassVar = ("estimate", "p_value", "adjusted_p_value")

    @property
    @summarises
    def estimate(self) -> Any:
        """The statistic of the data as they were observed."""
        return self._shaped(self._estimate)

    @property
    @summarises
    def replicates(self) -> Any:
        """The statistic of each arrangement, on axis 0: its null distribution."""
        values = self._estimate[..., None] + self._shifts if self._values is None else self._values
        return self._shaped(values.swapaxes(-1, -2))

    @property
    @summarises
    def p_value(self) -> Any:
        """(k + 1)/(B + 1) for k of B replicates at least as extreme, or k/B if `exact`."""
        return self._shaped(self._p_value())

    @property
    @summarises
    def adjusted_p_value(self) -> Any:
        """P-values that limit the chance of any false rejection among all the outputs.

        This is step-down max-T (Westfall and Young 1993), with each output measured from the
        median of its null distribution, in units of that distribution's reach on the same side.
        """
        xp, shifts, raw = namespace(self._shifts), self._shifts, self._p_value()
        if shifts.shape[-2] == 1:
            return self._shaped(raw)
        if not self.exact:
            shifts = xp.concatenate([xp.zeros_like(shifts[..., :1]), shifts], axis=-1)
        null = Distribution(xp.zeros_like(raw), shifts, drop_failed=True)

        low, centre, high = _reach(null)

        def extremity(values: Array) -> Array:
            t = (values - centre) / xp.where(values > centre, high, low)
            t = {"two-sided": abs, "less": xp.negative, "greater": xp.positive}[self.alternative](t)
            return xp.where(xp.isnan(t) | xp.isnan(raw)[..., None], -np.inf, t)

        observed = extremity(null.estimate)
        order = xp.argsort(observed, axis=-2)
        t, observed = (xp.take_along_axis(v, order, -2) for v in (extremity(shifts), observed))
        # From the least extreme output up, each is compared with the largest so far.
        reached = _running_max(t, -2) >= observed - 1e-2 * null.eps**0.5 * (1 + abs(observed))
        stepped = _running_max(reached.mean(axis=-1, dtype=raw.dtype)[..., ::-1], -1)[..., ::-1]
        adjusted = xp.take_along_axis(stepped, xp.argsort(order[..., 0], axis=-1), -1)
        return self._shaped(xp.maximum(adjusted, raw))

    @property
    @summarises
    def n_failed(self) -> Array:
        """How many replicates have an output that is NaN. That output's p-value is NaN."""
        return namespace(self._shifts).isnan(self._shifts).any(axis=-2).sum(axis=-1)

    @property
    def n_resamples(self) -> int:
        return int(self._shifts.shape[-1])

    def plot(self, ax: Any = None) -> Any:
        """The null distribution, with the observed value and what is at least as extreme."""
        from jboot import plotting

        return plotting.permutations(self._single(), ax)

    def _p_value(self) -> Array:
        xp, shifts, extra = namespace(self._shifts), self._shifts, int(not self.exact)
        counts = xp.stack([xp.count_nonzero(f, axis=-1) for f in (shifts >= 0, shifts <= 0)], -1)
        tails = (counts + extra).astype(shifts.dtype) / (self.n_resamples + extra)
        failed = xp.isnan(shifts).any(axis=-1) | xp.isnan(self._estimate)
        return xp.where(failed, np.nan, Sides(self.alternative).p_value(tails))

    def _failures(self) -> Iterator[str]:
        if np.isnan(self._estimate).any():
            yield "The statistic is NaN on the data themselves, so its p-value is NaN."
        elif self.n_failed:
            yield (
                f"The statistic is NaN on {self.n_failed:,} of {self.n_resamples:,} arrangements, "
                "so its p-value is NaN. Give it a value there."
            )
        elif self.n_resamples == 1 and self.exact:
            yield "No stratum has rows that can trade places, so the p-value is 1."

    def _page(self) -> tables.Page:
        several = len(self.names) > 1
        numbers = tables.columns(self.estimate, self.p_value, self.adjusted_p_value)
        rows = [["", "estimate", "p-value", *["adjusted"] * several]]
        rows += [
            [name, f"{estimate:.6g}", *(f"{p:.3g}" for p in p_values[: 1 + several])]
            for name, (estimate, *p_values) in zip(self.names, numbers, strict=True)
        ]
        count = f"{'all ' * self.exact}{self.n_resamples:,}{' random' * (not self.exact)}"
        title = (
            f"Permutation test of {tables.rows_of(self.about.sizes)}, {self.about.scheme}, "
            f"{count} arrangements, {self.alternative}"
        )
        doubts = list(self._failures())
        least = (1 + (self.alternative == "two-sided")) / (self.n_resamples + (not self.exact))
        if 0.05 < least < 1:
            doubts += [f"With so few arrangements no p-value can be below {least:.2g}."]
        return tables.Page(title, rows, doubts)


def _reach(null: Distribution) -> tuple[Array, Array, Array]:
    """How far the lower tail reaches from the median; that median; and the same for the upper.

    One scale for both sides would hide a fall in a skewed statistic, such as a ratio.
    """
    xp, tails = null.xp, np.array([0.005, 0.01, 0.025, 0.05])
    found = null.quantile(xp.asarray([0.5, *tails, *(1 - tails)]))
    centre, usual = found[..., :1], 2 * null.standard_error
    low, high = (abs(found[..., i : i + 4] - centre).mean(axis=-1, keepdims=True) for i in (1, 5))
    low, high = (xp.where(side > 1e-3 * usual, side, usual) for side in (low, high))
    return low + (usual == 0), centre, high + (usual == 0)


def _running_max(values: Array, axis: int) -> Array:
    if namespace(values) is np:
        return np.maximum.accumulate(values, axis)
    return lax.cummax(values, axis % values.ndim)
