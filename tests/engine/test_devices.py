"""Several devices and processes. Each test needs a new interpreter, to set their number."""

import socket

import jax
import numpy as np
import pytest

import jboot
from jboot import stats
from jboot.core.kernel import Kernel
from jboot.engine import batches, compiling, memory
from tests.support import close, cpu_only, output_of, python, skewed

EVERY_ENTRY_POINT = """
import jax.numpy as jnp, numpy as np, jboot
from jboot import schemes, stats
from tests.support import close, skewed

x, long = skewed(40), skewed(40_000)
X, labels = np.vander(skewed(40, 1), 2), np.arange(40) // 2

def everything(**where):
    few = dict(key=1, n_resamples=101, **where)
    return [
        jboot.bootstrap(x, stats.mean, key=1, n_resamples=20_011, **where).replicates,
        jboot.bootstrap(x, stats.mean, key=1, n_resamples=2, **where).replicates,
        jboot.bootstrap(long, stats.std, studentize=True, **few).interval(),
        jboot.bootstrap(x, lambda x: jnp.sort(x)[:3], batch_size=7, **few).replicates,
        jboot.bootstrap(x, jboot.host(np.std), **few).replicates,
        jboot.bootstrap((X, x), stats.ols, scheme=schemes.Cluster(labels), **few).replicates,
        jboot.permutation_test((x[:9], x[9:]), stats.difference(np.mean), **few).replicates,
        jboot.little_bootstraps(long, stats.mean, n_subsets=7, **few).interval(),
        jboot.little_bootstraps(long, stats.mean, tolerance=0.02, **few).interval(),
        jboot.stream(np.split(long, 4), stats.mean, **few).replicates,
    ]
"""


@cpu_only
def test_devices_and_meshes_give_the_replicates_of_one():
    code = f"""
import jax
jax.config.update("jax_num_cpu_devices", 4)
{EVERY_ENTRY_POINT}
close(everything(devices=jax.devices()[1:]), plain := everything())

def loss(x, **where):
    result = jboot.bootstrap(x, lambda x: x.std(), key=1, n_resamples=101, batch_size=9, **where)
    return result.interval(method="normal").low

expected, mesh = jax.value_and_grad(loss)(jnp.array(x)), jax.make_mesh((2, 2), ("a", "b"))
traced = jax.jit(jax.value_and_grad(lambda x: loss(x, devices=mesh)))
close(traced(jnp.array(x)), expected, 1e-3, 1e-6)
assert "all-gather" in traced.lower(jnp.array(x)).compile().as_text()
spread = jax.device_put(x, jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "a"), jax.P("a")))
close(jax.jit(loss)(spread), expected[0], 1e-3)
blocks = lambda: jboot.indices(99, key=0, n_resamples=9, scheme=schemes.StationaryBlock(5))
assert (jax.jit(blocks)() == blocks()).all()
alone = loss(long)
with jax.set_mesh(mesh):
    close([loss(long, devices=mesh), loss(long)], [alone] * 2)
    close(everything(), plain)
    close(loss(jax.device_put(x, jax.P("a")), devices=mesh), expected[0], 1e-3)
"""
    output_of(code, timeout=300)


@cpu_only
def test_two_processes_each_get_every_replicate():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    code = """
import jax
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(
    "{0}", 2, {1}, coordinator_bind_address="{0}", cluster_detection_method="deactivate"
)
{2}
assert jax.device_count() == 4
close(everything(devices=jax.devices()), everything())
"""
    processes = [python(code.format(address, rank, EVERY_ENTRY_POINT)) for rank in (0, 1)]
    try:
        for process in processes:
            process.communicate(timeout=300)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]


@pytest.mark.parametrize(
    ("devices", "error"), [(2, TypeError), ([], TypeError), (jax.devices()[:1] * 2, ValueError)]
)
def test_bad_devices(devices, error):
    with pytest.raises(error, match="devices must be"):
        jboot.bootstrap([1, 2], np.mean, key=0, devices=devices)


@pytest.mark.parametrize("fits", [5, 0])
def test_batches_are_halved_when_memory_runs_out(monkeypatch, fits):
    def run():
        return jboot.bootstrap(skewed(50), stats.mean, key=0, n_resamples=999, batch_size=32)

    def cramped(kernel, plan, *where):
        program, arrays = program_for(kernel, plan, *where)

        def call(arrays, first, count):
            if plan.batch > fits and (first > 100 or not fits):
                raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
            return program(arrays, first, count)

        return call, arrays

    expected, program_for, plan = run(), compiling.program_for, batches.plan
    monkeypatch.setattr(compiling, "program_for", cramped)
    monkeypatch.setattr(batches, "plan", lambda *given: plan(*given)._replace(batches=2))
    if fits:
        close(run().replicates, expected.replicates)
    else:
        with pytest.raises(MemoryError, match="Even one resample"):
            run()


def test_an_accelerators_batches_follow_its_free_memory():
    def batch(free):
        class Device:
            platform = "gpu"

            def memory_stats(self):
                return {"bytes_limit": 2**36, "bytes_in_use": 2**36 - free}

        assert memory.for_a_batch(Device()) < free
        return batches.plan(Kernel(None, 2**20, 1), 2**20, Device(), 1, None, None).batch

    assert [batch(2**free) for free in (20, 30, 34)] == [1, 64, 1024]
