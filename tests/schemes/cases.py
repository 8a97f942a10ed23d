"""Every scheme, set up for samples of N rows."""

import jax
import jax.numpy as jnp
import numpy as np

from jboot import schemes

N = 60
STRATA = np.random.default_rng(0).permutation(np.repeat(["b", "c", "a"], [6, 24, 30]))
CLUSTERS = np.random.default_rng(1).permutation(np.repeat(np.arange(24), [1, 2, 3, 4] * 6))


class Halves(schemes.Scheme):
    def indices(self, stream, n):
        return stream.integers(n // 2, n) + jnp.arange(n) % 2 * (n // 2)


class UniformWeights(schemes.Scheme):
    def weights(self, stream, n):
        return 2 * stream.uniform(n)


class Jitter(schemes.Scheme):
    def resample(self, stream, x):
        return x + 0.1 * stream.normal(x.shape)


def lognormal(key, x):
    noise = jax.random.normal(key, x.shape, jnp.float32)
    return jnp.exp(jnp.log(x).mean() + jnp.log(x).std() * noise)


FIXED_ROWS = {
    "iid": schemes.IID(),
    "stratified": schemes.Stratified(STRATA),
    "stratified textbook": schemes.Stratified(STRATA, bootknife=False),
    "equal clusters": schemes.Cluster(np.arange(N) % 20),
    "moving": schemes.MovingBlock(7),
    "circular": schemes.CircularBlock(7),
    "stationary": schemes.StationaryBlock(4.5),
    "balanced": schemes.Balanced(),
    "m out of n": schemes.MOutOfN(45),
    "subsample": schemes.Subsample(45),
    "own indices": Halves(),
}
VARYING_ROWS = {
    "clusters": schemes.Cluster(CLUSTERS),
    "clusters in strata": schemes.Cluster(CLUSTERS, strata=CLUSTERS % 3),
}
WEIGHTS = {
    "bayesian": schemes.Bayesian(),
    "poisson": schemes.Poisson(),
    "own weights": UniformWeights(),
}
VALUES = {
    "smoothed": schemes.Smoothed(),
    "parametric": schemes.Parametric(lognormal),
    "residual": schemes.Residual(),
    "wild": schemes.Wild("mammen"),
    "wild clusters": schemes.Wild("webb", clusters=CLUSTERS),
    "sieve": schemes.Sieve(2),
    "own values": Jitter(),
}
ROWS = FIXED_ROWS | VARYING_ROWS
SCHEMES = ROWS | WEIGHTS | VALUES
