"""Turns the regions of one Label Studio annotation into a box for each frame."""

import logging
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Annotated

import msgspec
import numpy as np

from tracktune.core.arrays import NONE, FloatArray, ints, unrolled
from tracktune.core.errors import InputError, listing, quoted
from tracktune.core.rows import Rows
from tracktune.datasets.readers import documents
from tracktune.datasets.readers.annotations import Annotations, Request
from tracktune.datasets.readers.columns import MAX_FRAME
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.json_text import Coordinate, FrameNumber, Score, Side
from tracktune.datasets.readers.keyframes import Keyframes, upright

log = logging.getLogger(__name__)

FORMAT = "Label Studio"
REGION_TYPE = "videorectangle"
DEFAULT_RATE = 24.0
MOST_FRAMES_APART = 1.01
"""Times are rounded, and some programs count them from the frame before."""


class _Keyframe(msgspec.Struct, gc=False):
    frame: Annotated[int, msgspec.Meta(ge=1, le=MAX_FRAME)]
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate
    enabled: bool = True
    rotation: Coordinate | None = None
    time: Side | None = None
    score: Score | None = None


class Value(msgspec.Struct):
    """One track. In JSON-MIN it is all there is of a region."""

    sequence: list[_Keyframe] | None = None
    labels: list[str] | None = None
    frames_count: FrameNumber | None = msgspec.field(name="framesCount", default=None)
    duration: Side | None = None
    original_width: Side | None = None
    original_height: Side | None = None


class Region(msgspec.Struct):
    """Anything that was marked in a task; only a videorectangle is a track."""

    type: str = ""
    value: Value = msgspec.field(default_factory=Value)
    score: Score | None = None
    original_width: Side | None = None
    original_height: Side | None = None


