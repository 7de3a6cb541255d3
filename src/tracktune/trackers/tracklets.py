"""Builds tracklets: frame-to-frame assignment on appearance and on overlap with a predicted box."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, wide
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, frame_end, grown, unset
from tracktune.core.overlaps import Corners, Graph, iou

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


@inner
def _padded(box: FloatArray, row: int, right: float, down: float, padding: float) -> Corners:
    left, top, width, height = box[row, 0] + right, box[row, 1] + down, box[row, 2], box[row, 3]
    return left - padding * width, top - padding * height, left + (1 + padding) * width, top + (1 + padding) * height


@inner
def _compare(
    running: IntArray, span: tuple[int, int], rows: Candidates, velocity: FloatArray, rule: Similarity, graph: Graph
) -> None:
    edges = 0
    for at, last in enumerate(running):
        predicted = _padded(rows.box, wide(last), velocity[last, 0], velocity[last, 1], rule.padding)
        for row in range(span[0], span[1]):
            motion = iou(predicted, _padded(rows.box, row, 0.0, 0.0, rule.padding))
            if motion > 0.0 and rows.group[row] == rows.group[last]:
                appearance = cosine(rows.features, rows.feature_row[last], rows.feature_row[row])
                if appearance + rule.motion_weight * motion >= rule.floor:
                    graph.column[edges], graph.value[edges] = row, appearance + rule.motion_weight * motion
                    edges += 1
        graph.starts[at + 1] = edges


@inner
def _has_rival(edge: int, count: int, graph: Graph, solver: Solver, margin: float) -> bool:
    """Whether a tracklet that was left without a detection fits this one nearly as well."""
    for at in range(count):
        if solver.chosen[at] == NONE:
            for other in range(graph.starts[at], graph.starts[at + 1]):
                if graph.column[other] == graph.column[edge] and graph.value[other] > graph.value[edge] - margin:
                    return True
    return False


@inner
def _continue(
    running: IntArray, graph: Graph, solver: Solver, box: FloatArray, margin: float, state: tuple[IntArray, FloatArray]
) -> None:
    track, velocity = state
    for at, last in enumerate(running):
        edge = solver.chosen[at]
        if edge == NONE or (margin > 0.0 and _has_rival(edge, len(running), graph, solver, margin)):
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
    first = count = tracks = wide(0)
    while first < size:
        end = frame_end(rows.frame, first)
        if count and rows.frame[running[0]] == rows.frame[first] - 1:
            if count * (end - first) > len(column):
                column, value = grown(column, count * (end - first)), grown(value, count * (end - first))
            graph = Graph(starts, column, value)
            _compare(running[:count], (first, end), rows, velocity, rule, graph)
            assign(places[:count], graph, solver)
            _continue(running[:count], graph, solver, rows.box, rule.margin, (track, velocity))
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
