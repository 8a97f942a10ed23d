"""Confidence limits. Each method maps tail probabilities p to the limits with that much below.

The formulas are those of Davison and Hinkley (1997), "Bootstrap Methods and their Application",
chapter 5.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from jax import lax

from jboot.core.arrays import Array, namespace
from jboot.inference.distribution import Distribution


class Interval(NamedTuple):
    """Confidence limits, each shaped like the estimate."""

    low: Any
    high: Any


def percentile(replicates: Distribution, acceleration: Array, p: Array) -> Array:
    return replicates.quantile(p)


def basic(replicates: Distribution, acceleration: Array, p: Array) -> Array:
    return 2 * replicates.estimate - replicates.quantile(1 - p)


def normal(replicates: Distribution, acceleration: Array, p: Array) -> Array:
    centre = 2 * replicates.estimate - replicates.mean
    return centre + normal_quantile(p) * replicates.standard_error


def bc(replicates: Distribution, acceleration: Array, p: Array) -> Array:
    return bca(replicates, 0.0, p)


def bca(replicates: Distribution, acceleration: Array, p: Array) -> Array:
    xp = replicates.xp
    # An estimate beyond every replicate counts as half a replicate in, which keeps z₀ finite.
    margin = 0.5 / xp.maximum(replicates.count, 1)
    z0 = normal_quantile(xp.clip(replicates.share_below(replicates.estimate), margin, 1 - margin))
    z = z0 + normal_quantile(p)
    # Past the pole at a·z = 1 the formula would jump to the other tail.
    return replicates.quantile(normal_cdf(z0 + z / xp.maximum(1 - acceleration * z, 1e-3)))


METHODS: dict[str, Callable[[Distribution, Array, Array], Array]] = {
    method.__name__: method for method in (percentile, basic, normal, bc, bca)
}
TITLES = {"bc": "BC", "bca": "BCa"}

# The standard library's, since importing SciPy's takes longer than a first bootstrap.
_host_quantile = np.vectorize(NormalDist().inv_cdf, otypes=[float])
_host_erfc = np.vectorize(math.erfc, otypes=[float])


def normal_quantile(p: Array) -> Array:
    return _host_quantile(p) if namespace(p) is np else math.sqrt(2) * lax.erf_inv(2 * p - 1)


def normal_cdf(z: Array) -> Array:
    return (_host_erfc if namespace(z) is np else lax.erfc)(-z / math.sqrt(2)) / 2
