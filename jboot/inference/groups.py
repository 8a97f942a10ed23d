"""`by=`: each group is bootstrapped alone, and the results are stacked."""

import contextlib
import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from jboot.core.arrays import Array, is_traced, namespace
from jboot.core.layout import Layout
from jboot.engine.progress import Progress
from jboot.inference.evaluators import Setting, evaluator_for
from jboot.inference.job import Job
from jboot.inference.result import BY_OUTPUT, BY_REPLICATE, Result
from jboot.inference.run import checksum, run
from jboot.inputs import Sample


def run_by_group(job: Job, statistic: Any, setting: Setting) -> Result:
    rows = [_rows_by_label(sample) for sample in job.data.samples]
    labels = in_order(label for each in rows for label in each)
    sizes = [tuple(len(each.get(label, ())) for each in rows) for label in labels]
    if max(map(min, sizes)) < 2:
        raise ValueError(
            "No group has two rows, and resampling needs at least two. Use coarser groups."
        )

    engine = dataclasses.replace(
        job.engine, progress=False if len(labels) > 20 else job.engine.progress
    )
    setting = dataclasses.replace(setting, engine=engine, n_sizes=len(set(sizes)))
    results: dict[int, Result] = {}
    estimates: dict[int, Array] = {}
    with Progress(len(labels), job.engine.progress, "groups") as progress:
        for number, label in enumerate(labels):
            if min(sizes[number]):
                samples = [s.select(r[label]) for s, r in zip(job.data.samples, rows, strict=True)]
                group = job._replace(data=job.data.with_samples(samples), group=number + 1)
                if min(sizes[number]) > 1:
                    results[number] = _run_named(group, label, statistic, setting)
                else:
                    estimates[number] = _estimate(group, statistic, setting)
            progress.advance(1)

    like = next(iter(results.values()))
    every = [
        results.get(i) or _not_resampled(like, estimates.get(i, np.nan)) for i in range(len(labels))
    ]
    whole = tuple(sample.n for sample in job.data.samples)
    return stacked(every, labels, list(map(min, sizes)), whole, checksum(job))


def in_order(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, sorted if they can be."""
    distinct = list(dict.fromkeys(labels))
    with contextlib.suppress(TypeError):
        return sorted(distinct)
    return distinct


def _rows_by_label(sample: Sample) -> dict[Any, np.ndarray]:
    labels = sample.labels["groups"]
    if is_traced(labels.codes):
        raise TypeError(
            "by= sets the result's shape, so its labels cannot be traced. Close over them."
        )
    parts = np.split(labels.order(), np.cumsum(labels.sizes())[:-1])
    return {label: rows for label, rows in zip(labels.values, parts, strict=True) if len(rows)}


def _run_named(job: Job, label: Any, statistic: Any, setting: Setting) -> Result:
    try:
        return run(job, statistic, setting)
    except Exception as error:
        error.add_note(f"This happened in group {label!r}.")
        raise


def _estimate(job: Job, statistic: Any, setting: Setting) -> Array:
    """Of a single row, on which many statistics are undefined."""
    try:
        evaluator = evaluator_for(statistic, job.data, setting)
    except (ValueError, IndexError):
        return np.nan
    return evaluator.origin + evaluator.estimate


def _not_resampled(like: Result, estimate: Array) -> Result:
    names = ("_acceleration", "_dominant_rows", "_error", *BY_REPLICATE)
    unknown = {n: value * np.nan for n in names if (value := getattr(like, n)) is not None}
    return dataclasses.replace(
        like,
        _origin=namespace(like._origin).zeros_like(like._origin),
        _estimate=namespace(like._origin).full_like(like._origin, estimate),
        **unknown,
        chosen={name: 0 * value for name, value in like.chosen.items()},
    )


def stacked(
    results: list[Result],
    labels: list[Any],
    group_sizes: list[int],
    sizes: tuple[int, ...],
    labels_checksum: int | None = None,
) -> Result:
    """One result, in which every array of the output has the groups on a new axis 0."""
    first, count = results[0], len(results)
    layout = first.about.layout
    if any(result.about.layout != layout for result in results):
        raise ValueError("The statistic's output must have the same shape in every group.")
    order = layout.stacking_order(count)
    xp = namespace(first._offsets)

    def joined(name: str) -> Array:
        parts = [getattr(result, name) for result in results]
        if parts[0] is None:
            return None
        whole = xp.concatenate(parts)
        return whole if len(layout.shapes) == 1 else whole[order]

    def by_entry(name: str) -> tuple[Any, ...]:
        each = [getattr(result.about, name) for result in results]
        whole = [x for own in each for x in own or [None] * layout.size] if any(each) else []
        return tuple(whole[i] for i in order) if whole else ()

    cautions = list(dict.fromkeys(c for result in results for c in result.about.cautions))
    about = dataclasses.replace(
        first.about,
        layout=Layout(
            layout.structure, tuple((count, *s) for s in layout.shapes), layout.leaf_names
        ),
        methods=min((result.about.methods for result in results), key=len),
        probabilities=by_entry("probabilities"),
        entry_names=by_entry("entry_names"),
        cautions=tuple(f"In some groups, {caution}" for caution in cautions[:1]),
        sizes=sizes,
        labels=labels_checksum,
        groups=tuple(labels),
        group_sizes=tuple(group_sizes),
    )
    arrays = {name: joined(name) for name in BY_OUTPUT + BY_REPLICATE}
    return dataclasses.replace(
        first,
        **arrays,
        _refusal=xp.stack([result._refusal for result in results]).max(),
        chosen={n: xp.stack([result.chosen[n] for result in results]) for n in first.chosen},
        about=about,
    )
