"""`sync`: makes up the logging that failed."""

from pathlib import Path

from tracktune.mlflow_log.pending import log_pending
from tracktune.results.store import Store


def sync(store: Path | str | None = None) -> list[str]:
    """Log the searches that finished while MLflow was down.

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
    return log_pending(Store(store))
