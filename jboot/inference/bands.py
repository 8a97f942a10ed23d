"""Simultaneous bands: the pointwise level at which all outputs hold together."""

import numpy as np

from jboot.core.arrays import Array, is_tracing
from jboot.core.normal import normal_cdf
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference.distribution import Distribution


def joint_tail(values: Distribution, counts: Array, level: float, by_rank: bool) -> Array:
    """The tail probability within which that share of the resamples lies, in every output.

    See Davison and Hinkley (1997), section 4.2.4. Ranks cannot tell tails beyond 1/(B + 1), and
    standardised values can.

    Args:
        counts: Which outputs take part.
    """
    xp = values.xp
    if by_rank:
        order = xp.argsort(xp.where(values.valid, values.replicates, np.inf), axis=-1)
        share = (xp.argsort(order, axis=-1) + 1) / (values.count + 1)
        inside = xp.minimum(share, 1 - share)
    else:
        inside = -abs(values.replicates - values.mean) / values.standard_error
    inside = xp.where(counts, xp.where(values.valid, inside, np.nan), 0.5 * by_rank)
    least = inside.min(axis=-2, keepdims=True)
    found = Distribution(least[..., 0], least, drop_failed=True).quantile(xp.asarray([1 - level]))
    if by_rank and not is_tracing() and (found * (values.replicates.shape[-1] + 1) < 2).any():
        warn(
            "There are too few replicates for a band over this many outputs, so it is too narrow. "
            'Use more, or method="normal".',
            BootstrapWarning,
        )
    return xp.clip(found if by_rank else normal_cdf(found), 1e-7, (1 - level) / 2)
