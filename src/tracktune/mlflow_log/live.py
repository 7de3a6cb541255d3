"""Logs a search while it runs and when it ends. A failure of MLflow never stops a search; the logging is made up.

Importing MLflow takes over a second, so that waits until there is something to log.
"""

import contextlib
import logging
import math
import time
from typing import TYPE_CHECKING, Self

from tracktune.core import clock
from tracktune.core.errors import TracktuneError
from tracktune.mlflow_log.errors import Unreachable
from tracktune.mlflow_log.pending import log_finished, log_pending
from tracktune.results.progress import Progress
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store

log = logging.getLogger(__name__)


if TYPE_CHECKING:
    from tracktune.mlflow_log.client import MlflowLog

UPDATE_EVERY_SECONDS = 5.0
PAUSE_PER_SECOND_SPENT = 50
"""So a slow server costs a search about 2% of its time."""
RETRY_EVERY_SECONDS = 2.0
LOGGED_LATER = "The results are in the store; `tracktune sync` or the next search logs them."
LOGGED_ONCE_MENDED = "The results are in the store; running the search again logs them, and repeats no trial."


class LiveLog:
    """The MLflow run of one search. As a context manager, it marks the run if the search ends early."""

    def __init__(self, store: Store, name: str, identity: str) -> None:
        self._store = store
        self._name = name
        self._identity = identity
        self._mlflow_log: MlflowLog | None = None
        self._open_run: str | None = None
        self._next_update = clock.now() + UPDATE_EVERY_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and self._mlflow_log and self._open_run:
            with contextlib.suppress(TracktuneError), self._mlflow_log.talking() as client:
                client.set_terminated(self._open_run, "KILLED" if error_type is KeyboardInterrupt else "FAILED")

    def progress(self, progress: Progress) -> None:
        """Now and then, log the progress. A thread would leave MLflow's settings set while the caller's code runs."""
        if clock.now() < self._next_update:
            return
        self._next_update = math.inf  # if the import fails or Ctrl-C cuts it short, it must not be tried again
        try:
            from tracktune.mlflow_log.client import MlflowLog
            from tracktune.mlflow_log.runs import log_progress
        except TracktuneError:
            return

        mlflow_log = self._mlflow_log or MlflowLog(self._store)
        self._mlflow_log = mlflow_log
        started = clock.now()
        with contextlib.suppress(TracktuneError), mlflow_log.talking():
            started = clock.now()  # opening a database is slow only the first time
            self._open_run = self._open_run or mlflow_log.begin_search(self._name, self._identity)
            if self._open_run:
                log_progress(mlflow_log, self._open_run, progress)
        ended = clock.now()
        self._next_update = ended + max(UPDATE_EVERY_SECONDS, PAUSE_PER_SECOND_SPENT * (ended - started))

    def publish(self, result: SearchResult, patience: float) -> SearchResult:
        """Log the finished search, and then any earlier ones that are not logged.

        While MLflow is down, it is tried for `patience` seconds. Any other failure ends the attempt at once.
        """
        try:
            result = self._log_patiently(result, deadline=clock.now() + patience)
        except TracktuneError as error:
            log.warning("%s %s", error, LOGGED_LATER if isinstance(error, Unreachable) else LOGGED_ONCE_MENDED)
            return result
        self._open_run = None
        with contextlib.suppress(TracktuneError):
            log_pending(self._store)
        return result

    def _log_patiently(self, result: SearchResult, deadline: float) -> SearchResult:
        while clock.now() + RETRY_EVERY_SECONDS <= deadline:
            with contextlib.suppress(Unreachable):
                return log_finished(self._store, result)
            time.sleep(RETRY_EVERY_SECONDS)
        return log_finished(self._store, result)
