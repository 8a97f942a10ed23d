"""`jnp.linalg.lstsq` on columns, which spares LAPACK an SVD of every tall matrix."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jboot.core.arrays import Array, safe_sqrt, stored
from jboot.core.tracing import freeze


def is_called_by(eqn: Any) -> bool:
    """Whether a jitted call is JAX's own `lstsq`, on real numbers of one type."""
    avals = [atom.aval for atom in eqn.invars]
    if eqn.params["name"] != "_lstsq" or len(avals) not in (2, 3):
        return False
    a, b, *_ = avals
    if a.ndim != 2 or b.ndim > 2 or a.shape[:1] != b.shape[:1] or a.dtype != b.dtype:
        return False
    # The name alone would also match its derivatives and its batched forms.
    own = jax.make_jaxpr(jnp.linalg.lstsq)(*avals).eqns[-1]
    return a.dtype.kind == "f" and freeze(own.params.get("jaxpr")) == freeze(eqn.params["jaxpr"])


def solve(a: list[Array], b: list[Array], rcond: Any = None) -> list[Array]:
    """What `lstsq` returns, for matrices with those columns."""
    p, eps = len(a), jnp.finfo(a[0].dtype).eps
    rcond = eps * len(a[0]) if rcond is None else jnp.where(rcond < 0, eps, rcond)
    r, right = jnp.split(jnp.array(_triangle(a + b, p)), [p], axis=1)
    x, (_, _, rank, singular) = _by_substitution(r, right, rcond), jnp.linalg.lstsq(r, right, rcond)
    residuals = [y - sum(x[i, j] * a[i] for i in range(p)) for j, y in enumerate(b)]
    return [x, jnp.stack([(each * each).sum() for each in residuals]), rank, singular]


def _triangle(columns: list[Array], count: int) -> list[list[Array]]:
    """The first rows of R, by modified Gram–Schmidt.

    With the right-hand sides among the columns, that is as accurate as an SVD (Björck 1967).
    """
    # Squares must neither overflow nor vanish.
    largest = [lax.stop_gradient(abs(column).max()) for column in columns]
    scales = [jnp.where(each > 0, each, 1) for each in largest]
    columns, rows = [column / scale for column, scale in zip(columns, scales, strict=True)], []
    for i in range(count):
        pivot, *later = stored(columns[i:])
        square = (pivot * pivot).sum()
        shares = [(pivot * column).sum() / jnp.where(square > 0, square, 1) for column in later]
        columns[i + 1 :] = [c - share * pivot for c, share in zip(later, shares, strict=True)]
        entries = zip([*[0] * i, 1, *shares], scales, strict=True)
        rows.append([safe_sqrt(square) * share * scale for share, scale in entries])
    return rows


@jax.custom_jvp
def _by_substitution(r: Array, right: Array, rcond: Array) -> Array:
    """Only a batch with a matrix that may be singular pays for even a small SVD."""
    p = len(r)
    sides = jnp.concatenate([right, jnp.eye(p, dtype=r.dtype)], axis=1)
    found: dict[int, Array] = {}
    for i in reversed(range(p)):
        found[i] = (sides[i] - sum(r[i, j] * row for j, row in found.items())) / r[i, i]
    x, inverse = jnp.split(jnp.stack([found[i] for i in range(p)]), [right.shape[1]], axis=1)
    regular = abs(r).sum() * abs(inverse).sum() * rcond < 1

    def settle(state: tuple[Array, Array]) -> tuple[Any, Array]:
        # XLA would move it out of the loop unless it depended on the state.
        return True, _by_svd(jnp.where(state[0], 0, r), right, rcond)

    # Under vmap a `cond` would run both branches, but a loop runs only while some entry needs it.
    return lax.while_loop(lambda state: ~state[0], settle, (regular, x))[1]


def _by_svd(r: Array, right: Array, rcond: Array) -> Array:
    return jnp.linalg.lstsq(r, right, rcond)[0]


_by_substitution.defjvp(functools.partial(jax.jvp, _by_svd))
