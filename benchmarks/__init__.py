"""jboot timed beside its peers. Run `python -m benchmarks --help`."""

import os

# JAX would otherwise take most of a GPU's memory, and leave the peers none.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
