"""The IOU tracker of Bochinski, Eiselein and Sikora (AVSS 2017)."""

from typing import Literal, NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, Image, IntArray, wide
from tracktune.core.assignment import PAIR_BONUS, Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, frame_end, unset
from tracktune.core.overlaps import ANY_OVERLAP, Graph, indexed, overlaps_with
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.params import Role, Stage, param, quantiles, steps
from tracktune.trackers.stages.keep import SIGMA_H_DOC, T_MIN_DOC, finished
from tracktune.trackers.stages.select import FrameSelector, SelectParams
from tracktune.trackers.stream import Detected, Footage, FrameTracks, Stream

Association = Literal["greedy", "hungarian"]
ASSOCIATION_DOC = "`greedy`: the oldest track chooses first. `hungarian`: most pairs, then the greatest overlap."
SIGMA_IOU_DOC = "Overlap needed to continue a track. Lower it for fast or small objects."


class IouParams(SelectParams):
    """The parameters of `iou`, named after the paper's symbols."""

    sigma_h: float = param(0.5, role=Role.SCORE_THRESHOLD, stage=Stage.KEEP, search=quantiles(10), doc=SIGMA_H_DOC)
    sigma_iou: float = param(0.5, gt=0, le=1, search=steps(0.05, 0.7, 0.05), doc=SIGMA_IOU_DOC)
    t_min: int = param(2, ge=1, stage=Stage.KEEP, search=[1, 2, 3, 4, 5, 7, 10, 15, 20, 30], doc=T_MIN_DOC)
    association: Association = param("greedy", doc=ASSOCIATION_DOC)


class Iou(Tracker):
    """A track takes a detection of the next frame that overlaps its last box, or ends. Any other starts a track."""

    Params = IouParams
    looks_ahead = False

    def link(self, selection: Selection, params: IouParams) -> Tracks:
        hungarian = params.association == "hungarian"
        track = _link(selection.frame, selection.successors, params.sigma_iou, hungarian)
        return finished(selection, track, online=self.online)

    def stream(self, params: IouParams, footage: Footage) -> Stream:
        return IouStream(params, footage)


class Running(NamedTuple):
    """The tracks that took a detection in the latest frame, oldest first. Each array has a row for each."""

    box: FloatArray
    category: IntArray
    best_score: FloatArray
    length: AnyArray
    identity: AnyArray
    """NONE until the track is shown."""


class IouStream(Stream):
    """`iou`, frame by frame. A track is shown, and gets its id, once it has reached `sigma_h` and `t_min`."""

    def __init__(self, params: IouParams, footage: Footage) -> None:
        self._params = params
        self._classes_apart = footage.classes_apart
        self._selector = FrameSelector(params, footage)
        self._running = _room_for(0)
        self._latest_id = 0

    def update(self, detected: Detected, image: Image | None, second: Detected | None) -> FrameTracks:
        params = self._params
        box = detected.boxes()
        score = detected.score
        category = detected.category if self._classes_apart else np.zeros(len(box), np.int32)
        chosen = self._selector.chosen(box, score, category)
        hungarian = params.association == "hungarian"
        self._running, place = _step(self._running, box, score, category, chosen, params.sigma_iou, hungarian)
        ids, rows, self._latest_id = _show(self._running, place, params.sigma_h, params.t_min, self._latest_id)
        return FrameTracks(ids=ids, xyxy=detected.xyxy.take(rows, axis=0), detection=rows)


@inner
def associate(running: IntArray, overlaps: Graph, sigma_iou: float, hungarian: bool, solver: Solver) -> None:
    """Pair running tracks with detections, and put each track's edge, or NONE, in `solver.chosen`.

    Args:
        running: (tracks,) their rows in `overlaps`, oldest track first.
        overlaps: From tracks to detections, with their IoU. The Hungarian method overwrites these tracks' values.
        sigma_iou: The IoU that a pair needs.
        hungarian: Whether to make as many pairs as possible, with the greatest total IoU. Otherwise each track in turn
            takes the free detection that it overlaps most, the first on a tie.
        solver: Working memory, in which none of the detections has an owner.
    """
    if hungarian:
        for row in running:
            for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
                overlap = overlaps.value[edge]
                overlaps.value[edge] = overlap + PAIR_BONUS if overlap >= sigma_iou else 0.0
        assign(running, overlaps, solver)
        return
    for row in running:
        best_edge = NONE
        best_iou = 0.0
        for edge in range(overlaps.starts[row], overlaps.starts[row + 1]):
            if overlaps.value[edge] > best_iou and solver.owner[overlaps.column[edge]] == NONE:
                best_edge = edge
                best_iou = overlaps.value[edge]
        if best_iou >= sigma_iou:
            solver.chosen[row] = best_edge
            solver.owner[overlaps.column[best_edge]] = row
        else:
            solver.chosen[row] = NONE


