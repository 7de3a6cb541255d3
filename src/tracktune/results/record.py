"""What a finished search leaves behind. It is saved as search.json, beside the tables and the report."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from tracktune.core.rules import Rules
from tracktune.datasets.dataset import FORMATS
from tracktune.metrics.formulas import MetricValues
from tracktune.results.store import FORMAT, Store, check_format
from tracktune.spec.objective import Objective
from tracktune.spec.schema import DatasetSpec, Published
from tracktune.trackers.params import Values

RECORD, TABLE, REPORT, SPEC, STUDY = "search.json", "table.parquet", "report.html", "spec.yaml", "optuna.log"
HeldOutKind = Literal["exact", "nested", "optimistic"]


class Setting(BaseModel):
    params: Values
    value: float | None = None
    """Of the objective in hand; None if the tracker failed."""
    metrics: MetricValues = {}
    sequences: dict[str, MetricValues] = {}


class ReferenceResult(Setting):
    published: Published
    rank: int | None = None
    """One more than the number of points that beat it."""


class Validation(BaseModel):
    sequences: list[str]
    value: float | None
    baseline: float | None


class Winner(BaseModel):
    label: str
    detector: str
    objective: str
    metric: str
    value: float
    config: dict[str, Any]
    metrics: MetricValues
    sequences: dict[str, MetricValues]
    is_default: bool
    baseline: Setting
    gain: float | None
    """Over the defaults; positive is better, for every metric."""
    gain_interval: tuple[float, float] | None
    held_out: float | None
    held_out_kind: HeldOutKind | None
    held_out_gain: float | None
    held_out_interval: tuple[float, float] | None
    validation: Validation | None = None
    references: list[ReferenceResult] = []
    warnings: list[str] = []


class Failure(BaseModel):
    params: Values
    cause: str


class CurvePoint(BaseModel):
    sigma_l: float
    metrics: MetricValues


class StudyRecord(BaseModel):
    label: str
    detector: str
    tracker: str
    tracker_files: tuple[tuple[str, str], ...]
    code_version: str
    timeout: float
    sequences: list[tuple[str, str]]
    validation: list[str]
    fingerprint: str
    frames: str | None
    """The fingerprint of the pixels, if the tracker reads them."""
    sampler: str
    depth: int
    space: dict[str, Any]
    defaults: Values
    baseline: Values
    floors: dict[str, tuple[float | None, float | None]]
    """For each parameter, the values beyond which nothing can change."""
    references: list[ReferenceResult]
    counts_file: str
    points: int
    failed: int
    failures: list[Failure]
    score_histogram: tuple[list[int], list[float]]
    leaders: list[Setting] = []
    curve: list[CurvePoint] = []
    pareto: list[dict[str, Any]] = []

    @property
    def title(self) -> str:
        return f"{self.label} on {self.detector}"

    @property
    def searched(self) -> list[str]:
        return [name for name, each in self.space.items() if len(each) > 1]

    def kind_of(self, name: str) -> type[Any]:
        """The type of a parameter's values in this study."""
        values = self.space.get(name, [self.defaults[name]])
        if isinstance(values, dict):
            return int if values["integer"] else float
        kinds = {type(value) for value in values if value is not None}
        return kinds.pop() if len(kinds) == 1 else float

    def written(self, params: Values) -> Values:
        """As a config has them: without the options that are off, as they are by default."""
        return {name: value for name, value in params.items() if value is not None or self.defaults[name] is not None}


class Record(BaseModel):
    format: int = FORMAT
    id: str
    name: str
    version: str
    finished: float
    rules: str
    dataset: DatasetSpec
    objectives: list[Objective]
    folds: int | str | None
    skipped: list[str]
    studies: list[StudyRecord]
    best: list[Winner]
    mlflow_run: str | None = None


@dataclass(frozen=True)
class SearchResult:
    record: Record
    folder: Path

    @classmethod
    def load(cls, folder: Path) -> "SearchResult":
        document = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        check_format(document["format"], folder)
        return cls(Record.model_validate(document), folder)

    @property
    def rules(self) -> Rules:
        return FORMATS[self.record.rules].rules

    @property
    def best(self) -> list[Winner]:
        return self.record.best

    @property
    def points(self) -> int:
        return sum(study.points for study in self.record.studies)

    @property
    def failed(self) -> int:
        return sum(study.failed for study in self.record.studies)

    @property
    def table(self) -> Path:
        return self.folder / TABLE

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def files(self) -> list[Path]:
        """The record comes last, since it is what makes a search exist."""
        names = [REPORT, SPEC, TABLE, STUDY, *(study.counts_file for study in self.record.studies), RECORD]
        return [self.folder / name for name in names if (self.folder / name).exists()]

    def study_of(self, winner: Winner) -> StudyRecord:
        return next(
            each for each in self.record.studies if (each.label, each.detector) == (winner.label, winner.detector)
        )

    def as_json(self) -> dict[str, Any]:
        record = self.record
        about = [({"label": study.label, "detector": study.detector}, study) for study in record.studies]
        return {
            "name": record.name,
            "points": self.points,
            "failed": self.failed,
            "table": str(self.table),
            "best": [winner.model_dump(mode="json") for winner in record.best],
            "format": record.rules,
            "skipped": record.skipped,
            "failures": [names | failure.model_dump() for names, study in about for failure in study.failures],
            "pareto": [names | point for names, study in about for point in study.pareto],
            "report": str(self.report),
            "study": str(self.folder / STUDY),
            "mlflow_run": record.mlflow_run,
        }


def stored_searches(store: Store, name: str | None = None) -> list[SearchResult]:
    """Oldest first."""
    found = (SearchResult.load(folder) for folder in store.search_folders(name) if (folder / RECORD).is_file())
    return sorted((each for each in found if name in (None, each.record.name)), key=lambda each: each.record.finished)
