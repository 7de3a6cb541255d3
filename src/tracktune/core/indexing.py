"""Small array helpers for kernels. numpy's own versions take numba far longer to compile."""

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray
from tracktune.core.compiled import inner, kernel


@kernel
def unset(size: int) -> IntArray:
    """(size,) filled with NONE."""
    array = np.empty(size, np.int32)
    for index in range(size):
        array[index] = NONE
    return array


@kernel
def counting(size: int) -> IntArray:
    """(size,) 0, 1, 2, ..."""
    array = np.empty(size, np.int32)
    for index in range(size):
        array[index] = index
    return array


@kernel
def grown(array: AnyArray, size: int) -> AnyArray:
    """A copy of a flat array with room for twice `size` items. The new ones are not initialised."""
    larger = np.empty(2 * size, array.dtype)
    for index in range(len(array)):
        larger[index] = array[index]
    return larger


@kernel
def grouped(labels: IntArray, count: int) -> tuple[IntArray, IntArray]:
    """A stable counting sort of labels from 0 to count - 1, as (order, starts).

    The items with label k are order[starts[k]:starts[k + 1]].
    """
    # starts[k + 1] is first where label k begins. Placing its items moves it on to where label k + 1 begins.
    starts = np.zeros(count + 2, np.int32)
    for label in labels:
        starts[label + 2] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    order = np.empty(len(labels), np.int32)
    for item, label in enumerate(labels):
        order[starts[label + 1]] = item
        starts[label + 1] += 1
    return order, starts[:-1]


@inner
def largest_frame(frame: IntArray) -> int:
    """The most rows that share a frame. The frames are rising."""
    most = 0
    for row in range(len(frame)):
        if frame[row] == frame[row - most]:  # then these most + 1 rows share it
            most += 1
    return most


@inner
def frame_end(frame: IntArray, first: int) -> int:
    """The row after the last one that shares the frame of row `first`."""
    end = first + 1
    while end < len(frame) and frame[end] == frame[first]:
        end += 1
    return end
