"""The shape of a statistic's output. Inside jboot every output is one flat vector."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Self

import jax
import numpy as np

from jboot.core import trees
from jboot.core.arrays import Array, namespace


@dataclasses.dataclass(frozen=True)
class Slot:
    """Stands for an array in a pytree that only describes shapes."""

    shape: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Layout:
    structure: Any
    shapes: tuple[tuple[int, ...], ...]
    leaf_names: tuple[str, ...]

    @classmethod
    def of(cls, tree: Any) -> Self:
        """The layout of a pytree of numbers, arrays or slots."""
        names, leaves, structure = trees.flatten(tree)
        return cls(structure, tuple(tuple(np.shape(leaf)) for leaf in leaves), tuple(names))

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes)

    def entries(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        """For each entry of the flat vector, its array's name and its index there."""
        for name, shape in zip(self.leaf_names, self.shapes, strict=True):
            yield from ((name, index) for index in np.ndindex(shape))

    def stacking_order(self, count: int) -> np.ndarray:
        """How to reorder `count` vectors, end to end, so that each array gains a leading axis."""
        entries = np.arange(count * self.size).reshape(count, -1)
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        return np.concatenate(np.split(entries, ends[:-1], axis=1), axis=None)

    def broadcast(self, name: str, value: Any) -> Array:
        """A flat vector from one number, or from values in this layout."""
        names, leaves, _ = trees.flatten(value, is_leaf=lambda node: isinstance(node, list))
        if names == [""]:
            names, leaves = list(self.leaf_names), leaves * len(self.shapes)
        xp, given = namespace(*jax.tree.leaves(leaves)), dict(zip(names, leaves, strict=True))
        try:
            parts = [
                xp.broadcast_to(xp.asarray(given.pop(leaf), float), shape).ravel()
                for leaf, shape in zip(self.leaf_names, self.shapes, strict=True)
            ]
        except (KeyError, ValueError, TypeError):
            parts = []
        if given or not parts:
            raise ValueError(
                f"{name} must be a number, or have the statistic's structure and shapes, "
                f"{self.shown()}, not {value!r}."
            )
        return xp.concatenate(parts)

    def shown(self) -> Any:
        return self.structure.unflatten(self.shapes)

    def slots(self) -> Any:
        return self.structure.unflatten(map(Slot, self.shapes))

    def unflatten(self, flat: Array) -> Any:
        """Give the last axis of `flat` this layout. Leading axes stay in front."""
        leaves, start = [], 0
        for shape in self.shapes:
            stop = start + math.prod(shape)
            leaves.append(flat[..., start:stop].reshape(flat.shape[:-1] + shape)[()])
            start = stop
        return self.structure.unflatten(leaves)


def ravel(output: Any, dtype: Any) -> Array:
    """A statistic's output as one vector of floats no narrower than `dtype`."""
    leaves = [
        leaf if isinstance(leaf, jax.Array) else np.asarray(leaf)
        for leaf in trees.flatten(output)[1]
    ]
    kinds = [np.dtype(leaf.dtype) for leaf in leaves]
    if not any(leaf.size for leaf in leaves) or any(kind.kind in "cOSUMm" for kind in kinds):
        raise TypeError(
            "The statistic must return real numbers (a number, an array or a pytree of them), "
            f"but it returned {output!r}."
        )
    xp = namespace(*leaves)
    widest = xp.result_type(dtype, *(kind for kind in kinds if kind.kind == "f"))
    parts = [leaf.astype(widest).reshape(-1) for leaf in leaves]
    return parts[0] if len(parts) == 1 else xp.concatenate(parts)
