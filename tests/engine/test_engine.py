import io
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import threadpoolctl

import jboot
from jboot import stats
from jboot.engine import progress
from jboot.engine.packing import Packed
from tests.support import close, cpu_only, output_of, python, skewed

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


@pytest.mark.parametrize("n", [5, 1003, 70_001])
def test_draws_depend_on_the_key_and_the_replicate_alone(n):
    rows = jboot.indices(n, key=8, n_resamples=70)
    np.testing.assert_array_equal(jboot.indices(n, key=8, n_resamples=9), rows[:9])
    traced = jax.jit(lambda key: jboot.indices(n, key=key, n_resamples=70))
    np.testing.assert_array_equal(traced(8), rows)
    counts = [np.bincount(row, minlength=n) for row in rows]
    np.testing.assert_array_equal(jboot.weights(n, key=8, n_resamples=70), counts)
    np.testing.assert_array_equal(jboot.resamples(np.arange(n), key=8, n_resamples=70), rows)


@pytest.mark.parametrize("batch_size", [1, 33, 10**6])
@pytest.mark.parametrize("statistic", [stats.sum, lambda x: x.sum(), jboot.host(np.sum)])
def test_long_runs_are_stitched_in_order(statistic, batch_size):
    x = skewed(77)
    result = jboot.bootstrap(x, statistic, key=0, n_resamples=20_011, batch_size=batch_size)
    close(result.replicates, x[jboot.indices(77, key=0, n_resamples=20_011)].sum(axis=1))


@linux_only
@cpu_only
def test_one_core_gives_the_same_replicates():
    code = """
        import os
        if {one_core}:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import jax.numpy as jnp, numpy as np, jboot
        x = np.random.default_rng(0).lognormal(size=2000)
        kinds = [np.mean, np.median, lambda x: jnp.median(x * x), jboot.host(np.std)]
        for statistic in kinds:
            print(*jboot.bootstrap(x, statistic, key=0, n_resamples=3000).interval())
    """
    one, every = (output_of(code.format(one_core=flag)).split() for flag in (True, False))
    assert len(one) == 8
    close(np.array(one, float), np.array(every, float))


@linux_only
@cpu_only
@pytest.mark.parametrize(
    ("n", "statistic", "n_resamples"),
    [
        (10**6, "np.mean", 300),
        (10**6, "lambda x: x.std()", 300),
        (10**5, "jboot.host(np.max)", 2000),
        (300, "lambda x: jnp.sort(jnp.abs(x[:, None] - x).ravel())[9]", 2500),
    ],
)
def test_memory_is_flat(n, statistic, n_resamples):
    code = f"""
        import jax.numpy as jnp, numpy as np, jboot
        def peak():
            return next(int(s.split()[1]) for s in open("/proc/self/status") if "VmHWM" in s)
        x, before = np.random.default_rng(0).normal(size={n}), peak()
        jboot.bootstrap(x, {statistic}, key=0, n_resamples={n_resamples}).interval(method="bca")
        print((peak() - before) // 1024)
    """
    # Each of these would take more than 1,500 MB at once. Every core adds its own batch.
    assert int(output_of(code)) < 400 + 60 * jboot.engine.threads.cores()


@linux_only
@pytest.mark.parametrize("statistic", ["np.mean", "lambda x: x.std()", "jboot.host(np.std)"])
def test_ctrl_c_stops_an_endless_job(statistic):
    code = f"""
        import signal, numpy as np, jboot
        from jboot.engine.progress import Progress
        signal.signal(signal.SIGINT, signal.default_int_handler)
        advance = Progress.advance
        def announce(self, count):
            if self.total > 1 and not self.done:
                print("running", flush=True)
            advance(self, count)
        Progress.advance = announce
        try:
            jboot.bootstrap(np.arange(1e6), {statistic}, key=0, n_resamples=10**8)
        except KeyboardInterrupt:
            print("stopped")
    """
    with python(code) as process:
        try:
            assert process.stdout.readline() == "running\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped\n"
        finally:
            process.kill()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "setting", "shown"),
    [
        (Terminal, 0, None, True),
        (Terminal, 0, False, False),
        (Terminal, 1000, None, False),
        (io.StringIO, 0, None, False),
        (io.StringIO, 1000, True, True),
    ],
)
def test_progress_bar(monkeypatch, stream, patience, setting, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
    jboot.bootstrap(skewed(30), stats.mean, key=0, progress=setting)
    assert ("/9999" in sys.stderr.getvalue()) == shown


def test_replicates_that_cannot_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit in memory"):
        jboot.bootstrap([1.0, 2.0], lambda x: x[0] * jnp.ones(10**5), key=0, n_resamples=2 * 10**9)


@cpu_only
def test_factorisations_and_ffts_on_every_core_do_not_deadlock():
    code = """
        import jax, jax.numpy as jnp, numpy as np, jboot
        x = np.random.default_rng(0).normal(size=(30, 10))
        statistics = [
            lambda x: jnp.linalg.cholesky(x.T @ x + jnp.eye(10)).sum(),
            lambda x: jnp.linalg.solve(x[:10] + 9 * jnp.eye(10), x[10]).sum(),
            lambda x: jnp.linalg.svd(x, compute_uv=False)[0] + jnp.linalg.qr(x)[1][0, 0],
            lambda x: jnp.linalg.inv(x.reshape(3, 10, 10).repeat(90, 0) + 9 * jnp.eye(10)).sum(),
            lambda x: jnp.abs(jnp.fft.rfft(x.ravel())).max(),
        ]
        for number, statistic in enumerate(statistics):
            jboot.bootstrap(x, statistic, key=0, n_resamples=200 if number == 3 else 40_000)
        data = np.tile(x, (9, 1)), np.arange(270.0)
        print(jboot.bootstrap(data, jboot.stats.ols, key=0, n_resamples=200_000).n_failed)
    """
    assert output_of(code) == "0\n"


def test_packing_tiny_arrays_keeps_the_function():
    def function(a, big, b, c, replicate):
        return a.sum() * big[replicate] + b - c[1, 0]

    arrays = [np.arange(3.0), np.arange(99.0), np.asarray(7), np.array([[1.0], [5.0]])]
    packed = Packed.of(jax.tree.structure(jax.tree_util.Partial(function, *arrays)), arrays)
    assert len(jax.tree.leaves(packed)) == 3
    assert packed(4) == 3 * 4 + 7 - 5


def test_regressions_on_several_threads_leave_blas_as_it_was():
    x, before = skewed(6000).reshape(-1, 3), threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: stats.ols(x, x[:, 0]), range(200)))
    assert threadpoolctl.threadpool_info()[: len(before)] == before
