"""The HOTA counts of Luiten et al. (2021): for each alpha, the matches and the sum of their association scores."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import EPSILON, NONE, BoolArray, FloatArray, IntArray
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.overlaps import Graph
from tracktune.metrics.counts import HOTA_ALPHAS, HOTA_ASSOCIATION, HOTA_TP
from tracktune.metrics.sweep.output import Objects
from tracktune.metrics.sweep.pairs import Pairs

ALPHAS = len(HOTA_ALPHAS)
FLOORS = HOTA_ALPHAS - EPSILON


class Workspace(NamedTuple):
    rows: IntArray
    """The rows present in this lane, by track."""
    track_rows: IntArray
    """(tracks + 1,) where each track starts in `rows`."""
    row_sum: FloatArray
    truth_sum: FloatArray
    alignment: FloatArray
    """(pairs,)"""
    weights: Graph
    solver: Solver
    level: IntArray
    """(edges,) how many alphas the overlap reaches."""
    matches: IntArray
    """(pairs, alphas + 1) the pair's matches at each level; zero between lanes."""
    matched: BoolArray


@inner
def _list_rows(pairs: Pairs, present: BoolArray, work: Workspace) -> int:
    overlaps, count = pairs.overlaps, 0
    for truth_row in range(len(work.truth_sum)):
        work.truth_sum[truth_row] = 0.0
    for track in range(len(pairs.track_rows) - 1):
        for row in range(pairs.track_rows[track], pairs.track_rows[track + 1]):
            if present[pairs.unit[row]]:
                work.rows[count] = row
                count += 1
                for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
                    work.truth_sum[overlaps.column[edge]] += overlaps.value[edge]
        work.track_rows[track + 1] = count
    return count


@inner
def _weigh_track(track: int, pairs: Pairs, objects: Objects, work: Workspace) -> None:
    """Weigh each overlap by how well its track and object align over the whole sequence."""
    overlaps, rows = pairs.overlaps, work.rows[work.track_rows[track] : work.track_rows[track + 1]]
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        work.alignment[pair] = 0.0
    for row in rows:
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            rivals = work.row_sum[row] + work.truth_sum[overlaps.column[edge]] - overlaps.value[edge]
            work.alignment[pairs.pair[edge]] += overlaps.value[edge] / rivals if rivals > EPSILON else 0.0
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        work.alignment[pair] /= objects.boxes[pairs.object[pair]] + len(rows) - work.alignment[pair]
    for row in rows:
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            work.weights.value[edge] = work.alignment[pairs.pair[edge]] * overlaps.value[edge]


@inner
def _tally_track(track: int, pairs: Pairs, objects: Objects, work: Workspace, counts: FloatArray) -> None:
    rows = work.rows[work.track_rows[track] : work.track_rows[track + 1]]
    for row in rows:
        edge = work.solver.chosen[row]
        if edge != NONE:
            work.matches[pairs.pair[edge], work.level[edge]] += 1
            work.matched[pairs.pair[edge]] = True
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        if work.matched[pair]:
            work.matched[pair] = False
            boxes, matches = objects.boxes[pairs.object[pair]] + len(rows), 0
            for alpha in range(ALPHAS - 1, -1, -1):
                matches += work.matches[pair, alpha + 1]
                work.matches[pair, alpha + 1] = 0
                counts[HOTA_TP + alpha] += matches
                counts[HOTA_ASSOCIATION + alpha] += matches * matches / (boxes - matches)


@inner
def _describe_edges(overlaps: Graph, work: Workspace) -> None:
    for row in range(len(overlaps.starts) - 1):
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            work.row_sum[row] += overlaps.value[edge]
            level = min(int(overlaps.value[edge] * (ALPHAS + 1) + 1e-9), ALPHAS)
            work.level[edge] = level - (level > 0 and overlaps.value[edge] < FLOORS[level - 1])


@inner
def _count_lane(pairs: Pairs, present: BoolArray, objects: Objects, work: Workspace, counts: FloatArray) -> None:
    count, tracks = _list_rows(pairs, present, work), len(pairs.track_rows) - 1
    for track in range(tracks):
        if work.track_rows[track] < work.track_rows[track + 1]:
            _weigh_track(track, pairs, objects, work)
    # Frames share no truth row, so one assignment over the sequence is one for each frame.
    assign(work.rows[:count], work.weights, work.solver)
    for track in range(tracks):
        if work.track_rows[track] < work.track_rows[track + 1]:
            _tally_track(track, pairs, objects, work, counts)


@kernel
def count_hota(pairs: Pairs, present: BoolArray, objects: Objects, counts: FloatArray) -> None:
    overlaps, rows, truth_rows = pairs.overlaps, len(pairs.unit), len(objects.of_row)
    work = Workspace(
        np.empty(rows, np.int32),
        np.zeros(len(pairs.track_rows), np.int32),
        np.zeros(rows, np.float64),
        np.empty(truth_rows, np.float64),
        np.empty(len(pairs.object), np.float64),
        Graph(overlaps.starts, overlaps.column, np.empty(len(overlaps.value), np.float64)),
        new_solver(rows, truth_rows),
        np.empty(len(overlaps.value), np.int32),
        np.zeros((len(pairs.object), ALPHAS + 1), np.int32),
        np.zeros(len(pairs.object), np.bool_),
    )
    _describe_edges(overlaps, work)
    for lane in range(len(present)):
        _count_lane(pairs, present[lane], objects, work, counts[lane])
