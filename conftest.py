"""Names that the examples in docstrings take for granted."""

import os

# Parallel test processes share one GPU, if there is one.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jboot


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail unless the tests run on a GPU")


def pytest_configure(config):
    if config.getoption("--gpu") and jax.default_backend() != "gpu":
        raise pytest.UsageError('JAX finds no GPU. Install it with: pip install "jax[cuda13]"')


@pytest.fixture(autouse=True, scope="session")
def _usual_imports(doctest_namespace):
    doctest_namespace.update(
        jboot=jboot,
        ensemble=jboot.ensemble,
        stats=jboot.stats,
        schemes=jboot.schemes,
        np=np,
        jnp=jnp,
    )
