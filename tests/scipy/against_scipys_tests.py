"""Run SciPy's installed tests of its two functions on jboot's instead.

python -m tests.scipy.against_scipys_tests [pytest's options]
"""

import sys

import pytest
import scipy.stats

import jboot.scipy

DIFFERS_ON_PURPOSE = {
    "test_bootstrap_degenerate[numpy-BCa]": "SciPy's limits are NaN",
    "test_bootstrap_against_itself": "it pins SciPy's own random draws",
    "test_batch[": "it counts calls of the statistic, which jboot compiles",
}


class Substitute:
    def pytest_collection_modifyitems(self, items):
        for name in ("bootstrap", "permutation_test"):
            for module in {scipy.stats, *(item.module for item in items)}:
                setattr(module, name, getattr(jboot.scipy, name))
        for item in items:
            for name, reason in DIFFERS_ON_PURPOSE.items():
                if item.name.startswith(name):
                    item.add_marker(pytest.mark.skip(reason=reason))


if __name__ == "__main__":
    chosen = ["--pyargs", "scipy.stats.tests.test_resampling", "-k", "bootstrap or permutation"]
    options = ["-c", "/dev/null", "-p", "no:cacheprovider", "-q", *sys.argv[1:]]
    sys.exit(pytest.main(chosen + options, plugins=[Substitute()]))
