"""Detections as a tracker's step takes them."""

from typing import Any, NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import largest_frame
from tracktune.core.nearby import BoxIndex, Corners, index_boxes
from tracktune.trackers.online.filter import Four, four, put
from tracktune.trackers.stream import Detected

DETECTION = np.dtype(
    [
        ("box", np.float64, 4),  # left, top, right, bottom
        ("centred", np.float64, 4),  # the centre, the width and the height
        ("score", np.float64),
        ("category", np.int32),
        ("row", np.int32),  # its place in the input, or NONE if it is not from there
    ],
    align=True,
)
Detection = Any
"""A record of the type DETECTION."""


class Video(NamedTuple):
    """Successive frames: a whole sequence, or a single one."""

    starts: IntArray
    """(frames + 1,) frame f has the detections starts[f]:starts[f + 1]."""
    detections: AnyArray
    """(rows,) of DETECTION."""
    box_index: BoxIndex
    """Of the detections."""
    warps: FloatArray
    """(frames, 2, 3) the camera's motion up to each frame from the one before; empty where it is not used."""


class Frame(NamedTuple):
    """One frame of a `Video`. A detection is known by its place in the frame."""

    number: int
    """Counted from 1."""
    detections: AnyArray
    offset: int
    """Where its detections start in `box_index`."""
    box_index: BoxIndex
    warps: FloatArray
    """Its one warp, or none."""


@inner
def centred(box: Corners) -> Four:
    """The centre, the width and the height of a box."""
    width = box[2] - box[0]
    height = box[3] - box[1]
    return box[0] + width / 2, box[1] + height / 2, width, height


@inner
def around(x: float, y: float, width: float, height: float) -> Corners:
    """The box with this centre and size."""
    left = x - width / 2
    top = y - height / 2
    return left, top, left + width, top + height


@kernel
def as_given(frame: IntArray, detected: Detected, length: int) -> Video:
    """The video of `length` frames that has just these detections. `frame` is (rows,) rising, counted from 0."""
    detections = np.empty(len(frame), DETECTION)
    for row in range(len(frame)):
        detection = detections[row]
        box = four(detected.xyxy[row])
        put(detection.box, box)
        put(detection.centred, centred(box))
        detection.score = detected.score[row]
        detection.category = detected.category[row]
        detection.row = row
    return indexed(frame, detections, length)


@kernel
def indexed(frame: IntArray, detections: AnyArray, length: int) -> Video:
    """The video, without warps, of DETECTION records and their (rows,) rising frames."""
    starts = np.zeros(length + 1, np.int32)
    boxes = np.empty((len(frame), 4), np.float64)
    for row in range(len(frame)):
        starts[frame[row] + 1] += 1
        left, top, right, bottom = four(detections[row].box)
        put(boxes[row], (left, top, right - left, bottom - top))
    for number in range(length):
        starts[number + 1] += starts[number]
    box_index = index_boxes(boxes, wide(largest_frame(frame)))
    return Video(starts=starts, detections=detections, box_index=box_index, warps=np.empty((0, 2, 3), np.float64))
