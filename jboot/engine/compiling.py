"""Compiled programs for kernels, kept for as long as they are in use."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh

from jboot.core.arrays import Array, ceil_div, detached, without_mesh, x64_enabled
from jboot.core.kernel import Kernel
from jboot.engine import devices, sorting
from jboot.engine.batches import Plan
from jboot.engine.packing import Distinct, Packed

# (a kernel's arrays, first replicate, number of batches) → values, as NumPy
Program = Callable[[list[Array], int, int], Any]

_SMALL_BYTES = 2**18
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # The first pass splits operations over cores that the engine's threads already keep busy.
    # The second, in jax 0.10, removes the barriers of `stored` before they have had their effect.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
    # An FFT that spreads over XLA's threads waits for them, and several at once deadlock.
    "xla_cpu_multi_thread_eigen": False,
}


def program_for(
    kernel: Kernel, plan: Plan, device: Any, mesh: Mesh | None
) -> tuple[Program, list[Array]]:
    arrays, structure = arguments_of(kernel, device.platform)
    # A small array travels faster with each call than through `device_put`.
    arrays = [
        devices.copied_to(mesh or device, a) if a.nbytes > _SMALL_BYTES else a for a in arrays
    ]
    types = tuple((array.shape, array.dtype) for array in arrays)
    sorts = kernel.sorts and device.platform == "cpu" and mesh is None
    return _compile(structure, types, plan, sorts, device, mesh, x64_enabled()), arrays


def arguments_of(kernel: Kernel, platform: str) -> tuple[list[Array], Any]:
    """A kernel's function as arrays, and a structure that puts them together again."""
    arrays, structure = Distinct.flatten(kernel.function)
    arrays = [detached(np.asarray(array)) for array in arrays]
    if not x64_enabled():
        arrays = [a.astype(jax.dtypes.canonicalize_dtype(a.dtype), copy=False) for a in arrays]
    if platform != "cpu":
        arrays, structure = jax.tree.flatten(Packed.of(structure, arrays))
    return arrays, structure


def batch_of(function: Callable[[Array], Any], first: Array, batch: int) -> Any:
    return jax.vmap(function)(first + jnp.arange(batch, dtype=jnp.uint32))


def span_of(structure: Any, plan: Plan, arrays: list[Array], first: Array, batches: Array) -> Any:
    """Up to `plan.batches` batches in one call, which reuses its working memory."""
    one_batch = jax.jit(lambda at: batch_of(structure.unflatten(arrays), first + at, plan.batch))
    if plan.batches == 1:
        return one_batch(np.uint32(0))

    def fill(number: Array, span: Any) -> Any:
        at = number * np.uint32(plan.batch)
        put = functools.partial(lax.dynamic_update_slice_in_dim, start_index=at, axis=0)
        return jax.tree.map(put, span, one_batch(at))

    empty = jax.tree.map(
        lambda part: jnp.zeros((plan.batches * plan.batch, *part.shape[1:]), part.dtype),
        one_batch.eval_shape(np.uint32(0)),
    )
    return lax.fori_loop(np.uint32(0), batches, fill, empty)


@functools.lru_cache(maxsize=256)
def _compile(
    structure: Any, types: Any, plan: Plan, sorts: bool, device: Any, mesh: Mesh | None, x64: bool
) -> Program:
    shapes = [jax.ShapeDtypeStruct(*spec) for spec in types]
    number = jax.ShapeDtypeStruct((), np.uint32)

    def compile_for_device(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
        options = _CPU_OPTIONS if device.platform == "cpu" else {}
        with jax.default_device(device), jax.set_mesh(mesh):
            return jax.jit(function).lower(*examples).compile(compiler_options=options)

    if sorts:
        with without_mesh():
            staged = sorting.sorted_by_numpy(
                lambda arrays, first: batch_of(structure.unflatten(arrays), first, plan.batch),
                (shapes, number),
                compile_for_device,
            )

        def run(arrays: list[Array], first: int, batches: int) -> Any:
            starts = range(first, first + batches * plan.batch, plan.batch)
            parts = [_to_host(staged(arrays, np.uint32(start))) for start in starts]
            return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    elif mesh is not None:

        def share(place: Array, arrays: list[Array], first: Array, batches: Array) -> Any:
            first = first + place * batches * np.uint32(plan.batch)
            return span_of(structure, plan, arrays, first, batches)

        compiled = compile_for_device(devices.on_each(mesh, share), shapes, number, number)

        def run(arrays: list[Array], first: int, batches: int) -> Any:
            each = ceil_div(batches, mesh.size)
            stacks = _to_host(compiled(arrays, np.uint32(first), np.uint32(each)))
            return jax.tree.map(lambda part: np.concatenate(part[:, : each * plan.batch]), stacks)
    else:
        span = functools.partial(span_of, structure, plan)
        compiled = compile_for_device(span, shapes, number, number)

        def run(arrays: list[Array], first: int, batches: int) -> Any:
            return _to_host(compiled(arrays, np.uint32(first), np.uint32(batches)))

    # The flag is local to a thread, and without it a worker would narrow 64-bit arguments.
    def run_on_any_thread(arrays: list[Array], first: int, batches: int) -> Any:
        with jax.enable_x64(x64):
            return run(arrays, first, batches)

    return run_on_any_thread


def _to_host(tree: Any) -> Any:
    return jax.tree.map(np.asarray, tree)
