"""IDTP: the most frames of overlap that a one-to-one pairing of tracks and objects can collect."""

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray
from tracktune.core.assignment import assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, grouped
from tracktune.core.overlaps import Graph
from tracktune.metrics.counts import IDTP
from tracktune.metrics.sweep.output import Objects
from tracktune.metrics.sweep.pairs import Pairs

IDENTITY_IOU = 0.5


@inner
def _shared_frames(runs: Graph, present: BoolArray, frames: FloatArray) -> None:
    for pair in range(len(frames)):
        frames[pair] = 0.0
    for unit in range(len(present)):
        if present[unit]:
            for run in range(runs.starts[unit], runs.starts[unit + 1]):
                frames[runs.column[run]] += runs.value[run]


@kernel
def _frames_by_unit(pairs: Pairs, units: int) -> Graph:
    """For each unit, the pairs that its rows touch and on how many frames."""
    overlaps = pairs.overlaps
    run_pair, run_unit = np.empty(len(pairs.pair), np.int32), np.empty(len(pairs.pair), np.int32)
    run_frames, latest_run, runs = np.zeros(len(pairs.pair), np.float64), np.zeros(len(pairs.object), np.int32), 0
    for row, unit in enumerate(pairs.unit):
        for pair in pairs.pair[overlaps.starts[row] : overlaps.starts[row + 1]]:
            if runs == 0 or run_pair[latest_run[pair]] != pair or run_unit[latest_run[pair]] != unit:
                latest_run[pair], run_pair[runs], run_unit[runs] = runs, pair, unit
                runs += 1
            run_frames[latest_run[pair]] += 1.0
    order, starts = grouped(run_unit[:runs], units)
    column, value = np.empty(runs, np.int32), np.empty(runs, np.float64)
    for at, run in enumerate(order):
        column[at], value[at] = run_pair[run], run_frames[run]
    return Graph(starts, column, value)


@kernel
def count_identity(pairs: Pairs, present: BoolArray, objects: Objects, counts: FloatArray) -> None:
    tracks = counting(len(pairs.track_pairs) - 1)
    runs = _frames_by_unit(pairs, present.shape[1])
    shared = Graph(pairs.track_pairs, pairs.object, np.empty(len(pairs.object), np.float64))
    solver = new_solver(len(tracks), len(objects.boxes))
    for lane in range(len(present)):
        _shared_frames(runs, present[lane], shared.value)
        assign(tracks, shared, solver)
        for pair in solver.chosen:
            if pair != NONE:
                counts[lane, IDTP] += shared.value[pair]
