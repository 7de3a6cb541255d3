"""Finds the boxes that lie in a crowd: COCO's `iscrowd`, or KITTI's DontCare."""

import numpy as np

from tracktune.core.arrays import EPSILON, BoolArray, FloatArray, IntArray, wide
from tracktune.core.compiled import kernel
from tracktune.core.overlaps import corners


@kernel
def in_crowd(frame: IntArray, box: FloatArray, crowd_starts: IntArray, crowd_box: FloatArray) -> BoolArray:
    """(boxes,) whether more than half of a box lies in one crowd of its frame.

    Boxes are (n, 4): left, top, width, height. Frame f has the crowds crowd_starts[f]:crowd_starts[f + 1].
    """
    inside = np.zeros(len(frame), np.bool_)
    for row in range(len(frame)):
        left, top, right, bottom = corners(box, wide(row))
        area = (right - left) * (bottom - top)
        for crowd in range(crowd_starts[frame[row]], crowd_starts[frame[row] + 1]):
            crowd_left, crowd_top, crowd_right, crowd_bottom = corners(crowd_box, wide(crowd))
            width = max(min(right, crowd_right) - max(left, crowd_left), 0.0)
            height = max(min(bottom, crowd_bottom) - max(top, crowd_top), 0.0)
            if area > EPSILON and width * height / area > 0.5 + EPSILON:
                inside[row] = True
    return inside
