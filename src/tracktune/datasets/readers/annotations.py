"""What every reader is asked, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tracktune.core.arrays import BoolArray, IntArray
from tracktune.core.rows import Rows


class Purpose(StrEnum):
    """What a file is read as. Truth and results need ids; detections need none."""

    TRUTH = "truth"
    DETECTIONS = "detections"
    RESULTS = "results"


class ImagePlace(NamedTuple):
    """Where an image of a COCO file belongs."""

    sequence: str
    frame: int


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is wanted of a file, and what a format may need that its files do not say."""

    purpose: Purpose
    sequence: str
    """The name of the sequence. It chooses among those of a file or folder that holds several."""
    size: tuple[int, int] | None = None
    """The image's width and height, for formats whose boxes are fractions of them."""
    rate: float | None = None
    """The video's frames per second, if known, for formats that count frames at a rate of their own."""
    columns: tuple[str, ...] = ()
    """The names of the columns of a table without a header."""
    images: Mapping[int | str, ImagePlace] = field(default_factory=dict)
    """The truth's `Annotations.images`, for COCO results, which name nothing but an image."""


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """What one file, or one folder of labels, says about one sequence."""

    origin: str
    """The file or folder, as messages call it."""
    format: str
    """The format's name in messages, such as "CVAT for video"."""
    rows: Rows
    """In the file's order, with boxes as left, top, width and height in pixels, all finite and within the limits.

    If `counts_from_one`, frame 1 is the video's first. `category` is the file's own class number, `identity` its own
    id, each NONE where it has none, and `score` is 1 where it has none. No row is dropped for its class or size.
    """
    place: Callable[[int], str]
    """The file and line of a row, or its place in a JSON document, to begin a message with."""
    counts_from_one: bool = False
    """Whether the format fixes its first frame. If not, frames are as the file has them."""
    states_boxes: bool = False
    """Whether the format, a header or `columns` says how the boxes are written. If not, they are taken as MOT's."""
    has_scores: bool = False
    class_names: Mapping[int, str] = field(default_factory=dict)
    """The names of the class numbers, where the file or one beside it gives them, unused ones too."""
    has_class_numbers: bool = True
    """False where the file has only names, so that the numbers are the reader's own."""
    ignored: BoolArray | None = None
    """(rows,) the truth that is marked as not to be scored, such as by MOT's flag 0."""
    hard: BoolArray | None = None
    """(rows,) the truth that KITTI marks as truncated or hidden. Only that benchmark's rules leave it out."""
    regions: Rows | None = None
    """Crowds and the like: output that lies more than half inside one is left out."""
    labelled: IntArray | None = None
    """The frames that were labelled, rising, where the file says that not all were."""
    length: int | None = None
    """The video's frames, where the file says."""
    size: tuple[int, int] | None = None
    rate: float | None = None
    images: Mapping[int | str, ImagePlace] = field(default_factory=dict)
    """Of COCO truth: all the file's images, by id and by the stem of their file where that is unique."""
