"""A built-in prepared for one sample: the work that all its replicates share."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, fused, namespace
from jboot.core.kernel import Kernel
from jboot.schemes.sampler import Sampler, Units


class Fit:
    """Values are flat vectors of offsets from `origin`.

    Keeping the two apart preserves a spread that is small beside the value itself. Arrays are
    float64 NumPy, or JAX if the data are traced. A subclass defines `weighted`, and overrides the
    rest where it has a faster way.

    Attributes:
        dtype: The precision of kernels.
        width: Array elements that `weighted` needs for each row.
        factorises: The order of any matrix that it factorises.
        probabilities: For each value, the probability of the quantile that it is, if they are.
    """

    origin: Array = 0.0
    width: int = 2
    factorises: int = 0
    probabilities: tuple[float, ...] = ()

    def __init__(self, n: int, dtype: np.dtype) -> None:
        self.n, self.dtype = n, dtype

    def weighted(self, rows: int) -> Callable[[Array], Array]:
        """The definition: a pytree function of `rows` weights, zero past the sample's end."""
        raise NotImplementedError

    def at(self, weights: Array) -> Array:
        return self.weighted(self.n)(weights)

    def estimate(self) -> Array:
        return self.at(np.ones(self.n, np.int32))

    def kernel(self, sampler: Sampler, platform: str, alone: bool) -> Kernel:
        """`alone` says that no other output shares the resamples, so any exact sampler will do."""
        sampler = sampler.padded()
        function = Partial(on_weights, self.narrow(self.weighted(sampler.n)), sampler)
        return self.sized(function, sampler)

    def linearised(self, rows: int) -> Callable[[Array], tuple[Array, Array]]:
        """Like `weighted`, and also the derivative of each value with respect to each weight."""
        raise NotImplementedError

    def kernels_with_errors(
        self, samplers: list[Sampler], units: Units, platform: str, alone: bool
    ) -> list[Kernel] | None:
        """For each sampler of units, values and standard errors, if faster than by `linearised`."""
        return None

    def kernel_on_values(self, sampler: Sampler) -> Kernel | None:
        """For a scheme that makes new values; None if the plain function is the only way."""
        return None

    def leave_out(self, units: Units) -> Array | None:
        """How the values change without each unit in turn; None if that has no closed form."""
        return None

    def sized(self, function: Callable[[Array], Array], sampler: Sampler) -> Kernel:
        elements = sampler.n * self.width
        return Kernel(
            function, elements * self.dtype.itemsize, 4 * elements, sampler.sorts, self.factorises
        )

    def narrow(self, tree: Any) -> Any:
        """The floating-point arrays of `tree`, in the precision of kernels."""

        def cast(leaf: Any) -> Any:
            is_float = hasattr(leaf, "dtype") and leaf.dtype.kind == "f"
            return leaf.astype(self.dtype, copy=False) if is_float else leaf

        return jax.tree.map(cast, tree)


@fused
def changes(values: Array, estimate: Array) -> Array:
    """Jackknife values less the estimate; zero where they differ only by rounding."""
    xp = namespace(values, estimate)
    change = values - estimate
    largest = xp.maximum(change.max(axis=0), -change.min(axis=0))
    return change * ~(largest <= 4 * xp.finfo(values.dtype).eps * xp.abs(estimate))


def on_weights(function: Callable[[Array], Array], sampler: Sampler, replicate: Array) -> Array:
    return function(sampler.weights(replicate))
