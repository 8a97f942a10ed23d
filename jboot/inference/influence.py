"""What the jackknife says about the shape of a statistic's distribution."""

from jboot.core.arrays import Array, fused, magnitude, namespace, rows_contiguous


@fused
def acceleration(changes: list[Array]) -> Array:
    """Σu³ / (6 (Σu²)^1.5) over all samples, as in Efron and Tibshirani (1993), section 15.3.

    Args:
        changes: For each sample, how the values change as each of its parts is left out.
    """
    xp = namespace(*changes)
    u = xp.concatenate([_influence(change) for change in changes], axis=1)
    u = u / magnitude(u, axis=1)[:, None]
    squares = u * u
    spread = squares.sum(axis=1)
    return (squares * u).sum(axis=1) / (6 * xp.where(spread == 0, 1, spread) ** 1.5)


def _influence(change: Array) -> Array:
    """Shaped (values, parts). A part without which the statistic is undefined gets zero."""
    xp, parts = namespace(change), len(change)
    change = rows_contiguous(change.T)
    defined = xp.isfinite(change)
    change = xp.where(defined, change, 0)
    count = xp.maximum(defined.sum(axis=1, keepdims=True), 1).astype(change.dtype)
    return xp.where(defined, change.sum(axis=1, keepdims=True) / count - change, 0) * (
        1 - 1 / parts
    )
