"""Evaluating a jaxpr one operation at a time, so that a subclass can replace some of them."""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
from jax.extend.core import Literal

from jboot.core.arrays import Array, is_traced
from jboot.core.tracing import Traced, freeze

# fmt: off
ELEMENTWISE = {
    "abs", "add", "and", "atan", "atan2", "cbrt", "ceil", "clamp", "convert_element_type", "copy",
    "cos", "div", "eq", "erf", "erfc", "exp", "exp2", "expm1", "floor", "ge", "gt", "integer_pow",
    "is_finite", "le", "lgamma", "log", "log1p", "logistic", "lt", "max", "min", "mul", "ne", "neg",
    "not", "or", "pow", "rem", "round", "rsqrt", "select_n", "sign", "sin", "sqrt", "square",
    "stop_gradient", "sub", "tan", "tanh", "xor",
}
# fmt: on


class Interpreter:
    """Looks inside `jit`, and computes nothing twice: two quantiles of an array share its sort."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[list[Any], list[Array]]] = {}

    def call(self, function: Traced, *arguments: Any) -> Any:
        program, leaves = function.program, jax.tree.leaves(arguments)
        return program.outputs.unflatten(self.run(program.jaxpr, function.typed_constants, leaves))

    def run(self, jaxpr: Any, constants: Sequence[Array], arguments: list[Array]) -> list[Array]:
        inputs = (*jaxpr.constvars, *jaxpr.invars)
        values = dict(zip(inputs, (*constants, *arguments), strict=True))

        def read(atom: Any) -> Any:
            return atom.val if isinstance(atom, Literal) else values[atom]

        for eqn in jaxpr.eqns:
            outputs = self._step(eqn, list(map(read, eqn.invars)))
            values.update(zip(eqn.outvars, outputs, strict=True))
        return list(map(read, jaxpr.outvars))

    def apply(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        outputs = eqn.primitive.bind(*inputs, **eqn.primitive.get_bind_params(eqn.params))
        return outputs if eqn.primitive.multiple_results else [outputs]

    def enter(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        """A call of a jitted function."""
        return self.run(eqn.params["jaxpr"].jaxpr, eqn.params["jaxpr"].consts, inputs)

    def _step(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        if eqn.primitive.name == "jit":
            return self.enter(eqn, inputs)
        names = [id(x) if is_traced(x) else freeze(x) for x in inputs]
        key = object() if eqn.effects else (eqn.primitive, *names, freeze(list(eqn.params.items())))
        if key not in self._known:
            # Holding the inputs keeps their ids from being reused.
            self._known[key] = inputs, self.apply(eqn, inputs)
        return self._known[key][1]
