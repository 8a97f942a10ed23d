"""The delete-one jackknife."""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from jboot.core.arrays import Array, is_tracing, namespace
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import tables
from jboot.inference.evaluators import Setting, evaluator_for
from jboot.inference.evaluators.base import NeedsEveryRow
from jboot.inference.influence import jackknife_error, shape_of
from jboot.inference.job import Job
from jboot.inference.report import Report, summarises
from jboot.inference.run import about_of, refusal_of
from jboot.schemes import Scheme


class JackknifeResult(Report):
    """What `jackknife` returns. Values have the structure of the statistic's output."""

    _estimate: Array
    _standard_error: Array
    _bias: Array
    _acceleration: Array
    _tabled: ClassVar = ("estimate", "standard_error", "bias", "acceleration")

    @property
    @summarises
    def estimate(self) -> Any:
        """The statistic of all the rows."""
        return self._shaped(self._estimate)

    @property
    @summarises
    def standard_error(self) -> Any:
        """The root of the jackknife variance."""
        return self._shaped(self._standard_error)

    @property
    @summarises
    def bias(self) -> Any:
        """Subtract it from the estimate to correct that."""
        return self._shaped(self._bias)

    @property
    @summarises
    def acceleration(self) -> Any:
        """That of the BCa interval."""
        return self._shaped(self._acceleration)

    def _page(self) -> tables.Page:
        rows = [["", "estimate", "std. error", "bias"]]
        numbers = np.column_stack([self._estimate, self._standard_error, self._bias])
        rows += [[n, *tables.formatted(v, v[1])] for n, v in zip(self.names, numbers, strict=True)]
        title = f"Jackknife of {tables.rows_of(self.about.sizes)}, {self.about.scheme}"
        return tables.Page(title, rows, self.about.cautions)


def jackknife(
    data: Any,
    statistic: Any,
    *,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> JackknifeResult:
    """A smooth statistic's standard error and bias, from leaving out each row in turn.

    With t the estimate and m the mean of the n values, the bias is (n − 1)(m − t), and the variance
    (n − 1)/n × Σ(value − m)² (Efron and Tibshirani 1993, chapter 11). Both add over samples.
    `scheme=schemes.Cluster(labels)` leaves out whole clusters. The other arguments are those of
    `bootstrap`. Built-ins made of sums and `ols` take linear time, and the rest quadratic.

    >>> float(jboot.jackknife([1, 2, 3, 6], stats.var).bias.round(4))
    -1.1667
    """
    job = Job.of(
        data, statistic, 0, scheme, range(1), paired, nan_policy, batch_size, progress, devices
    ).of_units("jackknife")
    with np.errstate(all="ignore"):
        evaluator, bound = evaluator_for(statistic, job.data, Setting(job.engine)), job.bind()
        if any(each.sampler.units.strata is not None for each in bound):
            raise ValueError("jackknife takes no strata. Pass them as separate samples.")
        try:
            samples = [evaluator.jackknife(i, b.sampler, exact=True) for i, b in enumerate(bound)]
        except NeedsEveryRow as error:
            raise ValueError(
                "The statistic fails with a row left out, so it has no jackknife. Use bootstrap."
            ) from error.__cause__
        xp, bias = namespace(samples[0].changes), 0
        for sample, each in zip(samples, bound, strict=True):
            units = each.sampler.units
            present = np.ones(units.number, bool) if units.present is None else units.present
            bias += xp.where(present[:, None], sample.changes, 0).sum(axis=0) * (
                1 - 1 / present.sum()
            )
        estimate = evaluator.origin + evaluator.estimate
        undefined = ~xp.isfinite(bias) | (refusal_of(job, bound) != 0)
        found = (bias, jackknife_error(samples), shape_of(samples)[0])
        bias, spread, acceleration = (xp.where(undefined, np.nan, each) for each in found)

    cautions = []
    if any(q is not None for q in evaluator.probabilities):
        cautions += [
            "The jackknife's standard error of a quantile is wrong at any n. Use bootstrap."
        ]
    if not is_tracing() and undefined.any():
        cautions += ["The statistic is NaN or infinite on the data, or with some row left out."]
    for caution in cautions:
        warn(caution, BootstrapWarning)
    about = about_of(job, evaluator, job.data.precision.dtype)
    about = dataclasses.replace(about, cautions=tuple(cautions))
    arrays = (
        each.astype(job.data.precision.dtype) for each in (estimate, spread, bias, acceleration)
    )
    return job.data.precision.answer(JackknifeResult(about, *arrays))
