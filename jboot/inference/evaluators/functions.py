"""Deciding whether a user's function runs compiled or on the host."""

import dataclasses
import warnings
from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

from jboot.core.arrays import is_tracing
from jboot.core.warnings import PerformanceWarning, warn
from jboot.engine import Engine
from jboot.inference.evaluators.base import Evaluator
from jboot.inference.evaluators.compiled import CompiledEvaluator
from jboot.inference.evaluators.host import HostEvaluator, agree, probe_rows
from jboot.inputs import Data, Precision
from jboot.inputs.columns import Column
from jboot.stats.functions import Function

_NEEDS_VALUES = (jax.errors.JAXTypeError, jax.errors.JAXIndexError)
_MOST_REMEMBERED = 1024
_faithful: set[Hashable] = set()


def function_evaluator(statistic: Function, data: Data, engine: Engine) -> Evaluator:
    if is_tracing():
        return _under_a_trace(statistic, data, engine)
    if statistic.on_host:
        return HostEvaluator(statistic, data, engine)
    try:
        compiled = _compiled(statistic, data, engine)
    except Exception as error:  # NumPy, pandas and Python all refuse tracers in their own ways.
        failure = error
    else:
        if _is_faithful(compiled):
            return compiled
        _notify(statistic, "tracing it changes its value")
        return HostEvaluator(statistic, data, engine)

    _refuse_if_float32_only(statistic, data, engine, failure)
    try:
        evaluator = HostEvaluator(statistic, data, engine)
    except AttributeError as error:
        if error.name == "at":  # It was written for JAX arrays, so the real fault is the first.
            raise failure from None
        raise
    _notify(statistic, f"JAX cannot trace it ({type(failure).__name__})")
    return evaluator


def _under_a_trace(statistic: Function, data: Data, engine: Engine) -> Evaluator:
    refusal = TypeError(
        f"{statistic!r} runs on the host, which is impossible under jit, vmap, scan or grad. "
        "Write it with jax.numpy, or call jboot outside the transformation."
    )
    if statistic.on_host:
        raise refusal
    try:
        return CompiledEvaluator(statistic, data, engine)
    except _NEEDS_VALUES as error:
        raise refusal from error


def _compiled(statistic: Function, data: Data, engine: Engine) -> CompiledEvaluator:
    evaluator = CompiledEvaluator(statistic, data, engine)
    has_booleans = any(x.dtype == bool for sample in data.samples for x in sample.arrays)
    dtypes = (getattr(value, "dtype", None) for value in evaluator.function.program.values())
    if not (has_booleans and data.precision.dtype == np.float64 and np.float32 in dtypes):
        return evaluator

    # JAX averages booleans in float32 even under x64, so see if numbers serve as well.
    def as_number(column: Column) -> np.ndarray:
        return column.values.astype(float) if column.values.dtype == bool else column.values

    samples = [sample.map_arrays(as_number) for sample in data.samples]
    numeric = CompiledEvaluator(statistic, dataclasses.replace(data, samples=samples), engine)
    rows = probe_rows(data)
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
        compiled.function.program,
        type(statistic.function) if code is None else (code.co_code, code.co_names),
        tuple(holder.kind for argument in data.arguments for holder in argument.holders),
    )
    if identity in _faithful:
        return True
    probes = probe_rows(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            plain = HostEvaluator(statistic, data, compiled.engine)
            expected = np.stack([plain.estimate, *map(plain.at, probes)])
    except Exception:  # It is written for JAX arrays alone, and has no other meaning.
        return True
    faithful = agree(np.stack([compiled.estimate, *map(compiled.at, probes)]), expected)
    # Data on which the value never moves prove nothing about the next call's.
    if faithful and (np.ptp(expected, axis=0) > 0).all():
        if len(_faithful) >= _MOST_REMEMBERED:
            _faithful.clear()
        _faithful.add(identity)
    return faithful


def _refuse_if_float32_only(
    statistic: Function, data: Data, engine: Engine, failure: Exception
) -> None:
    if isinstance(failure, _NEEDS_VALUES) or not data.precision.x64:
        return
    single = Precision(np.dtype("f4"), x64=False, on_host=True)

    def narrowed(column: Column) -> np.ndarray:
        with single.context():
            return column.values.astype(jax.dtypes.canonicalize_dtype(column.values.dtype))

    try:
        CompiledEvaluator(
            statistic, Data([s.map_arrays(narrowed) for s in data.samples], single), engine
        )
    except Exception:
        return
    raise TypeError(
        f"{statistic!r} can only be traced in float32, and the data are computed in float64. "
        'If float32 is precise enough, pass the data with .astype("float32").'
    ) from failure


def _notify(statistic: Function, reason: str) -> None:
    warn(
        f"{statistic!r} runs in Python on each resample, because {reason}. A built-in from "
        "jboot.stats or a function written with jax.numpy is many times faster. To keep it on "
        "the host without this notice, wrap it in jboot.host.",
        PerformanceWarning,
    )
