"""A finished search: its record, and the files beside it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.core.files import write_text
from tracktune.core.rules import Rules
from tracktune.datasets.dataset import FORMATS
from tracktune.results.record import Record, StudyRecord, Winner
from tracktune.results.store import Store, check_format

RECORD = "search.json"
TABLE = "table.parquet"
REPORT = "report.html"
SPEC = "spec.yaml"
STUDY = "optuna.log"


@dataclass(frozen=True)
class SearchResult:
    """What `run_search` returns."""

    record: Record
    """All that was found, study by study."""
    folder: Path
    """Where its files are."""

    @classmethod
    def load(cls, folder: Path) -> "SearchResult":
        """Open the search in one of the store's folders."""
        document = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        check_format(document["format"], folder)
        return cls(Record.model_validate(document), folder)

    def save_record(self) -> None:
        """Write search.json."""
        write_text(self.folder / RECORD, self.record.model_dump_json(indent=1))

    @property
    def rules(self) -> Rules:
        """The benchmark's rules that scored it."""
        return FORMATS[self.record.rules].rules

    @property
    def best(self) -> list[Winner]:
        """A winner for each tracker, detector and objective."""
        return self.record.best

    @property
    def points(self) -> int:
        """How many points were scored."""
        return sum(study.points for study in self.record.studies)

    @property
    def failed(self) -> int:
        """How many points belong to failed trials."""
        return sum(study.failed for study in self.record.studies)

    @property
    def table(self) -> Path:
        """A Parquet file with a row for each point: label, detector, the parameters and the metrics."""
        return self.folder / TABLE

    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.folder / REPORT

    @property
    def files(self) -> list[Path]:
        """All its files. The record comes last, since it is what makes a search exist."""
        counts_files = [study.counts_file for study in self.record.studies]
        paths = [self.folder / name for name in (REPORT, SPEC, TABLE, STUDY, *counts_files, RECORD)]
        return [path for path in paths if path.exists()]

    def study_of(self, winner: Winner) -> StudyRecord:
        """The study that a winner won."""
        studies = self.record.studies
        return next(study for study in studies if study.label == winner.label and study.detector == winner.detector)

    def as_json(self) -> dict[str, Any]:
        """The document that `search --json` prints."""
        failures = []
        pareto = []
        for study in self.record.studies:
            names = {"label": study.label, "detector": study.detector}
            failures += [names | failure.model_dump() for failure in study.failures]
            pareto += [names | point for point in study.pareto]
        return {
            "name": self.record.name,
            "points": self.points,
            "failed": self.failed,
            "table": str(self.table),
            "best": [winner.model_dump(mode="json") for winner in self.best],
            "format": self.record.rules,
            "skipped": self.record.skipped,
            "failures": failures,
            "pareto": pareto,
            "report": str(self.report),
            "study": str(self.folder / STUDY),
            "mlflow_run": self.record.mlflow_run,
        }


def stored_searches(store: Store, name: str | None = None) -> list[SearchResult]:
    """The store's finished searches, or those of one name, oldest first."""
    results = [SearchResult.load(folder) for folder in store.search_folders(name) if (folder / RECORD).is_file()]
    named = [result for result in results if name in (None, result.record.name)]
    return sorted(named, key=lambda result: result.record.finished)
