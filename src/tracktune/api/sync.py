"""`sync`: makes up the logging that failed."""

from pathlib import Path

from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.lost import mark_lost
from tracktune.mlflow_log.pending import log_pending
from tracktune.results.store import Store


def sync(store: Path | str | None = None) -> list[str]:
    """Log the searches that finished while MLflow was down, and those that it has lost.

    A search goes only to the place that it was meant for, and one that was deleted in MLflow stays deleted.

    Args:
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Returns:
        The names of the searches that were logged.

    Raises:
        TracktuneError: MLflow still fails.

    Example:
        >>> tracktune.sync()
        ['street']
    """
    mlflow_log = MlflowLog(Store(store))
    mark_lost(mlflow_log)
    return log_pending(mlflow_log.store)
