"""A bootstrap's result as a small table."""

import numpy as np

from jboot.inference import tables
from jboot.inference.doubts import all_doubts
from jboot.inference.intervals import TITLES
from jboot.inference.result import Result


def describe(result: Result, level: float, method: str | None) -> str:
    about = result.about
    groups = f" in {len(about.groups):,} groups" * bool(about.groups)
    chosen = "".join(f", {name} {_span(values)}" for name, values in result.chosen.items())
    title = (
        f"Bootstrap of {tables.rows_of(about.sizes)}{groups}, {result.n_resamples:,} resamples, "
        f"{about.scheme}{chosen}"
    )
    limits = result._interval(level, method, "two-sided", False)
    numbers = tables.columns(result.estimate, result.standard_error, result.bias, *limits)
    ends = [f"{tables.percent(level)} {end}" for end in ("low", "high")]
    rows = [["", "estimate", "std. error", "bias", *ends, "method"]]
    for name, values, used in zip(result.names, numbers, about.methods_for(method), strict=True):
        rows.append([name, *tables.formatted(values, values[1]), TITLES.get(used, used)])
    return tables.page(title, rows, all_doubts(result, level, method))


def _span(values: np.ndarray) -> str:
    """A setting, or its range over samples and groups."""
    ends = dict.fromkeys([values.min(), values.max()])
    return " to ".join(f"{end:,}" if values.dtype.kind == "i" else f"{end:.4g}" for end in ends)
