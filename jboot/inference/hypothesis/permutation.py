"""Permutation tests."""

import dataclasses
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, constant, is_tracing, namespace, rows_contiguous
from jboot.core.kernel import Kernel
from jboot.core.warnings import BootstrapWarning, warn
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.inference.distribution import Distribution
from jboot.inference.evaluators import Evaluator, Setting
from jboot.inference.evaluators.builtin import BuiltinEvaluator
from jboot.inference.evaluators.choose import widest_evaluator
from jboot.inference.evaluators.difference import DifferenceEvaluator
from jboot.inference.hypothesis.nulls import KINDS, Null
from jboot.inference.hypothesis.permutation_result import PermutationResult
from jboot.inference.intervals import Sides
from jboot.inference.job import Job
from jboot.inference.run import about_of
from jboot.inputs import Argument, Data, Sample, read
from jboot.inputs.labels import Labels
from jboot.schemes import IID
from jboot.schemes.gather import FEW_COLUMNS
from jboot.schemes.selection import Selection
from jboot.stats.base import Builtin, Scored
from jboot.stats.differences import Difference
from jboot.stats.functions import Function, plain_calls
from jboot.stats.sums import Sums


def permutation_test(
    data: Any,
    statistic: Any,
    *,
    key: Any,
    kind: str = "independent",
    n_resamples: int = 9999,
    alternative: str = "two-sided",
    strata: Any = None,
    nan_policy: str = "raise",
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> PermutationResult:
    """An exact test of whether labels matter, by rearranging the rows (Fisher 1935).

    Args:
        data: A tuple of samples, one for each argument of the statistic.
        kind: What is rearranged. "independent" moves rows between the samples: they have one
            distribution. "samples" moves them within each matched set of rows, or flips the signs
            of a lone sample: a treatment had no effect. "pairings" reorders the samples against
            each other: they are unrelated.
        n_resamples: How many random arrangements to use. If there are no more than this in all,
            each is used once and the key plays no part.
        alternative: "greater" or "less" takes one tail; "two-sided" doubles the smaller.
        strata: Rows move only within a stratum. A column's name, or a label for each row; for
            independent samples, a tuple with each one's labels.

    The other arguments are those of `bootstrap`.

    >>> test = jboot.permutation_test(([5, 6, 7], [1, 2, 3]), stats.difference(np.mean), key=0)
    >>> float(test.p_value), test.exact
    (0.1, True)
    """
    kind, sides = checks.choice("kind", kind, KINDS), Sides.of(alternative)
    numbers = range(checks.count("n_resamples", n_resamples))
    given = _read(data, statistic, kind, strata, nan_policy)
    engine = Engine.of(given.precision.device, batch_size, progress, devices)
    statistic = _adapted(statistic, kind, given)
    setting = Setting(engine, alone=False, pairs_anew=kind == "pairings")
    with np.errstate(all="ignore"):
        # A p-value turns on ties, which float32 rounding would break.
        wide, evaluator = widest_evaluator(statistic, given, setting)
        job = Job(wide, key_words(key), IID(), engine, numbers)
        null = KINDS[kind](job)
        evaluator = evaluator.moved_to(null.pool)
        values = _values(job, evaluator, null, selects=kind == "independent" and not null.total)
        shifts = _shifts(values, _data_rounding(given))

    xp, dtype = namespace(shifts), given.precision.dtype
    estimate = xp.where(given.has_missing, np.nan, evaluator.origin + values[0])
    about = dataclasses.replace(about_of(job._replace(data=given), evaluator, dtype), scheme=kind)
    result = PermutationResult(
        about, estimate.astype(dtype), shifts.astype(dtype), sides.alternative, bool(null.total)
    )
    if not is_tracing() and np.isinf(estimate).any():
        result = dataclasses.replace(
            result, _values=(evaluator.origin + values[1:]).T.astype(dtype)
        )
    for doubt in () if is_tracing() else result._failures():
        warn(doubt, BootstrapWarning)
    return given.precision.answer(result)


def _read(data: Any, statistic: Any, kind: str, strata: Any, nan_policy: str) -> Data:
    """A sample for each member, whether or not missing values drop their rows together."""
    paired = kind != "independent"
    if type(strata) is tuple and type(data) is tuple and len(strata) == len(data):
        each = [np.asarray(labels, object).tolist() for labels in strata]
        if paired and any(labels != each[0] for labels in each):
            raise ValueError("Matched rows share a stratum, so give strata one label for each row.")
        strata = each[0] if paired else [label for labels in each for label in labels]
    labels = {} if strata is None else {"strata": Labels.of(strata)}
    if paired and type(data) is tuple and len(lengths := {Argument.of(m).n for m in data}) > 1:
        raise ValueError(
            f"kind={kind!r} matches the samples row by row, but their lengths are "
            f'{sorted(lengths)}. Independent samples take kind="independent".'
        )
    checked = read(
        data,
        paired=paired,
        labels=labels,
        nan_policy=nan_policy,
        in_parts=True,
        readers=plain_calls(statistic),
    )
    for sample in checked.samples:
        sample.check_size(least=1)
    members = [Sample([a], sample.labels) for sample in checked.samples for a in sample.arguments]
    return checked.with_samples(members)


def _adapted(statistic: Any, kind: str, data: Data, samples: int | None = None) -> Any:
    """The statistic as a function of rearranged rows, which weights cannot stand for."""
    samples = samples or len(data.samples)
    if isinstance(statistic, dict):
        return {name: _adapted(part, kind, data, samples) for name, part in statistic.items()}
    if isinstance(statistic, Difference) and isinstance(statistic.statistic, Function):
        return Difference(_adapted(statistic.statistic, kind, data, 1), statistic.relative)
    if isinstance(statistic, Function) and statistic.takes_weights:
        return statistic.unweighted(samples)
    if not isinstance(statistic, Builtin) or len(statistic.parameters) == 1:
        return statistic
    if kind == "independent" or samples != len(statistic.parameters):
        raise ValueError(
            f"{statistic!r} relates columns of the same rows. Pass them as a tuple "
            f'({", ".join(statistic.parameters)}), with kind="pairings".'
        )
    return (
        statistic if kind == "pairings" and isinstance(statistic, Scored) else Function(statistic)
    )


def _values(job: Job, evaluator: Evaluator, null: Null, selects: bool) -> Array:
    """Row 0 is the observed value, by the same arithmetic as the rest."""
    numbers = range(1 + (null.total or len(job.numbers)))
    if selects and isinstance(evaluator, DifferenceEvaluator):
        part, size = evaluator.a, job.data.samples[0].n
        fit = part.fit if isinstance(part, BuiltinEvaluator) else None
        if isinstance(fit, Sums) and fit.table.shape[1] <= FEW_COLUMNS:
            mean = fit.totals / fit.n
            table = fit.narrow(fit.table - mean)
            selection = Selection.of(table, null.blocks, size, seed_for(job.key, 0))
            sizes = np.array([[size], [fit.n - size]], float)
            function = Partial(_both_parts, selection, *fit.narrow((fit.finish, mean, sizes)))
            with part.context():
                both = job.engine.run(Kernel(function, 64, fit.n), numbers)
            return evaluator.statistic.contrast(fit.origin, both[:, 0], fit.origin, both[:, 1])
    return evaluator.replicates(null.samplers, numbers)


def _both_parts(
    selection: Selection, finish: Any, mean: Array, sizes: Array, replicate: Array
) -> Array:
    """The table is centred, so the sums of the rows not taken are minus those taken."""
    sums = selection(replicate)
    return finish(namespace(sums).stack([sums, -sums]) + sizes * mean, sizes)


def _data_rounding(data: Data) -> Array:
    """The data's own rounding, as a share of their spread: 0.1 + 0.2 should tie with 0.3."""
    shares = [0.0]
    for sample in data.samples:
        for array in (a for a in sample.arrays if a.dtype.kind == "f"):
            xp, some = namespace(array), constant(array[:: len(array) // 256 + 1])
            exact = not is_tracing() and (some % 1 == 0).all()
            size = xp.sort(abs(some), axis=0)[len(some) * 3 // 4]
            share = np.finfo(float if exact else array.dtype).eps * size / some.std(axis=0)
            shares.append(xp.where(share < 0.05, share, 0).max(initial=0))
    return namespace(*shares).asarray(shares).max()


def _shifts(values: Array, data_rounding: Array) -> Array:
    """Each replicate less the observed value: exactly zero if only rounding parts them."""
    xp, observed, replicates = namespace(values), values[0][:, None], rows_contiguous(values[1:].T)
    some = replicates[:, :: replicates.shape[1] // 256 + 1]
    null = Distribution(values[0], some, drop_failed=True)
    tie = null.tolerance(null.least_share + data_rounding)
    shifts = replicates - observed
    return xp.where(
        (abs(shifts) <= xp.where(xp.isfinite(tie), tie, 0)) | (replicates == observed), 0, shifts
    )
