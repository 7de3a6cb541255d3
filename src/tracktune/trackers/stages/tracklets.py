"""Builds tracklets: frame-to-frame assignment on appearance and on overlap with a predicted box.

A tracklet has a detection on each of its frames, and ends on the first frame that gives it none. It is known by the
row of its last detection.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, wide
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, frame_end, grown, largest_frame, unset
from tracktune.core.nearby import BoxIndex, index_boxes, nearby
from tracktune.core.overlaps import Graph, corners, iou

VELOCITY_UPDATE = 0.3
"""The share of the latest step in a tracklet's velocity."""


class Candidates(NamedTuple):
    """The detections that tracklets are built from, in frame order."""

    frame: IntArray
    """(rows,)"""
    box: FloatArray
    """(rows, 4) left, top, width, height."""
    group: IntArray
    """(rows,) only candidates of one group are linked."""
    may_start: BoolArray
    """(rows,) whether the candidate starts a tracklet if it continues none."""
    features: AnyArray
    """(any, dimensions) float32 unit vectors; with no dimensions, appearance counts for nothing."""
    feature_row: IntArray
    """(rows,) each candidate's row in `features`."""


class Similarity(NamedTuple):
    """When a candidate continues a tracklet. Their similarity is appearance + motion_weight * overlap."""

    motion_weight: float
    floor: float
    """The least similarity that links."""
    padding: float
    """The share of its size that is added to each side of a box before overlaps are taken."""
    margin: float
    """A link is not made if a rival for its detection comes this close to its similarity."""


class _Motion(NamedTuple):
    """What it takes to predict a tracklet's next box, and to find the candidates that overlap that."""

    padded: FloatArray
    """(rows, 4) the boxes with their padding."""
    box_index: BoxIndex
    """Of the padded boxes."""
    velocity: FloatArray
    """(rows, 2) of the row's tracklet when it got there, in pixels a frame."""


def no_features() -> AnyArray:
    """`Candidates.features` for linking on motion alone. It has no dimensions, so no row of it is ever read."""
    return np.empty((1, 0), np.float32)


@inner
def cosine(features: AnyArray, first: int, second: int) -> float:
    """The dot product of two rows of `features`, whose number of dimensions must be a multiple of 4."""
    # Four sums, so that an addition need not wait for the one before.
    sum_0 = 0.0
    sum_1 = 0.0
    sum_2 = 0.0
    sum_3 = 0.0
    for dimension in range(0, features.shape[1], 4):
        sum_0 += features[first, dimension] * features[second, dimension]
        sum_1 += features[first, dimension + 1] * features[second, dimension + 1]
        sum_2 += features[first, dimension + 2] * features[second, dimension + 2]
        sum_3 += features[first, dimension + 3] * features[second, dimension + 3]
    return sum_0 + sum_1 + sum_2 + sum_3


@inner
def centre_step(box: FloatArray, last: int, row: int, axis: int) -> float:
    """How far the centre moves from box `last` to box `row`: rightwards on axis 0, downwards on axis 1."""
    corner_step = box[row, axis] - box[last, axis]
    growth = box[row, axis + 2] - box[last, axis + 2]
    return float(corner_step + growth / 2)


@kernel
def _padded(box: FloatArray, padding: float) -> FloatArray:
    padded = np.empty((len(box), 4), np.float64)
    for row in range(len(box)):
        for axis in range(2):
            size = box[row, axis + 2]
            padded[row, axis] = box[row, axis] - padding * size
            padded[row, axis + 2] = (1 + 2 * padding) * size
    return padded


