"""Decodes JSON into typed objects with msgspec, and says where and why it could not."""

import re
from typing import Annotated, Any, TypeVar, cast

import msgspec

from tracktune.core.errors import InputError, printable
from tracktune.datasets.readers.columns import MAX_COORDINATE, MAX_FRAME
from tracktune.datasets.readers.input_file import InputFile

Shape = TypeVar("Shape")

Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Side = Annotated[float, msgspec.Meta(ge=0, le=MAX_COORDINATE)]
Score = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
FrameNumber = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAME)]

TYPE_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}


class JsonText:
    """The text of a JSON file."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._content = file.read_text().encode()

    def decode(self, shape: type[Shape] | Any) -> Shape:
        """The whole document as this type. Keys that the type lacks are skipped, which makes this fast and small."""
        try:
            # Not strict, so that 1.0 is a whole number and 1 is true.
            return cast(Shape, msgspec.json.decode(self._content, type=shape, strict=False))
        except msgspec.ValidationError as error:
            raise self._wrong_value(str(error)) from None
        except msgspec.DecodeError as error:
            raise self._wrong_syntax(str(error)) from None
        except RecursionError:
            raise InputError(f"{self.file}: lists or objects are nested too deeply to be read.") from None

    def is_list(self) -> bool:
        """Whether the document begins as a list does."""
        return re.match(rb"\s*\[", self._content) is not None

    def _wrong_value(self, message: str) -> InputError:
        cause, _, path = message.partition(" - at `$")
        place = f"{self.file}, at {path.strip('`.')}" if path else str(self.file)
        cause = cause.replace("Object missing required field", "there is no key")
        cause = re.sub(r"`([^`]*)`", lambda quote: _in_words(quote[1]), cause)
        return InputError(printable(f"{place}: {cause[0].lower()}{cause[1:]}."))

    def _wrong_syntax(self, message: str) -> InputError:
        malformed = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", message)
        position = int(malformed[2]) if malformed else len(self._content)
        line = self._content.count(b"\n", 0, position) + 1
        column = position - self._content.rfind(b"\n", 0, position)
        place = f"{self.file}, line {line}, column {column}"
        if not malformed:
            return InputError(f"{place}: not valid JSON (the file ends too soon). Export or copy it again.")
        if self._content.startswith((b"NaN", b"Infinity", b"-Infinity"), position):
            return InputError(f"{place}: a number is NaN or infinite.")
        if malformed[1] == "trailing characters":
            return InputError(f"{place}: more follows the end of the JSON. If it is a record a line, make it one list.")
        return InputError(f"{place}: not valid JSON ({malformed[1]}).")


def starts_with(value: msgspec.Raw, start: bytes) -> bool:
    """Whether a value that is not decoded begins so, white space aside."""
    return bytes(memoryview(value)[:100]).translate(None, b" \t\r\n").startswith(start)


def _in_words(types: str) -> str:
    """The types of a message, such as `float | null`, in plain words."""
    return " or ".join(TYPE_WORDS.get(name, name) for name in types.split(" | "))
