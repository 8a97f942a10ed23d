"""A progress bar that costs nothing until a job turns out to be long."""

import sys
import time
from typing import Any, Self

_PATIENCE_SECONDS = 1.0


class Progress:
    def __init__(self, total: int | None, show: bool | None, unit: str = "resamples") -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        wait = 0 if show else _PATIENCE_SECONDS if show is None and watched else float("inf")
        self.due = time.monotonic() + wait
        self.total, self.done, self.unit = total, 0, unit
        self.bar: Any = None

    def advance(self, count: int) -> None:
        self.done += count
        if self.bar is not None:
            self.bar.update(count)
        elif time.monotonic() >= self.due:
            from tqdm import tqdm

            self.bar = tqdm(total=self.total, initial=self.done, unit=f" {self.unit}", leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.bar is not None:
            self.bar.close()
