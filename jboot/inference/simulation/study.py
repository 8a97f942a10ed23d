"""Running one analysis on many simulated data sets."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing, x64_enabled
from jboot.core.kernel import Kernel
from jboot.core.tracing import trace
from jboot.core.warnings import BootstrapWarning, PerformanceWarning, warn
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.engine.progress import Progress
from jboot.inputs import Argument
from jboot.schemes.sampler import stream_of
from jboot.stats.functions import as_function


class Columns(NamedTuple):
    """An analysis of `size` data sets as the columns of a matrix, each giving one output."""

    size: int
    analyse: Callable[[Any, Array], Any]


class Study(NamedTuple):
    """
    Attributes:
        analyse: Takes a data set and a key, and returns a pytree of arrays.
        summarise: Turns that, or a stack of them, into one array for each data set.
        as_columns: Says whether data sets like a given one can be analysed together.
        on_host: Whether the user asked that the analysis not be traced.
    """

    simulate: Any
    analyse: Callable[[Any, Array], Any]
    summarise: Callable[[Any], Array]
    as_columns: Callable[[Any], Columns | None] = lambda data: None
    on_host: bool = False

    def run(
        self, key: Any, n_datasets: int, batch_size: int | None, progress: bool | None, devices: Any
    ) -> Any:
        """The first data set's analysis, and every summary on axis 0."""
        if not callable(self.simulate):
            raise TypeError(f"simulate must be a function of a key, not {self.simulate!r}.")
        seed, engine = seed_for(key_words(key), 0), Engine.of(None, batch_size, progress, devices)
        numbers = range(checks.count("n_datasets", n_datasets, least=2))
        if is_tracing():
            kernel = self._kernel(seed, lambda *at: self.summarise(self._analysis(*at)))
            return self._analysis(seed, np.uint32(0)), engine.run(kernel, numbers)

        with warnings.catch_warnings(action="ignore", category=BootstrapWarning):
            data_key, own_key = _keys(seed, np.uint32(0))
            first = self.analyse(data := self.simulate(data_key), own_key)
            reason = self._why_not_compile(data, data_key)
            if reason is None:
                summaries, reason = self._compiled(engine, seed, numbers, data, first)
                if reason is None:
                    return first, summaries
            if reason:
                warn(
                    f"The data sets are analysed one at a time, because {reason}. Written with "
                    "jax.numpy and jax.random, a study is many times faster.",
                    PerformanceWarning,
                )
            return first, self._one_at_a_time(seed, numbers, progress)

    def _data(self, seed: Array, number: Array) -> Any:
        return self.simulate(_keys(seed, number)[0])

    def _analysis(self, seed: Array, number: Array) -> Any:
        data_key, own_key = _keys(seed, number)
        return self.analyse(self.simulate(data_key), own_key)

    def _kernel(self, seed: Array, function: Callable[[Array, Array], Any]) -> Kernel:
        traced = trace(function, seed, np.uint32(0))
        program = traced.program
        return Kernel(Partial(type(traced).__call__, traced, seed), program.footprint, program.cost)

    def _why_not_compile(self, data: Any, key: Array) -> str | None:
        """An empty reason, if the user asked for the host."""
        if self.on_host or as_function(self.simulate).on_host:
            return ""
        pairs = zip(_arrays(data), _arrays(self.simulate(key)), strict=True)
        # Tracing would freeze NumPy's random numbers, and give every data set the same ones.
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
            return "simulate gives different data for the same key"
        return None

    def _compiled(
        self, engine: Engine, seed: Array, numbers: range, data: Any, first: Any
    ) -> tuple[Any, str | None]:
        """Summaries are left to NumPy, which sorts far faster than XLA on a CPU."""
        group = self.as_columns(data)
        try:
            kernel = self._kernel(seed, self._data if group else self._analysis)
        except Exception as error:  # It ran without a trace, so only the trace is at fault.
            return None, f"JAX cannot trace the study ({type(error).__name__})"
        if group:
            return self._in_groups(engine, kernel, seed, numbers, group), None
        found = engine.run_on_host(kernel, numbers, lambda stack: [self.summarise(stack)])
        noise = 0.05 * np.nan_to_num(found, nan=0, posinf=0, neginf=0).std(axis=0)
        if not np.allclose(found[0], self.summarise(first), 1e-3, noise, equal_nan=True):
            return None, "tracing the study changes its values"
        return found, None

    def _in_groups(
        self, engine: Engine, simulate: Kernel, seed: Array, numbers: range, group: Columns
    ) -> np.ndarray:
        """Data sets that share their resamples take one matrix product."""
        x64, quiet = (
            x64_enabled(),
            dataclasses.replace(engine, progress=False, mesh=None, batch_size=group.size),
        )

        def summaries(start: int) -> np.ndarray:
            with jax.enable_x64(x64), np.errstate(all="ignore"):
                columns = quiet.run(simulate, range(start, start + group.size)).T
                # Bootstrapping would refuse a NaN, and lose the other columns with it.
                sound = np.isfinite(columns).all(axis=0)
                found = group.analyse(np.where(sound, columns, 0), _keys(seed, np.uint32(start))[1])
                return np.moveaxis(np.where(sound, self.summarise(found), np.nan), -1, 0)[..., None]

        return engine.gather(summaries, numbers[:: group.size], len(numbers), "data sets")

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
