"""IDTP of Ristani et al. (2016): the most frames of overlap in a one-to-one pairing of tracks and objects.

TrackEval looks for the pairing with the fewest IDFP + IDFN. That sum is all the boxes less twice IDTP, so it is the
greatest-weight matching in which a pair weighs its frames of overlap. Those frames are counted once for each unit, and
a lane adds up the counts of its units.
"""

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray
from tracktune.core.assignment import assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, grouped, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.counts import IDTP
from tracktune.metrics.sweep.output import Objects
from tracktune.metrics.sweep.pairs import Pairs

IDENTITY_IOU = 0.5
"""The overlap at which a frame counts for a pair."""


@kernel
def count_identity(pairs: Pairs, present: BoolArray, objects: Objects, counts: FloatArray) -> None:
    """Add IDTP to (lanes, count) `counts`. `pairs` has the overlaps that count, and `present` is (lanes, units)."""
    tracks = counting(len(pairs.track_pairs) - 1)
    by_unit = _frames_by_unit(pairs, present.shape[1])
    # Tracks by objects, so that its edges are the pairs.
    frames = Graph(starts=pairs.track_pairs, column=pairs.object, value=np.empty(len(pairs.object), np.float64))
    solver = new_solver(len(tracks), len(objects.boxes))
    for lane in range(len(present)):
        _add_up_units(by_unit, present[lane], frames.value)
        assign(tracks, frames, solver)
        for pair in solver.chosen:
            if pair != NONE:
                counts[lane, IDTP] += frames.value[pair]


@kernel
def _frames_by_unit(pairs: Pairs, units: int) -> Graph:
    """Units by pairs, with an edge for each *run*: the frames of one pair, for as long as their unit stays the same."""
    run_pair = np.empty(len(pairs.pair), np.int32)
    run_unit = np.empty(len(pairs.pair), np.int32)
    run_frames = np.zeros(len(pairs.pair), np.float64)
    latest_run = unset(len(pairs.object))
    runs = 0
    for row, unit in enumerate(pairs.unit):
        for pair in pairs.pair[pairs.overlaps.starts[row] : pairs.overlaps.starts[row + 1]]:
            if latest_run[pair] == NONE or run_unit[latest_run[pair]] != unit:
                latest_run[pair] = runs
                run_pair[runs] = pair
                run_unit[runs] = unit
                runs += 1
            run_frames[latest_run[pair]] += 1.0

    order, starts = grouped(run_unit[:runs], units)
    column = np.empty(runs, np.int32)
    value = np.empty(runs, np.float64)
    for edge, run in enumerate(order):
        column[edge] = run_pair[run]
        value[edge] = run_frames[run]
    return Graph(starts, column, value)


@inner
def _add_up_units(by_unit: Graph, present: BoolArray, frames: FloatArray) -> None:
    """Fill (pairs,) `frames` for one lane."""
    for pair in range(len(frames)):
        frames[pair] = 0.0
    for unit in range(len(present)):
        if present[unit]:
            for run in range(by_unit.starts[unit], by_unit.starts[unit + 1]):
                frames[by_unit.column[run]] += by_unit.value[run]
