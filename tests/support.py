"""What several test modules share."""

import contextlib
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.signal
import scipy.stats

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parents[1]
REFERENCE = json.loads((DATA / "reference.json").read_text())
# A correct sampler fails a test at this level once in ten thousand seeds.
SIGNIFICANCE = 1e-4

cpu_only = pytest.mark.skipif(jax.default_backend() != "cpu", reason="specific to the CPU")
allow_doubts = pytest.mark.filterwarnings("ignore::jboot.BootstrapWarning")


def skewed(n, seed=0):
    return np.random.default_rng(seed).lognormal(size=n)


def autoregression(n, phi, seed=0):
    shocks = np.random.default_rng(seed).normal(size=n + 200)
    return scipy.signal.lfilter([1], [1, -phi], shocks)[200:]


def garch(n, seed=0):
    """Uncorrelated returns of variance 1, whose volatility persists."""
    returns, variance = np.random.default_rng(seed).normal(size=n + 200), 1.0
    for t in range(len(returns)):
        returns[t] *= variance**0.5
        variance = 0.05 + 0.1 * returns[t] ** 2 + 0.85 * variance
    return returns[200:]


def close(found, expected, rtol=1e-9, atol=1e-12):
    found, expected = jax.tree.leaves(found), jax.tree.leaves(expected)
    if len(found) != len(expected):
        found, expected = [np.array(found).squeeze()], [np.array(expected).squeeze()]
    for ours, theirs in zip(found, expected, strict=True):
        assert np.shape(ours) == np.shape(theirs) or np.ndim(theirs) == 0
        np.testing.assert_allclose(ours, theirs, rtol, atol, equal_nan=False)


def fit_p_value(counts, probabilities):
    """Pearson's test, with the cells expected to be nearly empty pooled into the largest."""
    counts = np.array(counts, float).ravel()
    expected = counts.sum() * np.ravel(probabilities) / np.sum(probabilities)
    assert counts[expected == 0].sum() == 0
    rare, largest = expected < 5, expected.argmax()
    counts[largest] += counts[rare].sum()
    expected[largest] += expected[rare].sum()
    return scipy.stats.chisquare(counts[~rare], expected[~rare]).pvalue


def reference_data(name):
    return {column: np.array(values) for column, values in REFERENCE[name]["data"].items()}


def matches_reference(name, quantity, found, n_resamples):
    case = REFERENCE[name]
    value, error = case["expected"][quantity]
    tolerance = 4 * error * np.sqrt(1 + 200_000 / n_resamples) + 1e-9 * max(1, abs(value))
    tolerance += case["grid_step"] * quantity.endswith(("low", "high"))
    assert abs(found - value) <= tolerance, f"{name} {quantity}: {found} against {value}"


_compilations = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: _compilations.extend([event] * ("backend_compile" in event))
)


@contextlib.contextmanager
def compilations_at_most(limit):
    before = len(_compilations)
    yield
    assert len(_compilations) - before <= limit


def python(code, **options):
    """Start a new interpreter on `code`."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


def output_of(code, timeout=120, **options):
    with python(code, **options) as process:
        try:
            output = process.communicate(timeout=timeout)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return output
