"""Writes a search's runs: one for the search, a child for each study, and notable points below those."""

import re
import time
from dataclasses import replace
from typing import Any

from tracktune.core.content import digest
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.content import RunContent, point_contents, search_content, study_content
from tracktune.mlflow_log.database import link_files
from tracktune.mlflow_log.library import Metric, Param, RunTag
from tracktune.mlflow_log.links import save_view
from tracktune.mlflow_log.tags import KIND_TAG, SEARCH_TAG
from tracktune.pipeline.documents import to_yaml
from tracktune.results.progress import Progress
from tracktune.results.search_result import SearchResult

KEY_TAG = "tracktune.key"
"""A digest of a run's content."""
PARENT_TAG = "mlflow.parentRunId"
PARAMS_PER_REQUEST = 90
"""MLflow takes at most 100."""
LONGEST_NAME = 250
LONGEST_TAG = 5000


def log_search(mlflow_log: MlflowLog, result: SearchResult) -> SearchResult:
    """Add whatever MLflow lacks of this search. It can be interrupted and repeated at any point.

    Returns:
        The result, with the id of its run.
    """
    with mlflow_log.talking() as client:
        record = result.record
        search = mlflow_log.search_run(record.name, record.id).info
        result = replace(result, record=record.model_copy(update={"mlflow_run": search.run_id}))
        result.save_record()
        children = _ChildRuns(mlflow_log, search.experiment_id, record.id, search.run_id)
        for study in record.studies:
            if winners := [winner for winner in record.best if result.study_of(winner) is study]:
                study_run = children.add(study_content(result, winners[0]), parent=search.run_id)
                for content in point_contents(result, study, winners):
                    children.add(content, parent=study_run)
        children.delete_the_rest()
        if mlflow_log.is_own_database:
            link_files(mlflow_log.store, search.run_id, result.files)
        else:
            for path in result.files:
                client.log_artifact(search.run_id, str(path))
        log_values(mlflow_log, search.run_id, search_content(result))
        save_view(mlflow_log, search.experiment_id, result)
        client.set_terminated(search.run_id)
    return result


def log_progress(mlflow_log: MlflowLog, run_id: str, progress: Progress) -> None:
    """Add a step to the metrics of a running search."""
    metrics = {"search/percent_done": 100 * progress.share}
    for best in progress.best:
        metrics[f"best so far/{best.label} on {best.detector}".replace("//", "_")] = best.value
    log_values(mlflow_log, run_id, RunContent(name="", kind="search", metrics=metrics), step=progress.points)


def log_values(mlflow_log: MlflowLog, run_id: str, content: RunContent, step: int = 0) -> None:
    """Log a run's metrics, parameters and tags."""
    # Parameters are text in MLflow, where 10 sorts before 2. As metrics they sort, filter and chart as numbers.
    numbers = {f"param/{name}": value for name, value in content.params.items() if type(value) in (int, float)}
    values: dict[str, Any] = content.metrics | numbers
    now = int(time.time() * 1000)
    metrics = [Metric(_allowed(name), value, now, step) for name, value in values.items() if value is not None]
    params = [Param(_allowed(name), "off" if value is None else str(value)) for name, value in content.params.items()]
    tags = [RunTag(name, value[:LONGEST_TAG]) for name, value in content.tags.items()]
    mlflow_log.client.log_batch(run_id, metrics, params[:PARAMS_PER_REQUEST], tags, synchronous=True)
    for first in range(PARAMS_PER_REQUEST, len(params), PARAMS_PER_REQUEST):
        mlflow_log.client.log_batch(run_id, params=params[first : first + PARAMS_PER_REQUEST], synchronous=True)


def _allowed(name: str) -> str:
    """With the characters that MLflow refuses in a key replaced."""
    return re.sub(r"[^\w\-/ ]", "_", name)


class _ChildRuns:
    """MLflow never changes a parameter, so runs are keyed on their content and replaced where that has changed."""

    def __init__(self, mlflow_log: MlflowLog, experiment: str, identity: str, search_run: str) -> None:
        self._mlflow_log = mlflow_log
        self._experiment = experiment
        self._identity = identity
        existing = [run for run in mlflow_log.runs(experiment, {SEARCH_TAG: identity}) if run.info.run_id != search_run]
        self._by_key = {run.data.tags.get(KEY_TAG): run for run in existing}
        self._unused = {run.info.run_id for run in existing}

    def add(self, content: RunContent, parent: str) -> str:
        """Make or finish the run with this content. Returns its id."""
        client = self._mlflow_log.client
        key = digest(parent, replace(content, config=None))
        run = self._by_key.get(key)
        if run is None:
            tags = {KIND_TAG: content.kind, SEARCH_TAG: self._identity, KEY_TAG: key, PARENT_TAG: parent}
            run = client.create_run(self._experiment, tags=tags, run_name=content.name[:LONGEST_NAME])
        run_id = str(run.info.run_id)
        self._unused.discard(run_id)
        if run.info.status != "FINISHED":
            log_values(self._mlflow_log, run_id, content)
            if content.config:
                client.log_text(run_id, to_yaml(content.config), "config.yaml")
            client.set_terminated(run_id)
        return run_id

    def delete_the_rest(self) -> None:
        """Delete the runs of an earlier start of this search that were not added again."""
        for run_id in self._unused:
            self._mlflow_log.client.delete_run(run_id)
