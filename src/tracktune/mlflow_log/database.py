"""The files of the store's own MLflow database, which is used when no tracking server is named."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tracktune.core.files import replacing, write_text
from tracktune.mlflow_log.errors import Refused, explained
from tracktune.results.store import Store

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)
LOCK_WAIT_SECONDS = 60


def database_file(store: Store) -> Path:
    """It exists once something was logged without a tracking server."""
    return store.folder / "mlflow.db"


def location_note(store: Store) -> Path:
    """A file that says where the artifacts were when the database was last opened."""
    return store.folder / "mlflow-location.txt"


def artifacts_folder(store: Store) -> Path:
    """It has a folder for each run that has files, named by the run's id."""
    return store.folder / "artifacts"


def artifacts_uri(store: Store) -> str:
    """Where the runs' files go, unless a tracking server keeps them."""
    return artifacts_folder(store).as_uri()


def run_folder(store: Store, run_id: str) -> Path:
    """Where MLflow puts the files of a run whose experiment keeps them in the store."""
    if not run_id.isalnum():
        raise damaged_database(store, f"{run_id!r} is not the id of a run")
    return artifacts_folder(store) / run_id / "artifacts"


def damaged_database(store: Store, cause: object) -> Refused:
    """The error to raise, with its way out."""
    return Refused(
        f"{database_file(store)} is damaged: {' '.join(str(cause).split())[:100]}. Restore it from a copy, or move it "
        "away: `tracktune sync` then logs the store's searches again, without the registered models."
    )


@contextmanager
def editing(store: Store) -> Iterator[sqlite3.Connection]:
    """One transaction on the store's database, for what MLflow's client cannot do."""
    database = database_file(store)
    try:
        with closing(sqlite3.connect(database, timeout=LOCK_WAIT_SECONDS)) as connection, connection:
            yield connection
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # text that cannot be decoded has no code
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or code == "SQLITE_ERROR":
            raise damaged_database(store, error) from error
        raise explained(error, str(database)) from error


def follow_move(store: Store) -> None:
    """MLflow keeps absolute paths to its artifacts, which go stale when a store is moved or copied."""
    note = location_note(store)
    before = note.read_text() if note.exists() else None
    here = artifacts_uri(store)
    if before == here:
        return
    if before:
        with editing(store) as connection:
            for table, column in PATH_COLUMNS:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, here))
    write_text(note, here)


def keep_experiment_inside(store: Store, experiment: str) -> None:
    """Put the files of an experiment's future runs in the store. MLflow's `Default` has them elsewhere."""
    with editing(store) as connection:
        update = "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?"
        connection.execute(update, (artifacts_uri(store), experiment))


def link_files(store: Store, run_id: str, paths: list[Path]) -> None:
    """Make files of the store the artifacts of a run of its own database, as hard links where those work.

    The store's files are replaced and never rewritten, so a link stays what was logged.
    """
    folder = run_folder(store, run_id)
    for path in paths:
        with replacing(folder / path.name) as temporary:
            try:
                os.link(path, temporary)
            except OSError:
                shutil.copyfile(path, temporary)
    with editing(store) as connection:
        connection.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", (folder.as_uri(), run_id))
