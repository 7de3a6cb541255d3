"""Logs a search while it runs and when it ends. A failure of MLflow never stops a search; the logging is made up.

Importing MLflow takes over a second, so that waits until there is something to log.
"""

import contextlib
import logging
import math
import threading
import time
from typing import TYPE_CHECKING, Self

from tracktune.core import clock
from tracktune.core.errors import TracktuneError
from tracktune.mlflow_log.pending import log_finished, log_pending
from tracktune.results.progress import Progress
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store

log = logging.getLogger(__name__)


if TYPE_CHECKING:
    from tracktune.mlflow_log.client import MlflowLog

UPDATE_EVERY_SECONDS = 5.0
RETRY_EVERY_SECONDS = 2.0


class LiveLog:
    """The MLflow run of one search. As a context manager, it marks the run if the search ends early."""

    def __init__(self, store: Store, name: str, identity: str) -> None:
        self._store = store
        self._name = name
        self._identity = identity
        self._mlflow_log: MlflowLog | None = None
        self._open_run: str | None = None
        self._updater: threading.Thread | None = None
        self._next_update = clock.now() + UPDATE_EVERY_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and self._mlflow_log and self._open_run:
            with contextlib.suppress(TracktuneError), self._mlflow_log.talking() as client:
                client.set_terminated(self._open_run, "KILLED" if error_type is KeyboardInterrupt else "FAILED")

    def progress(self, progress: Progress) -> None:
        """Now and then, log the progress, in a thread so that a slow server does not hold up the search."""
        if clock.now() < self._next_update or (self._updater and self._updater.is_alive()):
            return
        self._next_update = math.inf  # if Ctrl-C cuts the import short, the last report must not try it again
        # In this thread, since imports in two threads at once can fail.
        from tracktune.mlflow_log.client import MlflowLog
        from tracktune.mlflow_log.runs import log_progress

        mlflow_log = self._mlflow_log or MlflowLog(self._store)
        self._mlflow_log = mlflow_log
        if not mlflow_log.is_server:
            with contextlib.suppress(TracktuneError), mlflow_log.talking():
                pass  # opening a database imports more of MLflow

        def update() -> None:
            with contextlib.suppress(TracktuneError), mlflow_log.talking():
                self._open_run = self._open_run or mlflow_log.begin_search(self._name, self._identity)
                if self._open_run:
                    log_progress(mlflow_log, self._open_run, progress)

        self._next_update = clock.now() + UPDATE_EVERY_SECONDS
        self._updater = threading.Thread(target=update, daemon=True)
        self._updater.start()

    def publish(self, result: SearchResult, patience: float) -> SearchResult:
        """Log the finished search, trying for `patience` seconds, and then any earlier ones that are not logged."""
        if self._updater:
            self._updater.join()
        try:
            result = self._log_patiently(result, deadline=clock.now() + patience)
        except TracktuneError as error:
            log.warning("%s The results are in the store; `tracktune sync` or the next search logs them.", error)
            return result
        self._open_run = None
        with contextlib.suppress(TracktuneError):
            log_pending(self._store)
        return result

    def _log_patiently(self, result: SearchResult, deadline: float) -> SearchResult:
        while clock.now() + RETRY_EVERY_SECONDS <= deadline:
            with contextlib.suppress(TracktuneError):
                return log_finished(self._store, result)
            time.sleep(RETRY_EVERY_SECONDS)
        return log_finished(self._store, result)
