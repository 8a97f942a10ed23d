"""`jboot.scipy` against SciPy, on the very same call."""

import functools

import numpy as np

import jboot
from benchmarks.jobs.common import ON_CPU, SMALL, skewed
from benchmarks.jobs.inference import difference_of_means, two_samples
from benchmarks.peers import batch_sizes, library
from benchmarks.timing import Job


def build(name, statistic, n):
    statistic = statistic or library("scipy.stats").skew
    data = two_samples(n) if statistic is difference_of_means else (skewed(n),)

    def call(module, batch, count):
        function = getattr(module(), name)
        return vars(function(data, statistic, n_resamples=count, batch=batch, rng=0))

    scipy = functools.partial(library, "scipy.stats")
    calls = [functools.partial(call, scipy, batch) for batch in batch_sizes(n)]
    calls[0].whole = True
    return functools.partial(call, lambda: jboot.scipy, None), {"SciPy": calls}


def jobs():
    cases = {
        "bootstrap: np.mean": np.mean,
        "bootstrap: np.median": np.median,
        "bootstrap: a difference": difference_of_means,
        "bootstrap: scipy.stats.skew": None,
        "permutation_test: a difference": difference_of_means,
    }
    return [
        Job(
            f"scipy.{name}",
            *size,
            functools.partial(build, name.partition(":")[0], f),
            1,
            size == SMALL,
        )
        for name, f in cases.items()
        for size in [(37, 9999), SMALL] * ON_CPU
    ]
