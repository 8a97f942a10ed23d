"""The main call."""

from typing import Any

import numpy as np

from jboot.core import checks
from jboot.core.arrays import is_tracing
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import doubts
from jboot.inference.evaluators import Setting
from jboot.inference.groups import run_by_group
from jboot.inference.job import Job
from jboot.inference.result import Result
from jboot.inference.resume import extend
from jboot.inference.run import run
from jboot.inference.studentize import check_studentize
from jboot.schemes import IID, Scheme


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    key: Any,
    n_resamples: int = 9999,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    by: Any = None,
    studentize: Any = False,
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
    resume: Result | None = None,
) -> Result:
    """Evaluate a statistic on resamples of the data, for its standard error and intervals.

    Args:
        data: Rows are on axis 0. An array or a list is one sample; a dict or a data frame is one
            table. A tuple is unpacked into the statistic's arguments.
        statistic: A function of one resample that returns a number, an array or a pytree; a
            built-in from `jboot.stats`; a `weighted` or `host` function; or a dict of these.
        key: An integer or a JAX key. Replicate b depends on it and on b alone.
        n_resamples: How many replicates to compute.
        scheme: How to resample, from `jboot.schemes`. By default, independent rows.
        paired: Whether the members of a tuple are drawn together or each alone. Needed when
            their lengths are equal, unless the statistic or the scheme settles it.
        by: A label for each row, or a column's name. Each group is bootstrapped alone, and every
            value gains an axis of groups, in the order of `result.groups`.
        studentize: True computes each resample's standard error, for the bootstrap-t interval:
            the best choice for small or skewed samples. It may instead be a function, called like
            the statistic, that returns the standard error.
        nan_policy: "raise" on missing values, or "omit" the rows that have any.
        batch_size: Replicates to compute at once. It is chosen for you, and never changes them.
        devices: A list of devices or a mesh, over which the replicates are split. They are the same
            as on one device.
        progress: Whether to show a bar. By default, for long jobs in a terminal or a notebook.
        resume: An earlier result of this same call, to which `n_resamples` more are added.

    >>> result = jboot.bootstrap([0, 1] * 5, stats.mean, key=0)
    >>> np.round(result.interval(), 6)
    array([0.2, 0.8])
    """
    if resume is not None and not isinstance(resume, Result):
        raise TypeError(f"resume takes the result of an earlier bootstrap, not {resume!r}.")
    first = 0 if resume is None else resume.n_resamples
    last = first + checks.count("n_resamples", n_resamples, least=1 if first else 2)
    numbers = range(first, checks.count("The total number of resamples", last))
    job = Job.of(
        data, statistic, key, scheme, numbers, paired, nan_policy, batch_size, progress, devices, by
    )
    if resume is not None and not job.scheme.resumable:
        raise ValueError(
            f"The resamples of {job.scheme!r} depend on n_resamples, so a run cannot be resumed. "
            "Start one with the total instead."
        )

    job = job._replace(studentize=check_studentize(studentize, job.scheme))
    alone = isinstance(job.studentize, bool)
    setting = Setting(job.engine, ordinary=type(job.scheme) is IID, alone=alone)
    # Failures are counted and reported once, instead of by NumPy each time that they happen.
    with np.errstate(all="ignore"):
        result = (run if by is None else run_by_group)(job, statistic, setting)
        if resume is not None:
            result = extend(resume, result)
    for doubt in result.about.cautions if is_tracing() else doubts.serious(result):
        warn(doubt, BootstrapWarning)
    return job.data.precision.answer(result)
