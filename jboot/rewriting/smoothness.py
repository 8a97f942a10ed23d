"""Whether a traced function is smooth in the weight of each row, judged by its operations.

Derivatives and the jackknife see only a small move, so on a median or a maximum they give noise.
"""

import functools
from typing import Any

from jax.extend.core import Literal

from jboot.core.tracing import Program

_SELECTS = {"sort", "top_k", "argmax", "argmin", "reduce_max", "reduce_min"}
_RUNS = {"cumsum", "cummax", "cummin"}
_STEPS = {"floor", "ceil", "round", "sign", "stop_gradient"}
_COMPARES = {"lt", "le", "gt", "ge"}


@functools.lru_cache(maxsize=256)
def is_smooth(program: Program, sizes: frozenset[int]) -> bool:
    """`sizes` are the lengths of the axes that run over rows."""

    def is_rough(eqn: Any) -> bool:
        name, operands = eqn.primitive.name, eqn.invars
        # A row's side of a fixed threshold is one more column, which can be averaged smoothly.
        fixed = any(isinstance(operand, Literal) for operand in operands)
        rough = name in _SELECTS | _RUNS | _STEPS or (name in _COMPARES and not fixed)
        return rough and any(sizes.intersection(operand.aval.shape) for operand in operands)

    return not any(map(is_rough, program.equations()))
