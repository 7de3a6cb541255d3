"""Reads Label Studio's video JSON: full exports, JSON-MIN, and the predictions of an ML backend."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from tracktune.core.errors import InputError
from tracktune.datasets.readers import documents
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.json_text import JsonText, starts_with
from tracktune.datasets.readers.keyframes import refuse_too_many
from tracktune.datasets.readers.label_studio_tracks import REGION_TYPE, Region, Tracks, Value

MAX_CONTROLS = 100
UPLOAD_PREFIX = re.compile(r"(/upload/(\d+/)?)[0-9a-f]{8}-")
"""Label Studio puts eight random digits before the name of an uploaded file."""


class _Annotation(msgspec.Struct):
    """The work of one person, or the prediction of one model."""

    result: list[Region] = []
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    created_at: str | None = None
    updated_at: str | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[_Annotation] = []
    predictions: list[_Annotation | int] = []
    """An export may give only their ids."""


class _Candidate(NamedTuple):
    annotation: _Annotation
    path: str
    """Its place in the document."""


@dataclass(kw_only=True)
class _Video:
    annotations: list[_Candidate] = field(default_factory=list)
    predictions: list[_Candidate] = field(default_factory=list)


class Export:
    """A parsed file: for each video, the tracks of one annotation and of one prediction."""

    def __init__(self, text: JsonText, videos: dict[str, _Video], is_named: bool = True) -> None:
        self.file = text.file
        self._names = dict.fromkeys(videos)
        self._is_named = is_named
        self._annotated = self._tracks({name: video.annotations for name, video in videos.items()}, "annotations")
        self._predicted = self._tracks({name: video.predictions for name, video in videos.items()}, "predictions")
        all_tracks = [*self._annotated.values(), *self._predicted.values()]
        refuse_too_many(self.file, sum(tracks.box_count for tracks in all_tracks))
        labels = {label for tracks in all_tracks for label in tracks.labels if label}
        self._class_names = dict(enumerate(sorted(labels), start=1))

    def sequences(self) -> list[str]:
        """The videos that have an annotation or, if none has, a prediction."""
        return list(self._annotated or self._predicted or self._names) if self._is_named else []

    def read(self, request: Request) -> Annotations:
        """Truth is an annotation. Detections and results are a prediction, unless the file has none at all."""
        name = choose_sequence(self._names, request.sequence, self.file)
        wants_prediction = request.purpose is not Purpose.TRUTH and self._predicted
        tracks = (self._predicted if wants_prediction else self._annotated).get(name)
        if tracks is None:
            lacking = "prediction" if wants_prediction else "annotation that was submitted and not cancelled"
            raise InputError(f"{self.file}: the task of {name} has no {lacking}. Add one, or leave the sequence out.")
        return tracks.read(request, self._class_names)

    def _tracks(self, candidates_by_name: dict[str, list[_Candidate]], kind: str) -> dict[str, Tracks]:
        tracks = {}
        for name, candidates in candidates_by_name.items():
            usable = [candidate for candidate in candidates if not candidate.annotation.was_cancelled]
            if usable:
                annotation, path = max(usable, key=_preference)
                notes = [f"{name} has {len(usable)} {kind}; the one at {path} is read"] if len(usable) > 1 else []
                tracks[name] = Tracks(self.file, annotation.result, path, notes)
        return tracks


def is_task(fields: Mapping[str, object]) -> bool:
    """Whether an object with these keys is a task of a full export."""
    return "data" in fields and ("annotations" in fields or "predictions" in fields)


def is_minimal(fields: Mapping[str, msgspec.Raw]) -> bool:
    """Whether this is a record of JSON-MIN."""
    return {"annotator", "annotation_id"} <= fields.keys() or any(map(_holds_regions, fields.values()))


def from_tasks(text: JsonText, is_list: bool) -> Export:
    """Parse a full export, or one task of it."""
    tasks: list[_Task] = text.decode(list[_Task]) if is_list else [text.decode(_Task)]
    videos = []
    for index, task in enumerate(tasks):
        path = f"[{index}]." if is_list else ""
        video = _Video(
            annotations=_candidates(task.annotations, f"{path}annotations"),
            predictions=_candidates(task.predictions, f"{path}predictions"),
        )
        videos.append((_video_name(task.data, task.id), video))
    return Export(text, documents.by_name(videos))


def from_results(text: JsonText, is_list: bool) -> Export:
    """Parse annotations or predictions without their task. They are of one video, and do not say which they are."""
    if is_list:
        candidates = _candidates(text.decode(list[_Annotation]), "")
    else:
        candidates = [_Candidate(text.decode(_Annotation), "result")]
    return Export(text, {"the video": _Video(annotations=candidates)}, is_named=False)


def from_minimal(text: JsonText) -> Export:
    """Parse JSON-MIN, which has a record for each annotation, with the regions under a key of the user's choice."""
    records: list[dict[str, msgspec.Raw]] = text.decode(list[dict[str, msgspec.Raw]])
    holders = dict.fromkeys(key for record in records for key, value in record.items() if _holds_regions(value))
    controls = [key for key in holders if key not in ("id", *_Annotation.__struct_fields__)]
    if len(controls) > MAX_CONTROLS:
        raise InputError(f"{text.file}: regions stand under {len(controls):,} keys; the limit is {MAX_CONTROLS}.")
    # The keys are only known now, so the type is made now. Decoding the whole file gives errors their full path.
    keys = {f"control_{number}": key for number, key in enumerate(controls)}
    record_type = msgspec.defstruct(
        "Record",
        [("id", int | str | None, None), *((name, list[Value] | None, None) for name in keys)],
        bases=(_Annotation,),
        rename=keys,
    )
    typed_records: list[Any] = text.decode(list[record_type])  # type: ignore[valid-type]
    videos: dict[object, tuple[str, _Video]] = {}
    for index, (record, fields) in enumerate(zip(typed_records, records, strict=True)):
        texts = {key: msgspec.json.decode(value) for key, value in fields.items() if starts_with(value, b'"')}
        name = _video_name(texts, record.id)
        _, video = videos.setdefault((record.id, name), (name, _Video()))
        values = [value for control in keys for value in getattr(record, control) or []]
        record.result = [Region(type=REGION_TYPE, value=value) for value in values]
        is_unlabelled = not values and texts.get("annotation_id") == ""
        if not is_unlabelled:
            video.annotations.append(_Candidate(record, f"[{index}].{'+'.join(controls)}"))
    return Export(text, documents.by_name(videos.values()))


