"""Statistics of a stack of resamples, with replicates on axis 0, as one would write them for speed.

`xp` is NumPy, CuPy or PyTorch.
"""

import numpy as np


def quantiles(xp, rows, probabilities):
    """With vector instructions, a full sort in place beats `np.quantile`'s partition."""
    if xp.__name__ == "torch":
        rows = rows.sort(1).values
    else:
        rows.sort(1)
    positions = [divmod((rows.shape[1] - 1) * q, 1) for q in probabilities]
    return [(1 - f) * rows[:, int(k)] + f * rows[:, int(k) + 1] for k, f in positions]


def centred(rows):
    return rows - rows.mean(1)[:, None]


def dots(xp, x, y):
    return np.vecdot(x, y) if xp is np else (x * y).sum(1)


def variance(xp, rows):
    rows = centred(rows)
    return dots(xp, rows, rows) / rows.shape[1]


def correlation(xp, x, y):
    x, y = centred(x), centred(y)
    return dots(xp, x, y) / (dots(xp, x, x) * dots(xp, y, y)) ** 0.5


def least_squares(xp, x, y):
    """By the normal equations, since no library has a batched `lstsq`."""
    transposed = x.swapaxes(1, 2)
    return xp.linalg.solve(transposed @ x, transposed @ y[..., None])[..., 0]
