"""A bootstrap's result as a small table."""

from typing import Any

import numpy as np

from jboot.inference import tables
from jboot.inference.doubts import all_doubts
from jboot.inference.intervals import TITLES
from jboot.inference.result import Result


def page(result: Result, level: float, method: str | None) -> tables.Page:
    about = result.about
    groups = f" in {len(about.groups):,} groups" * bool(about.groups)
    chosen = "".join(f", {name} {_span(values)}" for name, values in result.chosen.items())
    title = (
        f"Bootstrap of {tables.rows_of(about.sizes)}{groups}, {result.n_resamples:,} resamples, "
        f"{about.scheme}{chosen}"
    )
    numbers = _numbers(result, level, method)
    ends = [f"{tables.percent(level)} {end}" for end in ("low", "high")]
    rows = [["", "estimate", "std. error", "bias", *ends, "method"]]
    for name, values, used in zip(result.names, numbers, about.methods_for(method), strict=True):
        rows.append([name, *tables.formatted(values, values[1]), TITLES.get(used, used)])
    return tables.Page(title, rows, list(all_doubts(result, level, method)))


def frame(result: Result, level: float, method: str | None, backend: str) -> Any:
    names = ("estimate", "standard_error", "bias", "low", "high")
    values = dict(zip(names, _numbers(result, level, method).T, strict=True))
    methods = list(result.about.methods_for(method))
    return tables.frame(result.about.row_labels, values | {"method": methods}, backend)


def _numbers(result: Result, level: float, method: str | None) -> np.ndarray:
    limits = result._interval(level, method, "two-sided", False)
    return tables.columns(result.estimate, result.standard_error, result.bias, *limits)


def _span(values: np.ndarray) -> str:
    """A setting, or its range over samples and groups."""
    ends = dict.fromkeys([values.min(), values.max()])
    return " to ".join(f"{end:,}" if values.dtype.kind == "i" else f"{end:.4g}" for end in ends)
