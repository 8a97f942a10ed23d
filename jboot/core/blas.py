"""NumPy's linear algebra on one core.

BLAS's threads go on spinning for a tenth of a second after their work, and halve the speed of the
kernel that runs next.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

# BLAS starts no threads for fewer multiplications, and more are worth the spinning.
_BRIEF = range(2**13, 2**31)
# The limit is shared by the process, so overlapping uses would restore one another's.
_lock = threading.RLock()


@contextlib.contextmanager
def without_threads(multiplications: int) -> Iterator[None]:
    if multiplications not in _BRIEF:
        yield
        return
    with _lock, _libraries().limit(limits=1):
        yield


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
