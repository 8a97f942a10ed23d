"""Passing a kernel's arrays to its program as fewer arguments."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from jboot.core.arrays import Array
from jboot.core.trees import Value, static

_TINY = 64


class Distinct(NamedTuple):
    """A pytree's structure, in which an array that occurs twice is one argument.

    XLA then sees that work on it is the same work, such as the shuffle that samples share.
    """

    structure: Any
    sources: tuple[int, ...]

    @classmethod
    def flatten(cls, tree: Any) -> tuple[list[Any], Any]:
        leaves, structure = jax.tree.flatten(tree)
        names = [
            id(leaf) if getattr(leaf, "ndim", 0) else ~place for place, leaf in enumerate(leaves)
        ]
        distinct = dict(zip(names, leaves, strict=True))
        numbers = {name: number for number, name in enumerate(distinct)}
        return list(distinct.values()), cls(structure, tuple(map(numbers.__getitem__, names)))

    def unflatten(self, arrays: list[Array]) -> Any:
        return self.structure.unflatten([arrays[source] for source in self.sources])


class Packed(Value):
    """Calls like the function that it was made from, with its tiny arrays as one for each type.

    Each transfer to an accelerator takes about 0.1 ms, longer than a small bootstrap's work.
    """

    packs: dict[str, Array]
    others: list[Array]
    structure: Any = static()
    # For each leaf: its type and shape if it is in a pack, or else None.
    contents: tuple[tuple[str, tuple[int, ...]] | None, ...] = static()

    @classmethod
    def of(cls, structure: Any, arrays: list[np.ndarray]) -> "Packed":
        tiny = [array for array in arrays if array.size <= _TINY]
        packs = {
            name: np.concatenate([array.ravel() for array in tiny if array.dtype.name == name])
            for name in {array.dtype.name for array in tiny}
        }
        contents = tuple((a.dtype.name, a.shape) if a.size <= _TINY else None for a in arrays)
        return cls(packs, [array for array in arrays if array.size > _TINY], structure, contents)

    def __call__(self, replicate: Array) -> Any:
        others, used, leaves = iter(self.others), dict.fromkeys(self.packs, 0), []
        for entry in self.contents:
            if entry is None:
                leaves.append(next(others))
                continue
            name, shape = entry
            start, used[name] = used[name], used[name] + math.prod(shape)
            leaves.append(self.packs[name][start : used[name]].reshape(shape))
        return self.structure.unflatten(leaves)(replicate)
