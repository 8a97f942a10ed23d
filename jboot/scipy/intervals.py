"""`scipy.stats.bootstrap`."""

import copy
import dataclasses
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array
from jboot.inference.bootstrap import bootstrap as own_bootstrap
from jboot.inference.distribution import Distribution
from jboot.inference.intervals import ALTERNATIVES, Interval, Sides
from jboot.inference.result import Result
from jboot.scipy import arguments, translation


@dataclasses.dataclass
class BootstrapResult:
    """SciPy's fields. The replicates are on the last axis of `bootstrap_distribution`."""

    confidence_interval: Interval
    bootstrap_distribution: np.ndarray
    standard_error: Any


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    n_resamples: int = 9999,
    batch: int | None = None,
    vectorized: bool | None = None,
    paired: bool = False,
    axis: int = 0,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    method: str = "BCa",
    bootstrap_result: Any = None,
    rng: Any = None,
    random_state: Any = None,
) -> BootstrapResult:
    """`scipy.stats.bootstrap`, with the same arguments and defaults.

    >>> result = jboot.scipy.bootstrap(([0, 1] * 5,), np.mean, rng=0)
    >>> np.round(result.confidence_interval, 6)
    array([0.2, 0.8])
    """
    vectorized = arguments.is_vectorized(vectorized, statistic)
    samples = _samples(data, axis, paired)
    sides = Sides(arguments.option("alternative", alternative, ALTERNATIVES, "one of"))
    tail = sides.tail(checks.level(float(confidence_level), "confidence_level"))
    count = arguments.integer("n_resamples", n_resamples, "a non-negative integer", 0)
    method = arguments.option("method", method, ("percentile", "basic", "bca"))
    batch, source = arguments.batch_limit(batch), arguments.generator(rng, random_state)
    earlier = _earlier(bootstrap_result, count)
    call = translation.as_builtin(samples, statistic)
    call = call or translation.as_function(samples, statistic, vectorized, batch)

    # While the generator stands where an earlier call left it, this is one longer run of that.
    key, resume = arguments.next_key(source), None
    if count and (run := getattr(bootstrap_result, "_run", None)) and run[0] == key:
        _, key, resume = run
    result = own_bootstrap(
        call.data,
        call.statistic,
        key=key,
        n_resamples=count if resume else max(count, 2),
        paired=bool(paired),
        batch_size=call.batch_size,
        resume=resume,
    )
    with np.errstate(all="ignore"):
        answer = _answer(result, count, earlier, method, sides, tail, call.dtype)
    if count > 1:
        vars(answer)["_run"] = arguments.next_key(copy.deepcopy(source)), key, result
    return answer


def _samples(data: Any, axis: Any, paired: Any) -> list[np.ndarray]:
    if not hasattr(data, "__len__") or not len(data):
        raise ValueError("`data` must contain at least one sample. For one sample x, pass (x,).")
    if paired not in (True, False):
        raise ValueError(f"`paired` must be `True` or `False`. It is {paired!r}.")
    samples = arguments.samples(data, axis)
    if paired and len(lengths := {sample.shape[-1] for sample in samples}) > 1:
        raise ValueError(
            "When `paired is True`, all samples must have the same length on that axis. "
            f"They have {sorted(lengths)}."
        )
    return samples


def _earlier(result: Any, count: int) -> np.ndarray | None:
    if result is not None and not hasattr(result, "bootstrap_distribution"):
        raise ValueError(
            "`bootstrap_result` must have attribute `bootstrap_distribution'. Pass what an earlier "
            "call returned."
        )
    earlier = None if result is None else np.asarray(result.bootstrap_distribution)
    if not count and (earlier is None or not earlier.size):
        raise ValueError(
            "Either `bootstrap_result.bootstrap_distribution.size` or `n_resamples` has to be "
            "above zero, or there are no replicates."
        )
    return earlier


def _answer(
    result: Result,
    count: int,
    earlier: np.ndarray | None,
    method: str,
    sides: Sides,
    tail: float,
    dtype: Any,
) -> BootstrapResult:
    (shape,), origin = result.about.layout.shapes, result._origin[:, None]
    offsets, dtype = result._offsets[:, result.n_resamples - count :], dtype or origin.dtype
    values = (origin + offsets).reshape(*shape, count).astype(dtype, copy=False)
    if earlier is not None:
        values = np.concatenate([earlier, values], axis=-1)
        before = earlier.reshape(len(origin), -1) - origin
        offsets = np.hstack([before, offsets], dtype=offsets.dtype)
    replicates = _Interpolated(result._estimate, offsets)
    low, high = sides.opened(origin + result._limits(tail, method, replicates))
    low, high, error = (
        each.reshape(shape).astype(dtype)[()] for each in (low, high, replicates.standard_error)
    )
    if values.dtype == np.float64:  # To the last bit, as SciPy's manual shows.
        error = values.std(axis=-1, ddof=1)
    return BootstrapResult(Interval(low, high), values, error)


class _Interpolated(Distribution):
    def quantile(self, p: Array) -> Array:
        """NumPy's default, which SciPy uses: rank 1 + (B − 1)p."""
        return super().quantile((1 + (self.count - 1) * p) / (self.count + 1))
