"""From what a user passes as `statistic` to its evaluator."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jboot import stats
from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.builtin import BuiltinEvaluator
from jboot.inference.evaluators.difference import DifferenceEvaluator, halves
from jboot.inference.evaluators.functions import function_evaluator
from jboot.inference.evaluators.scores import ScoresEvaluator
from jboot.inference.evaluators.several import SeveralEvaluator
from jboot.inference.evaluators.two_values import TwoValuesEvaluator
from jboot.inputs import Data
from jboot.stats.base import Builtin, Scored
from jboot.stats.differences import Difference
from jboot.stats.functions import NeedsFloat32, as_function

_TWINS = {
    id(getattr(module, name)): getattr(stats, name)
    for module in (np, jnp)
    for name in ("mean", "median", "std", "sum", "var")
}


def evaluator_for(statistic: Any, data: Data, setting: Setting) -> Evaluator:
    if isinstance(statistic, dict):
        if not statistic:
            raise ValueError("The dict of statistics is empty.")
        each = setting.shared() if len(statistic) > 1 else setting
        parts = {name: evaluator_for(part, data, each) for name, part in statistic.items()}
        return SeveralEvaluator(parts, data, setting)
    if isinstance(statistic, Difference):
        return _difference(statistic, data, setting)
    # On a matrix NumPy's functions reduce over everything, and the built-ins by column.
    if all(argument.is_vector for argument in data.arguments):
        statistic = builtin_twin(statistic)
    if isinstance(statistic, Scored) and setting.pairs_anew:
        return ScoresEvaluator(statistic, data, setting)
    if isinstance(statistic, Builtin):
        shortcut = TwoValuesEvaluator.if_suited(statistic, data, setting)
        return shortcut or BuiltinEvaluator(statistic, data, setting)
    return function_evaluator(as_function(statistic), data, setting)


def widest_evaluator(statistic: Any, data: Data, setting: Setting) -> tuple[Data, Evaluator]:
    """On the data in float64, unless the statistic only works in their own precision."""
    try:
        return (wide := data.widened()), evaluator_for(statistic, wide, setting)
    except NeedsFloat32:
        if data.precision.dtype == np.float64:
            raise
        return data, evaluator_for(statistic, data, setting)


def builtin_twin(statistic: Any) -> Any:
    """The built-in that means the same on a vector, or else the statistic itself."""
    return _TWINS.get(id(statistic), statistic)


def draws_rows_together(statistic: Any) -> bool:
    """Whether the statistic only makes sense on paired rows."""
    if isinstance(statistic, dict):
        return any(map(draws_rows_together, statistic.values()))
    return isinstance(statistic, Builtin) and len(statistic.parameters) > 1


def _difference(statistic: Difference, data: Data, setting: Setting) -> Evaluator:
    if len(data.arguments) != 2:
        raise TypeError(
            f"{statistic!r} compares two samples, given as a tuple (a, b), but the data have "
            f"{len(data.arguments)} member(s)."
        )
    each = setting.shared() if len(data.samples) == 1 else setting
    a, b = (evaluator_for(statistic.statistic, half, each) for half in halves(data))
    return DifferenceEvaluator(statistic, a, b, data, setting)
