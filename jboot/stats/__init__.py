"""Built-in statistics. Each is a plain function, a weighted function and a tuned kernel."""

from jboot.stats.differences import difference
from jboot.stats.least_squares import ols
from jboot.stats.moments import correlation, mean, ratio, std, sum, var
from jboot.stats.newton import logistic
from jboot.stats.quantiles import median, quantile
from jboot.stats.ranks import auc, spearman
from jboot.stats.trimmed import trimmed_mean

__all__ = [
    "auc",
    "correlation",
    "difference",
    "logistic",
    "mean",
    "median",
    "ols",
    "quantile",
    "ratio",
    "spearman",
    "std",
    "sum",
    "trimmed_mean",
    "var",
]
