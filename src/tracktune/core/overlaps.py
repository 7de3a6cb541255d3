"""Sparse overlaps between boxes."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import EPSILON, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, grown, largest_frame
from tracktune.core.nearby import BoxIndex, Corners, index_boxes, nearby

ANY_OVERLAP = float(np.finfo(np.float64).tiny)
"""The floor that every overlap above 0 reaches."""
USUAL_EDGES = 8
"""The room that is first made for each box's overlaps."""
ROUNDING_MARGIN = 0.01
"""Far more than the rounding error of an overlap."""


class Graph(NamedTuple):
    """A sparse matrix in compressed rows (CSR). Its entries are called edges."""

    starts: IntArray
    """(rows + 1,) row r has the edges starts[r]:starts[r + 1]."""
    column: IntArray
    """(edges,)"""
    value: FloatArray
    """(edges,)"""


class IndexedBoxes(NamedTuple):
    """The boxes of a sequence, ready to have others measured against them."""

    frame: IntArray
    """(n,) rising."""
    box: FloatArray
    """(n, 4) left, top, width, height."""
    lookup: BoxIndex


def stack(first: Graph, second: Graph) -> Graph:
    """The rows of one graph followed by those of another, over the same columns."""
    return Graph(
        starts=np.concatenate([first.starts, second.starts[1:] + first.starts[-1]]),
        column=np.concatenate([first.column, second.column]),
        value=np.concatenate([first.value, second.value]),
    )


def edge_rows(graph: Graph) -> IntArray:
    """(edges,) the row of each edge."""
    return np.repeat(np.arange(len(graph.starts) - 1, dtype=np.int32), np.diff(graph.starts))


@inner
def corners(boxes: FloatArray, row: int) -> Corners:
    """The corners of one of (n, 4) boxes of left, top, width and height."""
    left = boxes[row, 0]
    top = boxes[row, 1]
    return left, top, left + boxes[row, 2], top + boxes[row, 3]


@inner
def iou(box: Corners, other: Corners) -> float:
    """Intersection over union. Its operations are in the official order, so that thresholds cut at the same bit."""
    left, top, right, bottom = box
    other_left, other_top, other_right, other_bottom = other
    width = max(min(right, other_right) - max(left, other_left), 0.0)
    height = max(min(bottom, other_bottom) - max(top, other_top), 0.0)
    shared = width * height
    union = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top) - shared
    return shared / union if union > EPSILON else 0.0


@inner
def add_overlaps(box: Corners, others: FloatArray, rows: IntArray, floor: float, graph: Graph, edge: int) -> int:
    """Write a box's overlaps of `floor` or more with these rows of `others`, from `edge` on. Returns the next edge.

    The graph needs room for an edge to each of the rows.
    """
    for other in rows:
        overlap = iou(box, corners(others, wide(other)))
        # The processor could not predict an `if` here. So each edge is written, and the next overwrites a weak one.
        graph.column[edge] = other
        graph.value[edge] = overlap
        edge += overlap >= floor
    return edge


def box_overlaps(frame: IntArray, box: FloatArray, other_frame: IntArray, other_box: FloatArray, floor: float) -> Graph:
    """For each box, the other boxes of the same frame that it overlaps by `floor` or more, rising.

    Frames are (n,) and rising. Boxes are (n, 4): left, top, width, height.
    """
    return overlaps_with(frame, box, indexed(other_frame, other_box), floor)


@kernel
def indexed(frame: IntArray, box: FloatArray) -> IndexedBoxes:
    """Index boxes once, for any number of calls of `overlaps_with`."""
    return IndexedBoxes(frame=frame, box=box, lookup=index_boxes(box, largest_frame(frame)))


@kernel
def overlaps_with(frame: IntArray, box: FloatArray, others: IndexedBoxes, floor: float) -> Graph:
    """As `box_overlaps`, with other boxes that are indexed already."""
    starts = np.zeros(len(frame) + 1, np.int32)
    column = np.empty(USUAL_EDGES * len(frame), np.int32)
    value = np.empty(USUAL_EDGES * len(frame), np.float64)
    other_frame = others.frame
    first = wide(0)
    other_first = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        while other_first < len(other_frame) and other_frame[other_first] < frame[first]:
            other_first += 1
        shares_frame = other_first < len(other_frame) and other_frame[other_first] == frame[first]
        other_end = frame_end(other_frame, other_first) if shares_frame else other_first

        most_edges = starts[first] + (end - first) * (other_end - other_first)
        if most_edges > len(column):
            column = grown(column, most_edges)
            value = grown(value, most_edges)
        _add_frame(box, (first, end), others, (other_first, other_end), floor, Graph(starts, column, value))
        first = end
        other_first = other_end
    return Graph(starts, column[: starts[-1]], value[: starts[-1]])


@inner
def _add_frame(
    box: FloatArray,
    span: tuple[int, int],
    others: IndexedBoxes,
    other_span: tuple[int, int],
    floor: float,
    graph: Graph,
) -> None:
    edge = wide(graph.starts[span[0]])
    for row in range(span[0], span[1]):
        own = corners(box, row)
        near = others.lookup.found[: nearby(_must_reach(own, floor), other_span, others.lookup)]
        edge = add_overlaps(own, others.box, near, floor, graph, edge)
        graph.starts[row + 1] = edge


@inner
def _must_reach(box: Corners, floor: float) -> Corners:
    """The box with each side moved in to where another must reach, if it is to overlap the box by `floor`.

    The other covers at least that share of the box's area, and so of its width and of its height. Above a half the
    sides cross. `nearby` compares each side on its own, so it then finds the boxes that span them.
    """
    left, top, right, bottom = box
    share = max(floor - ROUNDING_MARGIN, 0.0)
    across = share * (right - left)
    down = share * (bottom - top)
    return left + across, top + down, right - across, bottom - down
