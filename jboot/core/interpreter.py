"""Evaluating a jaxpr one operation at a time, so that a subclass can replace some of them."""

from collections.abc import Hashable, Sequence
from typing import Any

from jax.extend.core import Literal

from jboot.core.arrays import Array, is_traced
from jboot.core.tracing import freeze


class Interpreter:
    """Looks inside `jit`, and computes nothing twice: two quantiles of an array share its sort."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[list[Any], list[Array]]] = {}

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

    def _step(self, eqn: Any, inputs: list[Any]) -> list[Array]:
        if eqn.primitive.name == "jit":
            return self.run(eqn.params["jaxpr"].jaxpr, eqn.params["jaxpr"].consts, inputs)
        names = [id(x) if is_traced(x) else freeze(x) for x in inputs]
        key = object() if eqn.effects else (eqn.primitive, *names, freeze(list(eqn.params.items())))
        if key not in self._known:
            # Holding the inputs keeps their ids from being reused.
            self._known[key] = inputs, self.apply(eqn, inputs)
        return self._known[key][1]
