"""Resampling from a kernel density estimate."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, constant, magnitude, matmul, namespace, safe_sqrt, take
from jboot.core.trees import Value, static
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.sampler import ValueSampler, stream_of


class Smoothed(Scheme, Value):
    """Resample rows and add normal noise (Silverman and Young 1987).

    For statistics that depend on the density near a point, such as the median of a small sample.
    Every numeric column except booleans is smoothed, with noise as correlated as the columns are.

    Args:
        bandwidth: The noise's standard deviation in the data's units: a number, or one for each
            of the d smoothed columns. By default 0.9 × min(sd, IQR / 1.34) × n^(−1/(d + 4)).
        shrink: Pull values towards their mean, so that the noise does not raise their variance.

    >>> drawn = jboot.resamples([1, 2, 3], key=0, n_resamples=5, scheme=schemes.Smoothed())
    >>> len(np.unique(drawn))
    15
    """

    bandwidth: Any = None
    shrink: bool = static(default=True)
    reads_values: ClassVar = True

    def __repr__(self) -> str:
        return settings(self, bandwidth=self.bandwidth, shrink=self.shrink)

    def bind(self, request: Request) -> Bound:
        x = request.sample.matrix("Smoothed", strict=False, booleans=False)
        xp, (n, d) = namespace(x, self.bandwidth), x.shape
        mean = x.mean(axis=0)
        scale = magnitude(x - mean, axis=0)
        z = (x - mean) / scale
        sd = safe_sqrt((z * z).mean(axis=0))
        if self.bandwidth is None:
            low, high = xp.quantile(z, xp.asarray([0.25, 0.75]), axis=0)
            spread = xp.where(high > low, xp.minimum(sd, (high - low) / 1.34), sd)
            bandwidth = 0.9 * n ** (-1 / (d + 4)) * spread * scale
        else:
            bandwidth = _checked(xp.asarray(self.bandwidth, x.dtype), d)

        # A square root of the correlation matrix, which may be singular.
        standard = constant(z / xp.where(sd == 0, 1, sd))
        values, vectors = xp.linalg.eigh(matmul(standard.T, standard) / n)
        mixing = matmul(vectors * xp.sqrt(xp.maximum(values, 0)), vectors.T) * bandwidth
        kept = 1 / xp.hypot(1, bandwidth / scale / xp.where(sd == 0, 1, sd)) if self.shrink else 1
        arrays = (mean, mixing * kept, xp.zeros(d) + kept)
        sampler = _Noisy(n, request.seed, *(a.astype(request.precision.dtype) for a in arrays))
        return Bound(sampler, {"bandwidth": bandwidth[0]} if d == 1 else {})


def _checked(bandwidth: Array, d: int) -> Array:
    negative = (
        isinstance(bandwidth, np.ndarray) and not (np.isfinite(bandwidth) & (bandwidth >= 0)).all()
    )
    if negative or bandwidth.shape not in [(), (d,)]:
        raise ValueError(
            f"bandwidth must be a number that is not negative, or {d} of them, not {bandwidth}."
        )
    return namespace(bandwidth).broadcast_to(bandwidth, (d,))


class _Noisy(ValueSampler):
    seed: Array
    mean: Array
    mixing: Array
    kept: Array

    def indices(self, replicate: Array) -> Array:
        return stream_of(self.seed, replicate).child(0).integers(self.n, self.n)

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        rows, dtype = self.indices(replicate), self.mean.dtype
        normal = stream_of(self.seed, replicate).child(1).normal((self.n, len(self.mean)), dtype)
        noise, start, smoothed = matmul(normal, self.mixing), 0, []
        for drawn in (take(array, rows) for array in arrays):
            if drawn.dtype != jnp.bool_:
                flat = drawn.reshape(self.n, -1).astype(dtype)
                part = slice(start, start := start + flat.shape[1])
                flat += (self.kept[part] - 1) * (flat - self.mean[part]) + noise[:, part]
                drawn = flat.reshape(drawn.shape)
            smoothed.append(drawn)
        return smoothed
