"""V-IOU's linking. Compiled code cannot call OpenCV, so it stops where a visual step is missing and resumes there."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, IntArray, wide
from tracktune.core.assignment import Solver, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, frame_end
from tracktune.core.nearby import Corners, index_boxes, nearby
from tracktune.core.overlaps import Graph, add_overlaps, corners, iou
from tracktune.trackers.base import Selection
from tracktune.trackers.iou import associate

FORWARD, BACKWARD = 0, 1
FRAME, FIRST_ROW, ASSOCIATED, RUNNING, WAITING, TRACKS = range(6)


class Paths(NamedTuple):
    """Path 2 * detection + direction is the visual tracker's boxes from that detection, one for each step."""

    known: IntArray
    """Steps computed so far."""
    failed: BoolArray
    """Whether the step after those failed."""
    offset: IntArray
    boxes: FloatArray


class Setting(NamedTuple):
    frame: IntArray
    box: FloatArray
    detection: IntArray
    sigma_iou: float
    hungarian: bool
    ttl: int


class State(NamedTuple):
    """Tracks are known by the row of their latest detection."""

    cursor: IntArray
    track: IntArray
    previous: IntArray
    """The track's detection before this one."""
    forward: IntArray
    """How many of the boxes between the two come from tracking forwards."""
    steps: IntArray
    """Visual boxes since this detection."""
    born: IntArray
    """The frame on which the track began."""
    running: IntArray
    """Oldest first."""
    waiting: IntArray


class Run:
    """One setting's progress through a sequence."""

    def __init__(self, selection: Selection, sigma_iou: float, hungarian: bool, ttl: int) -> None:
        self.setting = Setting(selection.frame, selection.box, selection.index, sigma_iou, hungarian, ttl)
        track, previous, forward, steps, born, running, waiting = np.empty((7, len(selection)), np.int32)
        track[:], previous[:], steps[:] = NONE, NONE, 0
        self.state = State(np.zeros(6, np.int32), track, previous, forward, steps, born, running, waiting)

    @property
    def frame(self) -> int:
        return int(self.state.cursor[FRAME])

    def advance(self, paths: Paths) -> int:
        """Link on, and return the path whose next step is missing, or NONE at the end."""
        return _advance(self.setting, self.state, paths)


@inner
def _visual_box(paths: Paths, path: int, step: int) -> Corners:
    return corners(paths.boxes, paths.offset[path] + step - 1)


@inner
def _is_missing(paths: Paths, path: int, step: int) -> bool:
    return bool(paths.known[path] < step and not paths.failed[path])


@inner
def _extend(state: State, last: int, row: int, forward: int) -> None:
    state.track[row], state.born[row] = state.track[last], state.born[last]
    state.previous[row], state.forward[row] = last, forward


@kernel
def _measure(setting: Setting, state: State, paths: Paths, span: tuple[int, int], overlaps: Graph) -> None:
    """Overlaps of the running tracks' last boxes with the frame's detections, which count from 0 here."""
    boxes = setting.box[span[0] : span[1]]
    whole, index = (wide(0), len(boxes)), index_boxes(boxes, len(boxes))
    for at, last in enumerate(state.running[: state.cursor[RUNNING]]):
        path, step = 2 * setting.detection[last] + FORWARD, wide(state.steps[last])
        box = _visual_box(paths, path, step) if step else corners(setting.box, wide(last))
        near = index.found[: nearby(box, whole, index)]
        overlaps.starts[at + 1] = add_overlaps(box, boxes, near, setting.sigma_iou, overlaps, wide(overlaps.starts[at]))


@inner
def _track_forward(setting: Setting, state: State, paths: Paths, first: int, overlaps: Graph, solver: Solver) -> int:
    running = state.running[: state.cursor[RUNNING]]
    # Nothing changes until every step is at hand, so that the frame can simply start again.
    for at, last in enumerate(running):
        path = 2 * setting.detection[last] + FORWARD
        if solver.chosen[at] == NONE and setting.ttl and _is_missing(paths, path, state.steps[last] + 1):
            return int(path)
    count = 0
    for at, last in enumerate(running):
        if solver.chosen[at] != NONE:
            running[count] = first + overlaps.column[solver.chosen[at]]
            _extend(state, last, wide(running[count]), wide(state.steps[last]))
            count += 1
            continue
        followed = setting.ttl > 0 and paths.known[2 * setting.detection[last] + FORWARD] > state.steps[last]
        state.steps[last] += followed
        if followed and state.steps[last] < setting.ttl:
            running[count] = last
            count += 1
        elif state.steps[last]:
            state.waiting[state.cursor[WAITING]] = last
            state.cursor[WAITING] += 1
    state.cursor[RUNNING] = count
    return NONE


