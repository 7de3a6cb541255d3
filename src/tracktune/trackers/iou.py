"""The IOU tracker of Bochinski, Eiselein and Sikora (AVSS 2017)."""

from typing import Literal

import numpy as np

from tracktune.core.arrays import NONE, IntArray, wide
from tracktune.core.assignment import PAIR_BONUS, Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, unset
from tracktune.core.overlaps import Graph
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.params import Role, Stage, param, quantiles, steps
from tracktune.trackers.stages.keep import SIGMA_H_DOC, T_MIN_DOC, finished
from tracktune.trackers.stages.select import SelectParams

Association = Literal["greedy", "hungarian"]
ASSOCIATION_DOC = "`greedy`: the oldest track chooses first. `hungarian`: most pairs, then the greatest overlap."
SIGMA_IOU_DOC = "Overlap needed to continue a track. Lower it for fast or small objects."


class IouParams(SelectParams):
    sigma_h: float = param(0.5, role=Role.SCORE_THRESHOLD, stage=Stage.KEEP, search=quantiles(10), doc=SIGMA_H_DOC)
    sigma_iou: float = param(0.5, gt=0, le=1, search=steps(0.05, 0.7, 0.05), doc=SIGMA_IOU_DOC)
    t_min: int = param(2, ge=1, stage=Stage.KEEP, search=[1, 2, 3, 4, 5, 7, 10, 15, 20, 30], doc=T_MIN_DOC)
    association: Association = param("greedy", doc=ASSOCIATION_DOC)


class Iou(Tracker):
    Params = IouParams
    looks_ahead = False

    def link(self, selection: Selection, params: IouParams) -> Tracks:
        hungarian = params.association == "hungarian"
        return finished(selection, _link(selection.frame, selection.successors, params.sigma_iou, hungarian))


@inner
def associate(running: IntArray, overlaps: Graph, sigma_iou: float, hungarian: bool, solver: Solver) -> None:
    """Choose an edge for each running track, oldest first, into `solver.chosen`. Hungarian overwrites the overlaps."""
    if hungarian:
        for row in running:
            for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
                overlaps.value[edge] = overlaps.value[edge] + PAIR_BONUS if overlaps.value[edge] >= sigma_iou else 0.0
        assign(running, overlaps, solver)
        return
    for row in running:
        best, best_iou = NONE, 0.0
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            if overlaps.value[edge] > best_iou and solver.owner[overlaps.column[edge]] == NONE:
                best, best_iou = edge, overlaps.value[edge]
        solver.chosen[row] = best if best_iou >= sigma_iou else NONE
        if best_iou >= sigma_iou:
            solver.owner[overlaps.column[best]] = row


@inner
def _link_frames(
    frame: IntArray,
    successors: Graph,
    sigma_iou: float,
    hungarian: bool,
    solver: Solver,
    lists: tuple[IntArray, IntArray],
) -> None:
    track, running = lists
    first = count = tracks = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        associate(running[:count], successors, sigma_iou, hungarian, solver)
        continued = 0
        for last in running[:count]:
            if solver.chosen[last] != NONE:
                running[continued] = successors.column[solver.chosen[last]]
                track[running[continued]] = track[last]
                continued += 1
        count = continued
        for row in range(first, end):
            if track[row] == NONE:
                track[row], running[count] = tracks, row
                tracks, count = tracks + 1, count + 1
        first = end


@kernel
def _link(frame: IntArray, successors: Graph, sigma_iou: float, hungarian: bool) -> IntArray:
    """Each detection's track."""
    track, running = unset(len(frame)), np.empty(len(frame), np.int32)
    overlaps = Graph(successors.starts, successors.column, successors.value.copy() if hungarian else successors.value)
    _link_frames(frame, overlaps, sigma_iou, hungarian, new_solver(len(frame), len(frame)), (track, running))
    return track
