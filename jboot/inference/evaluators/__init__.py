"""An evaluator is a statistic bound to its data. There is one kind for each kind of statistic."""

from jboot.inference.evaluators.base import Evaluator
from jboot.inference.evaluators.choose import draws_rows_together, evaluator_for

__all__ = ["Evaluator", "draws_rows_together", "evaluator_for"]
