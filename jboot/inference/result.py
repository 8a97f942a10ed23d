"""What a bootstrap returns."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_traced, mapped, matmul, namespace
from jboot.core.layout import Layout
from jboot.inference import bands, intervals, tables
from jboot.inference.about import Status
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import Interval, Sides
from jboot.inference.report import Report, summarises

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The fields with an entry for each output, and those with one for each replicate as well.
BY_OUTPUT = ("_origin", "_estimate", "_acceleration", "_rescale", "_dominant_rows", "_error")
BY_REPLICATE = ("_offsets", "_errors", "_pivot_offsets")


class Result(Report):
    """The replicates of a statistic, and everything that follows from them.

    Values have the structure of the statistic's output. A result holds no function and no copy of
    the data: it pickles, and passes through `jit` and `vmap`.

    Attributes:
        chosen: What the scheme took from the data, such as its "block length", by name.
    """

    # Outputs are flattened to one axis and held as offsets from `_origin`, so that a spread far
    # smaller than the value survives in float32. `_offsets` has the replicates on its last axis.
    _origin: Array
    _estimate: Array
    _offsets: Array
    _acceleration: Array
    _rescale: Array | None
    _key: Array
    _refusal: Array
    chosen: dict[str, Array]
    _dominant_rows: Array | None = None
    # After `studentize`: the standard error of the estimate and of each replicate, and those
    # replicates, if they are not the ones in `_offsets`.
    _error: Array | None = None
    _errors: Array | None = None
    _pivot_offsets: Array | None = None

    @property
    @summarises
    def estimate(self) -> Any:
        """The statistic of the data themselves."""
        return self._shaped(self._origin + self._estimate)

    @property
    @summarises
    def replicates(self) -> Any:
        """The statistic of each resample, on axis 0."""
        return self._shaped((self._origin[..., None] + self._offsets).swapaxes(-1, -2))

    @property
    @summarises
    def mean(self) -> Any:
        """The mean of the replicates."""
        return self._shaped(self._origin + self._distribution().mean[..., 0])

    @property
    @summarises
    def bias(self) -> Any:
        """The mean of the replicates, less the estimate."""
        return self._shaped(self._distribution().mean[..., 0] - self._estimate)

    @property
    @summarises
    def standard_error(self) -> Any:
        """The standard deviation of the replicates, with divisor B − 1."""
        return self._shaped(self._distribution().standard_error[..., 0])

    @property
    @summarises
    def covariance(self) -> Array:
        """The covariance matrix of the outputs, in the order of `names`; a scalar's variance."""
        scale, scaled = self._distribution().deviations
        products = matmul(scaled, scaled.swapaxes(-1, -2)) / (self.n_resamples - 1)
        matrix = (products * scale * scale.swapaxes(-1, -2)).astype(self.about.dtype)
        return matrix[..., 0, 0][()] if self.about.layout == Layout.of(0.0) else matrix

    @property
    @summarises
    def acceleration(self) -> Any:
        """BCa's acceleration, from the jackknife; NaN where BCa is not valid."""
        return self._shaped(self._acceleration)

    @property
    @summarises
    def degenerate(self) -> Any:
        """Whether all replicates are equal, so that intervals have no width."""
        replicates = self._distribution()
        return self.about.layout.unflatten((replicates.standard_error <= replicates.noise)[..., 0])

    @property
    @summarises
    def n_failed(self) -> Array:
        """How many replicates have an output that is NaN or infinite."""
        failed = ~namespace(self._offsets).isfinite(self._offsets)
        if self._errors is not None:
            failed |= namespace(self._errors).isnan(self._errors)
        return failed.any(axis=-2).sum(axis=-1)

    @property
    def status(self) -> Any:
        """A `Status`; its integer code under a trace, and an array of them after `vmap`."""
        code = self._status_code()
        return code if is_traced(code) or code.ndim else Status(int(code))

    @property
    def n_resamples(self) -> int:
        """B, with any that `resume=` added."""
        return int(self._offsets.shape[-1])

    @property
    def groups(self) -> tuple[Any, ...]:
        """After `by=`, the label of each group, in the order of the values' axis 0."""
        return self.about.groups

    def interval(
        self,
        level: float = 0.95,
        method: str | None = None,
        alternative: str = "two-sided",
        drop_failed: bool = False,
    ) -> Interval:
        """A confidence interval for each output.

        Args:
            level: The confidence level, such as 0.95.
            method: "percentile", "basic", "normal", "bc", "bca" or "studentized". By default
                studentized if the call asked for that, percentile for quantiles, and otherwise
                BCa where the scheme allows it.
            alternative: "less" gives (−∞, high) and "greater" gives (low, ∞).
            drop_failed: Use the replicates that did not fail. Otherwise any failure gives NaN.
        """
        if self.about.methods_for(method)[0] != "normal":
            intervals.check_enough(self.n_resamples, Sides.of(alternative).tail(level))
        return self._interval(level, method, alternative, drop_failed)

    @summarises
    def p_value(
        self,
        null: Any = 0.0,
        method: str | None = None,
        alternative: str = "two-sided",
        drop_failed: bool = False,
    ) -> Any:
        """For each output, the least α at which the 1 − α interval of `method` excludes `null`.

        `null` is a number, or has the estimate's structure. To test that samples do not differ
        at all, `permutation_test` is exact.

        >>> float(jboot.bootstrap([4, 5, 7, 9], np.mean, key=0, n_resamples=999).p_value(0))
        0.002
        """
        null = self.about.layout.broadcast("null", null)
        offset = (null - self._origin).astype(self._offsets.dtype)[..., None]
        tails = self._by_method(
            method, self._distribution(drop_failed), lambda each: each.tails(offset)
        )
        return self._shaped(Sides.of(alternative).p_value(tails))

    @summarises
    def band(
        self, level: float = 0.95, method: str | None = None, drop_failed: bool = False
    ) -> Interval:
        """Limits that hold for all outputs at once, as for the points of a fitted curve.

        They are `interval`'s, at the higher level that holds a share `level` of the resamples in
        every output together. With hundreds of unrelated outputs, use `method="normal"`.
        """
        replicates, used = self._distribution(drop_failed), self.about.methods_for(method)[0]
        ranked = self._method(used, replicates).ranked
        counts = (replicates.standard_error > replicates.noise) & ranked.usable
        tail = bands.joint_tail(ranked, counts, checks.level(level), by_rank=used != "normal")
        p = replicates.xp.concatenate([tail, 1 - tail], axis=-1)
        limits = self._by_method(method, replicates, lambda each: each.limits(p))
        return Interval(*(self._shaped(self._origin + limits[..., side]) for side in (0, 1)))

    @summarises
    def monte_carlo_error(
        self,
        level: float = 0.95,
        method: str | None = None,
        alternative: str = "two-sided",
        drop_failed: bool = False,
    ) -> Interval:
        """The standard deviation of each limit of `interval` from one key to another.

        It is that of the limits from 31 balanced halves of the replicates. Four times as many
        replicates halve it, and `resume=` adds them.
        """
        xp, sides = namespace(self._offsets), Sides.of(alternative)
        pairs = np.arange(self.n_resamples // 2, dtype=np.int32)

        def limits(pattern: Array) -> Array:
            chosen = 2 * pairs + (xp.bitwise_count(pairs & pattern) & 1)
            half = {n: v[..., chosen] for n in BY_REPLICATE if (v := getattr(self, n)) is not None}
            part = dataclasses.replace(self, **half)
            return part._limits(sides.tail(level), method, part._distribution(drop_failed))

        halves = mapped(limits, xp.arange(1, 32, dtype=np.int32))
        spread = Distribution(halves[0], xp.moveaxis(halves, 0, -1)).standard_error[..., 0]
        return Interval(*map(self._shaped, sides.opened(spread, fill=0.0)))

    def summary(self, level: float = 0.95, method: str | None = None) -> str:
        """What `print(result)` shows, for another level or method."""
        with np.errstate(all="ignore"):
            return str(self._single()._page(level, method).text())

    def to_frame(
        self, level: float = 0.95, method: str | None = None, *, backend: str = "pandas"
    ) -> Any:
        """That table as a "pandas", "polars" or "pyarrow" frame, with no rounding.

        >>> jboot.bootstrap({"a": [1, 3], "b": [2, 8]}, stats.mean, key=0).to_frame()["high"]["b"]
        np.float64(8.0)
        """
        from jboot.inference import summary

        return summary.frame(self._single(), level, method, backend)

    def doubts(self, level: float = 0.95, method: str | None = None) -> list[str]:
        """The reasons not to trust that interval, in plain words. The summary lists them."""
        from jboot.inference.doubts import all_doubts

        with np.errstate(all="ignore"):
            return list(all_doubts(self._single(), level, method))

    def plot(self, ax: Any = None, level: float = 0.95, method: str | None = None) -> Any:
        """The replicates' histogram, with the estimate and the interval.

        Up to six outputs get a panel each, and an array of axes is returned. More, or several on
        one given `ax`, make a forest plot.
        """
        from jboot import plotting

        return plotting.replicates(self._single(), ax, level, method)

    def plot_quantiles(self, ax: Any = None) -> Any:
        """The replicates against normal quantiles. Bends show skew, and steps few values."""
        from jboot import plotting

        return plotting.normal_quantiles(self._single(), ax)

    def plot_band(self, x: Any = None, ax: "Axes | None" = None, level: float = 0.95) -> "Axes":
        """A curve against `x`, with its pointwise intervals and its simultaneous `band`."""
        from jboot import plotting

        return plotting.band(self._single(), x, ax, level)

    def _page(self, level: float = 0.95, method: str | None = None) -> tables.Page:
        from jboot.inference import summary

        return summary.page(self, level, method)

    @summarises
    def _interval(self, level: Any, method: Any, alternative: str, drop_failed: bool) -> Interval:
        sides = Sides.of(alternative)
        offsets = self._limits(sides.tail(level), method, self._distribution(drop_failed))
        limits = self._origin[..., None] + offsets
        return Interval(*map(self._shaped, sides.opened(limits)))

    def _limits(self, tail: Any, method: str | None, replicates: Distribution) -> Array:
        p = replicates.xp.asarray([tail, 1 - tail])
        return self._by_method(method, replicates, lambda each: each.limits(p))

    def _by_method(
        self,
        method: str | None,
        replicates: Distribution,
        ask: Callable[[intervals.Percentile], Array],
    ) -> Array:
        names = self.about.methods_for(method)
        first, *others = dict.fromkeys(names)
        values = ask(self._method(first, replicates))
        for other in others:
            chosen = np.equal(names, other)[:, None]
            values = replicates.xp.where(chosen, ask(self._method(other, replicates)), values)
        return values

    def _method(self, name: str, replicates: Distribution) -> intervals.Percentile:
        if name == "studentized":
            assert self._error is not None
            pivots = Distribution(0 * self._error, self._pivots(), replicates.drop_failed)
            return intervals.Studentized(replicates, pivots, self._error[..., None])
        if name in ("bc", "bca"):
            a = self._acceleration[..., None] if name == "bca" else 0.0
            return intervals.Accelerated(replicates, a)
        return getattr(intervals, name.title())(replicates)

    def _pivots(self) -> Array:
        assert self._error is not None
        offsets = self._offsets if self._pivot_offsets is None else self._pivot_offsets
        shifts = offsets - self._estimate[..., None]
        return intervals.pivots(
            shifts, self._errors, self._error[..., None], self._estimate[..., None]
        )

    @summarises
    def _status_code(self) -> Array:
        xp = namespace(self._offsets)
        defined = xp.isfinite(self._origin + self._estimate).all(axis=-1)
        code = xp.where(self.n_failed > 0, Status.FAILED_REPLICATES.value, Status.OK.value)
        code = xp.where(defined, code, Status.UNDEFINED_ESTIMATE.value)
        return xp.where(self._refusal == 0, code, self._refusal)

    def _distribution(self, drop_failed: bool = False) -> Distribution:
        estimate, offsets = self._estimate, self._offsets
        if self._rescale is not None:
            offsets = estimate[..., None] + self._rescale[..., None] * (
                offsets - estimate[..., None]
            )
        return Distribution(estimate, offsets, drop_failed)
