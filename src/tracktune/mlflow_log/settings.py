"""MLflow's settings, which it takes only from environment variables."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tracktune.core.environment import environment

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_DISABLE_AGENT_HINT": "1"}
"""These keep it from contacting anything but the tracking server."""
DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # Its own retries take minutes. Logging that fails is made up later instead.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
"""The user's own values of these win."""


def mlflow_variables() -> dict[str, str]:
    """What MLflow's environment needs on top of this process's."""
    return {name: value for name, value in DEFAULTS.items() if name not in os.environ} | QUIET_MLFLOW


class _SharedVariables:
    """Sets the variables while any thread is inside it, and puts the old ones back when the last one leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo.enter_context(environment(**mlflow_variables()))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_variables = _SharedVariables()


@contextmanager
def mlflow_settings() -> Iterator[None]:
    """Import MLflow and call it only inside this block, and run none of the caller's code there.

    What MLflow logs from this thread is dropped, unless MLFLOW_LOGGING_LEVEL is set. Its loggers' levels are left
    alone, since the caller may use MLflow too.
    """
    thread = threading.get_ident()

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.thread != thread or "MLFLOW_LOGGING_LEVEL" in os.environ

    with _variables, ExitStack() as undo:
        for handler in logging.getLogger("mlflow").handlers:
            handler.addFilter(is_wanted)
            undo.callback(handler.removeFilter, is_wanted)
        yield
