"""The samplers that draw nothing: the original rows, and the jackknife's deletions."""

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, bucket, ceil_div, is_tracing, pad_rows, take
from jboot.core.trees import static
from jboot.schemes.sampler import Sampler, Weigher

# The jackknife leaves out single rows while that touches at most this many values. Beyond, it
# leaves out groups: with G of them, the acceleration has an error near 0.4 / G.
_BUDGET = 10**6
_FEWEST_GROUPS = 100


class Original(Sampler):
    """Every replicate is the sample itself."""

    def indices(self, replicate: Array) -> Array:
        return jnp.arange(self.n, dtype=jnp.int32)

    def weights(self, replicate: Array) -> Array:
        return jnp.ones(self.n, jnp.int32)

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        return arrays


class Deletions(Sampler):
    """Replicate g leaves out the g-th run of `run` rows in `order`.

    The last run overlaps the one before it, so that all have one length and every row is in one.
    """

    order: Array
    run: int = static()

    @classmethod
    def of(cls, n: int) -> "Deletions":
        run = ceil_div(n, max(_BUDGET // n, _FEWEST_GROUPS))
        # A frozen generator: the groups must not depend on the key or on NumPy's version.
        order = np.arange(n) if run == 1 else np.random.RandomState(0x6A61636B).permutation(n)
        return cls(n, order.astype(np.int32), run)

    @property
    def count(self) -> int:
        return ceil_div(self.n, self.run)

    @property
    def size(self) -> int:
        return self.n - self.run

    def indices(self, replicate: Array) -> Array:
        kept = jnp.arange(self.size, dtype=jnp.int32)
        start = _start(replicate, self.run, self.n)
        places = jnp.where(kept < start, kept, kept + self.run)
        return places if self.run == 1 else take(self.order, places)

    def weights(self, replicate: Array) -> Array:
        places = jnp.zeros(self.n, jnp.int32).at[self.order].set(np.arange(self.n, dtype=np.int32))
        return _kept(places, self.run, self.n, replicate)

    def weigher(self) -> Weigher:
        rows = self.n if is_tracing() else bucket(self.n)
        places = pad_rows(np.argsort(self.order).astype(np.int32), rows, fill=-1)
        return Weigher(Partial(_kept, places, self.run, self.n), rows)


def _start(replicate: Array, run: Array, n: Array) -> Array:
    return jnp.minimum(replicate * run, n - run).astype(jnp.int32)


def _kept(places: Array, run: Array, n: Array, replicate: Array) -> Array:
    start = _start(replicate, run, n)
    return ((places >= 0) & ((places < start) | (places >= start + run))).astype(jnp.int32)
