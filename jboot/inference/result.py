"""What a bootstrap returns."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, fused, is_traced, is_tracing, matmul, namespace
from jboot.core.layout import Layout
from jboot.core.trees import Value, static
from jboot.inference import intervals
from jboot.inference.about import About, Status
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import Interval


def _summary(method: Callable[..., Any]) -> Any:
    """Run on NumPy unless tracing, which needs no compiling, and answer in the result's kind."""

    traced = fused(method)

    @functools.wraps(method)
    def summarise(self: "Result", *args: Any, **kwargs: Any) -> Any:
        if is_tracing():
            return traced(jax.tree.map(jnp.asarray, self), *args, **kwargs)
        source = self._offsets
        with np.errstate(all="ignore"):
            if not isinstance(source, jax.Array):
                return method(self, *args, **kwargs)
            answer = method(jax.tree.map(np.asarray, self), *args, **kwargs)
        with jax.enable_x64(source.dtype.itemsize == 8):
            single = source.committed and len(source.devices()) == 1
            return jax.device_put(answer, source.sharding if single else None)

    return summarise


class Result(Value):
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
    about: About = static()

    @property
    @_summary
    def estimate(self) -> Any:
        """The statistic of the data themselves."""
        return self._shaped(self._origin + self._estimate)

    @property
    @_summary
    def replicates(self) -> Any:
        """The statistic of each resample, on axis 0."""
        return self._shaped((self._origin[..., None] + self._offsets).swapaxes(-1, -2))

    @property
    @_summary
    def mean(self) -> Any:
        """The mean of the replicates."""
        return self._shaped(self._origin + self._distribution().mean[..., 0])

    @property
    @_summary
    def bias(self) -> Any:
        """The mean of the replicates, less the estimate."""
        return self._shaped(self._distribution().mean[..., 0] - self._estimate)

    @property
    @_summary
    def standard_error(self) -> Any:
        """The standard deviation of the replicates, with divisor B − 1."""
        return self._shaped(self._distribution().standard_error[..., 0])

    @property
    @_summary
    def covariance(self) -> Array:
        """The covariance matrix of the outputs, in the order of `names`; a scalar's variance."""
        scale, scaled = self._distribution().deviations
        products = matmul(scaled, scaled.swapaxes(-1, -2)) / (self.n_resamples - 1)
        matrix = (products * scale * scale.swapaxes(-1, -2)).astype(self.about.dtype)
        return matrix[..., 0, 0][()] if self.about.layout == Layout.of(0.0) else matrix

    @property
    @_summary
    def acceleration(self) -> Any:
        """BCa's acceleration, from the jackknife; NaN where BCa is not valid."""
        return self._shaped(self._acceleration)

    @property
    @_summary
    def degenerate(self) -> Any:
        """Whether all replicates are equal, so that intervals have no width."""
        spread = self._distribution().standard_error[..., 0]
        rounding = 2 * jnp.finfo(spread.dtype).eps * abs(self._estimate)
        return self.about.layout.unflatten(spread <= rounding)

    @property
    @_summary
    def n_failed(self) -> Array:
        """How many replicates have an output that is NaN or infinite."""
        failed = ~namespace(self._offsets).isfinite(self._offsets)
        return failed.any(axis=-2).sum(axis=-1)

    @property
    def status(self) -> Any:
        """A `Status`; its integer code under a trace, and an array of them after `vmap`."""
        code = self._status_code()
        return code if is_traced(code) or code.ndim else Status(int(code))

    @property
    def n_resamples(self) -> int:
        return int(self._offsets.shape[-1])

    @property
    def names(self) -> tuple[str, ...]:
        """A label for each output."""
        return self.about.names

    @property
    def groups(self) -> tuple[Any, ...]:
        """After `by=`, the label of each group, in the order of the values' axis 0."""
        return self.about.groups

    @_summary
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
            method: "percentile", "basic", "normal", "bc" or "bca". By default percentile for
                quantiles, and otherwise BCa where the scheme allows it.
            alternative: "less" gives (−∞, high) and "greater" gives (low, ∞).
            drop_failed: Use the replicates that did not fail. Otherwise any failure gives NaN.
        """
        xp, level = namespace(self._offsets), checks.level(level)
        alternative = checks.choice("alternative", alternative, ("two-sided", "less", "greater"))
        tail = (1 - level) / 2 if alternative == "two-sided" else 1 - level
        replicates, p = self._distribution(drop_failed), xp.asarray([tail, 1 - tail])
        limits = self._by_method(
            method,
            lambda name: intervals.METHODS[name](replicates, self._acceleration[..., None], p),
        )
        low, high = (self._origin + limits[..., side] for side in (0, 1))
        if alternative == "less":
            low = xp.where(xp.isnan(high), high, -xp.inf)
        if alternative == "greater":
            high = xp.where(xp.isnan(low), low, xp.inf)
        return Interval(self._shaped(low), self._shaped(high))

    def __repr__(self) -> str:
        from jboot.inference.summary import describe

        return describe(self)

    def __reduce__(self) -> Any:
        from jboot.inference import stored

        return stored.load_result, (stored.save_result(self),)

    def _by_method(self, method: str | None, compute: Callable[[str], Array]) -> Array:
        if method is not None:
            method = checks.choice("method", method, intervals.METHODS)
            if method not in self.about.methods:
                raise ValueError(
                    f"The {method!r} interval is not valid for this statistic under "
                    f"{self.about.scheme}. Use one of {', '.join(map(repr, self.about.methods))}."
                )
            return compute(method)
        defaults = self.about.default_methods
        first, *others = dict.fromkeys(defaults)
        values = compute(first)
        for other in others:
            chosen = np.equal(defaults, other)[:, None]
            values = namespace(values).where(chosen, compute(other), values)
        return values

    @_summary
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

    def _shaped(self, flat: Array) -> Any:
        narrowest = jax.dtypes.canonicalize_dtype if is_tracing() else jnp.dtype
        return self.about.layout.unflatten(flat.astype(narrowest(self.about.dtype)))
