"""Other ways to bootstrap, each asked only for a percentile interval, which is its cheapest.

A peer is imported when it is first called, and skipped if it is absent.
"""

import functools
import importlib

import jax
import numpy as np

TAILS = [0.025, 0.975]


def library(name):
    return importlib.import_module(name)


def batch_sizes(n, elements=(2**15, 2**18, 2**21)):
    return sorted({max(size // n, 1) for size in elements})


def in_batches(n, compute, **options):
    """`compute(size)` gives that many replicates. One call for each batch size worth trying."""

    def run(batch, n_resamples):
        sizes = [min(batch, n_resamples - start) for start in range(0, n_resamples, batch)]
        return np.quantile(np.concatenate([compute(size) for size in sizes]), TAILS, axis=0)

    return [functools.partial(run, batch) for batch in batch_sizes(n, **options)]


def numpy_rows(statistic, *arrays):
    """`statistic` takes stacks of resamples, with replicates on axis 0."""
    n, generator = len(arrays[0]), np.random.Generator(np.random.SFC64(0))

    def compute(size):
        rows = generator.integers(n, size=(size, n))
        return statistic(*(array.take(rows, axis=0) for array in arrays))

    return in_batches(n, compute)


def numpy_counts(statistic, n):
    """`statistic` takes how often each row was drawn, with replicates on axis 0."""
    generator = np.random.Generator(np.random.SFC64(0))

    def compute(size):
        rows = generator.integers(n, size=(size, n))
        rows += n * np.arange(size)[:, None]
        return statistic(np.bincount(rows.ravel(), minlength=size * n).reshape(size, n))

    return in_batches(n, compute)


def scipy_rows(statistic, *arrays, vectorized=True, method="percentile"):
    def run(batch, n_resamples):
        return (
            library("scipy.stats")
            .bootstrap(
                arrays,
                statistic,
                n_resamples=n_resamples,
                batch=batch,
                vectorized=vectorized,
                paired=len(arrays) > 1,
                method=method,
                rng=0,
            )
            .confidence_interval
        )

    return [functools.partial(run, batch) for batch in batch_sizes(arrays[0].size)]


def foostrap(data, statistic):
    return lambda count: library("foostrap").foostrap(
        data, statistic=statistic, boot_samples=count, ci_method="percentile", random_state=0
    )


def tsbootstrap(x, method, **options):
    def run(count):
        package = library("tsbootstrap")
        spec = getattr(package, method)(**options)
        reduced = package.bootstrap_reduce(
            x, method=spec, statistic="mean", n_bootstraps=count, backend="compiled", random_state=0
        )
        return np.quantile(reduced.statistics, TAILS)

    return run


def general(arrays, jax_function, of_stacks):
    """The libraries that take any statistic. `of_stacks(xp, *stacks)` has replicates on axis 0."""
    others = {"NumPy": numpy_rows(functools.partial(of_stacks, np), *arrays)}
    if all(array.ndim == 1 for array in arrays):

        def statistic(*stacks, axis):
            values = of_stacks(np, *(np.array(s, ndmin=2, copy=None) for s in stacks)).T
            return values if stacks[0].ndim == 2 else values[..., 0]

        others["SciPy"] = scipy_rows(statistic, *map(np.copy, arrays))
    return others | on_gpu(arrays, jax_function, of_stacks)


def on_gpu(arrays, jax_function, of_stacks):
    """CuPy, PyTorch and the obvious JAX code, with their data already on the GPU."""
    if jax.default_backend() == "cpu":
        return {}
    n = len(arrays[0])

    @functools.cache
    def copies(name):
        if name == "torch":
            return [library("torch").as_tensor(array, device="cuda") for array in arrays]
        return [library(name).asarray(array) for array in arrays]

    def torch_batch(size):
        torch = library("torch")
        rows = torch.randint(n, (size, n), device="cuda", dtype=torch.int32)
        return of_stacks(torch, *(array[rows] for array in copies("torch"))).cpu().numpy()

    def cupy_batch(size):
        cupy = library("cupy")
        rows = cupy.random.randint(0, n, (size, n), dtype=cupy.int32)
        return of_stacks(cupy, *(array[rows] for array in copies("cupy"))).get()

    @functools.partial(jax.jit, static_argnums=1)
    def obvious(key, size, arrays):
        def one(key):
            rows = jax.random.choice(key, n, (n,))
            return jax_function(*(array[rows] for array in arrays))

        return jax.vmap(one)(jax.random.split(key, size))

    def jax_batch(size):
        with jax.enable_x64(arrays[0].dtype == np.float64):
            return np.asarray(obvious(np.zeros(2, np.uint32), size, copies("jax.numpy")))

    batches = {"PyTorch": torch_batch, "CuPy": cupy_batch, "plain JAX": jax_batch}
    peers = {name: in_batches(n, batch, elements=(2**24, 2**28)) for name, batch in batches.items()}
    for calls in peers.values():
        calls[0].whole = calls[0].on_gpu = True
    return peers
