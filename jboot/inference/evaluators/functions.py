"""Deciding whether a user's function runs compiled or on the host."""

import functools
import itertools
import warnings
from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

from jboot.core.arrays import is_tracing
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.compiled import CompiledEvaluator, PaddedEvaluator
from jboot.inference.evaluators.host import HostEvaluator, agree
from jboot.inputs import Data, Precision
from jboot.inputs.columns import Column
from jboot.inputs.holders import NotNumeric, UsedAsNumbers
from jboot.inputs.samples import probe_rows
from jboot.stats.functions import Function, NeedsFloat32

_NEEDS_VALUES = (jax.errors.JAXTypeError, jax.errors.JAXIndexError)
_MOST_REMEMBERED = 1024
_FEW_SIZES = 8
_faithful: set[Hashable] = set()


def function_evaluator(statistic: Function, data: Data, setting: Setting) -> Evaluator:
    if is_tracing():
        return _under_a_trace(statistic, data, setting)
    if statistic.on_host:
        return HostEvaluator(statistic, data, setting)
    try:
        if statistic.takes_weights and setting.n_sizes > 1:
            padded = _compiled(PaddedEvaluator, statistic, data, setting)
            if _is_faithful(padded) and _ignores_padding(padded):
                return padded
        compiled = _compiled(CompiledEvaluator, statistic, data, setting)
    except Exception as error:  # NumPy, pandas and Python all refuse tracers in their own ways.
        failure = error
    else:
        if _is_faithful(compiled):
            if setting.n_sizes > _FEW_SIZES:
                _notify_of_sizes(statistic, setting)
            return compiled
        _notify(statistic, setting, "tracing it changes its value" + _hint(data))
        return HostEvaluator(statistic, data, setting)

    _refuse_if_float32_only(statistic, data, setting, failure)
    try:
        evaluator = HostEvaluator(statistic, data, setting)
    except Exception as error:
        _blame_text(statistic, data, failure, error)
        # It was written for JAX arrays, so the real fault is the first.
        if isinstance(error, AttributeError) and error.name == "at":
            raise failure from None
        raise
    _notify(statistic, setting, f"JAX cannot trace it ({type(failure).__name__})")
    return evaluator


def _under_a_trace(statistic: Function, data: Data, setting: Setting) -> Evaluator:
    refusal = TypeError(
        f"{statistic!r} runs on the host, which is impossible under jit, vmap, scan or grad. "
        "Write it with jax.numpy, or call jboot outside the transformation."
    )
    if statistic.on_host:
        raise refusal
    try:
        return CompiledEvaluator(statistic, data, setting)
    except _NEEDS_VALUES as error:
        raise refusal from error


def _compiled(
    kind: type[CompiledEvaluator], statistic: Function, data: Data, setting: Setting
) -> CompiledEvaluator:
    evaluator = kind(statistic, data, setting)
    has_booleans = any(x.dtype == bool for sample in data.samples for x in sample.arrays)
    dtypes = (getattr(value, "dtype", None) for value in evaluator.function.program.values())
    if not (has_booleans and data.precision.dtype == np.float64 and np.float32 in dtypes):
        return evaluator

    # JAX averages booleans in float32 even under x64, so see if numbers serve as well.
    def as_number(column: Column) -> np.ndarray:
        return column.values.astype(float) if column.values.dtype == bool else column.values

    samples = [sample.map_arrays(as_number) for sample in data.samples]
    numeric = kind(statistic, data.with_samples(samples), setting)
    rows = list(probe_rows(data.samples))
    if not agree(*(np.stack([e.at(r) for r in rows], dtype="f4") for e in (numeric, evaluator))):
        raise TypeError("JAX would average these booleans in float32")
    return numeric


