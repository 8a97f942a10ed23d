"""A scheme is what a user asks for. Bound to a sample and a key, it gives a sampler."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from jboot.core.arrays import Array
from jboot.inputs import Precision, Sample
from jboot.inputs.labels import Labels
from jboot.schemes.sampler import Sampler

WITH_JACKKNIFE = ("bca", "bc", "percentile", "basic", "normal")


class Request(NamedTuple):
    """What a scheme may look at.

    Attributes:
        influence: Gives each row's influence on each value of the statistic, if that is known.
    """

    sample: Sample
    seed: Array
    n_resamples: int
    precision: Precision
    influence: Callable[[], Array | None] = lambda: None


class Bound(NamedTuple):
    """A sampler, and what the result should know about it.

    Attributes:
        chosen: Settings taken from the data, by name.
        cautions: Statistical doubts, in plain words.
        rescale: The factor that turns the replicates' spread into the estimate's.
        proportional: Whether other samples' factors differ from this one only by rounding.
        bad_labels: Whether traced labels are unusable. Concrete ones raise instead.
    """

    sampler: Sampler
    chosen: Mapping[str, Array] = MappingProxyType({})
    cautions: tuple[str, ...] = ()
    rescale: float | None = None
    proportional: bool = False
    bad_labels: Array = False


class Scheme:
    """A way of resampling. To write your own, subclass this and define one of three methods.

    Each describes one resample, in `jax.numpy`, with random numbers from a `jboot.Stream`:

    - `indices(self, stream, n)` returns row numbers;
    - `weights(self, stream, n)` returns a weight for each row, on the scale of counts;
    - `resample(self, stream, *data)` returns new data of the same structure.

    >>> class WithinPairs(schemes.Scheme):
    ...     def indices(self, stream, n):
    ...         return jnp.arange(n) // 2 * 2 + stream.integers(2, n)
    >>> jboot.indices(6, key=0, n_resamples=1, scheme=WithinPairs()) // 2
    array([[0, 0, 1, 1, 2, 2]], dtype=int32)

    Attributes:
        methods: The interval methods that are valid, with the default first.
        pairs_rows: Whether the members of a tuple of equal lengths are drawn together.
        reads_values: Whether it fits a model to every numeric column.
        resumable: Whether a replicate is the same whatever `n_resamples` is.
    """

    methods: ClassVar[tuple[str, ...]] = ("percentile", "basic", "normal")
    pairs_rows: ClassVar[bool] = False
    reads_values: ClassVar[bool] = False
    resumable: ClassVar[bool] = True

    def row_labels(self) -> dict[str, Labels]:
        """Labels that must travel with their rows. `bind` finds them in the sample."""
        return {}

    def bind(self, request: Request) -> Bound:
        from jboot.schemes.custom import custom_sampler

        return Bound(custom_sampler(self, request))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def settings(scheme: Any, **values: Any) -> str:
    """A scheme's name and those of its settings that are given, without arrays or addresses."""
    shown = [
        f"{name}={value.__name__ if hasattr(value, '__name__') else _short(value)}"
        for name, value in values.items()
        if value is not None
    ]
    return f"{type(scheme).__name__}({', '.join(shown)})"


def _short(value: Any) -> str:
    return repr(value) if isinstance(value, int | float | str) else "…"
