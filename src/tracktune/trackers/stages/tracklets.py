"""Builds tracklets: frame-to-frame assignment on appearance and on overlap with a predicted box."""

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
    frame: IntArray
    box: FloatArray
    group: IntArray
    """Only candidates of one group are linked."""
    may_start: BoolArray
    features: AnyArray
    """(any, dimensions) float32 unit vectors; with no dimensions, appearance counts for nothing."""
    feature_row: IntArray


class Similarity(NamedTuple):
    motion_weight: float
    floor: float
    """The least appearance + motion_weight * motion that links."""
    padding: float
    """The share of its size that is added to each side of a box before overlaps are taken."""
    margin: float
    """A link is not made if a rival for its detection comes this close to its similarity."""


@inner
def cosine(features: AnyArray, first: int, second: int) -> float:
    a = b = c = d = 0.0
    for at in range(0, features.shape[1], 4):  # four sums at once; embeddings are padded to fit
        a += features[first, at] * features[second, at]
        b += features[first, at + 1] * features[second, at + 1]
        c += features[first, at + 2] * features[second, at + 2]
        d += features[first, at + 3] * features[second, at + 3]
    return a + b + c + d


class Motion(NamedTuple):
    padded: FloatArray
    lookup: BoxIndex
    velocity: FloatArray


@kernel
def _padded(box: FloatArray, padding: float) -> FloatArray:
    padded = np.empty((len(box), 4), np.float64)
    for row in range(len(box)):
        for axis in range(2):
            padded[row, axis] = box[row, axis] - padding * box[row, axis + 2]
            padded[row, axis + 2] = (1 + 2 * padding) * box[row, axis + 2]
    return padded


@inner
def _compare(
    running: IntArray, span: tuple[int, int], rows: Candidates, motion: Motion, rule: Similarity, graph: Graph
) -> None:
    edges = 0
    for at, last in enumerate(running):
        box, right, down = corners(motion.padded, wide(last)), motion.velocity[last, 0], motion.velocity[last, 1]
        predicted = (box[0] + right, box[1] + down, box[2] + right, box[3] + down)
        for row in motion.lookup.found[: nearby(predicted, span, motion.lookup)]:
            overlap = iou(predicted, corners(motion.padded, wide(row)))
            if overlap > 0.0 and rows.group[row] == rows.group[last]:
                appearance = cosine(rows.features, rows.feature_row[last], rows.feature_row[row])
                if appearance + rule.motion_weight * overlap >= rule.floor:
                    graph.column[edges], graph.value[edges] = row, appearance + rule.motion_weight * overlap
                    edges += 1
        graph.starts[at + 1] = edges


@inner
def _note_rivals(count: int, graph: Graph, solver: Solver, rival: FloatArray) -> None:
    """For each detection, the best similarity of the tracklets that were left without one."""
    for at in range(count):
        if solver.chosen[at] == NONE:
            for edge in range(graph.starts[at], graph.starts[at + 1]):
                rival[graph.column[edge]] = max(rival[graph.column[edge]], graph.value[edge])


@inner
def _continue(
    running: IntArray,
    graph: Graph,
    solver: Solver,
    box: FloatArray,
    margin: float,
    state: tuple[IntArray, FloatArray, FloatArray],
) -> None:
    track, velocity, rival = state
    if margin > 0.0:
        _note_rivals(len(running), graph, solver, rival)
    for at, last in enumerate(running):
        edge = solver.chosen[at]
        if edge == NONE or rival[graph.column[edge]] > max(graph.value[edge] - margin, 0.0):
            continue
        row = graph.column[edge]
        track[row] = track[last]
        for axis in range(2):
            step = box[row, axis] - box[last, axis] + (box[row, axis + 2] - box[last, axis + 2]) / 2
            velocity[row, axis] = velocity[last, axis] + VELOCITY_UPDATE * (step - velocity[last, axis])


@kernel
def build_tracklets(rows: Candidates, rule: Similarity) -> IntArray:
    """Each candidate's tracklet, numbered in the order of birth, or NONE."""
    size = len(rows.frame)
    track, velocity, running = unset(size), np.zeros((size, 2), np.float64), np.empty(size, np.int32)
    starts, column, value = np.zeros(size + 1, np.int32), np.empty(1024, np.int32), np.empty(1024, np.float64)
    solver, places = new_solver(size, size), counting(size)
    padded, rival = _padded(rows.box, rule.padding), np.zeros(size, np.float64)
    motion = Motion(padded, index_boxes(padded, largest_frame(rows.frame)), velocity)
    first = count = tracks = wide(0)
    while first < size:
        end = frame_end(rows.frame, first)
        if count and rows.frame[running[0]] == rows.frame[first] - 1:
            if count * (end - first) > len(column):
                column, value = grown(column, count * (end - first)), grown(value, count * (end - first))
            graph = Graph(starts, column, value)
            _compare(running[:count], (first, end), rows, motion, rule, graph)
            assign(places[:count], graph, solver)
            _continue(running[:count], graph, solver, rows.box, rule.margin, (track, velocity, rival))
        count = wide(0)
        for row in range(first, end):
            if track[row] == NONE and rows.may_start[row]:
                track[row] = tracks
                tracks += 1
            if track[row] != NONE:
                running[count] = row
                count += 1
        first = end
    return track
