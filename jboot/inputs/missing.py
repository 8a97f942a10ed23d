"""Missing values: refused, dropped with their rows, or passed over if nothing reads them."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jboot.core.arrays import is_traced
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inputs.labels import MISSING
from jboot.inputs.samples import Sample, probe_rows

Reader = Callable[..., Any]
_A_HANDFUL = 5


def complete(
    samples: list[Sample], nan_policy: str, in_parts: bool, readers: Sequence[Reader]
) -> list[Sample]:
    unread = _gappy(samples) if readers else []
    for reader in readers:
        unread = unread and _unread_by(reader, samples, unread)
    if nan_policy == "raise":
        for sample in samples:
            _without_missing(sample.without(unread), nan_policy, in_parts)
        # The columns stay, so that a function which does read one on some resample still sees it.
        return samples
    kept = [_without_missing(sample, nan_policy, in_parts) for sample in samples]
    if unread:
        needed = [_without_missing(s.without(unread), nan_policy, True) for s in samples]
        if (lost := sum(s.n for s in needed) - sum(s.n for s in kept)) > _A_HANDFUL:
            warn(
                f'nan_policy="omit" dropped {lost:,} rows only for their gaps in {unread}, which '
                "the statistic does not use. To keep those rows, leave those columns out.",
                BootstrapWarning,
            )
    return kept


def _gappy(samples: list[Sample]) -> list[Any]:
    """The names of tables' columns that have gaps, apart from columns of labels."""
    tables = [a for sample in samples for a in sample.arguments if len(a.columns) > 1]
    if not tables or any(is_traced(c.values) for sample in samples for c in sample.columns):
        return []
    masks = ((column.name, column.missing()) for table in tables for column in table.columns)
    names = {name for name, mask in masks if mask is not None and mask.any()}
    return sorted(names - {each.column for s in samples for each in s.labels.values()}, key=str)


def _unread_by(reader: Reader, samples: list[Sample], names: list[Any]) -> list[Any]:
    """Those of the columns without which the function gives the same values."""
    if (expected := _probed(reader, samples, [])) is None:
        return []

    def are_unread(names: list[Any]) -> bool:
        found = _probed(reader, samples, names)
        return found is not None and np.array_equal(found, expected, equal_nan=True)

    def among(names: list[Any]) -> list[Any]:
        if are_unread(names):
            return names
        half = len(names) // 2
        return among(names[:half]) + among(names[half:]) if half else []

    found = among(names)
    return found if are_unread(found) else []


def _probed(reader: Reader, samples: list[Sample], without: list[Any]) -> np.ndarray | None:
    """The values on the data and on three resamples; None if the function fails."""
    # It may be written for the user's own containers, or for arrays alone.
    for arguments_of in (Sample.for_user, Sample.as_arrays):
        with (
            contextlib.suppress(Exception),
            warnings.catch_warnings(action="ignore"),
            jax.core.eval_context(),
        ):
            kept = [sample.without(without) for sample in samples]
            drawn = (map(Sample.select, kept, rows) for rows in probe_rows(kept))
            outputs = [
                reader(*(x for sample in each for x in arguments_of(sample)))
                for each in (kept, *drawn)
            ]
            return np.concatenate(list(map(np.ravel, jax.tree.leaves(outputs))), dtype=float)
    return None


def _without_missing(sample: Sample, nan_policy: str, in_parts: bool) -> Sample:
    traced = any(is_traced(column.values) for column in sample.columns)
    if traced and nan_policy == "omit":
        raise TypeError(
            'nan_policy="omit" changes the number of rows, which a JAX trace cannot do. '
            "Drop the rows before jit, vmap or grad."
        )
    masks = [(c.label, c.missing()) for c in sample.columns if not is_traced(c.values)]
    masks += [
        (f"the labels of {role}", labels.codes == MISSING)
        for role, labels in sample.labels.items()
        if labels.column is None and not is_traced(labels.codes)
    ]
    gaps = [(where, mask) for where, mask in masks if mask is not None and mask.any()]
    if not gaps:
        return sample
    incomplete = np.any([mask.reshape(sample.n, -1).any(axis=1) for _, mask in gaps], axis=0)
    if nan_policy == "raise":
        found = ", ".join(f"{mask.sum():,} in {where}" for where, mask in gaps)
        raise ValueError(
            f'Missing values (NaN, None, NA or masked): {found}. Pass nan_policy="omit" to drop '
            f"the rows that have any ({incomplete.sum():,} of {sample.n:,})."
        )
    if sample.n - incomplete.sum() < 2 and not in_parts:
        raise ValueError(
            f"{incomplete.sum():,} of {sample.n:,} rows have missing values, and resampling "
            "needs at least two complete rows."
        )
    return sample.select(np.flatnonzero(~incomplete))
