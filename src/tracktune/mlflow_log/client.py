"""The connection to MLflow: the server in MLFLOW_TRACKING_URI, or else a database in the store."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from tracktune.core.errors import TracktuneError
from tracktune.mlflow_log.database import artifacts_uri, database_uri, prepare_database
from tracktune.mlflow_log.library import MlflowException, Run, mlflow
from tracktune.mlflow_log.settings import mlflow_settings
from tracktune.mlflow_log.tags import FINISHED_TAG, KIND_TAG, SEARCH_TAG
from tracktune.results.search_result import RECORD, REPORT, SPEC, STUDY, SearchResult
from tracktune.results.store import Store


class Unreachable(TracktuneError):
    """MLflow failed, for whatever reason."""


def without_password(uri: str) -> str:
    """A URI, or a text with one, that is fit to be shown."""
    return re.sub(r"(?<=://)[^/]*@", "", uri)


class MlflowLog:
    """Where a store's searches are logged. Use `client`, and the methods that call it, inside `talking`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or database_uri(store)
        self.is_server = self.uri.startswith(("http", "databricks"))

    @cached_property
    def client(self) -> mlflow.MlflowClient:
        """For tracking and for the model registry."""
        if self.uri == database_uri(self.store):
            prepare_database(self.store)
        return mlflow.MlflowClient(self.uri, self.uri)

    @contextmanager
    def talking(self) -> Iterator[mlflow.MlflowClient]:
        """A block in which MLflow has our settings, and any failure of it is `Unreachable`."""
        try:
            with mlflow_settings:
                yield self.client
        except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
            cause = without_password(" ".join(str(error).split()))
            cause = "no connection" if "Max retries exceeded" in cause else cause[:300]
            raise Unreachable(f"MLflow at {without_password(self.uri)} failed: {cause}.") from error

    def experiment(self, name: str) -> str:
        """The id of the experiment that holds the searches of this name. It is made if there is none."""
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            try:
                return self.client.create_experiment(name, None if self.is_server else artifacts_uri(self.store))
            except MlflowException:
                experiment = self.client.get_experiment_by_name(name)  # another search may have been quicker
                if experiment is None:
                    raise
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)

    def runs(self, experiment: str, tags: dict[str, str]) -> list[Run]:
        """Those with these tags, oldest first. The values are our own words and digests, never a user's text."""
        query = " AND ".join(f"tags.`{tag}` = '{value}'" for tag, value in tags.items())
        runs: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs([experiment], query, order_by=["start_time"], page_token=token)
            runs += page
            token = page.token
            if not token:
                return runs

    def search_run(self, name: str, identity: str) -> Run:
        """The one run of this search, however often it is started. It is made if there is none."""
        experiment = self.experiment(name)
        tags = {KIND_TAG: "search", SEARCH_TAG: identity}
        if runs := self.runs(experiment, tags):
            return runs[0]
        return self.client.create_run(experiment, tags=tags, run_name=f"{name} {time.strftime('%Y-%m-%d %H:%M')}")

    def begin_search(self, name: str, identity: str) -> str | None:
        """Mark a search's run as running, and return its id.

        Returns None if an earlier start of the search finished: that one stands until this one does.
        """
        run = self.search_run(name, identity)
        if FINISHED_TAG in run.data.tags:
            return None
        self.client.update_run(run.info.run_id, "RUNNING")
        return str(run.info.run_id)

    def download(self, name: str, folder: Path, newer_than: float, with_tables: bool) -> SearchResult | None:
        """Fetch the latest finished search of this name into `folder`, if it finished after `newer_than`."""
        with self.talking() as client:
            experiment = client.get_experiment_by_name(name)
            runs = self.runs(experiment.experiment_id, {KIND_TAG: "search"}) if experiment else []
            latest = max(runs, key=_finished, default=None)
            if latest is None or _finished(latest) <= newer_than:
                return None
            run_id = latest.info.run_id
            files = {artifact.path for artifact in client.list_artifacts(run_id)} if with_tables else {RECORD}
            for file in files - {REPORT, SPEC, STUDY}:
                client.download_artifacts(run_id, file, str(folder))
        return SearchResult.load(folder)


def _finished(run: Run) -> float:
    return float(run.data.tags.get(FINISHED_TAG, 0))