class Tracks:
    """The keyframes of one annotation or prediction. `path` is the place of its regions in the document.

    Attributes:
        labels: The class of each region, or "".
        box_count: How many boxes the keyframes stand for.
    """

    def __init__(self, file: InputFile, regions: list[Region], path: str, warnings: list[str]) -> None:
        self.file = file
        self._path = path
        self._warnings = warnings
        self._other_types = Counter(region.type for region in regions if region.type != REGION_TYPE)
        sequences = [self._sequence(region, number) for number, region in enumerate(regions)]
        tracks = [region for region in regions if region.type == REGION_TYPE]
        self.labels = [(region.value.labels or [""])[0] if region.type == REGION_TYPE else "" for region in regions]
        if any(len(region.value.labels or []) > 1 for region in tracks):
            self._warnings.append("a region with several labels is of the class of its first")

        keyframes = list(chain.from_iterable(sequences))
        track, position = unrolled(ints([len(sequence) for sequence in sequences]))
        frame = np.array([keyframe.frame for keyframe in keyframes], np.int64)
        score = np.array([keyframe.score for keyframe in keyframes], np.float64)  # None becomes NaN
        score = np.where(np.isnan(score), np.array([region.score for region in regions], np.float64)[track], score)
        self._has_scores = not np.isnan(score).all()
        order = np.lexsort((frame, track))
        values = _values(keyframes, np.nan_to_num(score, nan=1.0))
        self._keyframes = Keyframes(track=track[order], frame=frame[order], values=values[order])
        self._position = position[order] - 1

        last_keyframe = int(frame.max(initial=0))
        stated_length = max((region.value.frames_count or 0 for region in tracks), default=0)
        self._length = max(stated_length, last_keyframe) if stated_length else None
        self._size = _size([*tracks, *(region.value for region in tracks)])
        self._clock = _clock(keyframes, tracks)
        enabled = np.array([keyframe.enabled for keyframe in keyframes], np.bool_)
        self._spans = self._keyframes.spans(enabled[order], last_frame=self._length or last_keyframe)
        self.box_count = int(self._spans.sum())

    def read(self, request: Request, class_names: Mapping[int, str]) -> Annotations:
        """The boxes in pixels. A track's id is the position of its region, counted from 1."""
        if self._other_types and not self.box_count:
            raise InputError(
                f"{self.file}, at {self._path}: no region is a {REGION_TYPE}; they are of the types "
                f"{listing(map(quoted, self._other_types))}. Label videos with the tag VideoRectangle."
            )
        size = self._size or request.size
        if size is None and self.box_count:
            raise InputError(
                f"{self.file}: Label Studio's boxes are in percent of the image, whose size the file does not give. "
                "Give it with --size WIDTHxHEIGHT (in a spec: dataset.size)."
            )
        rate = self._checked_rate(request.rate)
        if self._other_types:
            log.warning("%s: left out the regions of the types %s.", self.file, listing(map(quoted, self._other_types)))
        for warning in self._warnings:
            log.warning("%s: %s.", self.file, warning)

        boxes = self._keyframes.interpolate(self._spans)
        keyframe = boxes.keyframe
        track = self._keyframes.track[keyframe]
        class_numbers = {name: number for number, name in class_names.items()}
        pixels = boxes.values[:, :4] * np.tile(size or (0, 0), 2) / 100
        rows = Rows.of(
            frame=boxes.frame,
            box=upright(self.file, pixels, degrees=boxes.values[:, -1], pivot=0),
            score=boxes.values[:, 4],
            category=ints([class_numbers.get(label, NONE) for label in self.labels])[track],
            identity=track + 1,
        )

        def place(row: int) -> str:
            return f"{self.file}, at {self._path}[{track[row]}], sequence[{self._position[keyframe[row]]}]"

        documents.check_limits(rows, place)
        return Annotations(
            origin=str(self.file),
            format=FORMAT,
            rows=rows,
            place=place,
            counts_from_one=True,
            states_boxes=True,
            has_scores=self._has_scores,
            class_names=class_names,
            has_class_numbers=False,
            length=self._length,
            size=self._size,
            rate=rate,
        )

    def _sequence(self, region: Region, number: int) -> list[_Keyframe]:
        if region.type != REGION_TYPE:
            # A region of the type "labels" only says something about another.
            if region.value.sequence and region.type != "labels":
                raise InputError(
                    f"{self.file}, at {self._path}[{number}]: this region has keyframes, but its type is "
                    f"{quoted(region.type)}. It must be {REGION_TYPE}."
                )
            return []
        if region.value.sequence is None:
            raise InputError(f"{self.file}, at {self._path}[{number}]: this {REGION_TYPE} has no key sequence.")
        return region.value.sequence

    def _checked_rate(self, video_rate: float | None) -> float | None:
        """The rate at which the frames were counted. Refuses one at which they are not the video's frames."""
        if self._clock is None:
            return None
        frame, seconds = self._clock
        rate = round(frame / seconds, 3)
        if video_rate is None:
            if rate == DEFAULT_RATE:
                log.warning(
                    "%s: frames are counted at Label Studio's default of 24 a second. If the video has another rate, "
                    "they are not its frames. Put the video with the data to have that checked.",
                    self.file,
                )
            return rate
        if abs(seconds * video_rate - frame) > MOST_FRAMES_APART:
            raise InputError(
                f"{self.file}: frames are counted at a frame rate of {rate:g}, but the video has {video_rate:g}, so "
                f'they are not its frames. Label with frameRate="{video_rate:g}" in the Video tag, or convert the '
                f"video to {rate:g} frames a second and detect on that."
            )
        return video_rate


def _values(keyframes: list[_Keyframe], score: FloatArray) -> FloatArray:
    """(keyframes, 6) x, y, width, height, score and rotation."""
    values = np.empty((len(keyframes), 6))
    values[:, 0] = [keyframe.x for keyframe in keyframes]
    values[:, 1] = [keyframe.y for keyframe in keyframes]
    values[:, 2] = [keyframe.width for keyframe in keyframes]
    values[:, 3] = [keyframe.height for keyframe in keyframes]
    values[:, 4] = score
    values[:, 5] = [keyframe.rotation or 0.0 for keyframe in keyframes]
    return values


def _size(holders: list[Region | Value]) -> tuple[int, int] | None:
    for holder in holders:
        if holder.original_width and holder.original_height:
            return round(holder.original_width), round(holder.original_height)
    return None


def _clock(keyframes: list[_Keyframe], tracks: list[Region]) -> tuple[int, float] | None:
    """A frame and its time in seconds: the latest that is known, since rounding matters least there."""
    timed = max((keyframe for keyframe in keyframes if keyframe.time), key=lambda one: one.frame, default=None)
    clocks = [(timed.frame, timed.time)] if timed else []
    clocks += [(region.value.frames_count or 0, region.value.duration) for region in tracks]
    return next(((frame, seconds) for frame, seconds in clocks if frame and seconds and seconds >= 1e-6), None)
