"""The store's own MLflow database, which is used when no tracking server is named."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL

from tracktune.core.errors import TracktuneError
from tracktune.core.files import replacing, user_cache, write_text
from tracktune.mlflow_log.library import mlflow
from tracktune.results.store import Store

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def database_file(store: Store) -> Path:
    """It exists once something was logged without a tracking server."""
    return store.folder / "mlflow.db"


def artifacts_folder(store: Store) -> Path:
    """It has a folder for each run that has files, named by the run's id."""
    return store.folder / "artifacts"


@contextmanager
def editing(store: Store) -> Iterator[sqlite3.Connection]:
    """One transaction on the store's database, for what MLflow's client cannot do."""
    database = database_file(store)
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            yield connection
    except sqlite3.Error as error:
        raise TracktuneError(f"{database}: {error}.") from error


def database_uri(store: Store) -> str:
    """The tracking URI of the store's database."""
    return _sqlite_uri(store.folder / "mlflow.db")


def artifacts_uri(store: Store) -> str:
    """Where the runs' files go, unless a tracking server keeps them."""
    return (store.folder / "artifacts").as_uri()


def prepare_database(store: Store) -> None:
    """Make the database if there is none, and mend its paths if the store has moved."""
    database = store.folder / "mlflow.db"
    with FileLock(store.folder / "locks" / "mlflow.lock"):
        if not database.exists():
            _create(database)
        _follow_move(store, database)


def _sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _create(database: Path) -> None:
    """MLflow's migrations take seconds and must not be interrupted, so an empty database is made aside and kept."""
    template = user_cache() / f"mlflow-{mlflow.__version__}.db"
    with replacing(database) as new:
        if template.is_file():
            shutil.copyfile(template, new)
            return
        mlflow.MlflowClient(_sqlite_uri(new))
        if os.access(template.parent, os.W_OK):
            with replacing(template) as copy:
                shutil.copyfile(new, copy)


def _follow_move(store: Store, database: Path) -> None:
    """MLflow keeps absolute paths to its artifacts, which go stale when a store is moved or copied."""
    note = store.folder / "mlflow-location.txt"
    before = note.read_text() if note.exists() else None
    here = artifacts_uri(store)
    if before == here:
        return
    if before:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            for table, column in PATH_COLUMNS:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, here))
    write_text(note, here)
