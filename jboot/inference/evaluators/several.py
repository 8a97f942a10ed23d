"""A dict of statistics.

A replicate depends only on the key and its number, so each part runs on its own tuned kernel
and still sees the same resamples as the others.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jboot.core.arrays import Array, namespace
from jboot.core.kernel import Kernel
from jboot.core.layout import Layout
from jboot.inference.evaluators.base import Evaluator, Setting, Studentized
from jboot.inference.influence import Jackknife
from jboot.inputs import Data
from jboot.schemes.block_length import squared_deviations
from jboot.schemes.sampler import Sampler


class SeveralEvaluator(Evaluator):
    def __init__(self, parts: dict[Any, Evaluator], data: Data, setting: Setting) -> None:
        super().__init__(data, setting)
        self.names, self.parts = list(parts), list(parts.values())
        self.on_host = any(part.on_host for part in self.parts)
        self.layout = Layout.of({name: part.layout.slots() for name, part in parts.items()})
        self.estimate = _joined([part.estimate for part in self.parts])
        self.origin = _joined(
            [np.zeros(part.layout.size, "f4") + part.origin for part in self.parts]
        )
        self.failure_hint = " ".join(dict.fromkeys(p.failure_hint for p in self.parts)).strip()
        self.probabilities, self.entry_names = map(self._by_entry, ("probabilities", "entry_names"))

    def _by_entry(self, name: str) -> tuple[Any, ...]:
        return tuple(x for p in self.parts for x in getattr(p, name) or [None] * p.layout.size)

    def replicates(self, samplers: Sequence[Sampler], numbers: range) -> Array:
        return _joined([part.replicates(samplers, numbers) for part in self.parts])

    def moved_to(self, pool: Data) -> Evaluator:
        parts = (part.moved_to(pool) for part in self.parts)
        return SeveralEvaluator(dict(zip(self.names, parts, strict=True)), pool, self.setting)

    def influence(self, sample: int) -> Array | None:
        parts = [part.influence(sample) for part in self.parts]
        if all(part is not None for part in parts):
            return _joined(parts)
        known = [part for part in parts if part is not None]
        return (
            _joined(
                [*known, squared_deviations(self.data.samples[sample].matrix("", strict=False))]
            )
            if known
            else None
        )

    @property
    def is_smooth(self) -> bool:  # type: ignore[override]
        return all(part.is_smooth for part in self.parts)

    def linearised(self, rows: list[int]) -> Kernel | None:
        found = [kernel for part in self.parts if (kernel := part.linearised(rows)) is not None]
        if len(found) < len(self.parts):
            return None
        return Kernel.calling(
            Partial(_all_linearised, [kernel.function for kernel in found]), found
        )

    def studentized(self, samplers: Sequence[Sampler], numbers: range) -> Studentized:
        parts = [part.studentized(samplers, numbers) for part in self.parts]
        return Studentized(*map(_joined, zip(*parts, strict=True)))

    def jackknife(self, sample: int, sampler: Sampler, exact: bool = False) -> Jackknife:
        # Parts that leave out groups would not agree on them.
        parts = [part.jackknife(sample, sampler, exact=True) for part in self.parts]
        return parts[0]._replace(changes=_joined([part.changes for part in parts]))

    def shape(self, samplers: Sequence[Sampler]) -> Array:
        values = _joined([part.shape(samplers) for part in self.parts])
        self.has_jackknife = all(part.has_jackknife for part in self.parts)
        return values


def _all_linearised(parts: list[Any], weights: list[Array]) -> Any:
    return jax.tree.map(lambda *each: jnp.concatenate(each), *(part(weights) for part in parts))


def _joined(parts: Sequence[Array]) -> Array:
    return namespace(*parts).concatenate(parts, axis=-1)
