"""The connection to MLflow, and the experiments and runs that belong to a search."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from tracktune.core.content import digest
from tracktune.core.errors import TracktuneError
from tracktune.mlflow_log.address import DATABASES, SERVERS, named_uri, sqlite_uri
from tracktune.mlflow_log.database import artifacts_uri, database_file, keep_experiment_inside
from tracktune.mlflow_log.errors import CHECK_ADDRESS, Refused, explained, without_password
from tracktune.mlflow_log.library import Experiment, MlflowException, Run, mlflow
from tracktune.mlflow_log.settings import mlflow_settings
from tracktune.mlflow_log.tags import FINISHED_TAG, KIND_TAG, NAME_TAG, SEARCH_TAG
from tracktune.results.search_result import RECORD, SearchResult
from tracktune.results.store import Store


class MlflowLog:
    """Where a store's searches are logged. Use `client`, and the methods that call it, inside `talking`."""

    def __init__(self, store: Store) -> None:
        named = named_uri(store)
        self.store = store
        self.uri = named or sqlite_uri(database_file(store))
        self.is_own_database = named is None
        self.is_server = self.uri.startswith(SERVERS)

    @cached_property
    def client(self) -> mlflow.MlflowClient:
        """For tracking and for the model registry."""
        if self.uri.startswith("http") and not urlsplit(self.uri).hostname:
            raise Refused(f"{without_password(self.uri)} names no host. {CHECK_ADDRESS}")
        if self.uri.startswith(DATABASES):
            from tracktune.mlflow_log.schema import check_users_database, prepare_own_database  # slow to import

            if self.is_own_database:
                prepare_own_database(self.store)
            else:
                check_users_database(self.uri)
        return mlflow.MlflowClient(self.uri, self.uri)

    @contextmanager
    def talking(self) -> Iterator[mlflow.MlflowClient]:
        """A block in which MLflow has our settings, and any failure is a TracktuneError; see `explained`."""
        try:
            with mlflow_settings():
                yield self.client
        except TracktuneError:
            raise
        except Exception as error:  # MLflow passes on whatever its drivers and artifact stores raise
            raise explained(error, self.uri) from error

    def check(self) -> None:
        """Raise a TracktuneError unless MLflow answers."""
        with self.talking() as client:
            client.search_experiments(max_results=1)

    def experiments(self, name: str) -> list[Experiment]:
        """Those that hold searches of this name and are not deleted. Usually there is one, of the same name."""
        stand_ins = self.client.search_experiments(filter_string=f"tags.`{NAME_TAG}` = '{digest(name)}'")
        namesake = self.client.get_experiment_by_name(name)
        if namesake and namesake.lifecycle_stage == "active" and NAME_TAG not in namesake.tags:
            return [namesake, *stand_ins]
        return list(stand_ins)

    def experiment(self, name: str) -> str:
        """The id of the experiment that new searches of this name go to. It is made if there is none."""
        experiments = self.experiments(name)
        if not experiments:
            try:
                return self._create_experiment(name)
            except MlflowException:
                experiments = self.experiments(name)  # another search may have been quicker
                if not experiments:
                    raise
        experiment = experiments[0]
        if self.is_own_database and experiment.artifact_location != artifacts_uri(self.store):
            keep_experiment_inside(self.store, experiment.experiment_id)
        return str(experiment.experiment_id)

    def _create_experiment(self, name: str) -> str:
        """A deleted experiment keeps its name, and restoring it would revive its runs. So "NAME (2)" stands in."""
        location = None if self.is_server else artifacts_uri(self.store)
        titles = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        title = next(title for title in titles if self.client.get_experiment_by_name(title) is None)
        if title == name:
            return self.client.create_experiment(name, location)
        if experiments := self.experiments(name):  # another search has just taken the name
            return str(experiments[0].experiment_id)
        return self.client.create_experiment(title, location, tags={NAME_TAG: digest(name)})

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

    def latest_search(self, name: str, newer_than: float = 0.0) -> Run | None:
        """The run of the latest finished search of this name, if it finished after `newer_than`."""
        runs: list[Run] = []
        for experiment in self.experiments(name):
            runs += self.runs(experiment.experiment_id, {KIND_TAG: "search"})
        return max((run for run in runs if _finished(run) > newer_than), key=_finished, default=None)

    def artifact_names(self, location: str) -> list[str]:
        """What is in a folder of an artifact store.

        `client.list_artifacts` also asks for logged models, which a server of MLflow 2 answers with an error.
        """
        artifacts = mlflow.artifacts.list_artifacts(artifact_uri=location, tracking_uri=self.uri)
        return [Path(artifact.path).name for artifact in artifacts]

    def download(self, name: str, folder: Path, newer_than: float, with_tables: bool) -> SearchResult | None:
        """Fetch the latest finished search of this name into `folder`, if it finished after `newer_than`.

        Files are asked for by the plain names that a record allows, never by names that the server lists.
        """
        with self.talking() as client:
            run = self.latest_search(name, newer_than)
            if run is None:
                return None
            client.download_artifacts(run.info.run_id, RECORD, str(folder))
            result = SearchResult.load(folder)
            if with_tables:
                for table in result.tables:
                    client.download_artifacts(run.info.run_id, table.name, str(folder))
        return result


def _finished(run: Run) -> float:
    return float(run.data.tags.get(FINISHED_TAG, 0))
