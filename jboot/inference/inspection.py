"""The resamples themselves: exactly those that a user's function sees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, widest_precision
from jboot.core.kernel import Kernel
from jboot.draws import seed_for
from jboot.engine import Engine
from jboot.inference.job import Job
from jboot.inputs import Sample
from jboot.schemes import Scheme
from jboot.schemes.base import Request
from jboot.schemes.sampler import Sampler


def indices(
    n: int,
    *,
    key: Any,
    n_resamples: int = 9999,
    scheme: Scheme | None = None,
    sample: int = 0,
    group: int | None = None,
) -> Array:
    """The rows of each resample of n rows: int32, shaped (n_resamples, rows in a resample).

    Where resamples vary in size, it is a list of arrays.

    Args:
        sample: Which of several independent samples, counting from 0.
        group: After `by=`, the group's place in `result.groups`.

    >>> jboot.indices(5, key=0, n_resamples=2).shape
    (2, 5)
    """
    job, sampler = _bound(n, key, n_resamples, scheme, sample, group)
    with widest_precision():
        return _rows(job, sampler)


def weights(
    n: int,
    *,
    key: Any,
    n_resamples: int = 9999,
    scheme: Scheme | None = None,
    sample: int = 0,
    group: int | None = None,
) -> Array:
    """How much each row counts in each resample, shaped (n_resamples, n). See `indices`.

    >>> jboot.weights(5, key=0, n_resamples=2).sum(axis=1)
    array([5, 5])
    """
    job, sampler = _bound(n, key, n_resamples, scheme, sample, group)
    with widest_precision():
        return _run(job.engine, job.numbers, type(sampler).weights, sampler)


def resamples(
    data: Any,
    *,
    key: Any,
    n_resamples: int = 9999,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
) -> Any:
    """The data with a new axis 0 of resamples. A data frame comes back as a dict of its columns.

    Where resamples vary in size, each column is a list of arrays.

    >>> jboot.resamples({"x": [1.0, 2.0, 3.0]}, key=0, n_resamples=4)["x"].shape
    (4, 3)
    """
    numbers = range(checks.count("n_resamples", n_resamples))
    job = Job.of(data, None, key, scheme, numbers, paired, nan_policy)
    arguments = []
    for sample, bound in zip(job.data.samples, job.bind(), strict=True):
        with job.data.precision.context():
            columns = iter(_columns(job, sample, bound.sampler))
        arguments += [argument.with_columns(columns) for argument in sample.arguments]
    return tuple(arguments) if type(data) is tuple else arguments[0]


def _columns(job: Job, sample: Sample, sampler: Sampler) -> list[Any]:
    answer = job.data.precision.answer
    if sampler.size is None and not is_tracing():
        rows = _rows(job, sampler)
        taken = [(c, [c.values[each] for each in rows]) for c in sample.columns]
        return [answer(parts) if column.is_numeric else parts for column, parts in taken]
    drawn = iter(answer(_run(job.engine, job.numbers, _resample, sampler, sample.arrays)))
    rows = None if len(sample.arrays) == len(sample.columns) else _rows(job, sampler)
    return [next(drawn) if c.is_numeric else c.values[rows] for c in sample.columns]


def _rows(job: Job, sampler: Sampler) -> Any:
    if sampler.size is not None or is_tracing():
        return _run(job.engine, job.numbers, type(sampler).indices, sampler)
    return list(map(sampler.expand, _run(job.engine, job.numbers, type(sampler).outline, sampler)))


def _bound(
    n: int, key: Any, n_resamples: int, scheme: Any, sample: int, group: int | None
) -> tuple[Job, Sampler]:
    numbers = range(checks.count("n_resamples", n_resamples))
    job = Job.of(np.empty((checks.count("n", n), 0)), None, key, scheme, numbers)
    group = 0 if group is None else checks.count("group", group, least=0) + 1
    seed = seed_for(job.key, checks.count("sample", sample, least=0), group)
    request = Request(job.data.samples[0], seed, numbers.stop, job.data.precision)
    return job, job.scheme.bind(request).sampler


def _run(
    engine: Engine, numbers: range, form: Callable[..., Any], sampler: Sampler, *arrays: list[Array]
) -> Any:
    size = 8 * sampler.n + sum(array.nbytes for each in arrays for array in each)
    return engine.run(
        Kernel(Partial(form, sampler, *arrays), size, sampler.n, sampler.sorts, output=size),
        numbers,
    )


def _resample(sampler: Sampler, arrays: list[Array], replicate: Array) -> list[Array]:
    return sampler.resample(replicate, arrays)