@inner
def _compare(
    running: IntArray, span: tuple[int, int], candidates: Candidates, motion: _Motion, rule: Similarity, graph: Graph
) -> None:
    """Fill the graph: from each place in `running` to the rows in `span` that are similar enough to continue it."""
    edge = 0
    for place, last in enumerate(running):
        left, top, right, bottom = corners(motion.padded, wide(last))
        step_x = motion.velocity[last, 0]
        step_y = motion.velocity[last, 1]
        predicted = (left + step_x, top + step_y, right + step_x, bottom + step_y)
        near_count = nearby(predicted, span, motion.box_index)
        for row in motion.box_index.found[:near_count]:
            overlap = iou(predicted, corners(motion.padded, wide(row)))
            if overlap > 0.0 and candidates.group[row] == candidates.group[last]:
                appearance = cosine(candidates.features, candidates.feature_row[last], candidates.feature_row[row])
                similarity = appearance + rule.motion_weight * overlap
                if similarity >= rule.floor:
                    graph.column[edge] = row
                    graph.value[edge] = similarity
                    edge += 1
        graph.starts[place + 1] = edge


@inner
def _cut_contested(running_count: int, graph: Graph, solver: Solver, margin: float, rival: FloatArray) -> None:
    """Undo each match that a tracklet which was left without one comes within `margin` of.

    `rival` is working memory: (rows,) the best similarity of such a tracklet, 0 so far for this frame's rows.
    """
    for place in range(running_count):
        if solver.chosen[place] == NONE:
            for edge in range(graph.starts[place], graph.starts[place + 1]):
                row = graph.column[edge]
                rival[row] = max(rival[row], graph.value[edge])
    for place in range(running_count):
        match = solver.chosen[place]
        if match != NONE and rival[graph.column[match]] > max(graph.value[match] - margin, 0.0):
            solver.chosen[place] = NONE


@inner
def _extend(
    running: IntArray, graph: Graph, solver: Solver, box: FloatArray, tracklet: IntArray, velocity: FloatArray
) -> None:
    """Give each matched row the tracklet that it continues, and that tracklet's new velocity."""
    for place, last in enumerate(running):
        match = solver.chosen[place]
        if match == NONE:
            continue
        row = graph.column[match]
        tracklet[row] = tracklet[last]
        for axis in range(2):
            step = centre_step(box, wide(last), wide(row), axis)
            velocity[row, axis] = velocity[last, axis] + VELOCITY_UPDATE * (step - velocity[last, axis])


@kernel
def build_tracklets(candidates: Candidates, rule: Similarity) -> IntArray:
    """(rows,) each candidate's tracklet, numbered in the order of birth, or NONE.

    On each frame, the running tracklets and the candidates are matched for the greatest total similarity.
    """
    frame = candidates.frame
    rows = len(frame)
    tracklet = unset(rows)
    tracklet_count = wide(0)
    running = np.empty(rows, np.int32)  # the rows of the latest frame that are in a tracklet
    running_count = wide(0)
    padded = _padded(candidates.box, rule.padding)
    motion = _Motion(
        padded=padded, box_index=index_boxes(padded, largest_frame(frame)), velocity=np.zeros((rows, 2), np.float64)
    )

    # Working memory for the matching of one frame.
    starts = np.zeros(rows + 1, np.int32)
    column = np.empty(1024, np.int32)
    value = np.empty(1024, np.float64)
    solver = new_solver(rows, rows)
    places = counting(rows)
    rival = np.zeros(rows, np.float64)

    first = wide(0)
    while first < rows:
        end = frame_end(frame, first)
        if running_count and frame[running[0]] == frame[first] - 1:  # an empty frame ends every tracklet
            most_edges = running_count * (end - first)
            if most_edges > len(column):
                column = grown(column, most_edges)
                value = grown(value, most_edges)
            graph = Graph(starts, column, value)
            _compare(running[:running_count], (first, end), candidates, motion, rule, graph)
            assign(places[:running_count], graph, solver)
            if rule.margin > 0.0:
                _cut_contested(running_count, graph, solver, rule.margin, rival)
            _extend(running[:running_count], graph, solver, candidates.box, tracklet, motion.velocity)
        running_count = wide(0)
        for row in range(first, end):
            if tracklet[row] == NONE and candidates.may_start[row]:
                tracklet[row] = tracklet_count
                tracklet_count += 1
            if tracklet[row] != NONE:
                running[running_count] = row
                running_count += 1
        first = end
    return tracklet
