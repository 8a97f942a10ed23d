"""Users' own statistics, and the two marks that say how to call them."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import namespace
from jboot.inputs import Argument
from jboot.stats.base import Builtin
from jboot.stats.differences import Difference


class NeedsFloat32(TypeError):
    """A function can be traced in float32, and not in the data's float64."""


@dataclasses.dataclass(frozen=True)
class Function:
    function: Callable[..., Any]
    takes_weights: bool = False
    on_host: bool = False

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", None) or getattr(self.function, "name", "")
        return name if isinstance(name, str) and name != "<lambda>" else ""

    def __repr__(self) -> str:
        return self.name or "statistic"

    def __call__(self, *data: Any, weights: Any = None) -> Any:
        """With no weights, a weighted function gets all ones."""
        if not self.takes_weights:
            return self.function(*data)
        if weights is None:
            weights = jnp.ones(Argument.of(data[0]).n)
        if self.has_keyword("weights"):
            return self.function(*data, weights=weights)
        return self.function(*data, weights)

    def unweighted(self, samples: int) -> "Function":
        """This weighted function as a plain one of that many samples, with all weights 1."""

        def plain(*data: Any) -> Any:
            ones = [np.ones(Argument.of(member).n) for member in data[:samples]]
            return self(*data, weights=ones[0] if samples == 1 else tuple(ones))

        plain.__name__ = self.name
        return Function(plain, on_host=self.on_host)

    def has_keyword(self, name: str) -> bool:
        return name in self._keywords

    @functools.cached_property
    def _keywords(self) -> set[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # Some functions written in C have no signature.
            return set()
        return {p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}


@dataclasses.dataclass(frozen=True, repr=False)
class FromSums(Function):
    terms: Any = None
    finish: Any = None

    def __reduce__(self) -> Any:
        return from_sums, (self.terms, self.finish)


def from_sums(terms: Callable[..., Any], finish: Callable[[Any, Any], Any]) -> FromSums:
    """A statistic of your own that `stream` can take: `finish(sums, count)`.

    `terms(*data)` returns an array, or a pytree of arrays, with an entry for each row that depends
    on that row alone. `sums` has their weighted sums, and `count` is the total weight. The result
    is also a `weighted` function.

    >>> geometric = jboot.from_sums(jnp.log, lambda total, count: jnp.exp(total / count))
    >>> float(jboot.stream([[1, 4] * 10, [2] * 10], geometric, key=0).estimate.round(9))
    2.0
    """
    if not (callable(terms) and callable(finish)):
        raise TypeError("from_sums takes two functions: terms(*data) and finish(sums, count).")

    def function(*data: Any, weights: Any) -> Any:
        def total(term: Any) -> Any:
            return namespace(term, weights).tensordot(weights, term, 1)

        return finish(jax.tree.map(total, terms(*data)), weights.sum())

    function.__name__ = Function(finish).name
    return FromSums(function, takes_weights=True, terms=terms, finish=finish)


def weighted(function: Callable[..., Any]) -> Any:
    """Mark a statistic that is called as `function(*data, weights)`.

    The data stay in place and the weights are resampled, on the scale of counts: all ones gives
    the estimate. Independent samples give a tuple of weights, one array for each. Use it when
    rows are wide, or when resamples vary in size.

    >>> mean = jboot.weighted(lambda x, weights: weights @ x / weights.sum())
    >>> float(jboot.bootstrap([1.0, 2.0, 6.0], mean, key=0).estimate)
    3.0
    """
    if isinstance(function, Builtin | Difference):
        return function
    return dataclasses.replace(as_function(function), takes_weights=True)


def host(function: Callable[..., Any]) -> Function:
    """Mark a statistic to be run by Python on each resample, untraced and with no notice.

    It receives the user's own types (NumPy, pandas, polars), on the calling thread, and sees the
    same resamples as a JAX function would.

    >>> spread = jboot.host(lambda x: len(np.unique(x)))
    >>> float(jboot.bootstrap([1, 2, 2, 5], spread, key=0).estimate)
    3.0
    """
    return dataclasses.replace(as_function(function), on_host=True)


def as_function(statistic: Any) -> Function:
    if isinstance(statistic, Function):
        return statistic
    if not callable(statistic):
        raise TypeError(
            "statistic must be a function, a built-in such as jboot.stats.mean, or a dict of "
            f"them, not {statistic!r}."
        )
    return Function(statistic)


def plain_calls(statistic: Any) -> list[Callable[..., Any]]:
    """The user's functions that make up a statistic; none, if it is known to read every column."""
    if isinstance(statistic, dict):
        parts = list(map(plain_calls, statistic.values()))
        return [call for part in parts for call in part] if all(parts) else []
    if isinstance(statistic, Difference):
        return [Difference(call, statistic.relative) for call in plain_calls(statistic.statistic)]
    return [statistic] if callable(statistic) and not isinstance(statistic, Builtin) else []
