"""A parameter is declared once: its default, limits, stage, search range and help."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from tracktune.core.errors import InputError, quoted, suggest

Value = float | int | str | bool | None
Values = dict[str, Value]
MAX_INTEGER = 2**63 - 1
"""The largest that compiled code and the table of results can hold."""


class Stage(IntEnum):
    """The step of tracking that a parameter acts in. It tells a search which work its trials can share.

    A tracker selects detections, links them into tracks, and keeps some of the tracks.

    Example:
        All three values of `t_min` are scored from one run of the tracker:

        >>> class MyParams(Params):
        ...     t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 3, 10])
        >>> MyParams.names(Stage.KEEP)
        ('t_min',)
    """

    SELECT = 0
    """Chooses detections. Settings that choose the same ones share all later work. That is for the built-in
    trackers: a plug-in applies such a parameter itself, so for it this is the same as LINK."""
    LINK = 1
    """Changes which detections are linked, so each value needs a run of the tracker. This is the default."""
    KEEP = 2
    """Only drops whole tracks, or online the boxes before a track has reached it, so one linking serves every value.
    tracktune applies it, and knows two such parameters: `sigma_h`, the score that a track's best detection needs, and
    `t_min`, the detections that it needs. A plug-in's own code always sees their defaults."""


class Role(Enum):
    """What a parameter means to the code around its tracker, which knows no parameter by name.

    A plug-in's `sigma_l`, `sigma_h` and `interpolate` have the roles that they have in the built-in trackers, and its
    text parameters may name model files, unless they declare another role.

    Example:
        tracktune fills this tracker's gaps of up to `longest_gap` frames:

        >>> class MyParams(Params):
        ...     longest_gap: int = param(10, ge=0, role=Role.GAP_FILL)
    """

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
    """What `param` adds to a pydantic field. The fields are the arguments of `param` of the same names."""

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
    """Declare a parameter of a `Params` class.

    Args:
        default: The value unless a config or a spec gives one. A search's baseline is made of the defaults.
        doc: What the parameter does, and what raising it does. `tracktune init` writes it into the spec.
        search: The range to search unless a spec gives a space, written as in a spec: a list of values,
            `steps(...)`, `quantiles(...)`, `quantile_range(...)`, or a mapping such as `{"low": 0.1, "high": 0.9}`.
            None: not searched.
        stage: The step of tracking that the parameter acts in.
        variant: Whether it says which tracker this is, rather than how that is tuned. The baseline then takes the
            value that a spec pins, and not the default.
        role: What the parameter means to tracktune, if anything.
        **limits: pydantic's `ge`, `gt`, `le` and `lt`. A config or a spec that breaks one is refused.

    Returns:
        A pydantic field, to be assigned to an annotated attribute of the class.

    Example:
        >>> class MyParams(Params):
        ...     reach: float = param(10.0, gt=0, search=steps(5, 20, 5), doc="Longest step. Raise it for fast objects.")
        >>> MyParams().reach
        10.0
    """
    field = Field(default, description=doc, **limits)
    field.metadata.append(Declaration(stage=stage, search=search, variant=variant, role=role))
    return field


def steps(low: float, high: float, step: float) -> dict[str, float]:
    """A range of evenly spaced values, for the `search` of `param`.

    Args:
        low: The first value.
        high: The limit. It is the last value if a whole number of steps leads to it.
        step: The distance from one value to the next.

    Returns:
        The range as a spec writes it.

    Example:
        The values 0.1, 0.3 and 0.5:

        >>> steps(0.1, 0.5, 0.2)
        {'low': 0.1, 'high': 0.5, 'step': 0.2}
    """
    return {"low": low, "high": high, "step": step}


def quantiles(count: int) -> dict[str, int]:
    """A range of score thresholds that is fitted to each detector, for the `search` of `param`.

    Detectors score on different scales, so no fixed list of thresholds suits them all.

    Args:
        count: How many quantiles of the detector's distinct scores to try. The first is its lowest score.

    Returns:
        The range as a spec writes it.

    Example:
        The lowest score and the three quartiles:

        >>> quantiles(4)
        {'quantiles': 4}
    """
    return {"quantiles": count}


def quantile_range(low: float, high: float) -> dict[str, list[float]]:
    """A continuous range of score thresholds that is fitted to each detector, for the `search` of `param`.

    It runs from one of the detector's distinct scores to another. If they are the same, the parameter is pinned there.

    Args:
        low: The quantile at which it starts. 0 is the lowest score.
        high: The quantile at which it ends. 1 is the highest score.

    Returns:
        The range as a spec writes it.

    Example:
        From the lowest score to the one that a tenth of the distinct scores exceed:

        >>> quantile_range(0, 0.9)
        {'quantiles': [0, 0.9]}
    """
    return {"quantiles": [low, high]}


