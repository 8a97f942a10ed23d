"""What every kind of result has in common."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core.arrays import Array, fused, is_tracing
from jboot.core.trees import Value, static
from jboot.inference import tables
from jboot.inference.about import About


def summarises(method: Callable[..., Any]) -> Any:
    """Run on NumPy unless tracing, which needs no compiling, and answer in the report's kind."""

    traced = fused(method)

    @functools.wraps(method)
    def summarise(self: "Report", *args: Any, **kwargs: Any) -> Any:
        if is_tracing():
            return traced(jax.tree.map(jnp.asarray, self), *args, **kwargs)
        source = self._first_array
        with np.errstate(all="ignore"):
            if not isinstance(source, jax.Array):
                return method(self, *args, **kwargs)
            answer = method(self._on_host(), *args, **kwargs)
        with jax.enable_x64(source.dtype.itemsize == 8):
            single = source.committed and len(source.devices()) == 1
            return jax.device_put(answer, source.sharding if single else None)

    return summarise


class Report(Value):
    """Arrays and hashable labels, with no function and no copy of the data.

    A subclass's first field has one floating-point entry for each output.
    """

    about: About = static()
    # The columns of `to_frame`: attributes, and the "low" and "high" of `interval()`.
    _tabled: ClassVar[tuple[str, ...]] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """A label for each output."""
        return self.about.names

    def to_frame(self, *, backend: str = "pandas") -> Any:
        """The printed table as a "pandas", "polars" or "pyarrow" frame, with no rounding."""
        labels, values = self._single()._columns()
        return tables.frame(labels, values, backend)

    def __repr__(self) -> str:
        first = self._first_array
        if not isinstance(first, np.ndarray | jax.Array) or isinstance(first, jax.core.Tracer):
            return f"{type(self).__name__}({first!r:.60})"
        if first.ndim != 1:
            return f"{type(self).__name__}(batch={first.shape[:-1]})"
        with jax.core.eval_context(), np.errstate(all="ignore"):
            return self._on_host()._page().text()

    def _repr_html_(self) -> str | None:
        with np.errstate(all="ignore"):
            return self._on_host()._page().html() if np.ndim(self._first_array) == 1 else None

    def __reduce__(self) -> Any:
        from jboot.inference import stored

        return stored.load_result, (stored.save_result(self),)

    def _page(self) -> tables.Page:
        raise NotImplementedError

    def _columns(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The labels of a frame's rows, and its values."""
        limits = cast(Any, self).interval()._asdict() if "low" in self._tabled else {}
        values = tables.columns(
            *(limits[n] if n in limits else getattr(self, n) for n in self._tabled)
        )
        return self.about.row_labels, dict(zip(self._tabled, values.T, strict=True))

    @property
    def _first_array(self) -> Array:
        return jax.tree.leaves(self)[0]

    def _on_host(self) -> Any:
        return jax.tree.map(np.asarray, self)

    def _single(self) -> Any:
        if (batch := self._first_array.shape[:-1]) != ():
            raise ValueError(
                f"This is a batch of results, of shape {batch}. Pick one, as with "
                "jax.tree.map(lambda x: x[0], results)."
            )
        return self._on_host()

    def _shaped(self, flat: Array) -> Any:
        narrowest = jax.dtypes.canonicalize_dtype if is_tracing() else jnp.dtype
        return self.about.layout.unflatten(flat.astype(narrowest(self.about.dtype)))