def _holds_regions(value: msgspec.Raw) -> bool:
    return re.match(rb'(?s)\[\s*\{.*?"sequence"\s*:\s*\[', memoryview(value)) is not None


def _candidates(annotations: Iterable[_Annotation | int], path: str) -> list[_Candidate]:
    return [
        _Candidate(annotation, f"{path}[{index}].result")
        for index, annotation in enumerate(annotations)
        if isinstance(annotation, _Annotation)
    ]


def _preference(candidate: _Candidate) -> tuple[bool, bool, str]:
    """The one marked as ground truth, else one that is not empty, else the newest."""
    annotation = candidate.annotation
    return bool(annotation.ground_truth), bool(annotation.result), annotation.updated_at or annotation.created_at or ""


def _video_name(data: Mapping[str, object], task_id: int | str | None) -> str:
    """The name of the file that a task's URL points to. The key of the URL is the user's choice."""
    paths = {key: _path_in(url) for key, url in data.items() if isinstance(url, str)}
    videos = [path for path in paths.values() if path.lower().endswith(documents.VIDEO_SUFFIXES)]
    return documents.sequence_name(paths.get("video") or next(iter(videos), f"task-{task_id}"))


def _path_in(url: str) -> str:
    """Without the query, such as a signature, unless the query is the path, as for local files."""
    path, _, query = url.partition("?")
    if query.startswith("d="):
        path = query.removeprefix("d=").partition("&")[0]
    return UPLOAD_PREFIX.sub(r"\1", unquote(path))
