"""The normal law, for NumPy and JAX alike."""

import math
from statistics import NormalDist

import numpy as np
from jax import lax

from jboot.core.arrays import Array, namespace

# The standard library's, since importing SciPy's takes longer than a first bootstrap.
_host_quantile = np.vectorize(NormalDist().inv_cdf, otypes=[float])
_host_erfc = np.vectorize(math.erfc, otypes=[float])


def normal_quantile(p: Array) -> Array:
    return _host_quantile(p) if namespace(p) is np else math.sqrt(2) * lax.erf_inv(2 * p - 1)


def normal_cdf(z: Array) -> Array:
    return (_host_erfc if namespace(z) is np else lax.erfc)(-z / math.sqrt(2)) / 2
