"""What a wild cluster test returns."""

from typing import Any, ClassVar

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, namespace, repeated
from jboot.core.trees import static
from jboot.inference import tables
from jboot.inference.intervals import Interval, Sides
from jboot.inference.report import Report, summarises

_BISECTIONS = 40


class WildClusterResult(Report):
    """What `wild_cluster_test` returns.

    Attributes:
        exact: Whether every pattern of multipliers was used once, instead of a random few.
    """

    _estimate: Array
    _error: Array
    _null: Array
    # The five numbers that give each replicate's t for any null, with replicates on the last axis.
    _terms: Array
    n_clusters: int = static()
    alternative: str = static()
    exact: bool = static()
    _tabled: ClassVar = ("estimate", "standard_error", "low", "high", "t", "p_value")

    @property
    @summarises
    def estimate(self) -> Array:
        """The least-squares coefficient."""
        return self._shaped(self._estimate)

    @property
    @summarises
    def standard_error(self) -> Array:
        """Its CR1 standard error."""
        return self._shaped(self._error)

    @property
    @summarises
    def t(self) -> Array:
        """(estimate − null) / standard error."""
        return self._shaped(self._observed)

    @property
    @summarises
    def replicates(self) -> Array:
        """The t statistic of each resample, on axis 0."""
        return self._shaped(self._replicates(self._observed).swapaxes(-1, -2))

    @property
    @summarises
    def p_value(self) -> Array:
        """(k + 1)/(B + 1) for k of B replicates at least as extreme, or k/B if `exact`."""
        return self._shaped(self._p_value(self._observed, self.alternative))

    @property
    def n_resamples(self) -> int:
        return int(self._terms.shape[-1])

    @summarises
    def interval(self, level: float = 0.95) -> Interval:
        """The null values that this test does not reject, found by bisection.

        With too few clusters to reject anything at this level, the limits are infinite.
        """
        xp, alpha = namespace(self._terms), (1 - checks.level(level)) * (1 + 1e-6)
        # The lower limit is at a positive t. The search is over u, where t = u / (1 − |u|).
        ends = xp.broadcast_to(xp.asarray([1, -1], self._terms.dtype), (*self._null.shape[:-1], 2))
        ends = ends * (1 - xp.finfo(ends.dtype).eps ** 0.5)
        both = self.alternative == "two-sided"

        def accepted(u: Array) -> Array:
            return self._p_value(u / (1 - abs(u)), self.alternative) > alpha

        def halve(bracket: tuple[Array, Array]) -> tuple[Array, Array]:
            middle = (bracket[0] + bracket[1]) / 2
            inside = accepted(middle)
            return xp.where(inside, middle, bracket[0]), xp.where(inside, bracket[1], middle)

        u = repeated(halve, (0 * ends if both else -ends, ends), _BISECTIONS)[0]
        t = xp.where(accepted(ends), ends * np.inf, u / (1 - abs(u)))
        low, high = Sides(self.alternative).opened((self._estimate - t * self._error)[..., None, :])
        return Interval(self._shaped(low), self._shaped(high))

    def plot(self, ax: Any = None) -> Any:
        """The null distribution of t, with the observed value and what is at least as extreme."""
        from jboot import plotting

        return plotting.wild_cluster(self._single(), ax)

    @property
    def _observed(self) -> Array:
        return (self._estimate - self._null) / self._error

    def _replicates(self, t: Array) -> Array:
        a, b, c, d, e = (self._terms[..., i : i + 1, :] for i in range(5))
        t = t[..., None]
        return (a + b * t) / namespace(t, a).sqrt(abs(c + t * (2 * d + t * e)))

    def _extreme(self, t: Array, alternative: str) -> Array:
        xp, replicates, t = namespace(t, self._terms), self._replicates(t), t[..., None]
        tie = max(32 * xp.finfo(replicates.dtype).eps, 1e-10) * (1 + abs(t))
        # Written so that a replicate of 0/0 counts as extreme.
        if alternative == "two-sided":
            return ~(abs(replicates) < abs(t) - tie)
        return ~(replicates < t - tie if alternative == "greater" else replicates > t + tie)

    def _p_value(self, t: Array, alternative: str) -> Array:
        xp, extra = namespace(t, self._terms), int(not self.exact)
        count = xp.count_nonzero(self._extreme(t, alternative), axis=-1).astype(self._terms.dtype)
        return xp.where(xp.isnan(t), np.nan, (count + extra) / (self.n_resamples + extra))

    def _page(self) -> tables.Page:
        count = f"{'all ' * self.exact}{self.n_resamples:,}{' random' * (not self.exact)}"
        title = (
            f"Wild cluster test of {tables.rows_of(self.about.sizes)} in {self.n_clusters:,} "
            f"clusters, {count} {self.about.scheme.title()} patterns, {self.alternative}"
        )
        numbers = [self.estimate, self.standard_error, self._null[0], *self.interval()]
        rows = [
            ["", "estimate", "std. error", "null", "95% low", "95% high", "p-value"],
            [self.about.name, *tables.formatted(numbers, numbers[1]), f"{self.p_value:.3g}"],
        ]
        doubts = [
            f"{self.n_clusters} clusters give only {self.n_resamples:,} patterns of signs, so "
            'p-values move in large steps. Use distribution="webb".'
        ] * (self.exact and self.about.scheme == "rademacher" and self.n_clusters < 9)
        return tables.Page(title, rows, doubts)
