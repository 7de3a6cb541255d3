"""What `model.track()` does to a detector's boxes before its tracker sees them. All of it is in float32."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, ints, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.nearby import Corners
from tracktune.trackers.online.filter import four, put
from tracktune.trackers.online.tracker import Input
from tracktune.trackers.online.video import DETECTION, Detection, Video, indexed
from tracktune.trackers.stream import Detected

f32 = np.float32
SAME_BOX_IOU = f32(0.97)
"""A box of the second set that overlaps a main one by this much is that box."""
NO_INPUT = Input(np.empty(0, np.int32), Detected(np.empty((0, 4)), np.empty(0), np.empty(0, np.int32)))


class Call(NamedTuple):
    """The arguments of `model.track()`, and the image's size. One that is not known is infinite."""

    conf: float
    max_det: int
    width: float
    height: float


def as_model_gives(main: Input, second: Input | None, length: int, call: Call) -> Video:
    """Each frame's best detections above `conf`, best first and clipped to the image.

    After them come the *removed boxes*, whose `row` is NONE: those of the second set, treated alike, that are not also
    in the main one.
    """
    second = second or NO_INPUT
    return _merged(main, _best_first(main), second, _best_first(second), length, call)


def _best_first(rows: Input) -> IntArray:
    if not len(rows.frame):
        return rows.frame
    return ints(np.lexsort((-rows.detected.score.astype(f32), rows.frame)))


@inner
def iou(box: Corners, other: Corners) -> f32:
    """Intersection over union, with the library's roundings."""
    left, top, right, bottom = f32(box[0]), f32(box[1]), f32(box[2]), f32(box[3])
    other_left, other_top, other_right, other_bottom = f32(other[0]), f32(other[1]), f32(other[2]), f32(other[3])
    width = max(min(right, other_right) - max(left, other_left), f32(0))
    height = max(min(bottom, other_bottom) - max(top, other_top), f32(0))
    shared = width * height
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top)
    return shared / (areas - shared + f32(1e-7))


@inner
def rounded(box: Corners) -> Corners:
    """With each side rounded to float32."""
    return np.float64(f32(box[0])), np.float64(f32(box[1])), np.float64(f32(box[2])), np.float64(f32(box[3]))


@inner
def clipped(box: Corners, width: float, height: float) -> Corners:
    """The part of a box that lies in the image."""
    left, top, right, bottom = box
    return _within(left, width), _within(top, height), _within(right, width), _within(bottom, height)


@inner
def _within(position: float, limit: float) -> float:
    return min(max(position, 0.0), limit)


@kernel
def _merged(main: Input, main_order: IntArray, second: Input, second_order: IntArray, length: int, call: Call) -> Video:
    detections = np.empty(len(main_order) + len(second_order), DETECTION)
    frame = np.empty(len(detections), np.int32)
    count = wide(0)
    main_first = wide(0)
    second_first = wide(0)
    for number in range(length):
        first = count
        passed, main_end = _passed(main, main_order, main_first, number, call)
        for row in main_order[main_first : main_first + passed]:
            _copy(main.detected, wide(row), call, detections[count])
            count += 1
        main_boxes = detections[first:count]
        passed, second_end = _passed(second, second_order, second_first, number, call)
        for row in second_order[second_first : second_first + passed]:
            _copy(second.detected, wide(row), call, detections[count])
            if len(main_boxes) and not _is_among(detections[count].box, main_boxes):
                detections[count].row = NONE
                count += 1
        main_first = main_end
        second_first = second_end
        for row in range(first, count):
            frame[row] = number
            _recentre(detections[row])
    return indexed(frame[:count], detections[:count], length)


@inner
def _passed(rows: Input, order: IntArray, first: int, frame: int, call: Call) -> tuple[int, int]:
    """How many of a frame's best rows pass, and where the frame ends. It starts at `first`."""
    end = first
    passed = 0
    while end < len(order) and rows.frame[end] == frame:
        if f32(rows.detected.score[order[end]]) > f32(call.conf):
            passed += 1
        end += 1
    return min(passed, call.max_det), end


@inner
def _copy(detected: Detected, row: int, call: Call, detection: Detection) -> None:
    put(detection.box, clipped(rounded(four(detected.xyxy[row])), call.width, call.height))
    detection.score = f32(detected.score[row])
    detection.category = detected.category[row]
    detection.row = row


@inner
def _is_among(box: FloatArray, detections: AnyArray) -> bool:
    for detection in detections:
        if iou(four(box), four(detection.box)) >= SAME_BOX_IOU:
            return True
    return False


@inner
def _recentre(detection: Detection) -> None:
    """The tracker is given the centre and the size, and works the corners out again. That moves their last bits."""
    for axis in range(2):
        low = f32(detection.box[axis])
        high = f32(detection.box[axis + 2])
        size = high - low
        low = (low + high) / f32(2) - size / f32(2)
        detection.box[axis] = low
        detection.box[axis + 2] = low + size
        detection.centred[axis] = low + size / f32(2)
        detection.centred[axis + 2] = size
