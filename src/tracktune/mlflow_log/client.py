"""The connection to MLflow: the server in MLFLOW_TRACKING_URI, or else a database in the store."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from tracktune.core.errors import TracktuneError
from tracktune.core.files import replacing, user_cache, write_text
from tracktune.results.search_result import RECORD, REPORT, SPEC, STUDY, SearchResult
from tracktune.results.store import Store

KIND, SEARCH, FINISHED = "tracktune.kind", "tracktune.search", "tracktune.finished"
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


class Unreachable(TracktuneError):
    """MLflow failed, for whatever reason."""


def sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def without_password(uri: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", uri)


class MlflowLog:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.database = store.folder / "mlflow.db"
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(self.database)
        self.is_server = self.uri.startswith(("http", "databricks"))

    @cached_property
    def client(self) -> mlflow.MlflowClient:
        if self.uri == sqlite_uri(self.database):
            with FileLock(self.store.folder / "locks" / "mlflow.lock"):
                self._create_database()
                self._follow_move()
        return mlflow.MlflowClient(self.uri, self.uri)

    @contextmanager
    def talking(self) -> Iterator[mlflow.MlflowClient]:
        try:
            yield self.client
        except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
            cause = without_password(" ".join(str(error).split()))
            cause = "no connection" if "Max retries exceeded" in cause else cause[:300]
            raise Unreachable(f"MLflow at {without_password(self.uri)} failed: {cause}.") from error

    def _create_database(self) -> None:
        """MLflow's migrations take seconds and must not be interrupted, so an empty database is made aside and kept."""
        if self.database.exists():
            return
        template = user_cache() / f"mlflow-{mlflow.__version__}.db"
        with replacing(self.database) as new:
            if template.is_file():
                shutil.copyfile(template, new)
                return
            mlflow.MlflowClient(sqlite_uri(new))
            if os.access(template.parent, os.W_OK):
                with replacing(template) as copy:
                    shutil.copyfile(new, copy)

    def _follow_move(self) -> None:
        """MLflow keeps absolute paths to its artifacts, which go stale when a store is moved or copied."""
        note, here = self.store.folder / "mlflow-location.txt", self._artifacts
        before = note.read_text() if note.exists() else None
        if before and before != here:
            with closing(sqlite3.connect(self.database, timeout=60)) as connection, connection:
                for table, column in PATH_COLUMNS:
                    connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, here))
        if before != here:
            write_text(note, here)

    @property
    def _artifacts(self) -> str:
        return (self.store.folder / "artifacts").as_uri()

    def experiment(self, name: str) -> str:
        """The id of the experiment that holds the searches of this name."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            try:
                return self.client.create_experiment(name, None if self.is_server else self._artifacts)
            except MlflowException:
                if (found := self.client.get_experiment_by_name(name)) is None:  # or another search was quicker
                    raise
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def runs(self, experiment: str, **tags: str) -> list[Run]:
        """Oldest first. The tags' values are our own words and digests, never a user's text."""
        query = " AND ".join(f"tags.`tracktune.{key}` = '{value}'" for key, value in tags.items())
        found, token = list[Run](), None
        while True:
            page = self.client.search_runs([experiment], query, order_by=["start_time"], page_token=token)
            found, token = found + list(page), page.token
            if not token:
                return found

    def download(self, name: str, folder: Path, newer_than: float, with_tables: bool) -> SearchResult | None:
        """The latest finished search of this name, if it finished after `newer_than`."""
        with self.talking() as client:
            experiment = client.get_experiment_by_name(name)
            runs = self.runs(experiment.experiment_id, kind="search") if experiment else []
            latest = max(runs, key=lambda run: float(run.data.tags.get(FINISHED, 0)), default=None)
            if latest is None or float(latest.data.tags.get(FINISHED, 0)) <= newer_than:
                return None
            run = latest.info.run_id
            files = [each.path for each in client.list_artifacts(run)] if with_tables else [RECORD]
            for file in set(files) - {REPORT, SPEC, STUDY}:
                client.download_artifacts(run, file, str(folder))
        return SearchResult.load(folder)
