"""What the main kernels compile to on an H100."""

import re

import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import schemes, stats
from tests.stats.cases import BUILTINS
from tests.support import skewed

N, B = 10_000, 10_000
X, Y = skewed(2 * N).astype("float32").reshape(2, N)
LABELS = np.arange(N) % 2000


def bootstrap(data, statistic, **options):
    return lambda: jboot.bootstrap(data, statistic, key=0, n_resamples=B, **options)


def built_in(name, **options):
    statistic, make, _ = BUILTINS[name]
    return bootstrap(tuple(a.astype("float32") for a in make(N)), statistic, **options)


FUSED = {
    "mean": bootstrap(X, stats.mean),
    "float64 mean": bootstrap(X.astype(float), stats.mean),
    "short mean": bootstrap(X[:1000], stats.mean),
    "var": bootstrap(X, stats.var),
    "ratio": bootstrap((X, Y), stats.ratio),
    "correlation": bootstrap((X, Y), stats.correlation),
    "studentized mean": bootstrap(X, stats.mean, studentize=True),
    "stratified mean": bootstrap(X, stats.mean, scheme=schemes.Stratified(LABELS % 7)),
    "cluster mean": bootstrap(X, stats.mean, scheme=schemes.Cluster(LABELS)),
    "block mean": bootstrap(X, stats.mean, scheme=schemes.CircularBlock(5)),
    "a user's mean": bootstrap(X, lambda x: jnp.exp(x).mean()),
    "a user's moments": bootstrap((X, Y), lambda x, y: jnp.corrcoef(x, y)[0, 1], paired=True),
}
ON_COUNTS = {
    **{name: built_in(name) for name in ("trimmed mean", "spearman", "auc", "ols", "logistic")},
    "many columns": built_in("mean of many columns"),
    "studentized ols": built_in("ols", studentize=True),
    "a user's product": bootstrap(np.outer(X, Y[:8]), lambda x: x.T @ x),
    "little bootstraps": lambda: jboot.little_bootstraps(skewed(10**6), stats.mean, key=0),
    "stream": lambda: jboot.stream([skewed(10**6)], stats.mean, key=0),
}


@pytest.mark.parametrize("name", FUSED)
def test_sums_draw_gather_and_reduce_without_storing_a_resample(name, on_an_h100):
    program = on_an_h100(FUSED[name])
    assert program.temporary_bytes < 200 * program.batch
    assert " while(" not in program.optimised
    assert program.launches < 12


@pytest.mark.parametrize("shape", [(10**6, 1), (N, 16)])
def test_a_long_sum_is_not_a_loop_over_its_pieces(shape, on_an_h100):
    x = skewed(np.prod(shape)).astype("float32").reshape(shape)
    program = on_an_h100(bootstrap(x, stats.var))
    assert program.temporary_bytes < min(program.footprint, 10**5) * program.batch
    assert " while(" not in program.optimised
    assert program.launches < 40


def test_a_median_draws_no_rows(on_an_h100):
    program = on_an_h100(bootstrap(X, stats.median))
    assert program.temporary_bytes < 400 * program.batch


@pytest.mark.parametrize("name", ON_COUNTS)
def test_the_rest_stay_within_their_budget_and_never_use_tf32(name, on_an_h100):
    program = on_an_h100(ON_COUNTS[name])
    assert program.temporary_bytes < 4 * program.footprint * program.batch < 16 * 2**30
    products = re.findall(r"stablehlo\.dot_general.*", program.lowered)
    assert products
    assert all("precision = [HIGHEST, HIGHEST]" in product for product in products)
