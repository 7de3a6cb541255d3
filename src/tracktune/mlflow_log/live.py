"""Logs a search while it runs and when it ends. A failure of MLflow never stops a search; the logging is made up."""

import contextlib
import logging
import math
import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tracktune.core.content import digest
from tracktune.core.errors import TracktuneError
from tracktune.results.progress import Progress
from tracktune.results.search_result import RECORD, SearchResult
from tracktune.results.store import AlreadyRunning, Store

if TYPE_CHECKING:
    from tracktune.mlflow_log.client import MlflowLog

log = logging.getLogger(__name__)

UPDATE_EVERY_SECONDS = 5.0
RETRY_EVERY_SECONDS = 2.0


def unlogged_marker(folder: Path) -> Path:
    """One for each tracking server, so that a search is never sent to a server that it was not meant for."""
    return folder / f"unlogged-{digest(os.environ.get('MLFLOW_TRACKING_URI') or '')[:8]}"


def sync(store: Path | str | None = None) -> list[str]:
    """Log the store's searches that finished while MLflow was down. Returns their names."""
    archive, names = Store(store), []
    for folder in archive.search_folders():
        if unlogged_marker(folder).exists() and (folder / RECORD).exists():
            with contextlib.suppress(AlreadyRunning), archive.exclusive(folder):
                names.append(_log(archive, SearchResult.load(folder)).record.name)
    return names


def _log(store: Store, result: SearchResult) -> SearchResult:
    from tracktune.mlflow_log.client import MlflowLog
    from tracktune.mlflow_log.runs import log_search

    result = log_search(MlflowLog(store), result)
    unlogged_marker(result.folder).unlink(missing_ok=True)
    return result


class LiveLog:
    def __init__(self, store: Store, name: str, identity: str) -> None:
        self._store, self._name, self._identity = store, name, identity
        self._book: MlflowLog | None = None
        self._run: str | None = None
        self._updater: threading.Thread | None = None
        self._updated = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self._book and self._run:
            with contextlib.suppress(TracktuneError), self._book.talking() as client:
                client.set_terminated(self._run, "KILLED" if kind is KeyboardInterrupt else "FAILED")

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._updated < UPDATE_EVERY_SECONDS or (self._updater and self._updater.is_alive()):
            return
        self._updated = math.inf  # if Ctrl-C cuts the import short, the last report must not try it again
        # Imported here, since imports in two threads at once can fail.
        from tracktune.mlflow_log import client, runs  # noqa: F401

        self._book = self._book or client.MlflowLog(self._store)
        if not self._book.is_server:
            with contextlib.suppress(TracktuneError), self._book.talking():
                pass
        self._updated = time.monotonic()
        self._updater = threading.Thread(target=self._update, args=(self._book, progress), daemon=True)
        self._updater.start()

    def _update(self, book: "MlflowLog", progress: Progress) -> None:
        from tracktune.mlflow_log.client import FINISHED
        from tracktune.mlflow_log.runs import Entry, log_values, search_run

        with contextlib.suppress(TracktuneError), book.talking() as client:
            if self._run is None:
                run = search_run(book, self._name, self._identity)
                if FINISHED in run.data.tags:
                    return  # an earlier start of this search finished, and stands until this one does
                self._run = run.info.run_id
                client.update_run(run.info.run_id, "RUNNING")
            metrics: dict[str, float] = {"search/percent_done": 100 * progress.share}
            metrics |= {
                f"best so far/{each.label} on {each.detector}".replace("//", "_"): each.value for each in progress.best
            }
            log_values(book, str(self._run), Entry(self._name, "search", {}, metrics), progress.points)

    def publish(self, result: SearchResult, patience: float) -> SearchResult:
        if self._updater:
            self._updater.join()
        deadline = time.monotonic() + patience
        while True:
            try:
                result, self._run = _log(self._store, result), None
                break
            except TracktuneError as error:
                if time.monotonic() + RETRY_EVERY_SECONDS > deadline:
                    log.warning(
                        "%s The results are in the store; `tracktune sync` or the next search logs them.", error
                    )
                    return result
            time.sleep(RETRY_EVERY_SECONDS)
        with contextlib.suppress(TracktuneError):
            sync(self._store.folder)
        return result
