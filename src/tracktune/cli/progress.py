"""Shows a running search on standard error: a bar in a terminal, and elsewhere a line every few seconds."""

import datetime
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tracktune.cli.printing import note
from tracktune.core import clock
from tracktune.core.errors import printable
from tracktune.reports.cells import settings_text
from tracktune.results.progress import BestSoFar, Progress

LINE_EVERY_SECONDS = 5.0
RATE_WINDOW_SECONDS = 15.0
WHOLE_RATE_ABOVE = 20
"""Above this many points a second, the rate is shown without a decimal."""
SHOWN_STUDIES = 8


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """Gives the `on_progress` of a search. If the search is interrupted, says what it had found by then."""
    display = _Bar() if sys.stderr.isatty() else _Lines()
    meter = Meter()
    best: list[BestSoFar] = []

    def on_progress(progress: Progress) -> None:
        nonlocal best
        best = progress.best
        display.show(progress, meter.status(progress))

    try:
        with closing(display):
            yield on_progress
    except KeyboardInterrupt:
        note("Interrupted. The same command resumes the search.")
        if best:
            note("\n".join(["Best so far:", *map(_best_line, best)]))
        raise


class Meter:
    """Measures the pace of a search over its last seconds, since one tracker may be far slower than the one before."""

    def __init__(self) -> None:
        self._history = deque[tuple[float, Progress]]()

    def status(self, progress: Progress) -> str:
        """Record the latest progress, and put it into words, with the rate and the time left once they are known."""
        now = clock.now()
        self._history.append((now, progress))
        then, before = self._window_start(now)

        status = f"{progress.share:.0%}: {progress.points:,} of {progress.total:,} points"
        if progress.share >= 1:
            return f"{status}; summing up"
        seconds = now - then
        if progress.points == before.points or seconds == 0:
            return status

        rate = (progress.points - before.points) / seconds
        decimals = 0 if rate > WHOLE_RATE_ABOVE else 1
        # By share and not by points, because a time budget may end the search first.
        share_gained = max(progress.share - before.share, 1e-9)
        left = datetime.timedelta(seconds=round((1 - progress.share) * seconds / share_gained))
        return f"{status}, {rate:,.{decimals}f} a second, {left} left"

    def _window_start(self, now: float) -> tuple[float, Progress]:
        """Forgets what is older than the window, but keeps the two entries that a rate needs."""
        while len(self._history) > 2:
            then, _ = self._history[0]
            if now - then <= RATE_WINDOW_SECONDS:
                break
            self._history.popleft()
        return self._history[0]


class _Bar:
    """For a terminal. It appears with the first progress, and is erased at the end."""

    def __init__(self) -> None:
        self._live = Live(console=Console(stderr=True), transient=True, refresh_per_second=5)

    def show(self, progress: Progress, status: str) -> None:
        lines = [status, *map(_best_line, progress.best[:SHOWN_STUDIES])]
        texts = [Text(printable(line), no_wrap=True, overflow="ellipsis") for line in lines]
        bar = ProgressBar(total=1.0, completed=progress.share, width=60)
        self._live.start()  # does nothing if it has started
        self._live.update(Group(bar, Text(), *texts))

    def close(self) -> None:
        self._live.stop()


class _Lines:
    """For a log. A thread prints the lines, so that they keep coming while one task takes minutes."""

    def __init__(self) -> None:
        self._line = ""
        self._closed = threading.Event()

    def show(self, progress: Progress, status: str) -> None:
        is_first = not self._line
        values = [f"{best.value:.2f} ({best.label} on {best.detector})" for best in progress.best[:SHOWN_STUDIES]]
        self._line = f"{status}; best so far: {', '.join(values)}" if values else status
        if is_first:
            threading.Thread(target=self._print_until_closed, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _print_until_closed(self) -> None:
        while not self._closed.wait(LINE_EVERY_SECONDS):
            note(self._line)


def _best_line(best: BestSoFar) -> str:
    return f"  {best.label} on {best.detector}: {best.objective} {best.value:.2f}  {settings_text(best.params)}"
