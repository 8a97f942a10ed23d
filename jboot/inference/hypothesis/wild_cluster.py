"""The restricted wild cluster bootstrap for one coefficient of a linear regression.

The algebra follows Roodman, MacKinnon, Nielsen and Webb (2019), "Fast and wild". A replicate
needs only sums by cluster, and is linear in the null value, so one run serves every null.
"""

import numbers
from typing import Any

import jax.numpy as jnp
import numpy as np

from jboot import stats
from jboot.core import checks
from jboot.core.arrays import (
    Array,
    bucket,
    is_traced,
    is_tracing,
    matmul,
    namespace,
    pad_rows,
    row_dots,
    rows_contiguous,
    stored,
    take,
    widest_precision,
)
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout
from jboot.core.linear import Basis
from jboot.core.segments import segment_sum
from jboot.core.trees import Value, static
from jboot.draws import seed_for
from jboot.inference.about import About
from jboot.inference.hypothesis.wild_cluster_result import WildClusterResult
from jboot.inference.intervals import Sides
from jboot.inference.job import Job
from jboot.inputs import Sample
from jboot.inputs.labels import Labels
from jboot.schemes import Cluster
from jboot.schemes.cluster import clusters_of
from jboot.schemes.regression import EQUALLY_LIKELY
from jboot.schemes.sampler import stream_of


