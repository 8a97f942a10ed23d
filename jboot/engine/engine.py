"""Running a kernel for a range of replicates."""

import contextlib
import dataclasses
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh

from jboot.core import checks
from jboot.core.arrays import Array, ceil_div, is_tracing, without_mesh
from jboot.core.kernel import Kernel
from jboot.core.tracing import Traced
from jboot.engine import batches, compiling, devices, lapack, memory, threads
from jboot.engine.memory import Order
from jboot.engine.progress import Progress

# Below this cost, handing work to another thread takes longer than doing it.
_WORTH_A_THREAD = 2**19


@dataclasses.dataclass(frozen=True)
class Engine:
    """At the top level, short compiled calls that answer in NumPy; under a trace, one JAX loop."""

    device: Any
    batch_size: int | None = None
    progress: bool | None = None
    mesh: Mesh | None = None

    @classmethod
    def of(
        cls, device: Any, batch_size: int | None, progress: bool | None, several: Any = None
    ) -> "Engine":
        """`device` is that of the data, and `several` those that the user asked for."""
        if progress not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {progress!r}.")
        mesh = None if several is None else devices.mesh_of(several)
        device = mesh.local_devices[0] if mesh else device or jax.default_device.value
        if device is None or isinstance(device, str):
            device = jax.local_devices(backend=device)[0]
        size = None if batch_size is None else checks.count("batch_size", batch_size)
        return cls(device, size, progress, mesh if mesh and mesh.size > 1 else None)

    @property
    def platform(self) -> str:
        return str(self.device.platform)

    def run(self, kernel: Kernel, replicates: range, order: Order = "C") -> Any:
        """The kernel's values, with replicates on axis 0; in order "F", those are contiguous."""
        if is_tracing():
            return self._run_traced(kernel, replicates)
        whole = None
        with (
            self._progress(replicates) as progress,
            contextlib.closing(self._spans(kernel, replicates)) as spans,
        ):
            for size, span in spans:
                if whole is None:
                    whole = jax.tree.map(
                        lambda part: memory.room_for(len(replicates), part, order), span
                    )
                for into, part in zip(jax.tree.leaves(whole), jax.tree.leaves(span), strict=True):
                    into[progress.done : progress.done + size] = part
                progress.advance(size)
        return whole

    def once(self, function: Traced, *arguments: Any) -> Any:
        """Work that all replicates share."""
        if is_tracing():
            return function(*arguments)
        with jax.default_device(self.device), without_mesh():
            return jax.tree.map(np.asarray, function.compiled(*arguments))

    def run_on_host(
        self, kernel: Kernel, replicates: range, evaluate: Callable[[Any], Any]
    ) -> np.ndarray:
        """Pass the kernel's values through Python code, on the calling thread.

        `evaluate` takes a stack of them and yields stacks of results, in pieces of any size.
        """
        whole = None
        with (
            self._progress(replicates) as progress,
            contextlib.closing(self._spans(kernel, replicates, 1)) as spans,
        ):
            for _, span in spans:
                for part in evaluate(span):
                    if whole is None:
                        whole = memory.room_for(len(replicates), part)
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

    @property
    def width(self) -> int:
        """The number of devices."""
        return self.mesh.size if self.mesh else 1

    def one_on_each(self, compute: Callable[["Engine", int], np.ndarray], threaded: bool) -> Any:
        """A stack of `compute(engine, place)`, with an engine for each device in turn."""
        if self.mesh is None:
            return compute(self, 0)[None]
        places = list(self.mesh.devices.flat)

        def own(device: Any) -> np.ndarray:
            return compute(
                dataclasses.replace(self, device=device, mesh=None), places.index(device)
            )

        local = self.mesh.local_devices
        parts = threads.in_order(own, local, len(local)) if threaded else map(own, local)
        return devices.exchanged(self.mesh, list(parts))

    def _progress(self, replicates: range) -> Progress:
        return Progress(len(replicates), self.progress if len(replicates) > 1 else False)

    def _mesh_for(self, count: int, safe: int | None) -> Mesh | None:
        return self.mesh if count > 1 and safe != 0 else None

    def _spans(
        self, kernel: Kernel, replicates: range, most_batches: int | None = None
    ) -> Generator[tuple[int, Any]]:
        """Runs of values, and their lengths. If memory runs out, batches are halved."""
        limit, safe = self.batch_size, lapack.safe_batch(kernel, self.platform)
        mesh = self._mesh_for(len(replicates), safe)
        parallel = self.platform == "cpu" and len(replicates) * kernel.cost >= _WORTH_A_THREAD
        workers = mesh.size if mesh else threads.cores() if parallel and safe != 0 else 1
        while replicates:
            plan = batches.plan(kernel, len(replicates), self.device, workers, limit, safe)
            plan = plan._replace(batches=most_batches or plan.batches)
            try:
                for size, span in self._planned(kernel, replicates, plan, workers, mesh):
                    replicates = replicates[size:]
                    yield size, span
            except Exception as error:
                if not memory.ran_out(error) or (mesh and mesh.is_multi_process):
                    raise
                if plan.batch == 1:
                    raise MemoryError(
                        f"Even one resample does not fit on {self.device}. Try float32 data, "
                        "jboot.little_bootstraps or jboot.stream."
                    ) from error
                limit = plan.batch // 2

    def _planned(
        self, kernel: Kernel, replicates: range, plan: batches.Plan, workers: int, mesh: Mesh | None
    ) -> Iterator[tuple[int, Any]]:
        program, arrays = compiling.program_for(kernel, plan, self.device, mesh)
        needed = ceil_div(len(replicates), plan.batch)
        # A mesh takes a share for each device in one call.
        calls = (1 if mesh else workers) * ceil_div(needed, workers * plan.batches)
        starts = range(replicates.start, replicates.stop, ceil_div(needed, calls) * plan.batch)

        def compute(start: int) -> tuple[int, Any]:
            size = min(starts.step, replicates.stop - start)
            span = program(arrays, start, ceil_div(size, plan.batch))
            return size, jax.tree.map(lambda part: part[:size], span)

        # Collectives must start in the same order everywhere.
        if len(starts) == 1 or mesh or (workers == 1 and self.platform == "cpu"):
            return map(compute, starts)
        # An accelerator gets two, so that it computes while results are copied back.
        return threads.in_order(compute, starts, workers if self.platform == "cpu" else 2)

    def _run_traced(self, kernel: Kernel, replicates: range) -> Any:
        safe = lapack.safe_batch(kernel, self.platform)
        mesh = self._mesh_for(len(replicates), safe)
        count = ceil_div(len(replicates), mesh.size if mesh else 1)
        batch = batches.traced_batch(kernel, count, self.device, self.batch_size, safe)

        # Differentiation recomputes each batch, instead of storing them all.
        @jax.checkpoint
        def compute(first: Array) -> Any:
            return compiling.batch_of(kernel.function, first, batch)

        def share(place: Array) -> Any:
            first = np.uint32(replicates.start) + place * np.uint32(count)
            if batch == count:
                return jax.jit(compute)(first)
            return _joined(lax.map(compute, first + jnp.arange(0, count, batch, jnp.uint32)), count)

        if mesh is None:
            return share(np.uint32(0))
        return _joined(jax.jit(devices.on_each(mesh, share))(), len(replicates))


def _joined(stacked: Any, count: int) -> Any:
    return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], stacked)
