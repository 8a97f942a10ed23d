"""Fast, exact bootstrap resampling on JAX."""

from jboot import schemes, stats
from jboot.core.warnings import BootstrapWarning, PerformanceWarning
from jboot.draws import Stream
from jboot.inference.about import Status
from jboot.inference.bootstrap import bootstrap
from jboot.inference.inspection import indices, resamples, weights
from jboot.inference.intervals import Interval
from jboot.inference.result import Result
from jboot.stats.functions import host, weighted

__all__ = [
    "BootstrapWarning",
    "Interval",
    "PerformanceWarning",
    "Result",
    "Status",
    "Stream",
    "bootstrap",
    "host",
    "indices",
    "resamples",
    "schemes",
    "stats",
    "weighted",
    "weights",
]
