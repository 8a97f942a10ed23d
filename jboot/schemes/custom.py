"""Schemes that run a user's code: subclasses of `Scheme`, and `Parametric`."""

from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core import trees
from jboot.core.arrays import Array, is_tracing
from jboot.core.tracing import Traced, trace
from jboot.core.trees import Value, static
from jboot.draws import Stream, vectorised
from jboot.inputs import Argument
from jboot.schemes.base import Bound, Request, Scheme, settings
from jboot.schemes.sampler import RowSampler, Sampler, ValueSampler, stream_of


class Parametric(Scheme, Value):
    """Simulate each resample from a model fitted to the data.

    Args:
        sample: `sample(key, *data)` fits the model and returns data of the same structure, in
            JAX. Columns of a table that it leaves out stay as they are.

    >>> import jax
    >>> def exponential(key, x):
    ...     return x.mean() * jax.random.exponential(key, x.shape)
    >>> result = jboot.bootstrap([1, 3] * 8, np.mean, key=0, scheme=schemes.Parametric(exponential))
    >>> print(f"{result.standard_error:.1f}")
    0.5
    """

    sample: Callable[..., Any] = static()

    # There is no jackknife of a model, but the bias correction holds.
    methods: ClassVar = ("bc", "percentile", "basic", "normal")

    def __post_init__(self) -> None:
        if not callable(self.sample):
            raise TypeError(f"Parametric takes a function sample(key, *data), not {self.sample!r}.")

    def __repr__(self) -> str:
        return settings(self, sample=self.sample)

    def bind(self, request: Request) -> Bound:
        return Bound(_simulated(lambda stream, *data: self.sample(stream.key(), *data), request))


def custom_sampler(scheme: Any, request: Request) -> Sampler:
    n = request.sample.n
    if hasattr(scheme, "indices"):
        function, drawn = _traced(lambda stream: scheme.indices(stream, n), request)
        if drawn.ndim != 1 or drawn.dtype.kind not in "iu" or not drawn.size:
            raise TypeError(f"{scheme!r}.indices must return a vector of integers, not {drawn}.")
        sampler = _CustomRows(n, request.seed, function, drawn.size)
        if not is_tracing():
            _check_range(scheme, sampler, request)
        return sampler
    if hasattr(scheme, "weights"):
        function, drawn = _traced(lambda stream: scheme.weights(stream, n), request)
        if drawn.shape != (n,):
            raise TypeError(f"{scheme!r}.weights must return {n:,} weights, not {drawn}.")
        return _CustomWeights(n, request.seed, function)
    if hasattr(scheme, "resample"):
        return _simulated(scheme.resample, request)
    raise TypeError(
        f"{scheme!r} must define indices(stream, n), weights(stream, n) or resample(stream, *data)."
    )


def _traced(draw: Callable[..., Any], request: Request, *arrays: Any) -> tuple[Traced, Any]:
    """`draw(stream, *arrays)` as a function of a seed and a replicate's number."""
    with request.precision.context():
        function = trace(
            lambda seed, replicate, *rest: draw(stream_of(seed, replicate), *rest),
            request.seed,
            np.uint32(0),
            *arrays,
        )
    return function, function.program.jaxpr.outvars[0].aval


@jax.jit
def _range_of(function: Traced, seed: Array) -> tuple[Array, Array]:
    def extremes(replicate: Array) -> tuple[Array, Array]:
        rows = function(seed, replicate)
        return rows.min(), rows.max()

    lows, highs = jax.lax.map(extremes, jnp.arange(64, dtype=jnp.uint32))
    return lows.min(), highs.max()


def _check_range(scheme: Scheme, sampler: "_CustomRows", request: Request) -> None:
    with request.precision.context():
        low, high = map(int, _range_of(sampler.function, sampler.seed))
    if low < 0 or high >= sampler.n:
        raise ValueError(
            f"{scheme!r}.indices returned row {low if low < 0 else high}, but rows run from 0 to "
            f"{sampler.n - 1}."
        )


def _simulated(simulate: Callable[..., Any], request: Request) -> Sampler:
    arguments = request.sample.with_values("This scheme").arguments

    def new_arrays(stream: Stream, arrays: list[Array]) -> list[Array]:
        old = iter(arrays)
        output = simulate(stream, *(argument.for_jax(old) for argument in arguments))
        outputs = output if len(arguments) > 1 and type(output) is tuple else (output,)
        if len(outputs) != len(arguments):
            raise TypeError(f"The scheme must return a tuple of {len(arguments)}, like the data.")
        old = iter(arrays)
        return [x for a, out in zip(arguments, outputs, strict=True) for x in _matched(a, out, old)]

    return _Simulated(
        request.sample.n, request.seed, _traced(new_arrays, request, request.sample.arrays)[0]
    )


def _matched(argument: Argument, output: Any, old: Any) -> list[Array]:
    """The arrays of `output`, in the order of the argument's numeric columns."""
    names, leaves, _ = trees.flatten(dict(output) if isinstance(output, dict) else output)
    new = dict(zip(names, leaves, strict=True))
    expected = trees.flatten(argument.with_columns(iter(range(len(argument.columns)))))[0]
    arrays = []
    for name, column in zip(expected, argument.columns, strict=True):
        array = new.pop(name, None)
        if column.is_numeric:
            before = next(old)
            arrays.append(before if array is None else jnp.asarray(array))
            if arrays[-1].shape != before.shape:
                raise ValueError(
                    f"The scheme returned shape {arrays[-1].shape} for {column.label}, which has "
                    f"shape {before.shape}."
                )
    if new:
        raise ValueError(
            f"The scheme must return the data's structure, with parts {expected}, not {names}."
        )
    return arrays


class _CustomRows(RowSampler):
    seed: Array
    function: Traced
    length: int = static()

    @property
    def size(self) -> int:
        return self.length

    def indices(self, replicate: Array) -> Array:
        # Kernels read rows without checking their range.
        return self.function(self.seed, replicate).astype(jnp.int32).clip(0, self.n - 1)


class _CustomWeights(Sampler):
    seed: Array
    function: Traced

    def weights(self, replicate: Array) -> Array:
        return self.function(self.seed, replicate).astype(float)


class _Simulated(ValueSampler):
    seed: Array
    function: Traced

    def resample(self, replicate: Array, arrays: list[Array]) -> list[Array]:
        return list(vectorised.call(self.function, self.seed, replicate, arrays))
