"""Removes a search from the store's own database. MLflow's client can only hide runs, so this is done in SQL."""

import glob
import shutil
import sqlite3
from pathlib import Path

from tracktune.mlflow_log.database import artifacts_folder, database_file, editing
from tracktune.mlflow_log.tags import SEARCH_TAG
from tracktune.results.store import Store

RUNS_OF_SEARCH = "SELECT run_uuid FROM tags WHERE key = ? AND value GLOB ?"
TABLES_OF_RUNS = """
    SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name = 'run_uuid'
"""
REGISTERED_VERSIONS = "SELECT 1 FROM model_versions WHERE run_id = ? AND current_stage != 'Deleted_Internal'"


def forget_search(store: Store, identity: str) -> None:
    """Remove a search's runs and their files for good, but for the models that are registered.

    No tracking server is touched, and a store without a database stays without. It can be interrupted and repeated.
    The start of the search's `identity` will do, as its folder has it.

    Raises:
        TracktuneError: The database is damaged, or cannot be written.
    """
    if not database_file(store).exists():
        return
    with editing(store) as connection:
        run_ids = {run_id for (run_id,) in connection.execute(RUNS_OF_SEARCH, (SEARCH_TAG, f"{identity}*"))}
        # Only folders that are in the store, whatever paths the database holds.
        for folder in list(artifacts_folder(store).glob("*")):
            if folder.name in run_ids:
                _remove_files(connection, folder)
        for (table,) in connection.execute(TABLES_OF_RUNS).fetchall():
            connection.executemany(f'DELETE FROM "{table}" WHERE run_uuid = ?', [(run_id,) for run_id in run_ids])


def remove_links(store: Store, search_folder: Path) -> None:
    """Remove the artifacts that are hard links to a search's files. Runs of a database that was lost leave those."""
    for path in search_folder.iterdir():
        for artifact in list(artifacts_folder(store).glob(f"*/artifacts/{glob.escape(path.name)}")):
            if artifact.samefile(path):
                artifact.unlink()


def _remove_files(connection: sqlite3.Connection, run_folder: Path) -> None:
    if not connection.execute(REGISTERED_VERSIONS, (run_folder.name,)).fetchone():
        shutil.rmtree(run_folder)
        return
    for path in list(run_folder.glob("artifacts/*")):
        if path.is_file():
            path.unlink()
