"""Progress and time remaining, for jobs long enough to need them."""

import datetime
from time import monotonic
from typing import Any, Self

from .workers import is_lead

_QUIET_SECONDS = 1.0
_LOG_SECONDS = 30.0


class Progress:
    """A bar in a terminal or notebook, and a line now and then in a log."""

    def __init__(
        self, what: str, total: float, shown: bool = True, in_percent: bool = False
    ) -> None:
        self._what, self._total, self._in_percent = what, total, in_percent
        self._shown = shown and is_lead()
        self._done = self._skipped = 0.0
        self._started = self._logged = monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def skip(self, amount: float) -> None:
        """Leave out work that an earlier run did."""
        self._total -= amount

    def advance(self, amount: float) -> None:
        now = monotonic()
        if not self._done:  # The first task includes compilation, so it sets no pace.
            self._first, self._skipped = now, amount
        self._done += amount
        if not self._shown or now - self._started < _QUIET_SECONDS:
            return
        if self._bar is None:
            self._bar = self._start_bar()
        status = f"{self._done:,.0f} of {self._total:,.0f}"
        if self._in_percent:
            status = f"{self._done / self._total:.0%}"
        if self._done > self._skipped:
            pace = (now - self._first) / (self._done - self._skipped)
            left = round(pace * (self._total - self._done))
            status += f", {datetime.timedelta(seconds=left)} left"
        self._bar.update(0, completed=self._done, status=status)
        if self._bar.disable and now - self._logged > _LOG_SECONDS:
            self._logged = now
            self._bar.console.print(f"{self._what}: {status}", markup=False)

    def _start_bar(self) -> Any:
        from rich import console, progress  # Short jobs skip the import.

        screen = console.Console(stderr=True)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            "{task.fields[status]}",
            console=screen,
            transient=True,
            disable=not (screen.is_terminal or screen.is_jupyter),
        )
        bar.add_task(self._what, total=self._total, status="")
        bar.start()
        return bar
