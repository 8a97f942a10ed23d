"""How a result is pickled: as plain data with a version, so that later releases can read it."""

import dataclasses
from typing import Any

import jax

from jboot.core import checks
from jboot.core.layout import Layout, Slot
from jboot.core.trees import flatten
from jboot.inference.about import About
from jboot.inference.report import Report

# Earlier formats lack fields that now have defaults, and the first held only bootstraps.
FORMAT = 3


def save_result(result: Report) -> dict[str, Any]:
    about = {field.name: getattr(result.about, field.name) for field in dataclasses.fields(About)}
    about["layout"] = stored_layout(result.about.layout)
    arrays = {name: value for name, value in vars(result._on_host()).items() if name != "about"}
    is_jax = isinstance(result._first_array, jax.Array)
    kind = type(result).__name__
    return {"format": FORMAT, "kind": kind, "about": about, "arrays": arrays, "is_jax": is_jax}


def load_result(state: dict[str, Any]) -> Report:
    """Pickles name this function, so it can never move."""
    checks.stored_format(state, FORMAT, "result")
    layout = restored_layout(state["about"]["layout"])
    kinds: dict[str, Any] = {kind.__name__: kind for kind in Report.__subclasses__()}
    result = kinds[state.get("kind", "Result")](
        **state["arrays"], about=About(**{**state["about"], "layout": layout})
    )
    if not state["is_jax"]:
        return result
    with jax.enable_x64(True):
        return jax.device_put(result)


def stored_layout(layout: Layout) -> Any:
    """JAX's own description of a pytree is not stable between its versions."""
    return layout.structure.unflatten([0] * len(layout.shapes)), layout.shapes


def restored_layout(stored: Any) -> Layout:
    skeleton, shapes = stored
    return Layout.of(flatten(skeleton)[2].unflatten(map(Slot, shapes)))
