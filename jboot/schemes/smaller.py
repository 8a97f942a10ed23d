"""Resamples of fewer than n rows, whose spread is rescaled to n."""

import math
import numbers
from typing import Any, ClassVar

from jboot.core.arrays import Array
from jboot.core.trees import Value, static
from jboot.draws.subsets import subset
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import RowSampler, stream_of


class _Smaller(Scheme, Value):
    m: Any = static()
    rate: Any = static(default=0.5)

    # The theory is about the law of τ(n)(estimate − truth), which the basic interval inverts.
    methods: ClassVar = ("basic", "percentile", "normal")

    def __post_init__(self) -> None:
        if not isinstance(self.m, numbers.Real) or isinstance(self.m, bool):
            raise TypeError(f"m must be a number of rows or a fraction of them, not {self.m!r}.")
        m = float(self.m)
        if not (0 < m < 1 or (m >= 1 and m.is_integer())):
            raise ValueError(
                f"m must be a whole number from 1 up, or a fraction below 1, not {m:g}."
            )
        object.__setattr__(self, "m", m if m < 1 else int(m))
        if not callable(self.rate) and not (
            isinstance(self.rate, numbers.Real) and float(self.rate) > 0
        ):
            raise ValueError(
                f"rate must be a positive exponent or a function of n, not {self.rate!r}."
            )

    def __repr__(self) -> str:
        return settings(self, m=self.m, rate=self.rate)

    def _size_and_rescale(self, n: int, largest: int) -> tuple[int, float]:
        m = self.m if self.m >= 1 else min(max(round(self.m * n), 1), largest)
        if m > largest:
            raise ValueError(
                f"{type(self).__name__} of {n:,} rows needs m from 1 to {largest:,}, not {m:,}."
            )
        return m, float(
            self.rate(m) / self.rate(n) if callable(self.rate) else (m / n) ** self.rate
        )


class MOutOfN(_Smaller):
    """m rows with replacement (Bickel, Götze and van Zwet 1997).

    With m much smaller than n it is valid where the ordinary bootstrap fails, as for a maximum.
    Summaries shrink each replicate's distance from the estimate by τ(m)/τ(n); `replicates` keeps
    the raw values.

    Args:
        m: A number of rows, or a fraction of n.
        rate: The estimate's rate of convergence τ: an exponent of n, or a function of it.

    >>> jboot.indices(100, key=0, n_resamples=2, scheme=schemes.MOutOfN(10, rate=1)).shape
    (2, 10)
    """

    def bind(self, request: Request) -> Bound:
        m, rescale = self._size_and_rescale(request.sample.n, request.sample.n)
        return Bound(
            IndependentRows.of(request.sample.n, request.seed, m),
            rescale=rescale,
            proportional=self.m < 1,
        )


class Subsample(_Smaller):
    """m rows without replacement (Politis and Romano 1994), which needs the fewest assumptions.

    As `MOutOfN`, with the rescaling also divided by the finite-population factor √(1 − m/n).

    >>> len(set(jboot.indices(10, key=0, n_resamples=1, scheme=schemes.Subsample(0.5))[0]))
    5
    """

    def bind(self, request: Request) -> Bound:
        n = request.sample.n
        m, rescale = self._size_and_rescale(n, n - 1)
        return Bound(
            _Subsets(n, request.seed, m),
            rescale=rescale / math.sqrt(1 - m / n),
            proportional=self.m < 1,
        )


class _Subsets(RowSampler):
    seed: Array
    m: int = static()

    sorts: ClassVar = True

    @property
    def size(self) -> int:
        return self.m

    @property
    def stands_for(self) -> float:
        return self.n / self.m

    def indices(self, replicate: Array) -> Array:
        return subset(stream_of(self.seed, replicate), self.n, self.m)
