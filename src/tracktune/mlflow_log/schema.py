"""Gets a database ready for this version of MLflow. The store's own is made or migrated; a user's is only checked."""

import importlib
import logging
import os
import shutil
import sqlite3
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock

from tracktune.core.files import replacing, user_cache
from tracktune.mlflow_log.address import sqlite_uri
from tracktune.mlflow_log.database import artifacts_uri, damaged_database, database_file, editing, follow_move
from tracktune.mlflow_log.errors import Refused, without_password
from tracktune.mlflow_log.library import mlflow
from tracktune.results.store import Store

log = logging.getLogger(__name__)

_opened_inodes: dict[Path, int] = {}
"""For each store's database that this process has opened: which file had that path then."""


def prepare_own_database(store: Store) -> None:
    """Make the store's database if there is none, migrate it if it is old, and mend its paths if it has moved.

    Raises:
        Refused: It is damaged, or a later MLflow wrote it.
    """
    database = database_file(store)
    with FileLock(store.folder / "locks" / "mlflow.lock"):
        if not database.exists():
            _create(store)
        revision = _checked_revision(store)
        if revision not in _revisions():
            raise _from_later_mlflow(str(database))
        if revision != _revisions()[0]:
            _migrate(store, revision)
        follow_move(store)
        inode = database.stat().st_ino
        if _opened_inodes.setdefault(database, inode) != inode:
            _reconnect(sqlite_uri(database))
            _opened_inodes[database] = inode


def check_users_database(uri: str) -> None:
    """Connect once, and refuse another schema. MLflow would try for minutes, and then migrate it without a backup."""
    url = sqlalchemy.make_url(uri)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        return
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None or revision == _revisions()[0]:
        return
    shown = without_password(uri)
    if revision not in _revisions():
        raise _from_later_mlflow(shown)
    raise Refused(
        f"{shown} has the schema of an MLflow before {mlflow.__version__}, and tracktune does not migrate a database "
        f"of yours. Back it up, and run `mlflow db upgrade {shown}`."
    )


@cache
def _revisions() -> list[str]:
    """Of the schemas that this MLflow knows, newest first."""
    scripts = ScriptDirectory(Path(mlflow.__file__).parent / "store" / "db_migrations")
    return [script.revision for script in scripts.walk_revisions()]


def _from_later_mlflow(place: str) -> Refused:
    return Refused(
        f"{place} was written by a later MLflow than {mlflow.__version__}. Upgrade it: pip install --upgrade mlflow."
    )


def _checked_revision(store: Store) -> str:
    with editing(store) as connection:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise damaged_database(store, verdict)
        row = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    if row is None:
        raise damaged_database(store, "it does not state its schema")
    return str(row[0])


def _create(store: Store) -> None:
    """MLflow's migrations take seconds and must not be interrupted, so an empty database is made aside and kept."""
    database = database_file(store)
    template = user_cache() / f"mlflow-{mlflow.__version__}.db"
    Path(f"{database}-journal").unlink(missing_ok=True)  # SQLite would replay a lost database's into the new one
    with replacing(database) as new:
        if template.is_file():
            shutil.copyfile(template, new)
        else:
            mlflow.MlflowClient(sqlite_uri(new))
            if os.access(template.parent, os.W_OK):
                with replacing(template) as copy:
                    shutil.copyfile(new, copy)
        # The time at which its `Default` experiment was made tells one database from another.
        with closing(sqlite3.connect(new)) as connection, connection:
            update = "UPDATE experiments SET creation_time = ?, artifact_location = ?"
            connection.execute(update, (int(time.time() * 1000), artifacts_uri(store)))


def _migrate(store: Store, revision: str) -> None:
    """Back the database up, migrate a copy, and write that back in one transaction. An interruption loses nothing."""
    backup = store.folder / f"mlflow-backup-{revision}.db"
    log.info("Migrating the store's database to MLflow %s. The old one is kept as %s.", mlflow.__version__, backup)
    with editing(store) as connection, replacing(backup) as temporary, closing(sqlite3.connect(temporary)) as copy:
        connection.backup(copy)
    draft = store.folder / "mlflow-migrating.db"
    try:
        Path(f"{draft}-journal").unlink(missing_ok=True)
        shutil.copyfile(backup, draft)
        importlib.import_module("mlflow.db").upgrade.callback(sqlite_uri(draft))  # `mlflow db upgrade`
        with closing(sqlite3.connect(draft)) as migrated, editing(store) as connection:
            migrated.backup(connection)
    finally:
        draft.unlink(missing_ok=True)


def _reconnect(uri: str) -> None:
    """MLflow keeps its connections while the process lives, and would go on writing to a file that was deleted."""
    client: Any = mlflow.MlflowClient(uri, uri)
    client._tracking_client.store.engine.dispose()
    client._get_registry_client().store.engine.dispose()
