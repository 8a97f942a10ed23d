"""Resampling for models: bagging, honest estimates of error, and trees."""

from jboot.ensemble.bagging import Bag, bag
from jboot.ensemble.decomposition import BiasVariance, bias_variance
from jboot.ensemble.forests import Bagged, Boosted, boost, forest
from jboot.ensemble.learners import Learner
from jboot.ensemble.linear import Logistic, Ridge
from jboot.ensemble.optimism import PredictionError, prediction_error
from jboot.ensemble.tree import Tree
from jboot.ensemble.validation import CrossValidation, cross_validate

__all__ = [
    "Bag",
    "Bagged",
    "BiasVariance",
    "Boosted",
    "CrossValidation",
    "Learner",
    "Logistic",
    "PredictionError",
    "Ridge",
    "Tree",
    "bag",
    "bias_variance",
    "boost",
    "cross_validate",
    "forest",
    "prediction_error",
]
