"""Names that the examples in docstrings take for granted."""

import os

# Parallel test processes share one GPU, if there is one.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax.numpy as jnp
import numpy as np
import pytest

import jboot


@pytest.fixture(autouse=True, scope="session")
def _usual_imports(doctest_namespace):
    doctest_namespace.update(jboot=jboot, stats=jboot.stats, schemes=jboot.schemes, np=np, jnp=jnp)
