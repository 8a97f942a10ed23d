"""Results as small tables: text, HTML and data frames."""

import importlib
import math
import numbers
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple, cast

import numpy as np

from jboot.core import checks
from jboot.core.trees import flatten

_MOST_ROWS = 20


class Page(NamedTuple):
    """The first row is the heading. Numbers go right; names, and a column of methods, left."""

    title: str
    rows: list[list[str]]
    doubts: Sequence[str] = ()

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self._shown, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if left else cell.rjust(width)
                for cell, left, width in zip(row, self._lefts, widths, strict=True)
            ).rstrip()
            for row in self._shown
        ]
        doubts = (
            textwrap.fill(d, 100, initial_indent="! ", subsequent_indent="  ") for d in self.doubts
        )
        return "\n".join([self.title, *lines, *self._more, *doubts])

    def html(self) -> str:
        def line(row: list[str], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align: {"left" if left else "right"}">{escape(cell)}</{tag}>'
                for cell, left in zip(row, self._lefts, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        heading, *rows = self._shown
        notes = [*self._more, *(f"⚠ {doubt}" for doubt in self.doubts)]
        # The classes keep a notebook from reading dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self.title)}</p><table>'
            f"<thead>{line(heading, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
            f"{''.join(f'<p>{escape(note)}</p>' for note in notes)}</div>"
        )

    @property
    def _shown(self) -> list[list[str]]:
        return self.rows[: _MOST_ROWS + 1]

    @property
    def _lefts(self) -> list[bool]:
        return [heading in ("", "method") for heading in self.rows[0]]

    @property
    def _more(self) -> list[str]:
        hidden = len(self.rows) - len(self._shown)
        return [f"… and {hidden:,} more outputs"] * (hidden > 0)


class Shown:
    """Prints as a table, in a terminal and in a notebook."""

    def _page(self) -> Page:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()


def frame(labels: dict[str, Any], values: dict[str, Any], backend: str) -> Any:
    """A data frame with those columns. In pandas, the labels are its index."""
    import narwhals

    backend = checks.choice("backend", backend, ("pandas", "polars", "pyarrow"))
    with checks.extra(backend):
        importlib.import_module(backend)
    if backend != "pandas":
        labels = {name: _of_one_type(column) for name, column in labels.items()}
    found = narwhals.from_dict(labels | values, backend=cast(Any, backend)).to_native()
    return found.set_index(list(labels)) if backend == "pandas" else found


def _of_one_type(labels: Sequence[Any]) -> Any:
    plain = all(isinstance(label, numbers.Real | np.datetime64) for label in labels)
    return np.array(labels) if plain else list(map(str, labels))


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
