"""Telling whether two workers computed the same statistic, in one process or in two."""

import functools
import numbers
from types import CodeType, FunctionType
from typing import Any

import jax
import numpy as np

from jboot.core.tracing import freeze
from jboot.large import summed
from jboot.stats.functions import FromSums


def signature(statistic: Any) -> list[Any]:
    """Every lambda has the same name, so the code of users' functions is compared too."""
    own = [part for part in summed.simple_parts(statistic) if isinstance(part, FromSums)]
    return [repr(statistic), *(_contents(f) for part in own for f in (part.terms, part.finish))]


def _contents(item: Any, depth: int = 4) -> Any:
    """What a function computes with: its code, its constants and what it closes over."""
    parts: list[Any]
    if isinstance(item, CodeType):
        parts = [item.co_code, item.co_names, item.co_consts]
    elif isinstance(item, FunctionType):
        closed = [cell.cell_contents for cell in item.__closure__ or ()]
        parts = [item.__name__, item.__code__, item.__defaults__, item.__kwdefaults__, closed]
    elif isinstance(item, functools.partial):
        parts = [item.func, item.args, item.keywords]
    elif isinstance(item, tuple | list | dict):
        return [
            _contents(part, depth) for part in (item.items() if isinstance(item, dict) else item)
        ]
    elif isinstance(item, np.ndarray | jax.Array):
        return freeze(item)
    else:
        plain = isinstance(item, numbers.Number | str | bytes)
        return repr(item) if plain else getattr(item, "__name__", type(item).__name__)
    return depth and _contents(parts, depth - 1)
