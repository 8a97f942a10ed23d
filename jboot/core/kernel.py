"""The contract between the engine and everything that it runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jboot.core.arrays import Array


class Kernel(NamedTuple):
    """How to compute one replicate, and what the engine needs to know to batch it.

    Attributes:
        function: Maps a replicate's number to its value. It is a pytree: its arrays become
            arguments of the compiled program, and its structure identifies that program.
        footprint: Bytes of working memory that one replicate needs at a time.
        cost: Roughly how many array elements one replicate touches in all.
        sorts: Whether the function may sort, which a CPU does faster outside XLA.
        factorises: The order of the largest matrix that it factorises, outside users' functions.
        output: Bytes in one replicate's value, if they are many.
    """

    function: Callable[[Array], Any]
    footprint: int
    cost: int
    sorts: bool = False
    factorises: int = 0
    output: int = 8

    @classmethod
    def calling(cls, function: Any, parts: "list[Kernel]") -> "Kernel":
        """A kernel whose function calls those of the parts."""
        _, footprints, costs, sorts, factorises, outputs = zip(*parts, strict=True)
        return cls(function, sum(footprints), sum(costs), any(sorts), max(factorises), sum(outputs))
