"""How often a test rejects."""

from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jboot.core import checks
from jboot.core.arrays import Array, is_tracing
from jboot.core.layout import Layout, ravel
from jboot.core.trees import Value, flatten, static
from jboot.core.warnings import BootstrapWarning, warn
from jboot.inference import tables
from jboot.inference.about import About
from jboot.inference.report import Report, summarises
from jboot.inference.simulation.study import Study
from jboot.stats.functions import as_function


class PowerResult(Report):
    """Values have the structure of the test's p-values."""

    _power: Array
    # With data sets on the last axis.
    _p_values: Array
    alpha: float = static()
    _tabled: ClassVar = ("power", "standard_error")

    @property
    @summarises
    def power(self) -> Any:
        """The share of p-values at or below `alpha`. Under the null, that is the test's size."""
        return self._shaped(self._power)

    @property
    @summarises
    def standard_error(self) -> Any:
        """That of `power`, from the finite number of data sets."""
        return self._shaped((self._power * (1 - self._power) / self.n_datasets) ** 0.5)

    @property
    @summarises
    def p_values(self) -> Any:
        """The p-value of each data set, on axis 0."""
        return self._shaped(self._p_values.swapaxes(-1, -2))

    @property
    def n_datasets(self) -> int:
        return int(self._p_values.shape[-1])

    def _failures(self) -> list[str]:
        count = np.isnan(self._p_values).any(axis=0).sum()
        return [
            f"On {count:,} of {self.n_datasets:,} data sets a p-value is NaN, and does not reject."
        ] * bool(count)

    def _page(self) -> tables.Page:
        rows, numbers = [["", "rejects"]], tables.columns(self.power, self.standard_error)
        for name, (power, error) in zip(self.names, numbers, strict=True):
            rows.append([name, f"{100 * power:.1f}% ± {100 * error:.1f}"])
        title = f"Tests at {tables.percent(self.alpha)} on {self.n_datasets:,} data sets"
        return tables.Page(title, rows, self._failures())


def power(
    simulate: Callable[[Array], Any],
    test: Callable[..., Any],
    *,
    key: Any,
    n_datasets: int,
    alpha: float = 0.05,
    batch_size: int | None = None,
    devices: Any = None,
    progress: bool | None = None,
) -> PowerResult:
    """Simulate data sets, test each, and count the rejections.

    Args:
        test: `test(data, key)` returns a p-value, a pytree of them, or a result that has one.

    The other arguments are those of `coverage`.

    >>> import jax
    >>> def test(x, key):
    ...     return jboot.permutation_test(x, np.mean, kind="samples", key=key, n_resamples=199)
    >>> def simulate(key):
    ...     return 0.66 + jax.random.normal(key, (20,))
    >>> study = jboot.power(simulate, test, key=0, n_datasets=1000)
    >>> print(f"{study.power:.1f}")
    0.8
    """
    alpha, function = checks.level(alpha, "alpha", 0.05), as_function(test)

    def analyse(data: Any, key: Array) -> Any:
        call = function.function
        output = call(data, key=key) if function.has_keyword("key") else call(data, key)
        _, leaves, structure = flatten(output, is_leaf=lambda node: _p_value(node) is not node)
        p_values = structure.unflatten(map(_p_value, leaves))
        if any(jnp.result_type(p).kind == "b" for p in jax.tree.leaves(p_values)):
            raise TypeError("test must return the p-value itself, not whether it rejects.")
        return _Flat(ravel(p_values, np.float32), Layout.of(p_values))

    first, p_values = Study(
        simulate, analyse, lambda found: found.values, on_host=function.on_host
    ).run(key, n_datasets, batch_size, progress, devices)
    if not is_tracing() and ((p_values < 0) | (p_values > 1)).any():
        raise ValueError("test must return p-values, but some of its values are outside 0 to 1.")
    # In float32, a p-value of exactly 0.05 is stored as slightly more.
    rejected = p_values <= alpha * (1 + 4 * np.finfo(np.float32).eps)
    about = About(first.layout, "test", (), p_values.dtype.name)
    result = PowerResult(about, rejected.mean(axis=0, dtype=p_values.dtype), p_values.T, alpha)
    for doubt in () if is_tracing() else result._failures():
        warn(doubt, BootstrapWarning)
    return result


def _p_value(output: Any) -> Any:
    found = getattr(output, "p_value", getattr(output, "pvalue", output))
    return found() if callable(found) else found


class _Flat(Value):
    values: Array
    layout: Layout = static()
