"""Users' functions as values.

A cache keyed on a function recompiles for each fresh lambda, and goes stale when the function
reads a global that has since changed. So a function is traced on every call, and is known by
what the trace recorded. The arrays that it closed over become arguments.
"""

import dataclasses
import functools
import math
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxprs_in_params

from jboot.core.arrays import Array, is_tracing, without_mesh
from jboot.core.trees import Value, static

# Derivative rules are new objects on every trace, and play no part in evaluation.
_DERIVATIVE_RULES = {"jvp_jaxpr_fun", "fwd_jaxpr_thunk", "bwd", "out_trees"}
_ASSUMED_LOOP_TRIPS = 30
_described: weakref.WeakKeyDictionary[Any, Hashable] = weakref.WeakKeyDictionary()


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """A jaxpr. Traces that record the same operations share one `Program`."""

    jaxpr: Any
    outputs: Any

    @property
    def input_shapes(self) -> tuple[list[Any], list[Any]]:
        """Those of the constants, and those of the arguments."""
        constants, arguments = self.jaxpr.constvars, self.jaxpr.invars
        return [var.aval for var in constants], [var.aval for var in arguments]

    def equations(self) -> Iterator[Any]:
        return (eqn for eqn, _ in _equations(self.jaxpr))

    def values(self) -> Iterator[Any]:
        """The abstract value of everything that the program computes."""
        return (var.aval for eqn in self.equations() for var in eqn.outvars)

    @functools.cached_property
    def footprint(self) -> int:
        """Bytes in the largest intermediate."""
        arrays = [value for value in self.values() if hasattr(value, "dtype")]
        return max((array.size * array.dtype.itemsize for array in arrays), default=0)

    @functools.cached_property
    def cost(self) -> int:
        return sum(trips * _work(eqn) for eqn, trips in _equations(self.jaxpr))

    @functools.cached_property
    def sorts(self) -> bool:
        return any(eqn.primitive.name == "sort" for eqn in self.equations())


class Traced(Value):
    """A function of arrays, fixed at the shapes that it was traced with."""

    constants: list[Array]
    program: Program = static()

    def __call__(self, *arguments: Any) -> Any:
        leaves = jax.tree.leaves(arguments)
        outputs = jax.core.eval_jaxpr(self.program.jaxpr, self.typed_constants, *leaves)
        return self.program.outputs.unflatten(outputs)

    compiled = jax.jit(__call__)

    def is_like(self, other: "Traced") -> bool:
        """Whether two traces outside any other hold the same numbers, as they do if pure."""
        ours, theirs = (
            freeze([*each.constants, *_literals(each.program)]) for each in (self, other)
        )
        return ours == theirs

    @property
    def holds_keys(self) -> bool:
        return any(_is_key(var.aval) for var in self.program.jaxpr.constvars)

    @property
    def typed_constants(self) -> list[Array]:
        """Keys travel as their bits, since NumPy cannot hold them."""
        return [
            jax.random.wrap_key_data(value, dtype=var.aval.dtype)
            if _is_key(var.aval) and not _is_key(value)
            else value
            for var, value in zip(self.program.jaxpr.constvars, self.constants, strict=True)
        ]


def trace(function: Callable[..., Any], *examples: Any) -> Traced:
    """Record `function` on arguments shaped like `examples`."""
    precision = jax.default_matmul_precision.value or "highest"
    with jax.default_matmul_precision(precision), without_mesh():
        # The fresh wrapper defeats JAX's own cache, which is keyed on the function.
        closed, shapes = jax.make_jaxpr(lambda *xs: function(*xs), return_shape=True)(*examples)
    program = Program(closed.jaxpr, jax.tree.structure(shapes))
    # Under a user's trace derivative rules do matter, so no two programs may pass for the same.
    if not is_tracing():
        program = _first_of_its_kind((_describe(closed.jaxpr), program.outputs), _Ignored(program))
    return Traced([jax.random.key_data(c) if _is_key(c) else c for c in closed.consts], program)


def _literals(program: Program) -> list[Any]:
    operands = (atom for eqn in program.equations() for atom in eqn.invars)
    return [np.asarray(atom.val) for atom in operands if isinstance(atom, Literal)]


def _is_key(array: Any) -> bool:
    return hasattr(array, "dtype") and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


@dataclasses.dataclass(frozen=True)
class _Ignored:
    """An argument that plays no part in a cache's key."""

    program: Program = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=1024)
def _first_of_its_kind(description: Hashable, candidate: _Ignored) -> Program:
    return candidate.program


class _Summary(tuple[Any, ...]):
    """A nested tuple that is hashed only once."""

    @functools.cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash


def _describe(jaxpr: Any) -> tuple[Any, ...]:
    numbers: dict[Any, int] = {}

    def name(atom: Any) -> Hashable:
        if isinstance(atom, Literal):
            return atom.aval, freeze(np.asarray(atom.val))
        return numbers.setdefault(atom, len(numbers))

    inputs = tuple((name(var), var.aval) for var in (*jaxpr.constvars, *jaxpr.invars))
    steps = tuple(
        (
            eqn.primitive,
            tuple(map(name, (*eqn.invars, *eqn.outvars))),
            tuple((k, freeze(v)) for k, v in eqn.params.items() if k not in _DERIVATIVE_RULES),
        )
        for eqn in jaxpr.eqns
    )
    return len(jaxpr.constvars), inputs, steps, tuple(map(name, jaxpr.outvars))


def freeze(value: Any) -> Hashable:
    """A hashable that is equal only for equal values."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, ClosedJaxpr):
        # JAX caches the jaxprs of `jax.numpy`'s functions, so most have been seen before.
        if value not in _described:
            _described[value] = _Summary((_describe(value.jaxpr), freeze(list(value.consts))))
        return _described[value]
    if isinstance(value, Jaxpr):
        return _describe(value)
    if isinstance(value, tuple | list):
        return tuple(map(freeze, value))
    if isinstance(value, jax.Array) and _is_key(value):
        return value.dtype, freeze(jax.random.key_data(value))
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        return array.dtype, array.shape, array.tobytes()
    return value if isinstance(value, Hashable) else object()


def _equations(jaxpr: Any, trips: int = 1) -> Iterator[tuple[Any, int]]:
    """Every equation, nested ones too, with how often it runs."""
    for eqn in jaxpr.eqns:
        yield eqn, trips
        loop = {"scan": eqn.params.get("length"), "while": _ASSUMED_LOOP_TRIPS}
        for inner in jaxprs_in_params(eqn.params):
            yield from _equations(inner, trips * (loop.get(eqn.primitive.name) or 1))


def _work(eqn: Any) -> int:
    size = sum(getattr(var.aval, "size", 0) for var in eqn.outvars)
    if eqn.primitive.name == "dot_general":
        (contracted, _), _ = eqn.params["dimension_numbers"]
        return size * math.prod(eqn.invars[0].aval.shape[axis] for axis in contracted)
    return 16 * size if eqn.primitive.name == "sort" else size
