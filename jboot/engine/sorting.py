"""Cutting a function at its sorts: on a CPU, NumPy sorts thirty times faster than XLA.

A function with k sorts becomes k + 1 compiled stages. Stage i evaluates the jaxpr from the top,
given the results of the earlier sorts, and stops at sort i. What it does not need is dead code.
A host callback would be simpler, but can deadlock on one core.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jboot.core.arrays import Array, aligned_zeros
from jboot.core.interpreter import Interpreter

_MOST_SORTS = 8


def sorted_by_numpy(
    function: Callable[..., Any], examples: tuple[Any, ...], compile_stage: Callable[..., Any]
) -> Callable[..., Any]:
    """`function`, compiled for arguments like `examples`, with NumPy doing its sorts."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(*examples)
    axes: list[int] = []

    def stage(arguments: tuple[Any, ...], results: list[list[Array]]) -> list[Array]:
        try:
            return _UpToNextSort(results).run(
                closed.jaxpr, closed.consts, jax.tree.leaves(arguments)
            )
        except _ReachedSort as sort:
            axes.append(sort.axis)
            return sort.operands

    stages: list[Any] = []
    sorted_shapes: list[Any] = []
    while len(stages) == len(axes):
        stages.append(compile_stage(stage, examples, sorted_shapes))
        outputs = [jax.ShapeDtypeStruct(o.shape, o.dtype) for o in stages[-1].out_info]
        sorted_shapes = [*sorted_shapes, outputs]

    def run(*arguments: Any) -> Any:
        results: list[list[np.ndarray]] = []
        for compiled, axis in zip(stages, axes, strict=False):
            results.append(_sort(list(map(np.asarray, compiled(arguments, results))), axis))
        return jax.tree.unflatten(jax.tree.structure(shapes), stages[-1](arguments, results))

    return run


def _sort(operands: list[np.ndarray], axis: int) -> list[np.ndarray]:
    keys = operands[0]
    if len(operands) == 1:
        result = aligned_zeros(keys.shape, keys.dtype)
        result[...] = keys
        result.sort(axis)
        return [result]
    order = np.moveaxis(_stable_argsort(np.moveaxis(keys, axis, -1)), -1, axis)
    return [np.take_along_axis(operand, order, axis) for operand in operands]


def _stable_argsort(keys: np.ndarray) -> np.ndarray:
    """NumPy's stable sort has no vector code. Sorting key and position as one is far faster."""
    if keys.dtype.kind in "iub" and keys.dtype.itemsize <= 4:
        order = (keys.astype(np.int64) << 31) + np.arange(keys.shape[-1])
        order.sort()
        return order & 0x7FFFFFFF
    order = np.argsort(keys)
    ascending = np.take_along_axis(keys, order, -1)
    before, after = ascending[..., :-1], ascending[..., 1:]
    # NaNs come last, and tie with each other.
    order[..., 1:] += np.cumsum((after != before) & (before == before), axis=-1) << 32
    order.sort()
    return order & 0xFFFFFFFF


class _ReachedSort(Exception):
    def __init__(self, operands: list[Array], axis: int) -> None:
        self.operands, self.axis = operands, axis


class _UpToNextSort(Interpreter):
    def __init__(self, results: list[list[Array]]) -> None:
        super().__init__()
        self.results, self.sorts = results, 0

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        is_sort = eqn.primitive.name == "sort" and eqn.params["num_keys"] == 1
        if not (is_sort and inputs[0].dtype.kind in "fiub" and self.sorts < _MOST_SORTS):
            return super().apply(eqn, inputs)
        if self.sorts == len(self.results):
            raise _ReachedSort(inputs, eqn.params["dimension"])
        self.sorts += 1
        return self.results[self.sorts - 1]
