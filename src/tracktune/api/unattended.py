"""For a search that nobody watches, whose exit status must say whether MLflow has it."""

from pathlib import Path

from tracktune.api.submitted_job import check_mlflow
from tracktune.core.errors import InputError, TracktuneError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.pending import unlogged_marker
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store


def require_tracking_server(store: Path | None) -> None:
    """Refuse to log to a local database, which nobody else would see, or to a server that refuses us."""
    if not MlflowLog(Store(store)).is_server:
        raise InputError(
            "MLFLOW_TRACKING_URI names no tracking server, so nobody else would see this search. "
            "Set it to the server's http:// or https:// address."
        )
    check_mlflow(Store(store))


def require_logged(result: SearchResult) -> None:
    """Fail unless all of a finished search has reached MLflow."""
    if unlogged_marker(result.folder).exists():
        raise TracktuneError(
            f"The search finished, but MLflow does not have it. Its results are kept in {result.folder}. "
            "Once MLflow works, start the same search again: it logs them without repeating a trial."
        )
