"""Compiling jboot's kernels for an H100, with no GPU. That shows their structure, never speed."""

import importlib.util
import re
from typing import NamedTuple

import jax
import numpy as np
import pytest

from jboot.engine import Engine, batches, compiling

collect_ignore_glob = [] if importlib.util.find_spec("jax_cuda13_plugin") else ["*"]

# An H100 SXM, in the text form of XLA's GpuTargetConfigProto.
DEVICE = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_942_979_072,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 49_152,
    "shared_memory_per_block_optin": 232_448,
    "shared_memory_per_core": 233_472,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
}
TARGET = (
    'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" '
    "dnn_version_info { major: 9 minor: 10 } gpu_device_info { "
    "cuda_compute_capability { major: 9 feature_extension: ACCELERATED_FEATURES } "
    + " ".join(f"{name}: {value}" for name, value in DEVICE.items())
    + " }"
)


class Compiled(NamedTuple):
    batch: int
    footprint: int
    temporary_bytes: int
    lowered: str
    optimised: str

    @property
    def launches(self):
        return len(re.findall(r" (fusion|custom-call)\(", self.optimised))


class _Gpu:
    platform = "gpu"

    def memory_stats(self):
        return {"bytes_limit": 60 * 2**30, "bytes_in_use": 0}


@pytest.fixture
def on_an_h100(monkeypatch):
    """Gives the program that a call would run for its replicates."""
    from jax.experimental import topologies

    device = topologies.get_topology_desc(platform="cuda", target_config=TARGET, topology="1x1x1")
    sharding = jax.sharding.SingleDeviceSharding(device.devices[0])

    class Found(BaseException):
        pass

    def compile_instead(engine, kernel, replicates, *order):
        if len(replicates) == 1:
            return run(engine, kernel, replicates)
        plan = batches.plan(kernel, len(replicates), _Gpu(), 1, None, None)
        arrays, structure = compiling.arguments_of(kernel, "gpu")
        shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding) for a in arrays]
        number = jax.ShapeDtypeStruct((), np.uint32, sharding=sharding)
        span = jax.jit(lambda *given: compiling.span_of(structure, plan, *given))
        lowered = span.lower(shapes, number, number)
        program = lowered.compile()
        temporary = program.memory_analysis().temp_size_in_bytes
        raise Found(
            Compiled(plan.batch, kernel.footprint, temporary, lowered.as_text(), program.as_text())
        )

    def program_of(call):
        with pytest.raises(Found) as caught:
            call()
        return caught.value.args[0]

    run = Engine.run
    monkeypatch.setattr(Engine, "run", compile_instead)
    monkeypatch.setattr(Engine, "platform", "gpu")
    return program_of
