"""What a finished search found. It is saved as search.json, so these fields are part of the store's format."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tracktune.datasets.presets import FORMATS
from tracktune.metrics.formulas import MetricValues
from tracktune.results.counts_file import blocks_file_name
from tracktune.results.store import FORMAT
from tracktune.spec.folds import Splits
from tracktune.spec.objective import Objective
from tracktune.spec.schema import DatasetSpec, Published
from tracktune.trackers.params import Values
from tracktune.trackers.plugins.sources import Source

MERGED_FORMATS = ("mot15", "mot17", "mot20")
HeldOutKind = Literal["exact", "nested", "optimistic"]
Interval95 = tuple[float, float]


class Setting(BaseModel):
    """One setting of a tracker, with its scores."""

    params: Values
    value: float | None = None
    """Of the objective in hand; None if the tracker failed."""
    metrics: MetricValues = {}
    """Over all sequences. A metric that was not counted is None."""
    sequences: dict[str, MetricValues] = {}
    """The metrics of each sequence."""


class ReferenceResult(Setting):
    """A setting that the spec asks to see beside the winner."""

    published: Published
    rank: int | None = None
    """One more than the number of points that beat it."""


class Validation(BaseModel):
    """The objective on the spec's validation sequences, which played no part in the choice."""

    sequences: list[str]
    value: float | None
    """The winner's; None if it failed there."""
    baseline: float | None
    """The defaults'."""


class Winner(BaseModel):
    """The best setting of one tracker on one detector by one objective, and how far it can be trusted."""

    label: str
    """The spec's name for the tracker."""
    detector: str
    objective: str
    """The objective's name."""
    metric: str
    """The metric that the objective is made of."""
    value: float
    """The objective on the sequences that chose this setting, which flatters it."""
    config: dict[str, Any]
    """`tracker`, `params` and, after an online search, `online`, as `track` and `evaluate` take them."""
    metrics: MetricValues
    """Over all sequences."""
    sequences: dict[str, MetricValues]
    """The metrics of each sequence."""
    classes: dict[str, MetricValues] = {}
    """The metrics of each class, by its name, under rules that score each on its own."""
    is_default: bool
    """Whether these are the tracker's defaults."""
    baseline: Setting
    """The tracker's defaults."""
    gain: float | None
    """Over the defaults; positive is better, for every metric. None if the defaults failed."""
    gain_interval: Interval95 | None
    """The gain's 95% interval, over sequences or blocks of time; None where there is no held-out score."""
    held_out: float | None
    """The objective with each fold scored by the setting that was chosen without it; None with only one fold.

    With only one video it is `baseline.value` plus the gain that held out on blocks of time, and at best `value`.
    """
    held_out_kind: HeldOutKind | None
    """`exact` for a grid; for a sampler, `nested` with `folds` and `optimistic` without."""
    held_out_over: Literal["sequences", "blocks of time"] | None = None
    """What was held out in turn, and what both intervals resample. The first release wrote none."""
    held_out_blocks: tuple[tuple[int, int], ...] = ()
    """With only one video: the first and the last frame of each block of time."""
    held_out_gain: float | None
    """Of `held_out` over the defaults."""
    held_out_interval: Interval95 | None
    """That gain's 95% interval."""
    validation: Validation | None = None
    references: list[ReferenceResult] = []
    warnings: list[str] = []
    """Plain sentences about what to distrust."""


class Failure(BaseModel):
    """A trial that gave no result."""

    params: Values
    """The values that the trial set."""
    cause: str


