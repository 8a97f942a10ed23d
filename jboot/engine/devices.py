"""Splitting replicates over devices and processes, with `jax.shard_map`."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jboot.core.arrays import Array


def mesh_of(devices: Any) -> Mesh:
    """A mesh from a device, a list of them or a mesh."""
    if isinstance(devices, Mesh):
        listed = list(devices.devices.flat)
    else:
        listed = list(np.ravel(np.array(devices, object)))
    if not listed or not all(isinstance(device, jax.Device) for device in listed):
        raise TypeError(
            f"devices must be a list such as jax.devices(), or a mesh, not {devices!r}."
        )
    if len(set(listed)) < len(listed) or len({device.platform for device in listed}) > 1:
        raise ValueError(f"devices must be distinct, and all of one kind, not {listed}.")
    if all(device.process_index != jax.process_index() for device in listed):
        raise ValueError("None of these devices belongs to this process. Use jax.devices().")
    return devices if isinstance(devices, Mesh) else Mesh(np.array(listed), ("replicates",))


def on_each(mesh: Mesh, compute: Callable[..., Any]) -> Callable[..., Any]:
    """Calls `compute(place in the mesh, *arguments)` on each device, and gives all a stack."""

    def own(*arguments: Any) -> Any:
        place = lax.axis_index(mesh.axis_names).astype(np.uint32)
        return lax.all_gather(compute(place, *arguments), mesh.axis_names)

    whole = PartitionSpec()
    return jax.shard_map(own, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)


def copied_to(target: Any, array: np.ndarray) -> Array:
    """On a device, or on every device of a mesh. Each process supplies its own copy."""
    if not isinstance(target, Mesh):
        return jax.device_put(array, target)
    return jax.make_array_from_callback(array.shape, everywhere(target), array.__getitem__)


def everywhere(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec())


def exchanged(mesh: Mesh, parts: list[np.ndarray]) -> np.ndarray:
    """From one array for each local device, a stack with one for every device."""
    if not mesh.is_multi_process:
        return np.stack(parts)
    with jax.enable_x64(True):
        whole = jax.make_array_from_single_device_arrays(
            (mesh.size, *parts[0].shape),
            NamedSharding(mesh, PartitionSpec(mesh.axis_names)),
            [jax.device_put(p[None], d) for p, d in zip(parts, mesh.local_devices, strict=True)],
        )
        return np.asarray(jax.device_put(whole, everywhere(mesh)))
