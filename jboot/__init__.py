"""Fast, exact bootstrap resampling on JAX."""

from jboot import ensemble, schemes, scipy, stats
from jboot.core.warnings import BootstrapWarning, PerformanceWarning
from jboot.draws import Stream
from jboot.inference.abc import abc_interval
from jboot.inference.about import Status
from jboot.inference.bootstrap import bootstrap
from jboot.inference.calibrated import calibrated_interval
from jboot.inference.hypothesis.permutation import permutation_test
from jboot.inference.hypothesis.permutation_result import PermutationResult
from jboot.inference.hypothesis.wild_cluster import wild_cluster_test
from jboot.inference.hypothesis.wild_cluster_result import WildClusterResult
from jboot.inference.inspection import indices, resamples, weights
from jboot.inference.intervals import Interval
from jboot.inference.jackknife import JackknifeResult, jackknife
from jboot.inference.result import Result
from jboot.inference.simulation.coverage import coverage
from jboot.inference.simulation.coverage_result import CoverageResult
from jboot.inference.simulation.power import PowerResult, power
from jboot.large.little import little_bootstraps
from jboot.large.little_result import LittleResult
from jboot.large.running import RunningSums
from jboot.large.stream import stream
from jboot.stats.functions import from_sums, host, weighted

__version__ = "0.2.0"

__all__ = [
    "BootstrapWarning",
    "CoverageResult",
    "Interval",
    "JackknifeResult",
    "LittleResult",
    "PerformanceWarning",
    "PermutationResult",
    "PowerResult",
    "Result",
    "RunningSums",
    "Status",
    "Stream",
    "WildClusterResult",
    "abc_interval",
    "bootstrap",
    "calibrated_interval",
    "coverage",
    "ensemble",
    "from_sums",
    "host",
    "indices",
    "jackknife",
    "little_bootstraps",
    "permutation_test",
    "power",
    "resamples",
    "schemes",
    "scipy",
    "stats",
    "stream",
    "weighted",
    "weights",
    "wild_cluster_test",
]
