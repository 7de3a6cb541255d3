"""What each MLflow run of a finished search shows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tracktune.exporters.native import config_document
from tracktune.mlflow_log.tags import FINISHED_TAG
from tracktune.reports.cells import settings_text
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import REPORT, SearchResult
from tracktune.trackers.params import Values

NOTE_TAG = "mlflow.note.content"


@dataclass(frozen=True, kw_only=True)
class RunContent:
    """All that is logged to one run."""

    name: str
    kind: Literal["search", "study", "point"]
    params: Values = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    """Those that are None are left out."""
    tags: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] | None = None
    """It becomes the file config.yaml."""


def search_content(result: SearchResult) -> RunContent:
    """The run of the whole search."""
    record = result.record
    objective = record.objectives[0]
    winners = [winner for winner in record.best if winner.objective == objective.title]
    best = max(winners, key=lambda winner: objective.sign * winner.value)
    metrics = {
        "search/points": result.points,
        "search/failed": result.failed,
        objective.metric: best.metrics[objective.metric],
    }
    tags = {
        FINISHED_TAG: repr(record.finished),
        "data": str(record.dataset.path),
        "rules": record.rules,
        NOTE_TAG: f"Open **{REPORT}** under Artifacts. Each child run is the winner of one tracker on one detector.",
    }
    return RunContent(name=record.name, kind="search", metrics=metrics, tags=tags)


def study_content(result: SearchResult, winner: Winner) -> RunContent:
    """The run of a study, which shows this winner of it."""
    study = result.study_of(winner)
    objective_metrics = {
        "objective/value": winner.value,
        "objective/held_out": winner.held_out,
        "objective/defaults": winner.baseline.value,
        "objective/gain": winner.gain,
    }
    tags = {"objective": winner.objective}
    if winner.held_out_blocks:
        tags["held_out"] = f"{winner.held_out_kind}, over {len(winner.held_out_blocks)} blocks of time"
    if winner.warnings:
        tags["warnings"] = " ".join(winner.warnings)
    return RunContent(
        name=study.title,
        kind="study",
        params=_params(study, winner.config["params"]),
        metrics=winner.metrics | objective_metrics,
        tags=tags,
        config=config_document(result, winner, {"status": "not run", "reason": "`tracktune export` runs it"}),
    )


def point_contents(result: SearchResult, study: StudyRecord, winners: list[Winner]) -> Iterator[RunContent]:
    """The runs below a study: its defaults, references and leaders, and its winners by the other objectives."""
    first, *others = winners
    named = [(f"defaults: {study.title}", first.baseline)]
    named += [(f"{reference.published.name}: {study.title}", reference) for reference in first.references]
    # MLflow lists the newest run first, so the best comes last.
    for rank, leader in reversed(list(enumerate(study.leaders, start=1))):
        named.append((f"#{rank} {study.title} {settings_text(leader.params, study.searched)}".strip(), leader))
    for name, setting in named:
        if setting.value is not None:
            params = _params(study, study.written(setting.params))
            metrics = setting.metrics | {"objective/value": setting.value}
            yield RunContent(name=name, kind="point", params=params, metrics=metrics)
    for winner in others:
        yield replace(study_content(result, winner), name=f"best by {winner.objective}: {study.title}", kind="point")


def _params(study: StudyRecord, params: Values) -> Values:
    return {"label": study.label, "detector": study.detector, **params}
