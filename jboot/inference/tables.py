"""Results as small tables of text."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jboot.core.trees import flatten

_MOST_ROWS = 20


def page(title: str, rows: list[list[str]], doubts: Iterable[str] = ()) -> str:
    """The first row is the heading. Numbers go right; names, and a column of methods, left."""
    rows, hidden = rows[: _MOST_ROWS + 1], len(rows) - 1 - _MOST_ROWS
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [
        f"{'<' if h in ('', 'method') else '>'}{w}" for h, w in zip(rows[0], widths, strict=True)
    ]
    lines = [
        "  ".join(f"{cell:{form}}" for cell, form in zip(row, forms, strict=True)).rstrip()
        for row in rows
    ]
    lines += [f"… and {hidden:,} more outputs"] * (hidden > 0)
    lines += [textwrap.fill(d, 100, initial_indent="! ", subsequent_indent="  ") for d in doubts]
    return "\n".join([title, *lines])


def columns(*trees: Any) -> np.ndarray:
    """Values shaped like an estimate, as a matrix with a row for each output."""
    flat = [np.concatenate([np.ravel(x) for x in flatten(t)[1]], dtype=float) for t in trees]
    return np.stack(flat, axis=1)


def rows_of(sizes: Sequence[int]) -> str:
    return " and ".join(f"{n:,}" for n in sizes) + " rows"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def formatted(values: Iterable[float], error: float) -> list[str]:
    """Numbers to the decimal place of their standard error's third digit."""
    if not 0 < error < math.inf:
        return [f"{value:.6g}" for value in values]
    place = math.floor(math.log10(error)) - 2
    if -8 <= place <= 6:
        return [f"{value:z.{max(-place, 0)}f}" for value in values]

    def digits(value: float) -> int:
        return math.floor(math.log10(abs(value))) - place if 0 < abs(value) < math.inf else 0

    return [f"{value:.{min(max(digits(value), 0), 16)}e}" for value in values]
