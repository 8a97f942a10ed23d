"""Checks that every entry point shares."""

import contextlib
import numbers
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from jboot.core.arrays import is_traced

# Rows and replicates are numbered in int32, so that nothing depends on the x64 flag.
LARGEST_COUNT = 2**31 - 1


def count(name: str, value: Any, least: int = 1, most: int = LARGEST_COUNT) -> int:
    """`value` as a Python integer from `least` to `most`."""
    if type(value) is int and least <= value <= most:
        return value
    if is_traced(value):
        raise TypeError(f"{name} sets an array's shape, so under jit it must be a static integer.")
    number = np.asarray(value).item() if getattr(value, "shape", None) == () else value
    if isinstance(number, bool) or not isinstance(number, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not least <= int(number) <= most:
        raise ValueError(f"{name} must be from {least} to {most:,}, not {int(number):,}.")
    return int(number)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """`value` as one of `options`, in any letter case."""
    if isinstance(value, str) and value.lower() in options:
        return value.lower()
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def level(value: Any, name: str = "level", example: float = 0.95) -> Any:
    """A probability, strictly between 0 and 1."""
    if is_traced(value):
        return value
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "fiu" or not 0 < value < 1:
        raise ValueError(
            f"{name} must be a number between 0 and 1, such as {example}, not {value!r}."
        )
    return float(value)


def stored_format(saved: dict[str, Any], newest: int, what: str) -> None:
    if saved["format"] > newest:
        raise ValueError(f"This {what} was saved by a newer jboot. Upgrade jboot to load it.")


@contextlib.contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the import of a package that jboot does not require."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f'{error}. Install it with: pip install "jboot[{name}]"') from error
