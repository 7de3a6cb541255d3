"""Sparse overlaps between boxes."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import EPSILON, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, grown, largest_frame
from tracktune.core.nearby import BoxIndex, Corners, index_boxes, nearby

ANY_OVERLAP = float(np.finfo(np.float64).tiny)


class Graph(NamedTuple):
    """A sparse matrix. Row r has the edges starts[r]:starts[r + 1]."""

    starts: IntArray
    column: IntArray
    value: FloatArray


def stack(first: Graph, second: Graph) -> Graph:
    return Graph(
        np.concatenate([first.starts, second.starts[1:] + first.starts[-1]]),
        np.concatenate([first.column, second.column]),
        np.concatenate([first.value, second.value]),
    )


def edge_rows(graph: Graph) -> IntArray:
    """The row of each edge."""
    return np.repeat(np.arange(len(graph.starts) - 1, dtype=np.int32), np.diff(graph.starts))


@inner
def corners(boxes: FloatArray, row: int) -> Corners:
    left, top = boxes[row, 0], boxes[row, 1]
    return left, top, left + boxes[row, 2], top + boxes[row, 3]


@inner
def iou(a: Corners, b: Corners) -> float:
    """The order of the operations is the official evaluators', so that thresholds cut at the same bit."""
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    if min(width, height) <= 0.0:
        return 0.0
    shared = width * height
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
    return shared / union if union > EPSILON else 0.0


@inner
def add_overlaps(box: Corners, others: FloatArray, rows: IntArray, floor: float, graph: Graph, at: int) -> int:
    """Write the overlaps of a box with these rows of the others from edge `at` on, and return the next free edge."""
    for other in rows:
        overlap = iou(box, corners(others, wide(other)))
        if overlap >= floor:
            graph.column[at] = other
            graph.value[at] = overlap
            at += 1
    return at


@inner
def _add_frame(
    box: FloatArray,
    rows: tuple[int, int],
    others: tuple[FloatArray, BoxIndex],
    span: tuple[int, int],
    floor: float,
    graph: Graph,
) -> None:
    other_box, index = others
    for row in range(rows[0], rows[1]):
        own = corners(box, row)
        near = index.found[: nearby(own, span, index)]
        graph.starts[row + 1] = add_overlaps(own, other_box, near, floor, graph, wide(graph.starts[row]))


@kernel
def box_overlaps(frame: IntArray, box: FloatArray, other_frame: IntArray, other_box: FloatArray, floor: float) -> Graph:
    """For each box, the other boxes of the same frame that it overlaps by `floor` or more."""
    starts = np.zeros(len(frame) + 1, np.int32)
    column = np.empty(2 * len(frame), np.int32)
    value = np.empty(2 * len(frame), np.float64)
    first = other = wide(0)
    others = other_box, index_boxes(other_box, largest_frame(other_frame))
    while first < len(frame):
        end = frame_end(frame, first)
        while other < len(other_frame) and other_frame[other] < frame[first]:
            other += 1
        shares_frame = other < len(other_frame) and other_frame[other] == frame[first]
        other_end = frame_end(other_frame, other) if shares_frame else other
        most = starts[first] + (end - first) * (other_end - other)
        if most > len(column):
            column, value = grown(column, most), grown(value, most)
        _add_frame(box, (first, end), others, (other, other_end), floor, Graph(starts, column, value))
        first, other = end, other_end
    return Graph(starts, column[: starts[-1]], value[: starts[-1]])
