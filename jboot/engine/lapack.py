"""Keeping batches small enough that LAPACK cannot deadlock.

Before jax 0.11.2, a CPU factorisation of a large enough batch hands parts of it to XLA's thread
pool and waits for them, from a thread of that same pool. As many such calls at once as there are
cores wait for ever. A single matrix, or a batch of less than 200,000 operations, runs in place.
"""

import functools
from typing import Any

import jax

from jboot.core.kernel import Kernel
from jboot.core.tracing import Traced

_AFFECTED = jax.__version_info__ < (0, 11, 2)
_RUNS_IN_PLACE = 200_000
# Bounds on each routine's operations, as multiples of rows × columns × the smaller of the two.
_DIRECT = {"cholesky": 1, "lu": 1, "triangular_solve": 1}
_ORTHOGONAL = dict.fromkeys(["qr", "geqrf", "geqp3", "householder_product", "ormqr"], 4)
_ITERATIVE = dict.fromkeys(
    ["svd", "eig", "eigh", "schur", "hessenberg", "tridiagonal", "tridiagonal_solve"], 32
)
_OPERATIONS = _DIRECT | _ORTHOGONAL | _ITERATIVE


def safe_batch(kernel: Kernel, platform: str) -> int | None:
    """The largest batch that is safe on every core at once: 0 if none is, None if any is."""
    if not _AFFECTED or platform != "cpu":
        return None
    limits = [_limit_within(jax.tree.structure(kernel.function))]
    if kernel.factorises:
        limits.append(max(_RUNS_IN_PLACE // kernel.factorises**3, 1))
    return min((limit for limit in limits if limit is not None), default=None)


@functools.lru_cache(maxsize=1024)
def _limit_within(structure: Any) -> int | None:
    function = structure.unflatten([0] * structure.num_leaves)
    nodes = jax.tree.leaves(function, is_leaf=lambda node: isinstance(node, Traced))
    steps = (eqn for node in nodes if isinstance(node, Traced) for eqn in node.program.equations())
    calls = [eqn for eqn in steps if eqn.primitive.name in _OPERATIONS]
    return min(map(_limit_of_call, calls), default=None)


def _limit_of_call(eqn: Any) -> int:
    matrix, largest = (
        eqn.invars[0].aval,
        max((var.aval for var in eqn.invars), key=lambda a: a.size),
    )
    work = _OPERATIONS[eqn.primitive.name] * largest.size * min(matrix.shape[-2:])
    work *= 4 if matrix.dtype.kind == "c" else 1
    return max(_RUNS_IN_PLACE // max(work, 1), int(matrix.ndim <= 2))
