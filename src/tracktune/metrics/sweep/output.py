"""The rows that the metrics see, and the truth that they are held against."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, IntArray
from tracktune.core.compiled import kernel


class Output(NamedTuple):
    """A linking's rows in frame order, for all lanes at once."""

    frame: IntArray
    track: IntArray
    source: IntArray
    """The row of the overlap graphs."""
    unit: IntArray
    """Rows of one unit are present in the same lanes."""
    present: BoolArray
    """(lanes, units)"""
    track_count: int


class Objects(NamedTuple):
    """The truth of one class."""

    of_row: IntArray
    """(truth rows,) NONE for rows that are not scored."""
    distractor: BoolArray
    """(truth rows,)"""
    may_switch: BoolArray
    """(truth rows,) whether a new partner counts as a switch here."""
    boxes: IntArray
    """(objects,)"""
    in_frame: BoolArray
    """(frames,) whether the frame has a scored row."""


@kernel
def gather(linked: Output, unit_of_track: IntArray, ignored: BoolArray) -> Output:
    """The rows that some lane keeps and the rules do not ignore, each in its track's unit."""
    frame, track = np.empty(len(linked.frame), np.int32), np.empty(len(linked.frame), np.int32)
    source, unit = np.empty(len(linked.frame), np.int32), np.empty(len(linked.frame), np.int32)
    count = 0
    for row in range(len(linked.frame)):
        frame[count], track[count], source[count] = linked.frame[row], linked.track[row], linked.source[row]
        unit[count] = unit_of_track[linked.track[row]]
        count += (unit[count] != NONE) & (not ignored[linked.source[row]])
    return Output(frame[:count], track[:count], source[:count], unit[:count], linked.present, linked.track_count)
