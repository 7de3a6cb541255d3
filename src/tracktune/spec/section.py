"""The base of every part of a spec, and the message for one that is wrong."""

from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from tracktune.core.errors import InputError, quoted, suggest
from tracktune.trackers.params import plain_cause


def as_list(value: Any) -> Any:
    """Let a spec write one item, or none, where it may write several."""
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    """A part of a spec."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, document: Any, place: object) -> Self:
        """Read a section from what YAML gave.

        Raises:
            InputError: It is wrong. The message begins with `place`, and names one mistake.
        """
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            # A misspelt key also shows up as a missing one, and is the better thing to report.
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{place}: {cls._explain(problem)}")

    @classmethod
    def _explain(cls, problem: ErrorDetails) -> str:
        path = problem["loc"]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        if problem["type"] == "extra_forbidden":
            section = cls._section_under(str(path[0])) if len(path) > 1 else cls
            return f"{where} is not a known key. {suggest(str(path[-1]), section.model_fields)}"
        if problem["type"] in ("missing", "too_short"):
            return f"{where} is missing or empty."
        cause = plain_cause(problem["msg"])
        if not cause.endswith((".", "?")):
            cause += "."
        if not where:
            return cause
        if isinstance(problem["input"], dict | list):
            return f"{where}: {cause}"
        return f"{where} is {quoted(problem['input'])}: {cause}"

    @classmethod
    def _section_under(cls, key: str) -> type["Section"]:
        """The kind of section that a key holds: alone, optional or in a tuple."""
        annotation = cls.model_fields[key].annotation
        kinds = (annotation, *get_args(annotation))
        return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), cls)
