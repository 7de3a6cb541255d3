"""The rows that the metrics see, and the truth that they are scored against."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, IntArray
from tracktune.core.compiled import inner, kernel
from tracktune.core.overlaps import Graph


class Output(NamedTuple):
    """A linking's rows in frame order, for all lanes at once. Lane l has row r if present[l, unit[r]]."""

    frame: IntArray
    """(rows,)"""
    track: IntArray
    """(rows,)"""
    source: IntArray
    """(rows,) the detection or made row, which is the row of the overlap graphs."""
    unit: IntArray
    """(rows,) rows of one unit are present in the same lanes."""
    present: BoolArray
    """(lanes, units)"""
    track_count: int


class Objects(NamedTuple):
    """The truth of one class. Objects are numbered from 0; a loop calls one `target`, since `object` is Python's."""

    of_row: IntArray
    """(truth rows,) the object; NONE for rows that are not scored."""
    distractor: BoolArray
    """(truth rows,) whether output that is matched to the row is left out."""
    may_switch: BoolArray
    """(truth rows,) whether a new partner counts as a switch here."""
    boxes: IntArray
    """(objects,) how many scored rows each has."""
    in_frame: BoolArray
    """(frames,) whether the frame has a scored row."""


@kernel
def gather(linked: Output, ignored: BoolArray) -> Output:
    """A copy without the rows whose unit is NONE, or whose source is among the (sources,) ignored."""
    rows = len(linked.frame)
    frame = np.empty(rows, np.int32)
    track = np.empty(rows, np.int32)
    source = np.empty(rows, np.int32)
    unit = np.empty(rows, np.int32)
    count = 0
    for row in range(rows):
        row_unit = linked.unit[row]
        if row_unit != NONE and not ignored[linked.source[row]]:
            frame[count] = linked.frame[row]
            track[count] = linked.track[row]
            source[count] = linked.source[row]
            unit[count] = row_unit
            count += 1
    return Output(
        frame=frame[:count],
        track=track[:count],
        source=source[:count],
        unit=unit[:count],
        present=linked.present,
        track_count=linked.track_count,
    )


@inner
def edge_count(sources: IntArray, overlaps: Graph) -> int:
    """How many overlaps with the truth these sources have in all."""
    edges = 0
    for source in sources:
        edges += overlaps.starts[source + 1] - overlaps.starts[source]
    return edges
