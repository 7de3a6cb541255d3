"""MLflow's settings, which it takes only from environment variables."""

import os
import threading
from contextlib import ExitStack

from tracktune.core.environment import environment

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_DISABLE_AGENT_HINT": "1"}
"""These keep it from contacting anything but the tracking server."""
DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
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


class _SharedSettings:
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


mlflow_settings = _SharedSettings()
"""Import MLflow and call it only inside `with mlflow_settings:`."""
