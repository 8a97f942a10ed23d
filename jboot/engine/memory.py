"""How much memory there is, for working on an accelerator and for keeping replicates."""

import os
from typing import Any, Literal

import jax
import numpy as np

Order = Literal["C", "F"]

_MOST_FOR_A_BATCH = 2**32
_IF_UNKNOWN = 2**30
# Summaries sort and centre copies of the replicates.
_COPIES = 3


def for_a_batch(device: Any) -> int:
    """Bytes for an accelerator's largest intermediate. Others, and a second call, are alive too."""
    stats = device.memory_stats() or {}
    # Processes must agree on their programs, and so cannot each look at their own memory.
    if "bytes_limit" not in stats or jax.process_count() > 1:
        return _IF_UNKNOWN
    return min((stats["bytes_limit"] - stats["bytes_in_use"]) // 16, _MOST_FOR_A_BATCH)


def ran_out(error: Exception) -> bool:
    return isinstance(error, jax.errors.JaxRuntimeError) and "RESOURCE_EXHAUSTED" in str(error)


def check_room(count: int, size: int) -> None:
    """An allocation alone would succeed, and the process be killed much later."""
    if hasattr(os, "sysconf"):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if _COPIES * count * size > total:
            raise ValueError(
                f"{count:,} replicates of {size:,} bytes each do not fit in memory: with their "
                f"summaries they need {_COPIES * count * size / 1e9:,.0f} GB. "
                "Lower n_resamples, or return fewer values from the statistic."
            )


def room_for(count: int, part: np.ndarray, order: Order = "C") -> np.ndarray:
    """An empty stack of `count` rows like those of `part`."""
    check_room(count, part[0].nbytes)
    return np.empty((count, *part.shape[1:]), part.dtype, order)
