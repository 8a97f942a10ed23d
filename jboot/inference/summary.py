"""A result as a small table."""

import math
import textwrap
from typing import Any

import jax
import numpy as np

from jboot.core.trees import flatten
from jboot.inference.doubts import all_doubts
from jboot.inference.intervals import TITLES
from jboot.inference.result import Result

_MOST_ROWS = 20


def describe(result: Result) -> str:
    about, offsets = result.about, result._offsets
    concrete = isinstance(offsets, np.ndarray | jax.Array) and not isinstance(
        offsets, jax.core.Tracer
    )
    if not concrete or offsets.ndim != 2:
        return (
            f"Result(replicates={offsets!r:.60})"
            if not concrete
            else f"Result(batch={offsets.shape[:-2]})"
        )
    with jax.core.eval_context(), np.errstate(all="ignore"):
        result = jax.tree.map(np.asarray, result)
        table, doubts = _table(result), list(all_doubts(result))
    sizes = " and ".join(f"{n:,}" for n in about.sizes)
    groups = f" in {len(about.groups):,} groups" * bool(about.groups)
    chosen = "".join(f", {name} {_span(values)}" for name, values in result.chosen.items())
    title = f"Bootstrap of {sizes} rows{groups}, {result.n_resamples:,} resamples"
    lines = [f"{title}, {about.scheme}{chosen}", *table]
    lines += [
        textwrap.fill(doubt, 100, initial_indent="! ", subsequent_indent="  ") for doubt in doubts
    ]
    return "\n".join(lines)


def _span(values: np.ndarray) -> str:
    """A setting, or its range over samples and groups."""
    ends = dict.fromkeys([values.min(), values.max()])
    return " to ".join(f"{end:,}" if values.dtype.kind == "i" else f"{end:.4g}" for end in ends)


def _table(result: Result) -> list[str]:
    columns = [result.estimate, result.standard_error, result.bias, *result.interval()]
    numbers = np.stack(list(map(_flat, columns)), axis=1)[:_MOST_ROWS]
    rows = [["", "estimate", "std. error", "bias", "95% low", "95% high", "method"]]
    for name, values, method in zip(
        result.names, numbers, result.about.default_methods, strict=False
    ):
        rows.append([name, *_formatted(values), TITLES.get(method, method)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), method])
        for name, *cells, method in rows
    ]
    hidden = result.about.layout.size - len(numbers)
    return lines + [f"… and {hidden:,} more outputs"] * (hidden > 0)


def _flat(tree: Any) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in flatten(tree)[1]], dtype=float)


def _formatted(values: np.ndarray) -> list[str]:
    """One row's numbers, to the decimal place of the standard error's third digit."""
    error = values[1]
    if not 0 < error < math.inf:
        return [f"{value:.6g}" for value in values]
    place = math.floor(math.log10(error)) - 2
    if -8 <= place <= 6:
        return [f"{value:z.{max(-place, 0)}f}" for value in values]
    digits = [
        math.floor(math.log10(abs(v))) - place if 0 < abs(v) < math.inf else 0 for v in values
    ]
    return [f"{v:.{min(max(d, 0), 16)}e}" for v, d in zip(values, digits, strict=True)]
