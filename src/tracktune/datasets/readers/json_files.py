"""Tells the JSON formats apart by their keys, and hands a file to its reader."""

from collections.abc import Iterable
from typing import Any, Protocol

import msgspec

from tracktune.core.errors import InputError, listing, quoted
from tracktune.datasets.readers import coco, coco_results, documents, label_studio, named_columns
from tracktune.datasets.readers.annotations import Annotations, Request
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.json_text import JsonText, starts_with

Record = dict[str, Any]
Fields = dict[str, msgspec.Raw]
"""An object whose values are not decoded."""


class Document(Protocol):
    """A parsed file."""

    def sequences(self) -> list[str]: ...

    def read(self, request: Request) -> Annotations: ...


def sequences(file: InputFile) -> list[str]:
    """The videos that COCO video JSON, Label Studio's tasks or a table's column name."""
    return _parse(file).sequences()


def read(file: InputFile, request: Request) -> Annotations:
    """What a JSON file of any of the formats says about the requested sequence."""
    return _parse(file).read(request)


class _Records:
    """A table: a list of flat objects. They take much memory, so they are kept only if they are of several videos."""

    def __init__(self, text: JsonText, first: Fields) -> None:
        self.file = text.file
        self._names: list[str] = []
        self._kept: list[Record] | None = None
        if named_columns.has_video_key(first):
            records: list[Record] = text.decode(list[Record])
            self._names = named_columns.sequences_in_records(self.file, records)
            self._kept = records if len(self._names) > 1 else None

    def sequences(self) -> list[str]:
        return self._names

    def read(self, request: Request) -> Annotations:
        return named_columns.read_records(self.file, self._kept or JsonText(self.file).decode(list[Record]), request)


@documents.parsed_once
def _parse(file: InputFile) -> Document:
    text = JsonText(file)
    if text.is_list():
        return _parse_list(text)
    fields: Fields = text.decode(Fields)
    if "images" in fields and ("annotations" in fields or "videos" in fields):
        return coco.Videos(text)
    if label_studio.is_task(fields):
        return label_studio.from_tasks(text, is_list=False)
    if "result" in fields:
        return label_studio.from_results(text, is_list=False)
    raise _unknown(file, f"an object with the keys {_keys(fields)}")


def _parse_list(text: JsonText) -> Document:
    first = _first_item(text)
    if first is None:
        return coco_results.Results(text)
    if not starts_with(first, b"{"):
        raise _unknown(text.file, "a list, but not of objects")
    fields = msgspec.json.decode(first, type=Fields)
    if label_studio.is_task(fields):
        return label_studio.from_tasks(text, is_list=True)
    if "result" in fields:
        return label_studio.from_results(text, is_list=True)
    if label_studio.is_minimal(fields):
        return label_studio.from_minimal(text)
    if "image_id" in fields and "bbox" in fields and not any(key.lower().startswith("frame") for key in fields):
        return coco_results.Results(text)
    if "videoName" in fields or any(_is_list_of_objects(value) for value in fields.values()):
        raise _unknown(text.file, f"a list of objects with the keys {_keys(fields)}")
    return _Records(text, first=fields)


def _first_item(text: JsonText) -> msgspec.Raw | None:
    items: list[msgspec.Raw] = text.decode(list[msgspec.Raw])
    return items[0] if items else None


def _is_list_of_objects(value: msgspec.Raw) -> bool:
    return starts_with(value, b"[{")


def _keys(keys: Iterable[str]) -> str:
    return listing(quoted(key) for key in keys) or "none"


def _unknown(file: InputFile, content: str) -> InputError:
    return InputError(
        f"{file} was found, but is in no format that is read: it is {content}. The JSON that is read is COCO video, "
        "COCO results, Label Studio's video export, or a list with a flat record for each box."
    )
