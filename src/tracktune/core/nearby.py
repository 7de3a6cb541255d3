"""Finds the boxes that may touch a given one, 64 at a time, so that crowds do not cost the square of their size.

This is a bitmap index. Each axis is cut into strips, and each strip has two sets of boxes, as bits: those that have
begun by it, and those that have not ended before it. On each axis, a box that touches the given one has begun by the
strip where that one ends, and has not ended before the strip where it begins. So the AND of four sets has every box
that touches, and a few that only share a strip. Callers measure the overlap afterwards, so those do no harm.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tracktune.core.arrays import AnyArray, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel

STRIPS = 64
FEW = 8
"""So few boxes are quicker to try than to look up."""

Corners = tuple[float, float, float, float]
"""Left, top, right, bottom."""


class BoxIndex(NamedTuple):
    """The sets of boxes of each strip. Box b is bit `b & 63` of word `b >> 6`."""

    begun: AnyArray
    """(words, axes, strips) the boxes that begin in this strip or before it."""
    unended: AnyArray
    """(words, axes, strips) the boxes that end in this strip or after it."""
    scale: FloatArray
    """(axes, 2) where the first strip begins, and the strips in a pixel."""
    found: IntArray
    """The answer to the latest lookup."""


@kernel
def index_boxes(boxes: FloatArray, most: int) -> BoxIndex:
    """Index (n, 4) boxes of left, top, width and height, for lookups among at most `most` consecutive ones."""
    is_needed = most > FEW
    words = (len(boxes) + 63) // 64 if is_needed else 0
    index = BoxIndex(
        begun=np.zeros((words, 2, STRIPS), np.int64),
        unended=np.zeros((words, 2, STRIPS), np.int64),
        scale=np.empty((2, 2), np.float64),
        found=np.empty(most, np.int32),
    )
    if is_needed:
        for axis in range(2):
            _index_axis(boxes, axis, index)
    return index


@inner
def nearby(box: Corners, span: tuple[int, int], index: BoxIndex) -> int:
    """Put the boxes of a span that touch this one, and some that do not, in `index.found`, rising. Returns how many."""
    first, end = span
    if end - first <= FEW:
        for offset in range(end - first):
            index.found[offset] = first + offset
        return end - first

    x_axis = wide(0)
    y_axis = wide(1)
    left = _strip(box[0], x_axis, index)
    top = _strip(box[1], y_axis, index)
    right = _strip(box[2], x_axis, index)
    bottom = _strip(box[3], y_axis, index)
    count = 0
    for word in range(first >> 6, ((end - 1) >> 6) + 1):
        bits = index.begun[word, x_axis, right] & index.unended[word, x_axis, left]
        bits &= index.begun[word, y_axis, bottom] & index.unended[word, y_axis, top]
        bits &= _bits_between(first - 64 * word, end - 1 - 64 * word)
        while bits:
            index.found[count] = 64 * word + trailing_zeros(bits)
            count += 1
            bits &= bits - 1  # clears the lowest bit
    return count


@inner
def _bits_between(lowest: int, highest: int) -> int:
    """A word with these two bits set, and all between them. They may lie below it and above it."""
    from_lowest = -1 << max(lowest, 0)
    above_highest = -2 << min(highest, 63)
    return from_lowest & ~above_highest


@inner
def _strip(position: float, axis: int, index: BoxIndex) -> int:
    """Positions beyond the indexed boxes fall in the first strip or the last."""
    strip = (position - index.scale[axis, 0]) * index.scale[axis, 1]
    return int(min(max(strip, 0.0), STRIPS - 1.0))


@inner
def _index_axis(boxes: FloatArray, axis: int, index: BoxIndex) -> None:
    low = np.inf
    high = -np.inf
    for row in range(len(boxes)):
        low = min(low, boxes[row, axis])
        high = max(high, boxes[row, axis] + boxes[row, axis + 2])
    index.scale[axis, 0] = low
    index.scale[axis, 1] = STRIPS / max(high - low, 1e-9)

    # Mark each box in the strips of its two ends, and then carry the marks on to the strips beyond.
    for row in range(len(boxes)):
        bit = 1 << (row & 63)
        index.begun[row >> 6, axis, _strip(boxes[row, axis], axis, index)] |= bit
        index.unended[row >> 6, axis, _strip(boxes[row, axis] + boxes[row, axis + 2], axis, index)] |= bit
    for word in range(len(index.begun)):
        for strip in range(1, STRIPS):
            index.begun[word, axis, strip] |= index.begun[word, axis, strip - 1]
            index.unended[word, axis, STRIPS - 1 - strip] |= index.unended[word, axis, STRIPS - strip]