@inner
def _link_frames(
    frame: IntArray,
    successors: Graph,
    sigma_iou: float,
    hungarian: bool,
    solver: Solver,
    track: IntArray,
    running: IntArray,
) -> None:
    """Fill in `track`. `running` is working memory: the last row of each running track, oldest track first.

    An empty frame needs no step of its own: the rows before it have no successors, so their tracks end.
    """
    running_count = wide(0)
    track_count = wide(0)
    first = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        last_rows = running[:running_count]
        associate(last_rows, successors, sigma_iou, hungarian, solver)
        running_count = wide(0)
        for last in last_rows:  # the list is rewritten in place, never ahead of where it is read
            edge = solver.chosen[last]
            if edge != NONE:
                successor = successors.column[edge]
                track[successor] = track[last]
                running[running_count] = successor
                running_count += 1
        for row in range(first, end):
            if track[row] == NONE:
                track[row] = track_count
                track_count += 1
                running[running_count] = row
                running_count += 1
        first = end


@kernel
def _link(frame: IntArray, successors: Graph, sigma_iou: float, hungarian: bool) -> IntArray:
    """(rows,) each detection's track, numbered in the order of birth."""
    rows = len(frame)
    # Other settings share the overlaps, and the Hungarian method would overwrite them.
    value = successors.value.copy() if hungarian else successors.value
    overlaps = Graph(successors.starts, successors.column, value)
    track = unset(rows)
    running = np.empty(rows, np.int32)
    _link_frames(frame, overlaps, sigma_iou, hungarian, new_solver(rows, rows), track, running)
    return track


@kernel
def _room_for(tracks: int) -> Running:
    return Running(
        box=np.empty((tracks, 4), np.float64),
        category=np.empty(tracks, np.int32),
        best_score=np.empty(tracks, np.float64),
        length=np.empty(tracks, np.int64),
        identity=np.empty(tracks, np.int64),
    )


@kernel
def _step(
    before: Running,
    box: FloatArray,
    score: FloatArray,
    category: IntArray,
    chosen: BoolArray,
    sigma_iou: float,
    hungarian: bool,
) -> tuple[Running, IntArray]:
    """Link one frame's chosen detections. Returns the running tracks, and each detection's place in them, or NONE."""
    tracks = len(before.box)
    detections = indexed(np.zeros(len(box), np.int32), box)
    overlaps = overlaps_with(np.zeros(tracks, np.int32), before.box, detections, ANY_OVERLAP)
    for track in range(tracks):
        for edge in range(overlaps.starts[track], overlaps.starts[track + 1]):
            row = overlaps.column[edge]
            if not chosen[row] or category[row] != before.category[track]:
                overlaps.value[edge] = 0.0
    solver = new_solver(tracks, len(box))
    associate(counting(tracks), overlaps, sigma_iou, hungarian, solver)

    after = _room_for(wide(np.count_nonzero(chosen)))
    place = unset(len(box))
    count = 0
    for track in range(tracks):
        if solver.chosen[track] != NONE:
            row = overlaps.column[solver.chosen[track]]
            after.best_score[count] = max(before.best_score[track], score[row])
            after.length[count] = before.length[track] + 1
            after.identity[count] = before.identity[track]
            place[row] = count
            count += 1
    for row in range(len(box)):
        if not chosen[row]:
            continue
        if place[row] == NONE:
            after.best_score[count] = score[row]
            after.length[count] = 1
            after.identity[count] = NONE
            place[row] = count
            count += 1
        after.category[place[row]] = category[row]
        for side in range(4):
            after.box[place[row], side] = box[row, side]
    return after, place


@kernel
def _show(
    running: Running, place: IntArray, sigma_h: float, t_min: int, latest_id: int
) -> tuple[AnyArray, IntArray, int]:
    """The id and the detection of each track that is shown, and the latest id. New ids go by the detections' order."""
    ids = np.empty(len(place), np.int64)
    rows = np.empty(len(place), np.int32)
    count = 0
    for row, track in enumerate(place):
        if track == NONE or running.best_score[track] < sigma_h or running.length[track] < t_min:
            continue
        if running.identity[track] == NONE:
            latest_id += 1
            running.identity[track] = latest_id
        ids[count] = running.identity[track]
        rows[count] = row
        count += 1
    return ids[:count], rows[:count], latest_id
