"""A finished search: its record, and the files beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tracktune.core.content import digest_files
from tracktune.core.files import write_text
from tracktune.core.rules import Rules
from tracktune.datasets.presets import FORMATS
from tracktune.results.damage import damaged
from tracktune.results.record import Record, StudyRecord, Winner
from tracktune.results.store import StatedFormat, Store, check_format
from tracktune.trackers.params import plain_cause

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
        text = (folder / RECORD).read_bytes()
        try:
            check_format(StatedFormat.model_validate_json(text).format, folder)
            return cls(Record.from_json(text), folder)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(str(part) for part in problem["loc"])
            cause = plain_cause(problem["msg"])
            raise damaged(folder / RECORD, f"{where}: {cause}" if where else cause) from None

    def check_tables(self) -> None:
        """Refuse a search whose Parquet files are missing, or not as they were written."""
        for path in self.tables:
            if not path.is_file():
                raise damaged(path, "it is missing")
            checksum = self.record.checksums.get(path.name)
            if checksum and checksum != digest_files([path]):
                raise damaged(path, "it is not as the search wrote it")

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
    def tables(self) -> list[Path]:
        """The Parquet files that it must have: the table, and the counts of each study that has a point."""
        counts_files = [name for study in self.record.studies if study.points for name in study.counts_files]
        return [self.table, *(self.folder / name for name in counts_files)]

    @property
    def files(self) -> list[Path]:
        """All its files. The record comes last, since it is what makes a search exist."""
        counts_files = [name for study in self.record.studies for name in study.counts_files]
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