@inner
def _drop_out_of_reach(setting: Setting, state: State) -> int:
    """Forget the waiting tracks that no backward path can meet, and return how many steps back one can be met."""
    frame, count, reach = state.cursor[FRAME], 0, 0
    for last in state.waiting[: state.cursor[WAITING]]:
        if setting.frame[last] + state.steps[last] >= frame - setting.ttl:
            state.waiting[count] = last
            count += 1
            reach = max(reach, min(setting.ttl, frame - setting.frame[last] - 1))
    state.cursor[WAITING] = count
    return reach


@inner
def _longest_met(setting: Setting, state: State, paths: Paths, box: Corners, frame: int) -> int:
    """The place in the waiting list of the longest track whose visual box on this frame overlaps enough."""
    best, longest = NONE, 0
    for at, last in enumerate(state.waiting[: state.cursor[WAITING]]):
        step, length = frame - setting.frame[last], setting.frame[last] + state.steps[last] - state.born[last] + 1
        if 1 <= step <= state.steps[last] and length > longest:
            overlap = iou(box, _visual_box(paths, 2 * setting.detection[last] + FORWARD, step))
            if overlap >= setting.sigma_iou:
                best, longest = at, length
    return best


@inner
def _track_backward(setting: Setting, state: State, paths: Paths, row: int) -> int:
    """Merge an unmatched detection with a waiting track, or start a track from it."""
    path, frame = 2 * setting.detection[row] + BACKWARD, setting.frame[row]
    for step in range(1, _drop_out_of_reach(setting, state) + 1):
        if _is_missing(paths, path, step):
            return int(path)
        if paths.known[path] < step:
            break
        met = _longest_met(setting, state, paths, _visual_box(paths, path, step), frame - step)
        if met != NONE:
            last = state.waiting[met]
            _extend(state, last, row, frame - step - setting.frame[last])
            state.cursor[WAITING] -= 1
            for at in range(met, state.cursor[WAITING]):
                state.waiting[at] = state.waiting[at + 1]
            break
    if state.track[row] == NONE:
        state.track[row], state.born[row] = state.cursor[TRACKS], frame
        state.cursor[TRACKS] += 1
    at = state.cursor[RUNNING]
    while at > 0 and state.track[state.running[at - 1]] > state.track[row]:
        state.running[at] = state.running[at - 1]
        at -= 1
    state.running[at] = row
    state.cursor[RUNNING] += 1
    return NONE


@kernel
def _advance(setting: Setting, state: State, paths: Paths) -> int:
    cursor = state.cursor
    while cursor[FIRST_ROW] < len(setting.frame):
        first = wide(cursor[FIRST_ROW])
        end = frame_end(setting.frame, first) if setting.frame[first] == cursor[FRAME] else first
        if not cursor[ASSOCIATED] and cursor[RUNNING]:
            running, edges = wide(cursor[RUNNING]), cursor[RUNNING] * (end - first)
            overlaps = Graph(np.zeros(running + 1, np.int32), np.empty(edges, np.int32), np.empty(edges, np.float64))
            solver = new_solver(running, end - first)
            _measure(setting, state, paths, (first, end), overlaps)
            associate(counting(running), overlaps, setting.sigma_iou, setting.hungarian, solver)
            missing = _track_forward(setting, state, paths, first, overlaps, solver)
            if missing != NONE:
                return missing
        cursor[ASSOCIATED] = True
        for row in range(first, end):
            missing = _track_backward(setting, state, paths, row) if state.track[row] == NONE else NONE
            if missing != NONE:
                return missing
        cursor[FRAME], cursor[FIRST_ROW], cursor[ASSOCIATED] = cursor[FRAME] + 1, end, False
    return NONE
