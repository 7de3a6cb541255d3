"""What MLflow shows of a finished search: a run for it, a child for each study, and notable points below those."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mlflow.entities import Metric, Param, Run, RunTag

from tracktune.core.content import digest
from tracktune.core.files import write_text
from tracktune.exporters.native import config_document
from tracktune.mlflow_log.client import FINISHED, KIND, SEARCH, MlflowLog
from tracktune.mlflow_log.links import save_view
from tracktune.pipeline.documents import to_yaml
from tracktune.reports.cells import settings_text
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import RECORD, REPORT, SearchResult
from tracktune.trackers.params import Values

KEY, PARENT, NOTE = "tracktune.key", "mlflow.parentRunId", "mlflow.note.content"
BATCH = 90
"""MLflow takes 100 parameters in a request."""


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    params: Values
    metrics: dict[str, Any]
    tags: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] | None = None


def search_run(book: MlflowLog, name: str, identity: str) -> Run:
    """The one run of this search, however often it is started."""
    experiment = book.experiment(name)
    found = book.runs(experiment, kind="search", search=identity)
    title = f"{name} {time.strftime('%Y-%m-%d %H:%M')}"
    return found[0] if found else book.client.create_run(experiment, None, {KIND: "search", SEARCH: identity}, title)


def log_search(book: MlflowLog, result: SearchResult) -> SearchResult:
    """Adds whatever MLflow lacks of this search. It can be interrupted and repeated at any point."""
    with book.talking() as client:
        record = result.record
        parent = search_run(book, record.name, record.id).info
        result = replace(result, record=record.model_copy(update={"mlflow_run": parent.run_id}))
        write_text(result.folder / RECORD, result.record.model_dump_json(indent=1))
        tree = _Tree(book, parent.experiment_id, record.id, parent.run_id)
        for study in record.studies:
            if winners := [winner for winner in record.best if result.study_of(winner) is study]:
                child = tree.add(_winner_entry(result, winners[0], study.title, "study"), parent.run_id)
                for entry in _points(result, study, winners):
                    tree.add(entry, child)
        tree.delete_the_rest()
        for path in result.files:
            client.log_artifact(parent.run_id, str(path))
        log_values(book, parent.run_id, _summary(result))
        save_view(book, parent.experiment_id, result)
        client.set_terminated(parent.run_id)
    return result


class _Tree:
    """MLflow never changes a parameter, so runs are keyed on their content and replaced where that has changed."""

    def __init__(self, book: MlflowLog, experiment: str, identity: str, parent: str) -> None:
        self._book, self._experiment, self._identity = book, experiment, identity
        existing = [run for run in book.runs(experiment, search=identity) if run.info.run_id != parent]
        self._unused = {run.info.run_id for run in existing}
        self._by_key = {run.data.tags.get(KEY): run for run in existing}

    def add(self, entry: Entry, parent: str) -> str:
        client, key = self._book.client, digest(parent, replace(entry, config=None))
        tags = {KIND: entry.kind, SEARCH: self._identity, KEY: key, PARENT: parent}
        run = (self._by_key.get(key) or client.create_run(self._experiment, None, tags, entry.name[:250])).info
        self._unused.discard(run.run_id)
        if run.status != "FINISHED":
            log_values(self._book, run.run_id, entry)
            if entry.config:
                client.log_text(run.run_id, to_yaml(entry.config), "config.yaml")
            client.set_terminated(run.run_id)
        return str(run.run_id)

    def delete_the_rest(self) -> None:
        for run in self._unused:
            self._book.client.delete_run(run)


def log_values(book: MlflowLog, run: str, entry: Entry, step: int = 0) -> None:
    def key(name: str) -> str:
        return re.sub(r"[^\w\-/ ]", "_", name)

    now = int(time.time() * 1000)
    # Parameters are text in MLflow, where 10 sorts before 2. As metrics they sort, filter and chart as numbers.
    numbers: dict[str, Any] = {
        f"param/{name}": value for name, value in entry.params.items() if type(value) in (int, float)
    }
    metrics = [
        Metric(key(name), value, now, step) for name, value in (entry.metrics | numbers).items() if value is not None
    ]
    params = [Param(key(name), "off" if value is None else str(value)) for name, value in entry.params.items()]
    tags = [RunTag(name, value[:5000]) for name, value in entry.tags.items()]
    for first in range(0, max(len(params), 1), BATCH):
        book.client.log_batch(run, [] if first else metrics, params[first : first + BATCH], [] if first else tags)


def _summary(result: SearchResult) -> Entry:
    record, objective = result.record, result.record.objectives[0]
    of_first = [winner for winner in record.best if winner.objective == objective.title]
    best = max(of_first, key=lambda winner: objective.sign * winner.value)
    note = f"Open **{REPORT}** under Artifacts. Each child run is the winner of one tracker on one detector."
    tags = {FINISHED: repr(record.finished), "data": str(record.dataset.path), "rules": record.rules, NOTE: note}
    metrics = {
        "search/points": result.points,
        "search/failed": result.failed,
        objective.metric: best.metrics[objective.metric],
    }
    return Entry(record.name, "search", {}, metrics, tags)


def _winner_entry(result: SearchResult, winner: Winner, name: str, kind: str) -> Entry:
    objective = {
        "value": winner.value,
        "held_out": winner.held_out,
        "defaults": winner.baseline.value,
        "gain": winner.gain,
    }
    metrics = winner.metrics | {f"objective/{key}": value for key, value in objective.items()}
    tags = {"objective": winner.objective, **({"warnings": " ".join(winner.warnings)} if winner.warnings else {})}
    config = config_document(result, winner, {"status": "not run", "reason": "`tracktune export` runs it"})
    return Entry(name, kind, _params(result.study_of(winner), winner.config["params"]), metrics, tags, config)


def _points(result: SearchResult, study: StudyRecord, winners: list[Winner]) -> Iterator[Entry]:
    """MLflow lists the newest run first, so the best comes last."""
    named = [(f"defaults: {study.title}", winners[0].baseline)]
    named += [(f"{each.published.name}: {study.title}", each) for each in winners[0].references]
    for rank, leader in reversed(list(enumerate(study.leaders, start=1))):
        named.append((f"#{rank} {study.title} {settings_text(leader.params, study.searched)}".strip(), leader))
    for name, setting in named:
        if setting.value is not None:
            metrics = setting.metrics | {"objective/value": setting.value}
            yield Entry(name, "point", _params(study, study.written(setting.params)), metrics)
    for winner in winners[1:]:
        yield _winner_entry(result, winner, f"best by {winner.objective}: {study.title}", "point")


def _params(study: StudyRecord, params: Values) -> Values:
    return {"label": study.label, "detector": study.detector, **params}
