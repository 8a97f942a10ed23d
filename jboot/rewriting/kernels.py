"""The fastest kernel that a user's function allows."""

from collections.abc import Callable
from typing import Any

import jax
from jax.tree_util import Partial

from jboot.core.arrays import Array, is_tracing, stored
from jboot.core.kernel import Kernel
from jboot.core.tracing import Traced
from jboot.engine import Engine
from jboot.rewriting import moments, presorted
from jboot.rewriting.columns import by_column, columns_of, has_matrices
from jboot.schemes import gather
from jboot.schemes.deletion import Original
from jboot.schemes.independent import IndependentRows
from jboot.schemes.sampler import Sampler

# For each sample, its numeric columns.
Arrays = list[list[Array]]


def kernel_for(
    function: Traced, samplers: list[Sampler], arrays: Arrays, drawn: int, engine: Engine
) -> Kernel:
    """A kernel for `function` of a resample, which takes `drawn` bytes."""
    leading: list[Array] = []
    # The estimate, which is compared with a plain call, is computed as it was written.
    drawing = not all(isinstance(sampler, Original) for sampler in samplers)
    moves_rows = drawing and not any(sampler.changes_values for sampler in samplers)
    on_cpu = engine.platform == "cpu"
    if moves_rows and not function.holds_keys and (split := by_column(function)):
        columns = list(map(columns_of, arrays))
        if summed := _by_sums(split, function.constants, samplers, columns, engine):
            return summed
        if on_cpu and has_matrices(function.program):
            # Several copies of the columns are alive at once.
            function, leading, arrays, drawn = split, function.constants, columns, 3 * drawn
    program, flat = function.program, jax.tree.leaves(arrays)
    numbers = presorted.columns_sorted_by(program, len(leading)) if moves_rows else ()
    ranked = {
        number: presorted.Ranked.of(flat[number], by_counting=on_cpu and is_tracing())
        for number in numbers
    }
    call = Partial(_on_resamples, function, leading, samplers, arrays, ranked)
    sorts = program.sorts or any(sampler.sorts for sampler in samplers)
    return Kernel(call, max(drawn, program.footprint), drawn // 4 + program.cost, sorts)


def _by_sums(
    split: Traced, constants: list[Array], samplers: list[Sampler], columns: Arrays, engine: Engine
) -> Kernel | None:
    # Other schemes can give resamples far from the data's centre, where moments would cancel.
    if not all(isinstance(s, IndependentRows) and s.size == s.n for s in samplers):
        return None
    owners = tuple(number for number, own in enumerate(columns) for _ in own)
    if (summed := moments.as_sums(split, owners)) is None:
        return None
    *shapes, _ = (var.aval for var in summed.terms.program.jaxpr.outvars)
    if not all(gather.suits(shape, engine.platform) for shape in shapes):
        return None
    constants = [*split.constants, *constants]
    tables, centres = engine.once(summed.terms, constants, columns)
    sums = [s.sums(table, engine.platform) for s, table in zip(samplers, tables, strict=True)]
    finish = Partial(Traced.__call__, summed.finish, constants, centres)
    return Kernel.calling(Partial(_on_sums, finish, [each.function for each in sums]), sums)


def _on_sums(finish: Callable[..., Array], sums: list[Any], replicate: Array) -> Array:
    return finish([each(replicate)[0] for each in sums])


def _on_resamples(
    function: Traced,
    leading: list[Array],
    samplers: list[Sampler],
    arrays: Arrays,
    ranked: dict[int, presorted.Ranked],
    replicate: Array,
) -> Array:
    drawn = [
        stored(x) for s, xs in zip(samplers, arrays, strict=True) for x in s.resample(replicate, xs)
    ]
    if not ranked:
        return function(leading, drawn)
    owners = [sampler for sampler, xs in zip(samplers, arrays, strict=True) for _ in xs]
    return presorted.call(
        function,
        [*leading, *drawn],
        len(leading),
        lambda number: (ranked[number], owners[number].indices(replicate)),
    )