class Params(BaseModel):
    """The base class of a tracker's parameters. An instance is one setting: checked, and frozen.

    Declare each parameter with `param`, or with a plain default if it needs nothing more. A parameter is a number, a
    `str` or a `bool`. If it may also be None, a config or a spec can write that as `off` or `none`. This is a pydantic
    model, so a validator can tie parameters together; a search records a setting that it refuses as a failed trial.

    Raises:
        pydantic.ValidationError: A name is unknown, or a value is of the wrong type, not finite, or beyond its limits.

    Example:
        >>> class MyParams(Params):
        ...     reach: float = param(10.0, gt=0, search=[5, 10, 20], doc="Longest step. Raise it for fast objects.")
        ...     patience: int | None = 5
        >>> MyParams(reach=20, patience="off")
        MyParams(reach=20.0, patience=None)
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, validate_default=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read_off(cls, value: Any, info: ValidationInfo) -> Any:
        # YAML reads `off` as false, which pydantic would take for the number 0.
        annotation = cls.model_fields[str(info.field_name)].annotation
        types = get_args(annotation) or (annotation,)
        if bool in types:
            return value
        if type(None) in types and (value is False or value in ("off", "none")):
            return None
        if isinstance(value, bool) and (int in types or float in types):
            raise ValueError("must be a number")
        return value

    @field_validator("*")
    @classmethod
    def _fits_64_bits(cls, value: Any) -> Any:
        if isinstance(value, int) and abs(value) > MAX_INTEGER:
            raise ValueError(f"a whole number must be within ±{MAX_INTEGER:,}")
        return value

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """What `param` was told about each parameter, by name. One with a plain default has the default declaration."""
        return {
            name: next((item for item in field.metadata if isinstance(item, Declaration)), Declaration())
            for name, field in cls.model_fields.items()
        }

    @classmethod
    @functools.cache
    def names(cls, stage: Stage) -> tuple[str, ...]:
        """The parameters that act in one stage, in the order of their declaration."""
        return tuple(name for name, declared in cls.declarations().items() if declared.stage is stage)

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> Values:
        """The values, other than their defaults, that parameters take when only these values or ranges are given."""
        return {}

    @classmethod
    def checked(cls, values: Values, place: str, tracker: str) -> Self:
        """The setting with a user's values, and the defaults for the rest.

        Args:
            values: By the name of the parameter.
            place: What leads up to a parameter's name in a message, such as "best.yaml: params.".
            tracker: The tracker's name in a message.

        Raises:
            InputError: A name or a value is wrong. The message tells of the first one.
        """
        for name in values:
            if name not in cls.model_fields:
                raise InputError(f"{place}{name} is not a parameter of {tracker}. {suggest(name, cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            # A rule that ties several parameters together has no location.
            where = f"{place}{problem['loc'][0]} is {quoted(problem['input'])}" if problem["loc"] else place.rstrip(".")
            raise InputError(f"{where}: {plain_cause(problem['msg'])}.") from None

    @classmethod
    @functools.cache
    def alone(cls, name: str) -> type["Params"]:
        """A class with only this parameter: with its own limits, and without rules that tie it to the others."""
        field = cls.model_fields[name]
        fields: dict[str, Any] = {name: (field.annotation, field)}
        return create_model(cls.__name__, __base__=Params, **fields)

    @classmethod
    def without_gap_fill(cls, name: str) -> type[Self]:
        """A class in which the parameter that fills gaps is off by default, is not searched, and must stay off."""
        field = cls.model_fields[name]
        declared = replace(cls.declarations()[name], search=None)
        annotation = Annotated[field.annotation, declared, AfterValidator(_refuse_gap_fill)]  # type: ignore[name-defined]
        off = None if field.default is None else 0
        fields: dict[str, Any] = {name: (annotation, Field(off, description=field.description))}
        return create_model(cls.__name__, __base__=cls, **fields)

    def written(self) -> Values:
        """The values as a config has them. An option that is off, and is off by default, is left out."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value is not None or fields[name].default is not None}


def _refuse_gap_fill(longest_gap: int | None) -> int | None:
    if longest_gap:
        raise ValueError("it fills a gap from later frames, which an online tracker has not seen. Leave it out")
    return longest_gap


def plain_cause(message: str) -> str:
    """pydantic's message as the end of a sentence: "Input should be a valid number" gives "it must be a number"."""
    cause = message.removeprefix("Value error, ").replace("Input should", "it must")
    return cause.replace("a valid integer", "an integer").replace("a valid ", "a ")