def _is_faithful(compiled: CompiledEvaluator) -> bool:
    """Whether the traced function gives what plain calls on the user's own objects give.

    Tracing can succeed and change the meaning: `x.sort()` no longer sorts in place, a Series'
    `std` loses its n − 1, and NumPy's random numbers freeze. Resamples are compared as well as
    the data, which may happen to be sorted.
    """
    statistic, data = compiled.statistic, compiled.data
    code = getattr(statistic.function, "__code__", None)
    identity: Any = (
        type(compiled),
        compiled.function.program,
        type(statistic.function) if code is None else (code.co_code, code.co_names),
        tuple(holder.kind for argument in data.arguments for holder in argument.holders),
    )
    # A data frame's own rules, such as passing over NaN, can matter on some data and not others.
    if identity in _faithful and not any(identity[-1]):
        return True
    probes = list(itertools.islice(probe_rows(data.samples), 1 if identity in _faithful else None))
    try:
        with warnings.catch_warnings(action="ignore"):
            plain: Any = HostEvaluator(statistic, data, compiled.setting)
            expected = np.stack([plain.estimate, *map(plain.at, probes)])
    except Exception:  # It is written for JAX arrays alone, and has no other meaning.
        if type(compiled) is CompiledEvaluator:
            return True
        plain = CompiledEvaluator(statistic, data, compiled.setting)
        expected = np.stack([plain.estimate, *map(plain.at, probes)])
    # NumPy orders ties as it likes, and solvers magnify rounding. But the changes that tracing
    # makes to a function of bare arrays are gross, unlike a data frame's n − 1.
    found = np.stack([compiled.estimate, *map(compiled.at, probes)])
    faithful = agree(found, expected, roughly=not any(identity[-1]))
    # Data on which the value never moves prove nothing about the next call's.
    if faithful and (np.ptp(expected, axis=0) > 0).all():
        if len(_faithful) >= _MOST_REMEMBERED:
            _faithful.clear()
        _faithful.add(identity)
    return faithful


def _ignores_padding(padded: CompiledEvaluator) -> bool:
    """Whether the estimate is the same with the lowest, middle and highest values as padding."""
    assert isinstance(padded, PaddedEvaluator)
    fills = (functools.partial(np.quantile, q=q, method="lower") for q in (0, 0.5, 1))
    low, middle, high = (padded.estimate_with(fill)[None] for fill in fills)
    return agree(low, middle) and agree(high, middle)


def _refuse_if_float32_only(
    statistic: Function, data: Data, setting: Setting, failure: Exception
) -> None:
    if isinstance(failure, _NEEDS_VALUES) or not data.precision.x64:
        return
    single = Precision(np.dtype("f4"), x64=False, on_host=True)

    def narrowed(column: Column) -> np.ndarray:
        with single.context():
            return column.values.astype(jax.dtypes.canonicalize_dtype(column.values.dtype))

    try:
        CompiledEvaluator(
            statistic, Data([s.map_arrays(narrowed) for s in data.samples], single), setting
        )
    except Exception:
        return
    raise NeedsFloat32(
        f"{statistic!r} can only be traced in float32, and the data are computed in float64. "
        'If float32 is precise enough, pass the data with .astype("float32").'
    ) from failure


def _blame_text(statistic: Function, data: Data, traced: Exception, plain: Exception) -> None:
    """If both ways of calling failed over text or dates, say which column holds them."""
    lacks_method = isinstance(plain, AttributeError) and hasattr(np.ndarray, plain.name or "")
    from_frames = type(plain).__module__.startswith(("polars", "pyarrow"))
    if not (isinstance(plain, TypeError) or lacks_method or from_frames):
        return
    cause = str(traced)
    if NotNumeric.__name__ in cause:  # JAX refused it as an argument, by its type alone.
        cause = "; ".join(column.not_numbers for column in data.other_columns)
    elif not isinstance(traced, UsedAsNumbers):
        return
    raise TypeError(
        f"{statistic!r} needs numbers, but {cause}. Convert it first. ({plain!s:.200})"
    ) from plain


def _hint(data: Data) -> str:
    in_frames = any(holder.kind for argument in data.arguments for holder in argument.holders)
    return " (give std and var their ddof, which differs between JAX and data frames)" * in_frames


def _notify(statistic: Function, setting: Setting, reason: str) -> None:
    setting.notice(
        "host",
        f"{statistic!r} runs in Python on each resample, because {reason}. A built-in from "
        "jboot.stats or a function written with jax.numpy is many times faster. To keep it on "
        "the host without this notice, wrap it in jboot.host.",
    )


def _notify_of_sizes(statistic: Function, setting: Setting) -> None:
    setting.notice(
        "sizes",
        f"The groups have {setting.n_sizes:,} different sizes, and {statistic!r} will be compiled "
        f"for each, which takes about {0.4 * setting.n_sizes:,.0f} s. A built-in does not need "
        "that, nor does a jboot.weighted function that ignores rows of weight zero.",
    )
