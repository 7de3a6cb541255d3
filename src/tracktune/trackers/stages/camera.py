"""Removes the camera's motion, which is taken to be the motion that all boxes share."""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, unset
from tracktune.trackers.stages.tracklets import centre_step

CAMERA_DOC = "Take the motion that all boxes share for the camera's, and remove it. Turn it off for a fixed camera."


@inner
def median(values: FloatArray) -> float:
    """Sorts the values in place, by insertion: there are few, and that needs no memory."""
    for unsorted in range(1, len(values)):
        value = values[unsorted]
        place = unsorted
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return float(values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


@kernel
def without_shared_motion(frame: IntArray, box: FloatArray, tracklet: IntArray, count: int) -> FloatArray:
    """The boxes as a camera would see them that follows the median step of the tracklets.

    Args:
        frame: (rows,) rising.
        box: (rows, 4) left, top, width, height.
        tracklet: (rows,) each box's tracklet.
        count: The number of tracklets.

    Returns:
        (rows, 4) each box, less the sum of the median steps up to its frame.
    """
    steady = box.copy()
    last_row = unset(count)
    camera = np.zeros(2, np.float64)
    steps = np.empty((2, len(frame) + 1), np.float64)  # (axes, votes), for one frame at a time
    first = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        # One vote for standing still, so that a lone object is not taken for the camera.
        steps[0, 0] = 0.0
        steps[1, 0] = 0.0
        votes = 1
        for row in range(first, end):
            last = wide(last_row[tracklet[row]])
            last_row[tracklet[row]] = row
            if last != NONE and frame[last] == frame[row] - 1:
                for axis in range(2):
                    steps[axis, votes] = centre_step(box, last, row, axis)
                votes += 1
        for axis in range(2):
            camera[axis] += median(steps[axis, :votes])
            for row in range(first, end):
                steady[row, axis] -= camera[axis]
        first = end
    return steady
