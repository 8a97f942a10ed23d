"""Pytrees: frozen values that pass through `jit`, and flattening that keeps a dict's order."""

import dataclasses
from collections.abc import Callable
from typing import Any, dataclass_transform

import jax
from jax.tree_util import DictKey, GetAttrKey, SequenceKey


def static(*, default: Any = dataclasses.MISSING) -> Any:
    """Mark a `Value` field as hashable structure rather than array data."""
    return dataclasses.field(default=default, metadata={"static": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class Value:
    """Subclasses are frozen dataclasses and pytrees."""

    def __init_subclass__(cls) -> None:
        fields = dataclasses.fields(dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls))  # type: ignore[arg-type]
        fixed = [field.name for field in fields if field.metadata.get("static")]
        arrays = [field.name for field in fields if field.name not in fixed]

        def flatten(value: Any) -> tuple[list[Any], tuple[Any, ...]]:
            state = vars(value)
            return [state[name] for name in arrays], tuple(state[name] for name in fixed)

        def unflatten(structure: tuple[Any, ...], children: Any) -> Any:
            value = object.__new__(cls)
            vars(value).update(zip(arrays + fixed, (*children, *structure), strict=True))
            return value

        # Not `register_dataclass`: on jax 0.10 it confuses classes that have the same fields.
        jax.tree_util.register_pytree_node(cls, flatten, unflatten)


class _InOrder:
    """Flattens like a dict without sorting its keys, and unflattens to a plain dict."""

    def __init__(self, items: dict[Any, Any]) -> None:
        self.items = items


_in_order: Any = _InOrder
jax.tree_util.register_pytree_with_keys(
    _in_order,
    lambda node: ([(DictKey(key), item) for key, item in node.items.items()], tuple(node.items)),
    lambda keys, items: dict(zip(keys, items, strict=True)),
)


_LEAF = jax.tree.structure(0)


def flatten(
    tree: Any, is_leaf: Callable[[Any], bool] = lambda node: False
) -> tuple[list[str], list[Any], Any]:
    """The names, leaves and structure of a pytree, with dicts in the order they were written."""

    if not isinstance(tree, dict) and jax.tree_util.all_leaves([tree]):
        return [""], [tree], _LEAF

    def keep_order(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return _InOrder({key: visit(item) for key, item in node.items()})

    def visit(node: Any) -> Any:
        return jax.tree.map(keep_order, node, is_leaf=lambda x: isinstance(x, dict) or is_leaf(x))

    named, structure = jax.tree.flatten_with_path(visit(tree), is_leaf=is_leaf)
    names = ["".join(map(_step_name, path)).removeprefix(".") for path, _ in named]
    return names, [leaf for _, leaf in named], structure


def _step_name(step: Any) -> str:
    match step:
        case DictKey():
            return f".{step.key}"
        case GetAttrKey():
            return f".{step.name}"
        case SequenceKey():
            return f"[{step.idx}]"
    return f"[{step.key}]"
