"""`scipy.stats.permutation_test`."""

import dataclasses
import math
from typing import Any

import numpy as np

from jboot.core import checks
from jboot.inference.hypothesis.nulls import KINDS
from jboot.inference.hypothesis.permutation import permutation_test as own_test
from jboot.inference.intervals import ALTERNATIVES
from jboot.scipy import arguments, translation


@dataclasses.dataclass
class PermutationTestResult:
    """SciPy's fields. The replicates are on the first axis of `null_distribution`."""

    statistic: Any
    pvalue: Any
    null_distribution: np.ndarray


def permutation_test(
    data: Any,
    statistic: Any,
    *,
    permutation_type: str = "independent",
    vectorized: bool | None = None,
    n_resamples: float = 9999,
    batch: int | None = None,
    alternative: str = "two-sided",
    axis: int = 0,
    rng: Any = None,
    random_state: Any = None,
) -> PermutationTestResult:
    """`scipy.stats.permutation_test`, with the same arguments and defaults.

    >>> def gap(a, b, axis):
    ...     return a.mean(axis) - b.mean(axis)
    >>> float(jboot.scipy.permutation_test(([5, 6, 7], [1, 2, 3]), gap).pvalue)
    0.1
    """
    kind = arguments.option("permutation_type", permutation_type, KINDS)
    vectorized = arguments.is_vectorized(vectorized, statistic)
    if not hasattr(data, "__len__") or len(data) < 1 + (kind == "independent"):
        raise (ValueError if hasattr(data, "__len__") else TypeError)(
            "`data` must be a tuple containing at least two samples, or one for the other types."
        )
    samples = arguments.samples(data, axis)
    count = _count(n_resamples, kind, [sample.shape[-1] for sample in samples])
    alternative = arguments.option("alternative", alternative, ALTERNATIVES)
    batch, source = arguments.batch_limit(batch), arguments.generator(rng, random_state)

    # As in jboot's own test, rounding to float32 must not break ties.
    single = all(sample.dtype == np.float32 for sample in samples)
    samples = [x.astype(float) if x.dtype == np.float32 else x for x in samples]
    call = _translated(samples, statistic, kind, vectorized, batch)
    result = own_test(
        call.data,
        call.statistic,
        key=arguments.next_key(source),
        kind=kind,
        n_resamples=count,
        alternative=alternative,
        batch_size=call.batch_size,
    )
    fields = result.estimate, result.p_value, result.replicates
    return PermutationTestResult(*(each.astype("f4" if single else "f8") for each in fields))


def _translated(
    samples: list[np.ndarray], statistic: Any, kind: str, vectorized: bool, batch: int | None
) -> translation.Call:
    if kind == "pairings":
        # SciPy reorders every sample. jboot holds the first in place, so that one is a spare.
        spared = [samples[0], *samples]
        return translation.as_function(spared, statistic, vectorized, batch, kind, slice(1, None))
    if builtin := translation.as_builtin(samples, statistic):
        return builtin
    used = slice(len(samples))
    samples = samples if len(samples) > 1 else [samples[0], -samples[0]]
    return translation.as_function(samples, statistic, vectorized, batch, kind, used)


def _count(n_resamples: Any, kind: str, lengths: list[int]) -> int:
    if n_resamples != np.inf:
        return arguments.integer("n_resamples", n_resamples, "a positive integer", 1)
    orders = sum(math.lgamma(n + 1) for n in lengths)
    log_total = {
        "independent": math.lgamma(sum(lengths) + 1) - orders,
        "samples": lengths[0] * math.lgamma(max(len(lengths), 2) + 1),
        "pairings": orders,
    }[kind]
    if log_total > math.log(checks.LARGEST_COUNT):
        raise ValueError(
            f"There are about 10^{log_total / math.log(10):.0f} arrangements, too many to list. "
            "Give n_resamples a finite value."
        )
    return checks.LARGEST_COUNT
