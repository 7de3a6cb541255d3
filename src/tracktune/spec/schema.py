"""The search spec, as the user writes it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from tracktune.core.errors import InputError, suggest
from tracktune.datasets.dataset import Data
from tracktune.metrics.counts import Depth
from tracktune.pipeline.documents import read_mapping
from tracktune.spec.objective import Objective
from tracktune.spec.section import Names, Section, as_list
from tracktune.trackers.params import plain_cause

Model = TypeVar("Model", bound=Section)
Title = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
LEAVE_ONE_OUT = "leave-one-out"


class DatasetSpec(Section):
    path: str | None = None
    format: str | None = None
    detectors: Names = ()
    sequences: Names = ()
    classes: Names = ()
    frames: str | None = None
    frame_offset: int | None = Field(default=None, ge=-1, le=1)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    def relative_to(self, folder: Path) -> Self:
        paths = {key: getattr(self, key) for key in ("path", "frames")}
        found = {key: str((folder / Path(path).expanduser()).resolve()) for key, path in paths.items() if path}
        return self.model_copy(update=found)

    def data(self) -> Data:
        if self.path is None:
            raise InputError("The spec names no data. Give dataset.path in it, or --data.")
        return Data(**self.model_dump())


class TrackerSpec(Section):
    tracker: str
    label: Title | None = None
    space: dict[str, Any] | None = None
    references: Annotated[tuple[str | dict[str, Any], ...], BeforeValidator(as_list)] = ()
    timeout: float | None = Field(default=None, gt=0, le=1e6)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tracker": value} if isinstance(value, str) else value

    @property
    def title(self) -> str:
        return self.label or self.tracker.rpartition(":")[2]


class SamplerSpec(Section):
    name: Literal["grid", "tpe", "random"] = "tpe"
    trials: int | None = Field(default=None, ge=1, le=100_000)
    seconds: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**32)
    batch: int = Field(default=4, ge=1, le=10_000)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _grid_has_no_budget(self) -> Self:
        if self.name == "grid" and (self.trials or self.seconds):
            raise ValueError("a grid runs every point and takes no budget. Use the tpe or random sampler")
        return self

    @property
    def budget(self) -> int:
        return self.trials or (100_000 if self.seconds else 200)


class Spec(Section):
    name: Title
    dataset: DatasetSpec = DatasetSpec()
    trackers: Annotated[tuple[TrackerSpec, ...], BeforeValidator(as_list), Field(min_length=1)]
    objectives: Annotated[tuple[Objective, ...], BeforeValidator(as_list)] = ()
    metrics: Annotated[tuple[Literal["clear", "identity", "hota"], ...], BeforeValidator(as_list)] = ()
    sampler: SamplerSpec | None = None
    folds: Annotated[int, Field(ge=2)] | Literal["leave-one-out"] | None = None
    validation: Names = ()
    timeout: float = Field(default=1800.0, gt=0, le=1e6)
    log_top: int = Field(default=20, ge=0, le=1000)

    @model_validator(mode="after")
    def _titles_differ(self) -> Self:
        for items, key in ((self.trackers, "label"), (self.objectives, "name")):
            titles = [item.title for item in items]
            for title in (title for title in titles if titles.count(title) > 1):
                raise ValueError(f"two entries are called {title}. Give each its own {key}")
        return self

    @property
    def depth(self) -> Depth:
        wanted = [Depth[name.upper()] for name in self.metrics] + [objective.depth for objective in self.objectives]
        return max(wanted, default=Depth.CLEAR)

    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


SECTIONS: dict[object, type[Section]] = {
    "dataset": DatasetSpec,
    "trackers": TrackerSpec,
    "objectives": Objective,
    "sampler": SamplerSpec,
}


def checked(model: type[Model], document: Any, place: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and is the better thing to report.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = problem["loc"][:1] if problem["loc"][:1] == ("folds",) else problem["loc"]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    if problem["type"] == "extra_forbidden":
        section = SECTIONS.get(path[0], model) if len(path) > 1 else model
        raise InputError(f"{place}: {where} is not a known key. {suggest(str(path[-1]), section.model_fields)}")
    if problem["type"] in ("missing", "too_short"):
        raise InputError(f"{place}: {where} is missing or empty.")
    cause = f"it must be a number from 2, or {LEAVE_ONE_OUT}" if where == "folds" else plain_cause(problem["msg"])
    given = "" if isinstance(problem["input"], dict | list) else f" is {problem['input']!r}"
    raise InputError(f"{place}: {f'{where}{given}: ' if where else ''}{cause}{'' if cause[-1] in '.?' else '.'}")


def load_spec(path: Path) -> Spec:
    """The spec, with the paths of its data made absolute."""
    spec = checked(Spec, {"name": path.stem, **read_mapping(path, "name: my-search")}, path)
    return spec.model_copy(update={"dataset": spec.dataset.relative_to(path.parent)})


def effective_spec(path: Path, overrides: dict[str, Any]) -> Spec:
    """The spec, with the command line's choice of data in the place of its own."""
    spec = load_spec(path)
    given = {
        key: str(value) if isinstance(value, Path) else value
        for key, value in overrides.items()
        if value not in (None, (), [])
    }
    chosen = checked(DatasetSpec, given, "The data options").relative_to(Path())
    return spec.model_copy(
        update={"dataset": spec.dataset.model_copy(update={key: getattr(chosen, key) for key in given})}
    )


class Published(Section):
    name: str = "reference"
    detector: str | None = None
    objective: str | None = None
    source: str = ""
    metrics: dict[str, int | float] = Field(default_factory=dict)
