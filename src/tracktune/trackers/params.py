"""A parameter is declared once: its default, limits, stage, search range and help."""

import functools
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, create_model, field_validator

from tracktune.core.errors import InputError, suggest

Value = float | int | str | bool | None
Values = dict[str, Value]


class Stage(IntEnum):
    SELECT = 0
    """Chooses detections. Settings that choose the same ones share all later work."""
    LINK = 1
    KEEP = 2
    """Only drops whole tracks, so one linking serves every value."""


class Role(Enum):
    """What a parameter means to the code around its tracker, which knows no parameter by name."""

    SCORE_THRESHOLD = auto()
    """It is compared with detection scores, so values beyond the data's scores change nothing."""
    SCORE_FLOOR = auto()
    """The score threshold that every detection must pass. A benchmark with PR metrics sweeps it itself."""
    GAP_FILL = auto()
    """The longest gap in a track that is filled with boxes."""
    MODEL_FILE = auto()
    """It may name an ONNX file. The path is relative to its spec or config, and the file goes with a model."""


@dataclass(frozen=True)
class Declaration:
    """What `param` adds to a pydantic field."""

    stage: Stage = Stage.LINK
    search: Any = None
    variant: bool = False
    role: Role | None = None


def param(
    default: Value,
    *,
    doc: str = "",
    search: Any = None,
    stage: Stage = Stage.LINK,
    variant: bool = False,
    role: Role | None = None,
    **limits: Any,
) -> Any:
    """Declare a parameter.

    `search` is the default range, written as in a spec. `limits` are pydantic's: ge, gt, le and lt. A `variant`
    says which tracker this is rather than how it is tuned, so the baseline takes the value that a spec pins.
    """
    field = Field(default, description=doc, **limits)
    field.metadata.append(Declaration(stage=stage, search=search, variant=variant, role=role))
    return field


def steps(low: float, high: float, step: float) -> dict[str, float]:
    return {"low": low, "high": high, "step": step}


def quantiles(count: int) -> dict[str, int]:
    """A range of thresholds fitted to each detector's scores."""
    return {"quantiles": count}


class Params(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, validate_default=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read_off(cls, value: Any, info: ValidationInfo) -> Any:
        # YAML reads `off` as false, which pydantic would take for the number 0.
        kind = cls.model_fields[str(info.field_name)].annotation
        kinds = get_args(kind) or (kind,)
        if type(None) in kinds and bool not in kinds and (value is False or value in ("off", "none")):
            return None
        if isinstance(value, bool) and bool not in kinds and (int in kinds or float in kinds):
            raise ValueError("must be a number")
        return value

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {
            name: next((item for item in field.metadata if isinstance(item, Declaration)), Declaration())
            for name, field in cls.model_fields.items()
        }

    @classmethod
    @functools.cache
    def names(cls, stage: Stage) -> tuple[str, ...]:
        return tuple(name for name, declared in cls.declarations().items() if declared.stage is stage)

    @classmethod
    def checked(cls, values: Values, place: str, tracker: str) -> Self:
        """`place` leads up to a parameter's name in messages, as in "best.yaml: params."."""
        for name in values:
            if name not in cls.model_fields:
                raise InputError(f"{place}{name} is not a parameter of {tracker}. {suggest(name, cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            where = f"{place}{problem['loc'][0]} is {problem['input']!r}" if problem["loc"] else place.rstrip(".")
            raise InputError(f"{where}: {plain_cause(problem['msg'])}.") from None

    @classmethod
    @functools.cache
    def alone(cls, name: str) -> type["Params"]:
        """One parameter with its own limits, and without rules that tie it to the others."""
        field = cls.model_fields[name]
        fields: dict[str, Any] = {name: (field.annotation, field)}
        return create_model(cls.__name__, __base__=Params, **fields)

    def written(self) -> Values:
        """As a config has them: without the options that are off, as they are by default."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value is not None or fields[name].default is not None}


def plain_cause(message: str) -> str:
    return message.removeprefix("Value error, ").replace("Input should", "it must").replace("a valid ", "a ")
