"""jboot's warning categories."""

import inspect
import warnings


class BootstrapWarning(UserWarning):
    """The answer was computed, but there is a statistical reason to doubt it."""


class PerformanceWarning(UserWarning):
    """The answer is right, and there is a much faster way to get it."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn, pointing at the first caller outside jboot."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "jboot":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
