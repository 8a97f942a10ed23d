"""`scipy.stats.bootstrap` and `permutation_test`, with their arguments and their results."""

from jboot.scipy.intervals import BootstrapResult, bootstrap
from jboot.scipy.permutations import PermutationTestResult, permutation_test

__all__ = ["BootstrapResult", "PermutationTestResult", "bootstrap", "permutation_test"]
