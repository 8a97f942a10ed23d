"""One statistic compared between two samples."""

from typing import Any

import jax

from jboot.core.arrays import Array


class Difference:
    def __init__(self, statistic: Any, relative: bool) -> None:
        self.statistic, self.relative = statistic, relative

    def __repr__(self) -> str:
        inner = getattr(self.statistic, "__name__", repr(self.statistic))
        return f"stats.difference({inner}{', relative=True' * self.relative})"

    def name_for(self, inner: str) -> str:
        return ("lift" if self.relative else "difference") + f" in {inner}" * bool(inner)

    def __reduce__(self) -> Any:
        return difference, (self.statistic, self.relative)

    def __call__(self, a: Any, b: Any, weights: Any = None) -> Any:
        """`weights` is one array for paired samples, or a tuple of two."""
        each = weights if isinstance(weights, tuple) else (weights, weights)
        first, second = (
            self.statistic(
                *(member if type(member) is tuple else (member,)),
                **({} if w is None else {"weights": w}),
            )
            for member, w in zip((a, b), each, strict=True)
        )
        return jax.tree.map(lambda x, y: self.contrast(0, x, 0, y), first, second)

    def contrast(self, origin_a: Array, a: Array, origin_b: Array, b: Array) -> Array:
        """The comparison of origin_a + a with origin_b + b, less `origin(origin_a, origin_b)`."""
        return ((origin_a - origin_b) + (a - b)) / (origin_b + b) if self.relative else a - b

    def change(self, a: Array, change_a: Array, b: Array, change_b: Array) -> Array:
        """How the comparison of a with b moves when they do, without cancellation."""
        if self.relative:
            return (change_a - a / b * change_b) / (b + change_b)
        return change_a - change_b

    def slopes(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The derivatives of the comparison with respect to a and b."""
        return (1 / b, -a / b / b) if self.relative else (1.0, -1.0)

    def origin(self, origin_a: Array, origin_b: Array) -> Array:
        return 0.0 if self.relative else origin_a - origin_b


def difference(statistic: Any, relative: bool = False) -> Difference:
    """`statistic(a) - statistic(b)`, or with `relative=True` the lift: that over `statistic(b)`.

    The samples may be paired or independent. A member that is a tuple is unpacked, so
    `difference(stats.ratio)` compares `((clicks_a, views_a), (clicks_b, views_b))`.

    >>> float(stats.difference(stats.mean, relative=True)([2, 4], [1, 3]))
    0.5
    """
    if not callable(statistic):
        raise TypeError(
            f"stats.difference takes a statistic such as stats.mean, not {statistic!r}."
        )
    return Difference(statistic, bool(relative))
