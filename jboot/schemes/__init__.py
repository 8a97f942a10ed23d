"""Schemes: what one resample is."""

from jboot.schemes.balanced import Balanced
from jboot.schemes.base import Scheme
from jboot.schemes.blocks import CircularBlock, MovingBlock
from jboot.schemes.cluster import Cluster
from jboot.schemes.custom import Parametric
from jboot.schemes.independent import IID
from jboot.schemes.regression import Residual, Wild
from jboot.schemes.sieve import Sieve
from jboot.schemes.smaller import MOutOfN, Subsample
from jboot.schemes.smoothed import Smoothed
from jboot.schemes.stationary import StationaryBlock
from jboot.schemes.stratified import Stratified
from jboot.schemes.weights import Bayesian, Poisson

__all__ = [
    "IID",
    "Balanced",
    "Bayesian",
    "CircularBlock",
    "Cluster",
    "MOutOfN",
    "MovingBlock",
    "Parametric",
    "Poisson",
    "Residual",
    "Scheme",
    "Sieve",
    "Smoothed",
    "StationaryBlock",
    "Stratified",
    "Subsample",
    "Wild",
]
