"""Finds the searches that MLflow once had and has lost, so that they are logged again."""

import contextlib
from pathlib import Path

from pydantic import ValidationError

from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.database import location_note
from tracktune.mlflow_log.pending import receipt_file, unlogged_marker
from tracktune.mlflow_log.receipts import Receipt, database_created, is_lost
from tracktune.results.search_result import RECORD, SearchResult


def mark_lost(mlflow_log: MlflowLog) -> None:
    """Mark as not logged every search that was logged at this place, and is gone though nobody deleted it."""
    for folder in mlflow_log.store.search_folders():
        receipt = _read_receipt(mlflow_log, folder)
        if receipt and is_lost(mlflow_log, receipt):
            unlogged_marker(folder).touch()


def _read_receipt(mlflow_log: MlflowLog, folder: Path) -> Receipt | None:
    if not (folder / RECORD).exists():
        return None
    with contextlib.suppress(FileNotFoundError, ValidationError):
        return Receipt.model_validate_json(receipt_file(folder).read_bytes())
    if not receipt_file(folder).exists() and not _may_be_in_own_database(mlflow_log, folder):
        return None
    record = SearchResult.load(folder).record
    if record.mlflow_run is None:
        return None
    with mlflow_log.talking():
        created = database_created(mlflow_log)
    is_same_database = mlflow_log.is_own_database and created is not None and created < 1000 * record.finished
    return Receipt(run=record.mlflow_run, database_created=created if is_same_database else None)


def _may_be_in_own_database(mlflow_log: MlflowLog, folder: Path) -> bool:
    """The first release wrote no receipts. Its searches may go to the store's own database, but never to a server."""
    had_database = mlflow_log.is_own_database and location_note(mlflow_log.store).exists()
    return had_database and not any(folder.glob("*logged-*"))
