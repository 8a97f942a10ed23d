"""A binomial count, by inverting its distribution function."""

import math

import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, pad_rows, power_of_two
from jboot.core.trees import Value
from jboot.draws.stream import Stream


class Binomial(Value):
    """Needs x64. The counts left out of its table have a chance below 10⁻¹⁷ in all."""

    n: Array
    least: Array
    cdf: Array

    @classmethod
    def of(cls, n: int, p: float) -> "Binomial":
        reach = 9 * math.sqrt(n * p * (1 - p)) + 30
        counts = np.arange(max(int(n * p - reach), 0), min(int(n * p + reach), n))
        # Each probability as a multiple of the one before it.
        logs = np.append(0, np.cumsum(np.log((n - counts) / (counts + 1) * (p / (1 - p)))))
        cdf = np.cumsum(np.exp(logs - logs.max()))
        return cls(
            n, counts[0], pad_rows(cdf / cdf[-1], power_of_two(max(len(cdf), 2**12)), fill=1)
        )

    def draw(self, stream: Stream) -> Array:
        return self.least + jnp.searchsorted(self.cdf, stream.uniform())
