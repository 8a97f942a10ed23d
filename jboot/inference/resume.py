"""Adding replicates to an earlier result."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import is_tracing
from jboot.inference.about import Status
from jboot.inference.result import Result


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
    if xp is np and not (same_key and same_estimate):
        raise _mismatch("estimate" if same_key else "key")

    same = same_key & same_estimate
    offsets = xp.concatenate([earlier._offsets + shift[:, None], later._offsets], axis=1)
    return dataclasses.replace(
        later,
        _offsets=xp.where(same, offsets, np.nan).astype(dtype),
        _refusal=xp.where(same, later._refusal, Status.RESUMED_ANOTHER_RUN.value).astype("int32"),
    )


def _mismatch(what: str) -> ValueError:
    return ValueError(
        f"resume= continues a run, but this call differs from it in the {what}. "
        "Pass the same data, statistic, scheme and key."
    )
