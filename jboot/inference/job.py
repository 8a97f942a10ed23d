"""The arguments that every entry point shares, checked and bound together."""

from typing import Any, NamedTuple

from jboot.core.arrays import Array
from jboot.draws import key_words, seed_for
from jboot.engine import Engine
from jboot.inputs import Data, read
from jboot.schemes import IID, Scheme
from jboot.schemes.sampler import Sampler


class Job(NamedTuple):
    data: Data
    key: Array
    scheme: Scheme
    samplers: list[Sampler]
    engine: Engine

    @classmethod
    def of(
        cls,
        data: Any,
        key: Any,
        scheme: Scheme | None,
        paired: bool | None = None,
        nan_policy: str = "raise",
        batch_size: int | None = None,
        progress: bool | None = None,
    ) -> "Job":
        scheme, words = checked_scheme(scheme), key_words(key)
        checked = read(data, paired=paired, nan_policy=nan_policy)
        samplers = [scheme.sampler(s, seed_for(words, i)) for i, s in enumerate(checked.samples)]
        engine = Engine.of(checked.precision.device, batch_size, progress)
        return cls(checked, words, scheme, samplers, engine)


def checked_scheme(scheme: Any) -> Scheme:
    if scheme is not None and not isinstance(scheme, Scheme):
        raise TypeError(f"scheme must be an instance such as schemes.IID(), not {scheme!r}.")
    return IID() if scheme is None else scheme
