"""A plain JAX function on resamples whose size varies, as with unequal clusters."""

import functools
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array
from jboot.core.kernel import Kernel
from jboot.core.layout import ravel
from jboot.core.warnings import PerformanceWarning, warn
from jboot.schemes.sampler import Sampler

if TYPE_CHECKING:
    from jboot.inference.evaluators.compiled import CompiledEvaluator

_TOPIC = "ragged"


def replicates(
    evaluator: "CompiledEvaluator", samplers: Sequence[Sampler], numbers: range
) -> Array:
    """One call for each resample: by NumPy if the function allows, or compiled for its size."""
    evaluate = functools.partial(_by_numpy if _is_numpy(evaluator) else _compiled, evaluator)
    if evaluator.setting.is_first(_TOPIC):
        _give_notice(evaluator, evaluate, samplers, numbers)

    def each(outlines: list[np.ndarray]) -> Iterator[np.ndarray]:
        for outline in zip(*outlines, strict=True):
            rows = [sampler.expand(part) for sampler, part in zip(samplers, outline, strict=True)]
            yield evaluate(
                [[x[r] for x in xs] for xs, r in zip(evaluator.arrays, rows, strict=True)]
            )[None]

    n = sum(sampler.n for sampler in samplers)
    return evaluator.engine.run_on_host(
        Kernel(Partial(_outlines, list(samplers)), 16 * n, n), numbers, each
    )


def _is_numpy(evaluator: "CompiledEvaluator") -> bool:
    """Whether the function, like `lambda x: x.mean()`, never enters JAX when given NumPy arrays."""
    copies = jax.tree.map(np.array, evaluator.arrays)
    try:
        output = evaluator.statistic(*evaluator.data.for_jax(copies))
    except Exception:  # It is written for JAX arrays alone.
        return False
    return not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(output))


def _by_numpy(evaluator: "CompiledEvaluator", arrays: list[list[np.ndarray]]) -> np.ndarray:
    output = evaluator.statistic(*evaluator.data.for_jax(arrays))
    return np.asarray(ravel(output, evaluator.data.precision.dtype))


def _compiled(evaluator: "CompiledEvaluator", arrays: list[list[np.ndarray]]) -> np.ndarray:
    return np.asarray(evaluator.traced(arrays).compiled(arrays))


def _give_notice(
    evaluator: "CompiledEvaluator", evaluate: Any, samplers: Sequence[Sampler], numbers: range
) -> None:
    cost = "That needs no compiling, since it also works on NumPy arrays."
    if evaluate.func is _compiled:
        n = sum(sampler.n for sampler in samplers)
        sizes = evaluator.engine.run(Kernel(Partial(_sizes, list(samplers)), 8 * n, n), numbers)
        distinct, start = len(np.unique(np.stack(sizes, axis=1), axis=0)), time.monotonic()
        evaluate(evaluator.arrays)
        seconds = distinct * max(time.monotonic() - start, 0.03)
        cost = f"It will be compiled for each of {distinct:,} sizes, in about {seconds:,.0f} s."
    warn(
        f"Resamples vary in size, so {evaluator.statistic!r} is called on one at a time. {cost} "
        "A built-in or a jboot.weighted function compiles once, and is much faster.",
        PerformanceWarning,
    )


def _outlines(samplers: list[Sampler], replicate: Array) -> list[Array]:
    return [sampler.outline(replicate) for sampler in samplers]


def _sizes(samplers: list[Sampler], replicate: Array) -> list[Array]:
    return [sampler.weights(replicate).sum() for sampler in samplers]
