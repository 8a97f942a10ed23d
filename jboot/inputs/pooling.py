"""Joining the rows of several arguments into one."""

import numpy as np

from jboot.core.arrays import Array, namespace
from jboot.inputs.arguments import Argument
from jboot.inputs.columns import Column
from jboot.inputs.holders import Holder
from jboot.inputs.labels import Labels


def pooled(arguments: list[Argument]) -> Argument:
    """All the rows, end to end, held as the first argument's are."""
    first = arguments[0]
    if any(form_of(other) != form_of(first) for other in arguments):
        forms = " and ".join(dict.fromkeys(str(form_of(each)) for each in arguments))
        raise ValueError(
            f"Rows move between these samples, so they need the same columns in the same order, "
            f"but have {forms}. "
            'To test whether different variables are related, use kind="pairings".'
        )
    holders = zip(*(argument.holders for argument in arguments), strict=True)
    return Argument(first.structure, list(map(_joined, holders)))


def negated(argument: Argument) -> Argument:
    def negative(column: Column) -> Column:
        values = column.values
        signed = values.astype(float) if values.dtype.kind in "bu" else values
        return Column(column.name, -signed) if column.is_numeric else column

    return argument.map(lambda holder: Holder(list(map(negative, holder.columns))))


def pooled_labels(labels: list[Labels]) -> Labels:
    """Equal labels get one code, whichever sample they are in. Unused ones are dropped."""
    numbers: dict[object, int] = {}
    codes = [
        np.array([numbers.setdefault(v, len(numbers)) for v in each.values], np.int32)[each.codes]
        for each in labels
    ]
    return Labels(np.concatenate(codes), len(numbers)).in_order_of_appearance()


def form_of(argument: Argument) -> list[object]:
    """The name, kind and shape of each column."""
    named = argument.structure.num_nodes > 1 or argument.holders[0].is_frame
    return [
        (*[c.name] * named, "numbers" if c.is_numeric else "labels", *c.values.shape[1:])
        for c in argument.columns
    ]


def _joined(holders: tuple[Holder, ...]) -> Holder:
    def join(parts: list[Array]) -> Array:
        return namespace(*parts).concatenate(parts)

    columns = [
        Column(same[0].name, join([column.values for column in same]))
        for same in zip(*(holder.columns for holder in holders), strict=True)
    ]
    return holders[0].like(columns)
