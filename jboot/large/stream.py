"""A bootstrap in one pass over chunks."""

from collections.abc import Iterable, Mapping
from typing import Any

from jboot.core import checks
from jboot.engine.progress import Progress
from jboot.inference.result import Result
from jboot.large.running import RunningSums


def stream(
    chunks: Iterable[Any],
    statistic: Any,
    *,
    key: Any,
    n_resamples: int = 999,
    unit: str | None = None,
    by: str | None = None,
    arms: tuple[Any, Any] | None = None,
    first_row: int = 0,
    nan_policy: str = "raise",
    devices: Any = None,
    progress: bool | None = None,
) -> Result:
    """Bootstrap a statistic made of sums, in one pass over data that need not fit in memory.

    Each row gets a Poisson(1) weight in each replicate, which depends only on the key and on the
    row's number or unit (Hanley and MacGibbon 2006). An exception that stops the pass, Ctrl-C
    included, carries the whole chunks read so far as `error.partial`, a `RunningSums`.

    Args:
        chunks: Each is a run of rows: an array, a table, or a tuple of those with the same rows.
        statistic: `stats.mean`, `sum`, `var`, `std`, `ratio`, `correlation` or `ols`; a difference
            or a dict of these; or your own, by `from_sums`.
        unit: The name of a column of ids. Rows with one id share their weight, in any chunk.
        by: The name of a column of groups. `stats.difference` compares two of them, and any other
            statistic gains an axis of groups.
        arms: The two groups to compare, as (first, second). By default, in sorted order.
        first_row: The number of the first row, for a worker that has a later part of the data.

    >>> chunks = (np.arange(start, start + 100) for start in range(0, 1000, 100))
    >>> result = jboot.stream(chunks, stats.mean, key=0)
    >>> float(result.estimate), round(result.standard_error)
    (499.5, 9)
    """
    whole = hasattr(chunks, "shape") or isinstance(chunks, Mapping | str)
    if whole or not isinstance(chunks, Iterable):
        raise TypeError(
            f"stream takes an iterable of chunks, not one {type(chunks).__name__}. Pass [data], "
            "or a reader's batches."
        )
    sums = RunningSums(
        statistic,
        key=key,
        n_resamples=checks.count("n_resamples", n_resamples, least=2),
        unit=unit,
        by=by,
        arms=arms,
        first_row=first_row,
        nan_policy=nan_policy,
        devices=devices,
    )
    try:
        with Progress(None, progress, "rows") as bar:
            for chunk in chunks:
                bar.advance(sums.add(chunk).n_rows - bar.done)
        return sums.result()
    except BaseException as error:
        error.partial = sums  # type: ignore[attr-defined]
        error.add_note(
            f"The {sums.n_rows:,} rows read before this are kept in the exception's `partial`, "
            "which has result() and add(chunk). At a prompt that is sys.last_value.partial."
        )
        raise
