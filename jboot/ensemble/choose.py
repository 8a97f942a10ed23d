"""From what a user passes as a learner to its fitter."""

from typing import Any

from jboot.core.warnings import PerformanceWarning, warn
from jboot.ensemble.compiled import CompiledFitter
from jboot.ensemble.fitters import Fitter
from jboot.ensemble.hosted import HostFitter, ScikitFitter
from jboot.ensemble.learners import Learner, OwnLearner
from jboot.ensemble.problem import Problem
from jboot.schemes.sampler import Sampler
from jboot.stats.functions import Function

FITTERS = {"compiled": CompiledFitter, "host": HostFitter, "scikit-learn": ScikitFitter}


def task_of(learner: Any, task: str | None) -> str:
    """Regression, unless the learner or the user says otherwise."""
    own = getattr(learner, "task", None)
    if hasattr(learner, "get_params"):
        from sklearn.base import is_classifier

        own = "classification" if is_classifier(learner) else "regression"
    if own and task and own != str(task).lower():
        raise ValueError(f"{learner!r} is for {own}, so it cannot take task={task!r}.")
    return own or task or "regression"


def fitter_for(learner: Any, problem: Problem, sampler: Sampler) -> Fitter:
    settings = problem.classes, problem.data.precision, problem.job.engine
    if isinstance(learner, type):
        raise TypeError(f"The learner must be an instance, such as {learner.__name__}().")
    if hasattr(learner, "get_params"):
        return ScikitFitter(learner, *settings)
    learner = Learner(*learner) if type(learner) is tuple and len(learner) == 2 else learner
    if not all(callable(getattr(learner, name, None)) for name in Learner._fields):
        raise TypeError(
            "A learner is a pair of functions, fit(key, X, y, weights) and predict(parameters, X); "
            f"one of jboot's, such as Ridge(); or a scikit-learn estimator. It is not {learner!r}."
        )
    if any(isinstance(f, Function) and f.on_host for f in (learner.fit, learner.predict)):
        return HostFitter(learner, *settings)
    compiled = CompiledFitter(learner, *settings)
    try:
        compiled.trace_fit(problem, sampler)
    except Exception as error:  # NumPy and Python refuse tracers in their own ways.
        if isinstance(learner, OwnLearner):
            raise
        host = HostFitter(learner, *settings)
        # A fault in the learner itself surfaces here.
        host.predict(host.fit(problem, sampler, range(1)), range(1), problem.X)
        warn(
            f"JAX cannot trace this learner ({type(error).__name__}), so it runs in Python. To "
            "keep it there without this notice, wrap its fit in jboot.host.",
            PerformanceWarning,
        )
        return host
    return compiled
