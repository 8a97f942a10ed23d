"""How many replicates to compute at once, and how many such batches in one compiled call."""

from typing import Any, NamedTuple

from jboot.core.arrays import bucket, ceil_div, power_of_two
from jboot.core.kernel import Kernel
from jboot.engine import memory

_CACHE_BYTES = 7 * 2**19
# The cost of one compiled call: long enough to hide its dispatch, short enough for Ctrl-C.
_CPU_CALL_COST = 2**26
_ACCELERATOR_CALL_COST = 2**35
# Surplus replicates that cost less than this are cheaper than compiling for a smaller batch.
_NEGLIGIBLE_COST = 2**21


class Plan(NamedTuple):
    """A compiled call computes up to `batches` batches of `batch` replicates."""

    batch: int
    batches: int


def plan(
    kernel: Kernel, count: int, device: Any, workers: int, batch_size: int | None, safe: int | None
) -> Plan:
    """`safe` is any limit from `lapack.safe_batch`."""
    if device.platform != "cpu":
        limit = batch_size or _largest(kernel, memory.for_a_batch(device), _ACCELERATOR_CALL_COST)
        even = ceil_div(count, workers * ceil_div(count, workers * limit))
        return Plan(min(limit, bucket(even) if count > 1 else 1), 1)
    # Beyond these, a batch leaves the core's own cache and saves no overhead worth having.
    enough = min(max(_round_down(2**19 // max(kernel.footprint, 1)), 128), 1024)
    batch = batch_size or min(_largest(kernel, _CACHE_BYTES, 4 * _CPU_CALL_COST), enough)
    if safe is not None:
        batch = min(batch, _round_down(safe))
    if batch_size or count == 1 or batch * kernel.cost > _NEGLIGIBLE_COST:
        batch = min(batch, power_of_two(ceil_div(count, workers)))
    # Cheap kernels all get the same number of batches, so that n does not force a compilation.
    batches = min(
        _round_down(_CPU_CALL_COST // (batch * max(kernel.cost, 1))), max(8192 // batch, 1)
    )
    batches = min(batches, _round_down(_CACHE_BYTES // (batch * max(kernel.output, 1))))
    return Plan(batch, 1 if count == 1 else batches)


def traced_batch(
    kernel: Kernel, count: int, device: Any, batch_size: int | None, safe: int | None
) -> int:
    """Under a user's trace XLA alone spreads work over cores, which takes larger batches."""
    room = 2 * _CACHE_BYTES if device.platform == "cpu" else memory.for_a_batch(device)
    limit = batch_size or _largest(kernel, room, _ACCELERATOR_CALL_COST)
    if safe is not None:
        limit = min(limit, max(safe, 1))
    return ceil_div(count, ceil_div(count, limit))


def _largest(kernel: Kernel, room: int, cost: int) -> int:
    return _round_down(min(room // max(kernel.footprint, 1), cost // max(kernel.cost, 1)))


def _round_down(number: int) -> int:
    return 1 << max(number.bit_length() - 1, 0)
