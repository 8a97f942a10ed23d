"""The resamples themselves: exactly those that a user's function sees."""

from typing import Any

from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, widest_precision
from jboot.core.kernel import Kernel
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.inference.job import Job, checked_scheme
from jboot.inputs import Sample
from jboot.schemes import Scheme
from jboot.schemes.sampler import Sampler


def indices(
    n: int, *, key: Any, n_resamples: int = 9999, scheme: Scheme | None = None, sample: int = 0
) -> Array:
    """The rows of each resample of n rows: int32, shaped (n_resamples, rows in a resample).

    Args:
        sample: Which of several independent samples, counting from 0.

    >>> jboot.indices(5, key=0, n_resamples=2).shape
    (2, 5)
    """
    return _draw("indices", n, key, n_resamples, scheme, sample)


def weights(
    n: int, *, key: Any, n_resamples: int = 9999, scheme: Scheme | None = None, sample: int = 0
) -> Array:
    """How much each row counts in each resample, shaped (n_resamples, n).

    >>> jboot.weights(5, key=0, n_resamples=2).sum(axis=1)
    array([5, 5])
    """
    return _draw("weights", n, key, n_resamples, scheme, sample)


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

    >>> jboot.resamples({"x": [1.0, 2.0, 3.0]}, key=0, n_resamples=4)["x"].shape
    (4, 3)
    """
    numbers = range(checks.count("n_resamples", n_resamples))
    job = Job.of(data, key, scheme, paired, nan_policy)
    arguments = []
    with job.data.precision.context():
        for sample, sampler in zip(job.data.samples, job.samplers, strict=True):
            size = sum(array.nbytes for array in sample.arrays)
            kernel = Kernel(Partial(_resample, sampler, sample.arrays), size, sampler.size)
            drawn = iter(job.data.precision.answer(job.engine.run(kernel, numbers)))
            numeric = all(column.is_numeric for column in sample.columns)
            rows = None if numeric else job.engine.run(_kernel("indices", sampler), numbers)
            columns = iter(
                [next(drawn) if c.is_numeric else c.values[rows] for c in sample.columns]
            )
            arguments += [argument.with_columns(columns) for argument in sample.arguments]
    return tuple(arguments) if type(data) is tuple else arguments[0]


def _draw(form: str, n: int, key: Any, n_resamples: int, scheme: Any, sample: int) -> Array:
    numbers = range(checks.count("n_resamples", n_resamples))
    seed = seed_for(key_words(key), checks.count("sample", sample, least=0))
    sampler = checked_scheme(scheme).sampler(Sample.of_size(checks.count("n", n)), seed)
    with widest_precision():
        return Engine.of(None, None, None).run(_kernel(form, sampler), numbers)


def _kernel(form: str, sampler: Sampler) -> Kernel:
    return Kernel(Partial(getattr(type(sampler), form), sampler), 8 * sampler.n, sampler.n)


def _resample(sampler: Sampler, arrays: list[Array], replicate: Array) -> list[Array]:
    return sampler.resample(replicate, arrays)
