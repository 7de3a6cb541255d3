"""The search spec, as the user writes it. docs/spec.md describes every key."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, ValidationError, field_validator, model_validator

from tracktune.core.errors import InputError
from tracktune.datasets.data import Data, paths_among
from tracktune.metrics.counts import Depth
from tracktune.pipeline.documents import read_mapping
from tracktune.spec.objective import Objective
from tracktune.spec.section import Names, Section, as_list

Title = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
LEAVE_ONE_OUT = "leave-one-out"
MAX_TRIALS = 100_000
DEFAULT_TRIALS = 200


class DatasetSpec(Section):
    """Which data to search on. `tracktune.Data` says what each key means."""

    path: str | None = None
    format: str | None = None
    detectors: Names = ()
    sequences: Names = ()
    classes: Names = ()
    frames: str | None = None
    frame_offset: int | None = None
    truth: str | None = None
    detections: str | None = None
    second_detections: str | None = None
    size: str | None = None
    class_names: str | dict[int, str] | None = None
    class_map: Names = ()
    merge_classes: bool = False
    frame_range: str | None = None
    seqmap: str | None = None
    columns: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("size", mode="before")
    @classmethod
    def _size_from_pair(cls, value: Any) -> Any:
        return "x".join(map(str, value)) if isinstance(value, list | tuple) else value

    @field_validator("class_names", mode="before")
    @classmethod
    def _names_from_list(cls, value: Any) -> Any:
        return dict(enumerate(value)) if isinstance(value, list | tuple) else value

    @field_validator("class_map", mode="before")
    @classmethod
    def _entries_from_mapping(cls, value: Any) -> Any:
        return [f"{old}={new}" for old, new in value.items()] if isinstance(value, Mapping) else value

    @field_validator("frame_range", mode="before")
    @classmethod
    def _range_is_text(cls, value: Any) -> Any:
        if isinstance(value, int):
            raise ValueError('YAML reads a range like 1:30 as one number. Put it in quotes: "1:30"')
        return value

    def relative_to(self, folder: Path) -> Self:
        """With its paths, which start at `folder`, made absolute."""
        paths = paths_among(self.model_dump())
        absolute = {key: str((folder / Path(path).expanduser()).resolve()) for key, path in paths.items()}
        return self.model_copy(update=absolute)

    def data(self) -> Data:
        """The same choice as the rest of tracktune takes it."""
        if self.path is None:
            raise InputError("The spec names no data. Give dataset.path in it, or --data.")
        return Data(**self.model_dump())


class TrackerSpec(Section):
    """One of the trackers to search."""

    tracker: str
    label: Title | None = None
    space: dict[str, Any] | None = None
    """None is the tracker's default space."""
    references: Annotated[tuple[str | dict[str, Any], ...], BeforeValidator(as_list)] = ()
    timeout: float | None = Field(default=None, gt=0, le=1e6)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tracker": value} if isinstance(value, str) else value

    @property
    def title(self) -> str:
        """Its label, or else the name of the tracker or of the plug-in's class."""
        return self.label or self.tracker.rpartition(":")[2]


class Published(Section):
    """Where a reference setting was published, and with what scores."""

    name: str = "reference"
    detector: str | None = None
    """If given, the reference is shown for this detector only."""
    objective: str | None = None
    """If given, it is shown for this objective only."""
    source: str = ""
    metrics: dict[str, int | float] = Field(default_factory=dict)


class SamplerSpec(Section):
    """How trials are proposed, and how many."""

    name: Literal["grid", "cmaes", "tpe", "random"] = "cmaes"
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    seconds: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**32)
    batch: int = Field(default=4, ge=1, le=10_000)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _grid_has_no_budget(self) -> Self:
        if self.is_grid and (self.trials or self.seconds):
            raise ValueError("a grid runs every point and takes no budget. Use the cmaes, tpe or random sampler")
        return self

    @property
    def is_grid(self) -> bool:
        """Whether every point is run, in order."""
        return self.name == "grid"

    @property
    def budget(self) -> int:
        """The most trials that a sampler may propose."""
        return self.trials or (MAX_TRIALS if self.seconds else DEFAULT_TRIALS)


class Spec(Section):
    """A whole search."""

    name: Title
    dataset: DatasetSpec = DatasetSpec()
    online: StrictBool = False
    trackers: Annotated[tuple[TrackerSpec, ...], BeforeValidator(as_list), Field(min_length=1)]
    objectives: Annotated[tuple[Objective, ...], BeforeValidator(as_list)] = ()
    metrics: Annotated[tuple[Literal["clear", "identity", "hota"], ...], BeforeValidator(as_list)] = ()
    sampler: SamplerSpec | None = None
    folds: Annotated[int, Field(ge=2)] | Literal["leave-one-out"] | None = None
    validation: Names = ()
    timeout: float = Field(default=1800.0, gt=0, le=1e6)
    log_top: int = Field(default=20, ge=0, le=1000)

    @field_validator("folds", mode="wrap")
    @classmethod
    def _one_message_for_both_forms(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"it must be a number from 2, or {LEAVE_ONE_OUT}") from None

    @model_validator(mode="after")
    def _titles_differ(self) -> Self:
        _refuse_repeats([tracker.title for tracker in self.trackers], key="label")
        _refuse_repeats([objective.title for objective in self.objectives], key="name")
        return self

    def depth(self, objectives: tuple[Objective, ...]) -> Depth:
        """How much is counted at every point, for its own objectives or else for the benchmark's."""
        asked_for = [Depth[name.upper()] for name in self.metrics]
        needed = [objective.depth for objective in objectives]
        return max(asked_for + needed)

    def written(self) -> dict[str, Any]:
        """As a file has it: only the keys that were given."""
        return self.model_dump(mode="json", exclude_unset=True)

    def with_data(self, options: Mapping[str, object]) -> Self:
        """With a caller's choice of data in the place of its own. Options that are None or empty change nothing."""
        given = {
            key: str(value) if isinstance(value, Path) else value
            for key, value in options.items()
            if value not in (None, (), [])
        }
        chosen = DatasetSpec.checked(given, "The data options").relative_to(Path())
        dataset = self.dataset.model_copy(update={key: getattr(chosen, key) for key in given})
        return self.model_copy(update={"dataset": dataset})


def _refuse_repeats(titles: list[str], key: str) -> None:
    for title in titles:
        if titles.count(title) > 1:
            raise ValueError(f"two entries are called {title}. Give each its own {key}")


def load_spec(path: Path) -> Spec:
    """The spec in a file, with the paths of its data made absolute."""
    spec = Spec.checked({"name": path.stem, **read_mapping(path, "name: my-search")}, path)
    return spec.model_copy(update={"dataset": spec.dataset.relative_to(path.parent)})
