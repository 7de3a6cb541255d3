"""Removes the camera's motion, which is taken to be the motion that all boxes share."""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, unset

CAMERA_DOC = "Take the motion that all boxes share for the camera's, and remove it."


@inner
def _median(values: FloatArray) -> float:
    for done in range(1, len(values)):
        value, at = values[done], done
        while at > 0 and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value
    return float(values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


@kernel
def without_shared_motion(frame: IntArray, box: FloatArray, track: IntArray, count: int) -> FloatArray:
    """The boxes as a camera would see them that follows the median step of the tracklets."""
    steady, latest, steps = box.copy(), unset(count), np.empty((2, len(frame) + 1), np.float64)
    camera, first = np.zeros(2, np.float64), wide(0)
    while first < len(frame):
        end, linked = frame_end(frame, first), 1
        steps[0, 0] = steps[1, 0] = 0.0  # one vote for standing still, so that a lone object is not the camera
        for row in range(first, end):
            last, latest[track[row]] = latest[track[row]], row
            if last != NONE:
                for axis in range(2):
                    steps[axis, linked] = (
                        box[row, axis] - box[last, axis] + (box[row, axis + 2] - box[last, axis + 2]) / 2
                    )
                linked += 1
        for axis in range(2):
            camera[axis] += _median(steps[axis, :linked])
            for row in range(first, end):
                steady[row, axis] -= camera[axis]
        first = end
    return steady
