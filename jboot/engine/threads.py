"""Compiled calls side by side, one for each core.

XLA can split a single operation over cores, but it then synchronises them after each one, and
leaves many operations on one core. Whole batches in parallel are about twice as fast.
"""

import collections
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_NAME = "jboot-engine"


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix=_NAME)


def in_order(function: Callable[[Any], Any], items: Iterable[Any], workers: int) -> Iterator[Any]:
    """Like `map`, working a bounded distance ahead. Ctrl-C interrupts the wait at once."""
    if threading.current_thread().name.startswith(_NAME):  # Its pool may have no thread to spare.
        yield from map(function, items)
        return
    pending: collections.deque[Future[Any]] = collections.deque()
    try:
        for item in items:
            pending.append(_pool(workers).submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
