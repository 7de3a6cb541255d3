"""Logs finished searches, and keeps track of those that are still to be logged."""

import contextlib
import os
from pathlib import Path

from tracktune.core.content import digest
from tracktune.results.search_result import RECORD, SearchResult
from tracktune.results.store import AlreadyRunning, Store


def unlogged_marker(folder: Path) -> Path:
    """A file in a search's folder that says it is not logged yet.

    There is one for each tracking server, so that a search is never sent to a server that it was not meant for.
    """
    return folder / f"unlogged-{digest(os.environ.get('MLFLOW_TRACKING_URI') or '')[:8]}"


def log_finished(store: Store, result: SearchResult) -> SearchResult:
    """Log a search, and take its marker away. Returns it with the id of its run."""
    from tracktune.mlflow_log.client import MlflowLog
    from tracktune.mlflow_log.runs import log_search

    result = log_search(MlflowLog(store), result)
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
