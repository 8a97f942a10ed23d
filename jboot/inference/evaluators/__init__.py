"""An evaluator is a statistic bound to its data. There is one kind for each kind of statistic."""

from jboot.inference.evaluators.base import Evaluator, Setting
from jboot.inference.evaluators.choose import draws_rows_together, evaluator_for

__all__ = ["Evaluator", "Setting", "draws_rows_together", "evaluator_for"]
