"""The one place that batches, spreads work over cores and shows progress."""

from jboot.engine.engine import Engine

__all__ = ["Engine"]
