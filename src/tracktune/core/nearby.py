"""Finds the boxes that may touch a given one, 64 at a time, so that crowds do not cost the square of their size."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tracktune.core.arrays import AnyArray, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel

STRIPS = 64
FEW = 8
"""So few boxes are quicker to try than to look up."""

Corners = tuple[float, float, float, float]


class BoxIndex(NamedTuple):
    """Each axis is cut into strips. Bit k of word w stands for box 64 * w + k."""

    begun: AnyArray
    """(words, axes, strips) the boxes that begin in this strip or before it."""
    unended: AnyArray
    """The boxes that end in this strip or after it."""
    scale: FloatArray
    """(axes, 2) where the first strip begins, and the strips in a pixel."""
    found: IntArray


@inner
def _strip(position: float, axis: int, index: BoxIndex) -> int:
    return int(min(max((position - index.scale[axis, 0]) * index.scale[axis, 1], 0.0), STRIPS - 1.0))


@inner
def _fill(boxes: FloatArray, axis: int, index: BoxIndex) -> None:
    low, high = np.inf, -np.inf
    for row in range(len(boxes)):
        low, high = min(low, boxes[row, axis]), max(high, boxes[row, axis] + boxes[row, axis + 2])
    index.scale[axis, 0], index.scale[axis, 1] = low, STRIPS / max(high - low, 1e-9)
    for row in range(len(boxes)):
        index.begun[row >> 6, axis, _strip(boxes[row, axis], axis, index)] |= 1 << (row & 63)
        index.unended[row >> 6, axis, _strip(boxes[row, axis] + boxes[row, axis + 2], axis, index)] |= 1 << (row & 63)
    for word in range(len(index.begun)):
        for strip in range(1, STRIPS):
            index.begun[word, axis, strip] |= index.begun[word, axis, strip - 1]
            index.unended[word, axis, STRIPS - 1 - strip] |= index.unended[word, axis, STRIPS - strip]


@kernel
def index_boxes(boxes: FloatArray, most: int) -> BoxIndex:
    """For lookups in spans of at most `most` boxes."""
    shape = ((len(boxes) + 63) // 64 if most > FEW else 0, 2, STRIPS)
    begun, unended = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    index = BoxIndex(begun, unended, np.empty((2, 2), np.float64), np.empty(most, np.int32))
    for axis in range(2 if most > FEW else 0):
        _fill(boxes, axis, index)
    return index


@inner
def nearby(box: Corners, span: tuple[int, int], index: BoxIndex) -> int:
    """Put the boxes of a span that touch this one, and some that do not, in `index.found`, rising. Returns how many."""
    count = span[1] - span[0]
    if count <= FEW:
        for at in range(count):
            index.found[at] = span[0] + at
        return count
    x, y, count = wide(0), wide(1), 0
    left, top = _strip(box[0], x, index), _strip(box[1], y, index)
    right, bottom = _strip(box[2], x, index), _strip(box[3], y, index)
    for word in range(span[0] >> 6, ((span[1] - 1) >> 6) + 1):
        bits = index.begun[word, x, right] & index.unended[word, x, left]
        bits &= index.begun[word, y, bottom] & index.unended[word, y, top]
        while bits:
            row = 64 * word + trailing_zeros(bits)
            if span[0] <= row < span[1]:
                index.found[count] = row
                count += 1
            bits &= bits - 1
    return count
