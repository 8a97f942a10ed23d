"""Schemes that give rows continuous weights."""

import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jboot.core.arrays import Array, namespace
from jboot.core.kernel import Kernel
from jboot.core.trees import Value
from jboot.draws import Stream, words
from jboot.draws.counts import unit_poisson
from jboot.schemes.base import WITH_JACKKNIFE, Bound, Request, Scheme
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler, product_sums, stream_of


class Bayesian(Scheme, Value):
    """Weights from a flat Dirichlet law, scaled to sum to n (Rubin 1981).

    The replicates are draws from a posterior, so the percentile interval is a credible interval.
    No row ever has weight zero, which suits rare categories. It needs a built-in or a `weighted`
    function.

    >>> jboot.weights(4, key=0, n_resamples=2, scheme=schemes.Bayesian()).sum(axis=1)
    array([4., 4.])
    """

    def bind(self, request: Request) -> Bound:
        return Bound(_Exponential(request.sample.n, request.seed, request.sample.n))


class Poisson(Scheme, Value):
    """Independent Poisson(1) counts, scaled to sum to n (Hanley and MacGibbon 2006).

    Unscaled, a sum would vary with the random total as well as with the data. Counts that are all
    zero are drawn again. It needs a built-in or a `weighted` function.

    >>> jboot.weights(4, key=0, n_resamples=2, scheme=schemes.Poisson()).sum(axis=1)
    array([4., 4.])
    """

    methods: ClassVar = WITH_JACKKNIFE

    def bind(self, request: Request) -> Bound:
        return Bound(_PoissonCounts(request.sample.n, request.seed, request.sample.n))


class _Scaled(Sampler):
    seed: Array
    rows: Array

    def with_capacity(self, rows: int) -> Self:
        return dataclasses.replace(self, n=rows)

    def weights(self, replicate: Array) -> Array:
        raw = self.unscaled(stream_of(self.seed, replicate))
        return raw * (jnp.asarray(self.rows, raw.dtype) / raw.sum())

    def unscaled(self, stream: Stream) -> Array:
        raise NotImplementedError

    def sums(self, table: Array, platform: str) -> Kernel:
        """The weights are scaled after the product, which also gives their total."""
        with_ones = namespace(table).column_stack([table, np.ones(self.n, table.dtype)])
        kernel = product_sums(self.padded(), with_ones, platform, _unscaled)
        return kernel._replace(function=Partial(_scale_sums, kernel.function, self.rows))

    def _bits(self, stream: Stream) -> Array:
        return words.high(stream.words(jnp.arange(self.n, dtype=jnp.uint32)))

    def _without_padding(self, weights: Array) -> Array:
        return jnp.where(jnp.arange(self.n, dtype=jnp.int32) < self.rows, weights, 0)


def _unscaled(sampler: _Scaled, replicate: Array) -> Array:
    return sampler.unscaled(stream_of(sampler.seed, replicate))


def _scale_sums(raw_sums: Any, n: Array, replicate: Array) -> tuple[Array, Array]:
    sums, _ = raw_sums(replicate)
    n = jnp.asarray(n, sums.dtype)
    return sums[:-1] * (n / sums[-1]), n


class _Exponential(_Scaled):
    def unscaled(self, stream: Stream) -> Array:
        # A logarithm is five times faster in float32, and a weight needs no more than 7 digits.
        uniform = (self._bits(stream).astype(jnp.float32) + 0.5) * 2.0**-32
        return self._without_padding(-jnp.log(jnp.minimum(uniform, 1 - 2.0**-24))).astype(float)


class _PoissonCounts(_Scaled):
    def textbook(self) -> IndependentRows:
        return IndependentRows.of(self.n, self.seed)

    def unscaled(self, stream: Stream) -> Array:
        def counts(attempt: Array) -> Array:
            return self._without_padding(unit_poisson(self._bits(stream.child(attempt))))

        # With more rows than this, all zeros have a chance below 10⁻²⁷.
        if self.n > 64:
            return counts(0).astype(float)
        attempt = lax.while_loop(lambda i: ~counts(i).any(), lambda i: i + 1, jnp.uint32(0))
        return counts(attempt).astype(float)
