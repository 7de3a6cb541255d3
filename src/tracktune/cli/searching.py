"""Shows a search: its progress while it runs, and its summary."""

import datetime
import shlex
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tracktune.api.search import run_search
from tracktune.cli.printing import note, only_our_output, say
from tracktune.core.errors import printable
from tracktune.reports.cells import settings_text, trust_lines
from tracktune.reports.formats import as_text
from tracktune.reports.table import best_settings
from tracktune.results.progress import BestSoFar, Progress
from tracktune.results.search_result import SearchResult

LINE_EVERY_SECONDS = 5.0
"""Where there is no terminal for a bar."""
RATE_SECONDS = 15.0
SHOWN_BEST, SHOWN_FAILURES = 8, 3


def _best_line(best: BestSoFar) -> str:
    settings = settings_text(best.params, best.params)
    return f"  {best.label} on {best.detector}: {best.objective} {best.value:.2f}  {settings}"


class _Meter:
    def __init__(self, live: Live | None) -> None:
        self.latest: Progress | None = None
        self._live, self._line, self._ended = live, "", threading.Event()
        self._history = deque[tuple[float, Progress]]()

    def start(self) -> None:
        if self._live:
            self._live.start()
        else:
            threading.Thread(target=self._print_lines, daemon=True).start()

    def stop(self) -> None:
        self._ended.set()
        if self._live:
            self._live.stop()

    def _print_lines(self) -> None:
        """In a thread, since one task can take minutes."""
        while not self._ended.wait(LINE_EVERY_SECONDS):
            note(self._line)

    def __call__(self, progress: Progress) -> None:
        now, self.latest = time.monotonic(), progress
        self._history.append((now, progress))
        while len(self._history) > 2 and now - self._history[0][0] > RATE_SECONDS:
            self._history.popleft()
        if self._live:
            lines = [self._status(), *map(_best_line, progress.best[:SHOWN_BEST])]
            texts = (Text(printable(line), no_wrap=True, overflow="ellipsis") for line in lines)
            self._live.update(Group(ProgressBar(1.0, progress.share, width=60), Text(), *texts))
        else:
            best = ", ".join(
                f"{each.value:.2f} ({each.label} on {each.detector})" for each in progress.best[:SHOWN_BEST]
            )
            self._line = f"{self._status()}{f'; best so far: {best}' if best else ''}"

    def _status(self) -> str:
        (then, before), (now, progress) = self._history[0], self._history[-1]
        status = f"{progress.share:.0%}: {progress.points:,} of {progress.total:,} points"
        if progress.share >= 1:
            return f"{status}; summing up"
        if progress.points == before.points:
            return status
        left = datetime.timedelta(
            seconds=round((1 - progress.share) * (now - then) / max(progress.share - before.share, 1e-9))
        )
        rate = (progress.points - before.points) / (now - then)
        return f"{status}, {rate:,.{0 if rate > 20 else 1}f} a second, {left} left"


def watched_search(spec: Path, on_start: Callable[[], None] | None = None, **options: Any) -> SearchResult:
    live = Live(console=Console(stderr=True), transient=True, refresh_per_second=5) if sys.stderr.isatty() else None
    meter = _Meter(live)

    def on_progress(progress: Progress) -> None:
        if meter.latest is None:
            if on_start:
                on_start()
            meter.start()
        meter(progress)

    try:
        with only_our_output():
            try:
                return run_search(spec, on_progress=on_progress, **options)
            finally:
                meter.stop()
    except KeyboardInterrupt:
        best = meter.latest.best if meter.latest else []
        note(
            "\n".join(
                [
                    "Interrupted. The same command resumes the search.",
                    *["Best so far:"] * bool(best),
                    *map(_best_line, best),
                ]
            )
        )
        raise


def say_failures(result: SearchResult) -> None:
    for study in (study for study in result.record.studies if study.failed):
        note(f"Warning: {study.failed:,} points of {study.title} failed. The same command tries them again.")
        for failure in study.failures[:SHOWN_FAILURES]:
            note(f"  {settings_text(failure.params, failure.params)}: {failure.cause}")


def say_summary(result: SearchResult) -> None:
    say(f"{result.record.name}: {result.points:,} points, scored by the {result.record.rules} rules\n")
    say(as_text(best_settings(result, result.best)))
    for winner in result.best:
        study = result.study_of(winner)
        say(f"{study.title}, by {winner.objective}: {settings_text(winner.config['params'], study.searched)}")
        for line in (*trust_lines(winner), *(f"Warning: {warning}" for warning in winner.warnings)):
            say(f"  {line}")
    for study in (study for study in result.record.studies if study.pareto):
        say(f"{study.title}: {len(study.pareto)} on the Pareto front, which the report shows.")
    for what in result.record.skipped:
        say(f"Skipped, since the data has no {what}.")
    say(f"\nTable:  {result.table}\nReport: {result.report}")


def command(store: Path | None, *words: str) -> str:
    """As the user would type it: a virtual environment's program may not be on their PATH."""
    program = (
        sys.argv[0]
        if Path(sys.argv[0]).name == "tracktune" and shutil.which("tracktune") != sys.argv[0]
        else "tracktune"
    )
    return shlex.join([program, *words, *(["--store", str(store)] if store else [])])