class CurvePoint(BaseModel):
    """The winner's metrics at one value of its score floor."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    threshold: float = Field(validation_alias="sigma_l", serialization_alias="sigma_l")
    """search.json has it under that key, whatever the parameter is called."""
    metrics: MetricValues


class StudyRecord(BaseModel):
    """One tracker on one detector: what was searched, on which data, and what came of it besides the winners."""

    label: str
    detector: str
    tracker: str
    """Its name, as a config has it."""
    tracker_files: tuple[tuple[str, str], ...]
    """The relative path and the text of each of a plug-in's files."""
    tracker_sources: tuple[Source, ...] = ()
    """All the code that a plug-in's trials loaded. The first release wrote none."""
    online: bool = False
    """Whether it was scored on what a live system would see."""
    code_version: str
    """A digest of the code that tracked and scored."""
    timeout: float
    sequences: list[tuple[str, str]]
    """The name and the title of each sequence that the search chose on."""
    splits: Splits | None = None
    """Its folds. The first release wrote none."""
    validation: list[str]
    """The titles of the validation sequences."""
    sizes: list[tuple[int, int] | None] = []
    """The image's width and height in each of `sequences`, where they are known. The first release wrote none."""
    rates: list[float | None] = []
    """Their frames per second, in the same way."""
    detector_classes: tuple[int | str, ...] = ()
    """The detector's own numbers, or else its names, for the classes that were tracked; none if none were chosen."""
    fingerprint: str
    """A digest of the truth and the detections."""
    frames: str | None
    """A digest of the pixels, if the tracker reads them."""
    models: dict[str, str] = {}
    """For the path of each model file that a setting names, the digest of that model with its weights."""
    checks: dict[str, Values] = {}
    """For the digest of each text that `Tracker.check` returned, a setting for which it did."""
    sampler: str
    depth: int
    """How many counts were stored for each point."""
    space: dict[str, Any]
    """For each parameter, its list of values or its continuous range."""
    defaults: Values
    """As the tracker declares them."""
    baseline: Values
    """The defaults, with the variant that the spec pins."""
    floors: dict[str, tuple[float | None, float | None]]
    """For each parameter, the lowest and highest values beyond which nothing can change."""
    references: list[ReferenceResult]
    counts_file: str = Field(pattern=r"^counts-\d+\.parquet$")
    """The name of the file with the counts of each point and sequence."""
    points: int
    """How many were scored."""
    failed: int
    """How many points belong to failed trials."""
    failures: list[Failure]
    """The first of those trials."""
    score_histogram: tuple[list[int], list[float]]
    """Of the detections' scores: the heights and the edges."""
    leaders: list[Setting] = []
    """The best points by the first objective."""
    curve_parameter: str = "sigma_l"
    """The parameter that changes along `curve`."""
    curve: list[CurvePoint] = []
    pareto: list[dict[str, Any]] = []
    """The `params` and the objectives' `values` of points that no other beats on every objective."""

    @property
    def title(self) -> str:
        """Its name in messages and in MLflow."""
        return f"{self.label} on {self.detector}"

    @property
    def blocks(self) -> tuple[tuple[int, int], ...]:
        """The first and the last frame of each block of time; none unless it has only one sequence."""
        return self.splits.blocks if self.splits else ()

    @property
    def counts_files(self) -> list[str]:
        """`counts_file`, and the file with the counts of each block of time if it has any."""
        return [self.counts_file, blocks_file_name(self.counts_file)] if self.blocks else [self.counts_file]

    @property
    def size(self) -> tuple[int, int] | None:
        """The image size, if it is known and all its sequences have the same."""
        return self.sizes[0] if len(set(self.sizes)) == 1 else None

    @property
    def rate(self) -> float | None:
        """The frames per second, if they are known and all its sequences have the same."""
        return self.rates[0] if len(set(self.rates)) == 1 else None

    @property
    def searched(self) -> list[str]:
        """The parameters that took more than one value."""
        return [name for name, values in self.space.items() if len(values) > 1]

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
    """Everything about a finished search but its tables."""

    format: int = FORMAT
    """Of the store that it was written for."""
    id: str = Field(pattern=r"^[0-9a-f]+$")
    """Equal for searches that must give equal results."""
    name: str
    version: str
    """Of the tracktune that ran it."""
    finished: float
    """In seconds since 1970."""
    rules: str
    """The name of the format whose rules scored it."""
    dataset: DatasetSpec
    objectives: list[Objective] = Field(min_length=1)
    folds: int | str | None
    skipped: list[str]
    """What `--skip-missing` left out."""
    studies: list[StudyRecord]
    best: list[Winner]
    """A winner for each study and objective."""
    checksums: dict[str, str] = {}
    """A digest of each Parquet file, by its name. The first release wrote none."""
    mlflow_run: str | None = None
    """The id of its run, once it is logged."""

    @property
    def online(self) -> bool:
        """Whether its spec had `online: true`."""
        return any(study.online for study in self.studies)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read search.json. The first release always scored the chosen classes of MOTChallenge's formats as one."""
        record = cls.model_validate_json(text)
        dataset = record.dataset
        if dataset.classes and "merge_classes" not in dataset.model_fields_set and record.rules in MERGED_FORMATS:
            return record.model_copy(update={"dataset": dataset.model_copy(update={"merge_classes": True})})
        return record

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.rules not in FORMATS:
            raise ValueError(f"there are no rules called {self.rules}")
        studies = {(study.label, study.detector) for study in self.studies}
        if any((winner.label, winner.detector) not in studies for winner in self.best):
            raise ValueError("a winner belongs to no study")
        return self
