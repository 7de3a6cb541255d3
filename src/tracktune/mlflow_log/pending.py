"""Logs finished searches, and keeps track of those that are still to be logged.

A search's folder has a file for each place that the search was meant for: a marker until it is logged there, and then
a receipt. So a search is never sent to a server that it was not meant for. MLflow is imported only when it is needed.
"""

import contextlib
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.files import write_text
from tracktune.mlflow_log.address import named_uri
from tracktune.results.search_result import RECORD, SearchResult
from tracktune.results.store import AlreadyRunning, Store


def unlogged_marker(folder: Path) -> Path:
    """A file in a search's folder that says it is not logged yet, at the place that is named now."""
    return folder / f"unlogged-{_destination(folder)}"


def receipt_file(folder: Path) -> Path:
    """A file in a search's folder that says it was logged, at the place that is named now."""
    return folder / f"logged-{_destination(folder)}"


def _destination(folder: Path) -> str:
    return digest(named_uri(Store(folder.parents[1])) or "")[:8]


def log_finished(store: Store, result: SearchResult) -> SearchResult:
    """Log a search, and swap its marker for a receipt. Returns it with the id of its run."""
    from tracktune.mlflow_log.client import MlflowLog
    from tracktune.mlflow_log.receipts import receipt_for
    from tracktune.mlflow_log.runs import log_search

    mlflow_log = MlflowLog(store)
    result = log_search(mlflow_log, result)
    with mlflow_log.talking():
        receipt = receipt_for(mlflow_log, str(result.record.mlflow_run))
        write_text(receipt_file(result.folder), receipt.model_dump_json())
        unlogged_marker(result.folder).unlink(missing_ok=True)
    return result


def log_pending(store: Store) -> list[str]:
    """Log every search that has a marker, unless another process is at it. Returns their names."""
    names = []
    for folder in store.search_folders():
        if unlogged_marker(folder).exists() and (folder / RECORD).exists():
            with contextlib.suppress(AlreadyRunning), store.exclusive(folder):
                names.append(log_finished(store, SearchResult.load(folder)).record.name)
    return names
