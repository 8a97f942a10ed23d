"""Little bootstraps and streaming."""

import functools

import numpy as np

import jboot
from benchmarks.jobs.common import skewed
from benchmarks.timing import Job
from jboot import stats

SUBSETS, CHUNK = 10, 10**6


def little_mean(n):
    x, size, random = skewed(n), round(n**0.7), np.random.Generator(np.random.SFC64(0))

    def numpy(count):
        offsets = []
        for _ in range(SUBSETS):
            subset = x[random.choice(n, size, replace=False)]
            means = random.multinomial(n, np.full(size, 1 / size), count) @ subset / n
            offsets.append(np.quantile(means, [0.975, 0.025]) - subset.mean())
        return x.mean() - np.mean(offsets, axis=0)

    def ours(count):
        return jboot.little_bootstraps(
            x, np.mean, key=0, gamma=0.7, n_subsets=SUBSETS, n_resamples=count
        ).interval()

    return ours, {"NumPy": numpy}


def streamed_mean(n):
    """The same chunk again and again, so that neither side waits for data."""
    chunk, random = skewed(min(n, CHUNK)), np.random.Generator(np.random.SFC64(0))

    def numpy(rows, count):
        sums = 0
        for part in np.column_stack([chunk, np.ones(len(chunk))])[:16_384].reshape(-1, rows, 2):
            sums += random.poisson(size=(count, rows)) @ part
        return np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])

    def ours(count):
        chunks = (chunk[: n - start] for start in range(0, n, CHUNK))
        return jboot.stream(chunks, stats.mean, key=0, n_resamples=count).interval()

    calls = [functools.partial(numpy, rows) for rows in (64, 1024)]
    calls[0].whole, calls[0].stands_for = True, n / 16_384
    return ours, {"NumPy": calls}


def jobs():
    return [
        Job("little bootstraps: mean, 10 subsets", 10**7, 199, little_mean, 4),
        Job("little bootstraps: mean, 10 subsets", 345_679, 199, little_mean, fresh=False),
        Job("stream: mean", 10**8, 1000, streamed_mean, 5),
        Job("stream: mean", 345_679, 999, streamed_mean, fresh=False),
    ]
