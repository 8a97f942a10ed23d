"""Running one analysis on many simulated data sets."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing
from jboot.core.kernel import Kernel
from jboot.core.tracing import trace
from jboot.core.warnings import BootstrapWarning, PerformanceWarning, warn
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.engine.progress import Progress
from jboot.inputs import Argument
from jboot.schemes.sampler import stream_of
from jboot.stats.functions import as_function


class Study(NamedTuple):
    """
    Attributes:
        analyse: Takes a data set and a key, and returns a pytree of arrays.
        summarise: Turns that, or a stack of them, into one array for each data set.
    """

    simulate: Any
    analyse: Callable[[Any, Array], Any]
    summarise: Callable[[Any], Array]

    def run(self, key: Any, n_datasets: int, batch_size: int | None, progress: bool | None) -> Any:
        """The first data set's analysis, and every summary on axis 0."""
        if not callable(self.simulate):
            raise TypeError(f"simulate must be a function of a key, not {self.simulate!r}.")
        seed, engine = seed_for(key_words(key), 0), Engine.of(None, batch_size, progress)
        numbers = range(checks.count("n_datasets", n_datasets))
        if is_tracing():
            kernel = self._kernel(seed, lambda *at: self.summarise(self._analysis(*at)))
            return self._analysis(seed, np.uint32(0)), engine.run(kernel, numbers)

        with warnings.catch_warnings(action="ignore", category=BootstrapWarning):
            data_key, own_key = _keys(seed, np.uint32(0))
            first = self.analyse(data := self.simulate(data_key), own_key)
            reason = self._why_not_compile(data, data_key)
            if reason is None:
                summaries, reason = self._compiled(engine, seed, numbers, self.summarise(first))
                if reason is None:
                    return first, summaries
            if reason:
                warn(
                    f"The data sets are analysed one at a time, because {reason}. Written with "
                    "jax.numpy and jax.random, a study is many times faster.",
                    PerformanceWarning,
                )
            return first, self._one_at_a_time(seed, numbers, progress)

    def _analysis(self, seed: Array, number: Array) -> Any:
        data_key, own_key = _keys(seed, number)
        return self.analyse(self.simulate(data_key), own_key)

    def _kernel(self, seed: Array, function: Callable[[Array, Array], Any]) -> Kernel:
        traced = trace(function, seed, np.uint32(0))
        program = traced.program
        return Kernel(Partial(type(traced).__call__, traced, seed), program.footprint, program.cost)

    def _why_not_compile(self, data: Any, key: Array) -> str | None:
        """An empty reason, if the user asked for the host."""
        if as_function(self.simulate).on_host:
            return ""
        pairs = zip(_arrays(data), _arrays(self.simulate(key)), strict=True)
        # Tracing would freeze NumPy's random numbers, and give every data set the same ones.
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
            return "simulate gives different data for the same key"
        return None

    def _compiled(
        self, engine: Engine, seed: Array, numbers: range, expected: Array
    ) -> tuple[Any, str | None]:
        """Summaries are left to NumPy, which sorts far faster than XLA on a CPU."""
        try:
            kernel = self._kernel(seed, self._analysis)
        except Exception as error:  # It ran without a trace, so only the trace is at fault.
            return None, f"JAX cannot trace the study ({type(error).__name__})"
        found = engine.run_on_host(kernel, numbers, lambda stack: [self.summarise(stack)])
        noise = 0.05 * np.nan_to_num(found, nan=0, posinf=0, neginf=0).std(axis=0)
        if not np.allclose(found[0], expected, 1e-3, noise, equal_nan=True):
            return None, "tracing the study changes its values"
        return found, None

    def _one_at_a_time(self, seed: Array, numbers: range, progress: bool | None) -> np.ndarray:
        summaries = []
        with (
            warnings.catch_warnings(action="ignore", category=PerformanceWarning),
            Progress(len(numbers), progress, "data sets") as bar,
        ):
            for number in numbers:
                summaries.append(
                    np.asarray(self.summarise(self._analysis(seed, np.uint32(number))))
                )
                bar.advance(1)
        return np.stack(summaries)


@jax.jit
def _keys(seed: Array, number: Array) -> tuple[Array, Array]:
    stream = stream_of(seed, number)
    return stream.child(0).key(), stream.child(1).key()


def _arrays(data: Any) -> list[Array]:
    arguments = map(Argument.of, data if type(data) is tuple else (data,))
    return [c.values for argument in arguments for c in argument.columns if c.is_numeric]