def wild_cluster_test(
    X: Any,
    y: Any,
    clusters: Any,
    *,
    coefficient: int | str,
    key: Any,
    n_resamples: int = 9999,
    null: float = 0.0,
    alternative: str = "two-sided",
    distribution: str = "rademacher",
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> WildClusterResult:
    """Test a least-squares coefficient when errors are dependent within few or uneven clusters.

    The model is refitted with the coefficient held at `null`, each cluster's residuals are
    multiplied by a random number, and the CR1 t statistic is recomputed (Cameron, Gelbach and
    Miller 2008). If there are no more patterns of multipliers than `n_resamples`, each is used
    once.

    Args:
        X: A matrix or a table, used as given: add a column of ones.
        clusters: A label for each row, or the name of a column of X.
        coefficient: A column of X, by position or by name.
        alternative: "two-sided" compares |t|; "greater" and "less" take one tail.
        distribution: "rademacher" (±1), or "webb" (six values), for about ten clusters or fewer.

    >>> X, y = np.vander(np.arange(12.0), 2), np.arange(12) + np.cos(np.arange(12))
    >>> test = jboot.wild_cluster_test(X, y, np.arange(12) // 2, coefficient=0, key=0)
    >>> float(test.p_value), test.n_resamples
    (0.03125, 64)
    """
    sides, count = Sides.of(alternative), checks.count("n_resamples", n_resamples)
    points = EQUALLY_LIKELY[checks.choice("distribution", distribution, EQUALLY_LIKELY)]
    if is_traced(clusters):
        raise TypeError("The clusters of wild_cluster_test cannot be traced. Close over them.")
    scheme, null = Cluster(clusters), Layout.of(0.0).broadcast("null", null)
    job = Job.of(
        (X, y),
        stats.ols,
        key,
        scheme,
        range(count),
        True,
        nan_policy,
        batch_size,
        progress,
        devices,
    )
    sample, dtype = job.data.samples[0].without_label_columns(), job.data.precision.dtype
    labels, (predictors, _) = clusters_of(sample.labels["clusters"])[0], sample.arguments
    names = About(Layout.of(stats.ols.output(sample.arguments)), "X", (), "").names
    column = _column(coefficient, names, predictors.columns)
    x, response = (Sample([each]).matrix("wild_cluster_test") for each in sample.arguments)
    with np.errstate(all="ignore"):
        estimate, error, tables = _fit(x, response[:, 0], column, labels)

    exact = labels.count < 32 and len(points) ** labels.count <= count
    count = len(points) ** labels.count if exact else count
    room = labels.count if is_tracing() else bucket(labels.count)
    own, into, back = (pad_rows(table, room).astype(dtype) for table in tables)
    function = _Replicate(
        seed_for(job.key, 0), points.astype(dtype), labels.count, own, into, back, exact
    )
    kernel = Kernel(function, 4 * room * dtype.itemsize, room * (8 + x.shape[1]))
    with widest_precision():
        terms = rows_contiguous(job.engine.run(kernel, range(count)).T)

    xp = namespace(terms, null)
    estimate = xp.where(job.data.has_missing, np.nan, estimate)
    about = About(Layout.of(0.0), names[column], (len(x),), dtype.name, distribution.lower())
    estimate, error, null = (xp.asarray(each, dtype).reshape(1) for each in (estimate, error, null))
    result = WildClusterResult(
        about, estimate, error, null, terms, labels.count, sides.alternative, exact
    )
    return job.data.precision.answer(result)


def _column(coefficient: Any, names: tuple[str, ...], columns: list[Any]) -> int:
    if isinstance(coefficient, str) and coefficient in names:
        return names.index(coefficient)
    is_number = isinstance(coefficient, numbers.Integral) and not isinstance(coefficient, bool)
    if is_number and -len(names) <= coefficient < len(names):
        return int(coefficient) % len(names)
    known = f", or one of {list(names[:12])}" * (len(columns) > 1)
    raise ValueError(
        f"coefficient must be a column of X, from 0 to {len(names) - 1}{known}, "
        f"not {coefficient!r}."
    )


def _fit(x: Array, y: Array, column: int, clusters: Labels) -> tuple[Array, Array, list[Array]]:
    """The coefficient, its CR1 standard error, and the tables of `_Replicate`."""
    (n, p), g, xp = x.shape, clusters.count, namespace(x, y)
    if n <= p:
        raise ValueError(f"{n:,} rows leave no residuals after fitting {p:,} coefficients.")
    if xp is np and not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise ValueError("wild_cluster_test is undefined with infinite values. Drop those rows.")
    basis = Basis.of(x)
    # The coefficient is pull · y, and holding it lower by 1 adds pull / |pull|² to the residuals.
    pull, residuals = matmul(basis.q, basis.to_coefficients[column]), basis.residuals(y)
    length = xp.sqrt(row_dots(pull, pull))
    pull = pull / length
    of_residuals, of_pull = (
        segment_sum(basis.q * each[:, None], clusters.codes, g) for each in (residuals, pull)
    )
    own = matmul(xp.stack([of_residuals, of_pull], 1), basis.to_coefficients[column] / length)
    correction = (g / (g - 1) * (n - 1) / (n - p)) ** 0.5
    spread = xp.sqrt(row_dots(own[:, 0], own[:, 0]))
    determined = spread > xp.finfo(x.dtype).eps ** 0.5 * xp.sqrt(row_dots(residuals, residuals) / n)
    determined &= xp.abs(residuals).max() > 16 * xp.finfo(x.dtype).eps * xp.abs(y).max()
    if not is_traced(determined) and not determined:
        raise ValueError(
            "This coefficient's cluster-robust standard error is zero: the fit is perfect, or the "
            "column varies only between clusters that each have a dummy. Drop the dummies."
        )
    # In these units the residuals' scores have length 1, and the null moves in standard errors.
    units = xp.stack([1 / xp.where(determined, spread, np.nan), correction])
    into = xp.stack([of_residuals, of_pull], 1) * units[:, None]
    tables = [xp.concatenate([own * units, own * units / correction], axis=1), into, of_pull]
    return (
        matmul(basis.to_coefficients[column], matmul(basis.q.T, y)),
        spread * length * correction,
        tables,
    )


class _Replicate(Value):
    """Five numbers (a, b, c, d, e): against a null t errors away, t* = (a + bt) / √(c + 2dt + et²).

    Tables have a row for each cluster, and two parts: for the residuals, and for moving the null.

    Attributes:
        own: Each cluster's score, and then that over the small-sample correction.
        into: What it adds to the refitted coefficients.
        back: How those change its score.
    """

    seed: Array
    points: Array
    count: Array
    own: Array
    into: Array
    back: Array
    exact: bool = static()

    def __call__(self, replicate: Array) -> Array:
        room, choices = len(self.own), len(self.points)
        if self.exact:
            powers = np.minimum(float(choices) ** np.arange(room), 2**31).astype(np.uint32)
            digits = (replicate // powers % choices).astype(jnp.int32)
        else:
            digits = stream_of(self.seed, replicate).integers(choices, room)
        v = stored(take(self.points, digits))
        moved = matmul(v, self.into.reshape(room, -1)).reshape(2, -1)
        first, second = self.own.T[:2] * v - matmul(moved, self.back.T)
        # Equal multipliers reproduce |t| for every null, which rounding must not spoil.
        varies = ((v != v[0]) & (np.arange(room, dtype=np.int32) < self.count)).any()
        second, (a, b) = second * varies, matmul(v, self.own[:, 2:])
        squares = [row_dots(first, first), row_dots(first, second), row_dots(second, second)]
        return jnp.stack([a * varies, b, *squares])
