"""Running a kernel for a range of replicates."""

import contextlib
import dataclasses
from collections.abc import Callable, Generator, Iterable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jboot.core import checks
from jboot.core.arrays import Array, ceil_div, is_tracing
from jboot.core.kernel import Kernel
from jboot.engine import batches, compiling, lapack, threads
from jboot.engine.progress import Progress

Order = Literal["C", "F"]

# Below this cost, handing work to another thread takes longer than doing it.
_WORTH_A_THREAD = 2**19


@dataclasses.dataclass(frozen=True)
class Engine:
    """At the top level, short compiled calls that answer in NumPy; under a trace, one JAX loop."""

    device: Any
    batch_size: int | None = None
    progress: bool | None = None

    @classmethod
    def of(cls, device: Any, batch_size: int | None, progress: bool | None) -> "Engine":
        if progress not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {progress!r}.")
        device = device or jax.default_device.value
        if device is None or isinstance(device, str):
            device = jax.local_devices(backend=device)[0]
        size = None if batch_size is None else checks.count("batch_size", batch_size)
        return cls(device, size, progress)

    @property
    def platform(self) -> str:
        return str(self.device.platform)

    def run(self, kernel: Kernel, replicates: range, order: Order = "C") -> Any:
        """The kernel's values, with replicates on axis 0; in order "F", those are contiguous."""
        if is_tracing():
            return self._run_traced(kernel, replicates)
        whole = None
        with self._progress(replicates) as progress, self._spans(kernel, replicates) as spans:
            for size, span in spans:
                if whole is None:
                    whole = jax.tree.map(lambda part: _allocate(len(replicates), part, order), span)
                for into, part in zip(jax.tree.leaves(whole), jax.tree.leaves(span), strict=True):
                    into[progress.done : progress.done + size] = part
                progress.advance(size)
        return whole

    def run_on_host(
        self, kernel: Kernel, replicates: range, evaluate: Callable[[Any], Any]
    ) -> np.ndarray:
        """Pass the kernel's values through Python code, on the calling thread.

        `evaluate` takes a stack of them and yields stacks of results, in pieces of any size.
        """
        whole = None
        with self._progress(replicates) as progress, self._spans(kernel, replicates, 1) as spans:
            for _, span in spans:
                for part in evaluate(span):
                    if whole is None:
                        whole = _allocate(len(replicates), part)
                    whole[progress.done : progress.done + len(part)] = part
                    progress.advance(len(part))
        assert whole is not None
        return whole

    def gather(
        self, compute: Callable[[Any], np.ndarray], tasks: Iterable[Any], total: int, unit: str
    ) -> np.ndarray:
        """The first `total` rows that the tasks give, computed on every core."""
        parts = []
        with Progress(total, self.progress, unit) as progress:
            for part in threads.in_order(compute, tasks, threads.cores()):
                parts.append(part[: total - progress.done])
                progress.advance(len(parts[-1]))
        return np.concatenate(parts)

    def _progress(self, replicates: range) -> Progress:
        return Progress(len(replicates), self.progress if len(replicates) > 1 else False)

    def _spans(
        self, kernel: Kernel, replicates: range, most_batches: int | None = None
    ) -> "contextlib.closing[Generator[tuple[int, Any]]]":
        count = len(replicates)
        parallel = self.platform == "cpu" and count * kernel.cost >= _WORTH_A_THREAD
        workers = threads.cores() if parallel and lapack.safe_batch(kernel, "cpu") != 0 else 1
        plan = batches.plan(kernel, count, self.device, workers, self.batch_size)
        plan = plan._replace(batches=most_batches or plan.batches)
        program, arrays = compiling.program_for(kernel, plan, self.device)
        needed = ceil_div(count, plan.batch)
        calls = workers * ceil_div(needed, workers * plan.batches)
        starts = range(replicates.start, replicates.stop, ceil_div(needed, calls) * plan.batch)

        def compute(start: int) -> tuple[int, Any]:
            size = min(starts.step, replicates.stop - start)
            span = program(arrays, start, ceil_div(size, plan.batch))
            return size, jax.tree.map(lambda part: part[:size], span)

        def spans() -> Generator[tuple[int, Any]]:
            if len(starts) == 1:
                yield compute(starts[0])
            else:
                # An accelerator gets two, so that it computes while results are copied back.
                yield from threads.in_order(
                    compute, starts, workers if self.platform == "cpu" else 2
                )

        return contextlib.closing(spans())

    def _run_traced(self, kernel: Kernel, replicates: range) -> Any:
        count = len(replicates)
        batch = batches.traced_batch(kernel, count, self.platform, self.batch_size)

        # Differentiation recomputes each batch, instead of storing them all.
        @jax.checkpoint
        def compute(first: Array) -> Any:
            return compiling.batch_of(kernel.function, first, batch)

        if batch == count:
            return jax.jit(compute)(np.uint32(replicates.start))
        stacked = lax.map(compute, jnp.arange(replicates.start, replicates.stop, batch, jnp.uint32))
        return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], stacked)


def _allocate(count: int, part: np.ndarray, order: Order = "C") -> np.ndarray:
    try:
        return np.empty((count, *part.shape[1:]), part.dtype, order)
    except MemoryError as error:
        raise ValueError(
            f"{count:,} replicates of {part[0].nbytes:,} bytes each do not fit in memory. "
            "Lower n_resamples, or return fewer values from the statistic."
        ) from error
