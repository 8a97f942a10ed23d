"""Adding replicates to an earlier result."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import is_tracing
from jboot.inference.about import Status
from jboot.inference.result import BY_REPLICATE, Result


def extend(earlier: Result, later: Result) -> Result:
    """One result with the replicates of both, after checking that they are the same run."""
    xp = jnp if is_tracing() else np
    earlier = jax.tree.map(xp.asarray, earlier)
    for name in ("layout", "sizes", "scheme", "groups", "name"):
        before, now = getattr(earlier.about, name), getattr(later.about, name)
        if before != now:
            raise _mismatch(
                "output's shape" if name == "layout" else f"{name} ({before}, now {now})"
            )

    if len({earlier.about.labels, later.about.labels} - {None}) > 1:
        raise _mismatch("labels")

    if (earlier._error is None) != (later._error is None):
        raise _mismatch("choice of studentize")

    dtype = later._offsets.dtype
    shift = earlier._origin - later._origin
    noise = jnp.finfo(dtype).eps ** 0.5 * later._distribution(drop_failed=True).standard_error[:, 0]
    same_key = xp.array_equal(earlier._key, later._key)
    for name, value in later.chosen.items():
        if xp is np and not np.allclose(earlier.chosen[name], value):
            raise _mismatch(name)
    same_estimate = xp.isclose(
        shift + earlier._estimate,
        later._estimate,
        rtol=64 * jnp.finfo(dtype).eps,
        atol=xp.nan_to_num(noise),
        equal_nan=True,
    ).all()
    if later._error is not None:
        rtol = jnp.finfo(dtype).eps ** 0.5
        same_estimate &= xp.allclose(earlier._error, later._error, rtol, 0, equal_nan=True)
    if xp is np and not (same_key and same_estimate):
        raise _mismatch("estimate or its standard error" if same_key else "key")

    same = same_key & same_estimate

    def joined(name: str) -> Any:
        before = getattr(earlier, name) + (0 if name == "_errors" else shift[:, None])
        both = xp.concatenate([before, getattr(later, name)], axis=1)
        return xp.where(same, both, np.nan).astype(dtype)

    return dataclasses.replace(
        later,
        **{name: joined(name) for name in BY_REPLICATE if getattr(later, name) is not None},
        _refusal=xp.where(same, later._refusal, Status.RESUMED_ANOTHER_RUN.value).astype("int32"),
    )


def _mismatch(what: str) -> ValueError:
    return ValueError(
        f"resume= continues a run, but this call differs from it in the {what}. "
        "Pass the same data, statistic, scheme and key."
    )
