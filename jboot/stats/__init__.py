"""Built-in statistics. Each is a plain function, a weighted function and a tuned kernel."""

from jboot.stats.differences import difference
from jboot.stats.moments import correlation, mean, ratio, std, sum, var
from jboot.stats.quantiles import median, quantile

__all__ = [
    "correlation",
    "difference",
    "mean",
    "median",
    "quantile",
    "ratio",
    "std",
    "sum",
    "var",
]
