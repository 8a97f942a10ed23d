"""The arguments that every entry point shares, checked and bound together."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from jboot.core.arrays import Array
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.inference.evaluators import draws_rows_together
from jboot.inputs import Data, read
from jboot.inputs.labels import Labels
from jboot.schemes import IID, Scheme
from jboot.schemes.base import Bound, Request
from jboot.stats.differences import Difference
from jboot.stats.functions import plain_calls


class Job(NamedTuple):
    """
    Attributes:
        numbers: The replicates to compute.
        group: 0 without `by=`; otherwise the group's place among the sorted labels, from 1.
    """

    data: Data
    key: Array
    scheme: Scheme
    engine: Engine
    numbers: range
    group: int = 0
    studentize: Any = False

    @classmethod
    def of(
        cls,
        data: Any,
        statistic: Any,
        key: Any,
        scheme: Scheme | None,
        numbers: range,
        paired: bool | None = None,
        nan_policy: str = "raise",
        batch_size: int | None = None,
        progress: bool | None = None,
        devices: Any = None,
        by: Any = None,
    ) -> "Job":
        if callable(data) and not callable(statistic):
            raise TypeError("The data come first, and then the statistic.")
        if paired is None and draws_rows_together(statistic):
            paired = True
        # The members of a difference are not X and y.
        compares = isinstance(statistic, Difference)
        scheme, words = checked_scheme(scheme), key_words(key)
        labels = scheme.row_labels() | ({} if by is None else {"groups": Labels.of(by)})
        pairs_rows = scheme.pairs_rows and (bool(scheme.row_labels()) or not compares)
        checked = read(
            data,
            paired=paired,
            pairs_rows=pairs_rows,
            labels=labels,
            nan_policy=nan_policy,
            readers=() if scheme.reads_values else plain_calls(statistic),
        )
        engine = Engine.of(checked.precision.device, batch_size, progress, devices)
        return cls(checked, words, scheme, engine, numbers)

    def of_units(self, user: str) -> "Job":
        """This job, if its scheme draws independent units."""
        if "bca" not in self.scheme.methods:
            raise ValueError(
                f"{user} works with independent rows, strata and clusters, not {self.scheme!r}. "
                "Use bootstrap."
            )
        return self

    def bind(self, influence: Callable[[int], Array | None] = lambda sample: None) -> list[Bound]:
        """The scheme, bound to each sample and its own stream."""
        return [
            self.scheme.bind(
                Request(
                    sample,
                    seed_for(self.key, number, self.group),
                    self.numbers.stop,
                    self.data.precision,
                    functools.partial(influence, number),
                )
            )
            for number, sample in enumerate(self.data.samples)
        ]


def checked_scheme(scheme: Any) -> Scheme:
    if scheme is not None and not isinstance(scheme, Scheme):
        raise TypeError(f"scheme must be an instance such as schemes.IID(), not {scheme!r}.")
    return IID() if scheme is None else scheme
