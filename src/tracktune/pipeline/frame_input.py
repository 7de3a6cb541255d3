"""Checks what a caller gives `OnlineTracker` for one frame. Each check is made once a frame, so it must be quick."""

import functools
import logging
from typing import Any, NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, Image, IntArray
from tracktune.core.compiled import kernel
from tracktune.core.errors import InputError
from tracktune.datasets.readers.columns import MAX_CLASS, MAX_COORDINATE, MAX_ROWS_PER_FRAME
from tracktune.trackers.stream import Detected

log = logging.getLogger(__name__)

SOUND, NO_AREA, BAD_BOX, BAD_SCORE = range(4)
NUMBER_KINDS = "fiu"


class Given(NamedTuple):
    """A frame's detections, without those that are left out."""

    detected: Detected
    rows: IntArray | None
    """(n,) the caller's row for each; None if none is left out."""

    def only(self, wanted: AnyArray) -> "Given":
        """Without the detections that are not (n,) wanted."""
        rows = np.arange(len(wanted), dtype=np.int32) if self.rows is None else self.rows
        xyxy, score, category = self.detected
        return Given(Detected(xyxy.compress(wanted, axis=0), score[wanted], category[wanted]), rows[wanted])


def checked_detections(xyxy: Any, scores: Any, classes: Any = None, *, place: str = "") -> Given:
    """Copies of a frame's columns, without the boxes that have no area. `place` goes before a name in a message."""
    box = _numbers(xyxy, place, "xyxy")
    if not box.size:
        box = box.reshape(0, 4)
    if box.ndim != 2 or box.shape[1] != 4:
        raise InputError(
            f"{place}xyxy has the shape {box.shape}. It must be (n, 4): the left, top, right and bottom of each box."
        )
    count = len(box)
    if count > MAX_ROWS_PER_FRAME:
        raise InputError(f"{place}xyxy has {count:,} boxes; the limit for a frame is {MAX_ROWS_PER_FRAME:,}.")
    score = _column(scores, count, place, "scores")
    category = _classes(classes, count, place)
    given = Given(Detected(box, score, category), None)

    fault, row = _find_fault(box, score, MAX_COORDINATE)
    if fault == BAD_BOX:
        raise InputError(
            f"{place}xyxy[{row}] is {box[row].tolist()}. Each value must be finite and within ±{MAX_COORDINATE:,.0f}."
        )
    if fault == BAD_SCORE:
        raise InputError(f"{place}scores[{row}] is {score[row]}. Each score must be finite.")
    if fault == NO_AREA:
        if (box[:, 2:] < box[:, :2]).any():
            _warn_of_reversed_boxes()
        return given.only((box[:, 2] > box[:, 0]) & (box[:, 3] > box[:, 1]))
    return given


def checked_image(image: Any, size: tuple[int, int] | None) -> Image:
    """The image as a tracker reads it. It must have the video's width and height, if those are known."""
    pixels = np.ascontiguousarray(image)
    if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
        raise InputError(
            f"image is {pixels.dtype} of the shape {pixels.shape}. It must be uint8 of (height, width, 3), BGR."
        )
    height, width, _ = pixels.shape
    if size and (width, height) != size:
        raise InputError(
            f"image is {width}x{height} pixels, but the video is {size[0]}x{size[1]}. "
            "Give `size` as (width, height), and make a new OnlineTracker for each video."
        )
    return pixels


def size_of_image(image: Any) -> tuple[int, int]:
    """Width and height."""
    shape = np.shape(image)
    is_image = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if not is_image or 0 in shape:
        raise InputError(f"image has the shape {shape}. It must be an array of (height, width, 3).")
    return shape[1], shape[0]


def _numbers(values: Any, place: str, name: str) -> FloatArray:
    """Always a copy, so that kernels meet one type of array, and nothing holds on to the caller's."""
    if values is None:
        return np.empty(0)
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:  # such as rows of different lengths, or a tensor on a GPU
        raise InputError(f"{place}{name} cannot be read as an array: {error}") from None
    if array.dtype.kind not in NUMBER_KINDS and array.size:
        raise InputError(f"{place}{name} must hold numbers, but it holds {array.dtype}.")
    return array.astype(np.float64, order="C")


def _column(values: Any, count: int, place: str, name: str) -> FloatArray:
    column = _numbers(values, place, name)
    if column.shape == (count,):
        return column
    if column.shape == (count, 1) or column.size == count == 0:
        return column.reshape(count)
    raise InputError(f"{place}{name} has the shape {column.shape}, but there are {count} boxes. Give one for each.")


def _classes(classes: Any, count: int, place: str) -> IntArray:
    category = np.empty(count, np.int32)
    if classes is None:
        category.fill(NONE)
        return category
    numbers = _column(classes, count, place, "classes")
    row = _copy_whole_numbers(numbers, category, MAX_CLASS)
    if row != NONE:
        raise InputError(
            f"{place}classes[{row}] is {numbers[row]}. Each class must be a whole number within ±{MAX_CLASS:,.0f}."
        )
    return category


@functools.cache
def _warn_of_reversed_boxes() -> None:
    """Only once, since it may be so in every frame."""
    log.warning("Boxes of negative size are left out. xyxy must be left, top, right and bottom, not width and height.")


@kernel
def _find_fault(xyxy: FloatArray, score: FloatArray, limit: float) -> tuple[int, int]:
    """The first bad box or score, with its row. Without one: whether any box has no area."""
    fault = SOUND
    for row in range(len(score)):
        for side in range(4):
            if not abs(xyxy[row, side]) <= limit:  # written so that it catches NaN
                return BAD_BOX, row
        if not np.isfinite(score[row]):
            return BAD_SCORE, row
        if xyxy[row, 2] <= xyxy[row, 0] or xyxy[row, 3] <= xyxy[row, 1]:
            fault = NO_AREA
    return fault, NONE


@kernel
def _copy_whole_numbers(numbers: FloatArray, whole: IntArray, limit: float) -> int:
    """Returns the first row that is no whole number within the limit, or NONE."""
    for row, number in enumerate(numbers):
        if not abs(number) <= limit or number != np.floor(number):
            return row
        whole[row] = int(number)
    return NONE
