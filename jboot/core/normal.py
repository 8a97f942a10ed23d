"""The normal law, for NumPy and JAX alike."""

import math
from statistics import NormalDist

import numpy as np
from jax import lax

from jboot.core.arrays import Array, namespace

# The standard library's, since importing SciPy's takes longer than a first bootstrap.
_host_quantile = np.frompyfunc(NormalDist().inv_cdf, 1, 1)
_host_erfc = np.frompyfunc(math.erfc, 1, 1)


def normal_quantile(p: Array) -> Array:
    if namespace(p) is np:
        return np.asarray(_host_quantile(p), float)
    return math.sqrt(2) * lax.erf_inv(2 * p - 1)


def normal_cdf(z: Array) -> Array:
    scaled = z * -math.sqrt(0.5)
    return (np.asarray(_host_erfc(scaled), float) if namespace(z) is np else lax.erfc(scaled)) / 2
