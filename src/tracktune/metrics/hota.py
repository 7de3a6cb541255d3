"""The HOTA counts of Luiten et al. (2021): for each alpha, the matches and the sum of their association scores.

The steps are TrackEval's, on sparse overlaps and for each lane:

1. A pair's *alignment* says how well its track and object agree over the whole sequence. Each frame adds the pair's
   overlap, as a share of all the overlaps of its two boxes. With that sum s, it is s / (boxes of both - s).
2. Each frame is matched for the greatest sum of alignment times overlap.
3. At each alpha, the matches that overlap by alpha or more count. A pair with m of them has the association score
   m / (boxes of both - m), which each of the m adds.

The matching does not depend on alpha. So each match is filed once, under the number of alphas that it reaches, and a
running sum from the highest alpha down gives every m.
"""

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
    """Working memory. The first two arrays hold for every lane, and the others for the lane in hand."""

    row_sum: FloatArray
    """(rows,) the sum of the output row's overlaps."""
    alphas_reached: IntArray
    """(edges,)"""
    rows: IntArray
    """The rows that the lane has, by track."""
    track_rows: IntArray
    """(tracks + 1,) where each track starts in `rows`."""
    truth_sum: FloatArray
    """(truth rows,) the sum of the truth row's overlaps with those rows."""
    alignment: FloatArray
    """(pairs,)"""
    weights: Graph
    """The overlaps, each times its pair's alignment."""
    solver: Solver
    matches: IntArray
    """(pairs, alphas + 1) the matches that reach exactly so many alphas. Column 0 is never read or cleared."""
    matched: BoolArray
    """(pairs,) whether the pair has any."""


@kernel
def count_hota(pairs: Pairs, present: BoolArray, objects: Objects, counts: FloatArray) -> None:
    """Add the HOTA counts to (lanes, count) `counts`. `pairs` has every overlap, and `present` is (lanes, units)."""
    overlaps = pairs.overlaps
    rows = len(pairs.unit)
    truth_rows = len(objects.of_row)
    work = Workspace(
        row_sum=np.zeros(rows, np.float64),
        alphas_reached=np.empty(len(overlaps.value), np.int32),
        rows=np.empty(rows, np.int32),
        track_rows=np.zeros(len(pairs.track_rows), np.int32),
        truth_sum=np.empty(truth_rows, np.float64),
        alignment=np.empty(len(pairs.object), np.float64),
        weights=Graph(overlaps.starts, overlaps.column, np.empty(len(overlaps.value), np.float64)),
        solver=new_solver(rows, truth_rows),
        matches=np.zeros((len(pairs.object), ALPHAS + 1), np.int32),
        matched=np.zeros(len(pairs.object), np.bool_),
    )
    _describe_edges(overlaps, work)
    for lane in range(len(present)):
        _count_lane(pairs, present[lane], objects, work, counts[lane])


@inner
def _describe_edges(overlaps: Graph, work: Workspace) -> None:
    for row in range(len(overlaps.starts) - 1):
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            overlap = overlaps.value[edge]
            work.row_sum[row] += overlap
            # The alphas are 1/20, 2/20, ... This guess is never too low, and the exact comparison corrects it.
            reached = min(int(overlap * (ALPHAS + 1) + 1e-9), ALPHAS)
            if reached > 0 and overlap < FLOORS[reached - 1]:
                reached -= 1
            work.alphas_reached[edge] = reached


@inner
def _count_lane(pairs: Pairs, present: BoolArray, objects: Objects, work: Workspace, counts: FloatArray) -> None:
    row_count = _list_rows(pairs, present, work)
    tracks = len(pairs.track_rows) - 1
    for track in range(tracks):
        if work.track_rows[track] < work.track_rows[track + 1]:
            _weigh_track(track, pairs, objects, work)
    # Step 2. Frames share no truth row, so one assignment over the sequence is one for each frame.
    assign(work.rows[:row_count], work.weights, work.solver)
    for track in range(tracks):
        if work.track_rows[track] < work.track_rows[track + 1]:
            _tally_track(track, pairs, objects, work, counts)


@inner
def _list_rows(pairs: Pairs, present: BoolArray, work: Workspace) -> int:
    """Fill `rows`, `track_rows` and `truth_sum` for a lane. Returns how many rows it has."""
    overlaps = pairs.overlaps
    for truth_row in range(len(work.truth_sum)):
        work.truth_sum[truth_row] = 0.0
    count = 0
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
    """Step 1 for one track's pairs, and from it the weights of the track's edges."""
    overlaps = pairs.overlaps
    rows = work.rows[work.track_rows[track] : work.track_rows[track + 1]]
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        work.alignment[pair] = 0.0
    for row in rows:
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            all_overlaps = work.row_sum[row] + work.truth_sum[overlaps.column[edge]] - overlaps.value[edge]
            share = overlaps.value[edge] / all_overlaps if all_overlaps > EPSILON else 0.0
            work.alignment[pairs.pair[edge]] += share
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        boxes = objects.boxes[pairs.object[pair]] + len(rows)
        work.alignment[pair] /= boxes - work.alignment[pair]
    for row in rows:
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            work.weights.value[edge] = work.alignment[pairs.pair[edge]] * overlaps.value[edge]


@inner
def _tally_track(track: int, pairs: Pairs, objects: Objects, work: Workspace, counts: FloatArray) -> None:
    """Step 3 for one track's pairs. It clears their matches for the next lane."""
    rows = work.rows[work.track_rows[track] : work.track_rows[track + 1]]
    for row in rows:
        edge = work.solver.chosen[row]
        if edge != NONE:
            work.matches[pairs.pair[edge], work.alphas_reached[edge]] += 1
            work.matched[pairs.pair[edge]] = True
    for pair in range(pairs.track_pairs[track], pairs.track_pairs[track + 1]):
        if work.matched[pair]:
            work.matched[pair] = False
            boxes = objects.boxes[pairs.object[pair]] + len(rows)
            matches = 0
            for alpha in range(ALPHAS - 1, -1, -1):
                matches += work.matches[pair, alpha + 1]
                work.matches[pair, alpha + 1] = 0
                counts[HOTA_TP + alpha] += matches
                counts[HOTA_ASSOCIATION + alpha] += matches * matches / (boxes - matches)
