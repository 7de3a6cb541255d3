"""V-IOU's linking, as a state machine that can pause. docs/viou.md has a worked example.

The method is section 2 of Bochinski, Senst and Sikora, "Extending IOU Based Multi-Object Tracking by Visual
Information" (AVSS 2018). A track is in one of four states:

    detected  its last box is a detection            in `State.running`, with 0 steps
    followed  its last box is a visual one           in `State.running`, with 1 to ttl - 1 steps
    waiting   only a backward path can continue it   in `State.waiting`, with 1 to ttl steps
    ended     nothing can continue it                in neither list

Each frame has two passes. The forward pass matches the running tracks' last boxes to the frame's detections, as the
IOU tracker does. A track without a match takes a step along the forward path of its last detection:

    detected or followed -> detected   a detection matches
    detected or followed -> followed   none does, and the step succeeds
    detected or followed -> waiting    none does, and the step succeeds but is the ttl-th
    followed             -> waiting    none does, and the step fails
    detected             -> ended      none does, and the step fails, or ttl is 0

The backward pass takes each detection that is left over, in file order, back along its path for up to ttl steps:

    waiting -> detected   a step overlaps the track's visual box of the same frame by sigma_iou
    (new)   -> detected   no step does, so the detection starts a track
    waiting -> ended      its last visual box is more than ttl frames old

Pausing. Compiled code cannot call OpenCV. So where a step is not known yet, `_advance` returns the number of its path;
the caller computes the step and calls again. That gives the result of a run that never paused, because:

- The forward pass changes nothing until it has all its steps, so it can start again. FORWARD_DONE then keeps it from
  running twice.
- The backward pass skips the rows that have a track. For the others it changes nothing until it has decided, except
  to end the tracks that are out of reach, which doing twice does not alter.
"""

import numpy as np

from tracktune.core.arrays import NONE, wide
from tracktune.core.assignment import Solver, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, frame_end
from tracktune.core.nearby import Corners, index_boxes, nearby
from tracktune.core.overlaps import Graph, add_overlaps, corners, iou
from tracktune.trackers.iou import associate
from tracktune.trackers.viou.state import (
    BACKWARD,
    FIRST_ROW,
    FORWARD,
    FORWARD_DONE,
    FRAME,
    RUNNING_COUNT,
    TRACK_COUNT,
    WAITING_COUNT,
    Paths,
    Setting,
    State,
)


class Run:
    """One setting's progress through a sequence."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.state = State.at_start(len(setting.frame))

    @property
    def frame(self) -> int:
        """The frame on which the run is paused."""
        return int(self.state.progress[FRAME])

    def advance(self, paths: Paths) -> int:
        """Link as far as these paths allow. Returns the path whose next step is missing, or NONE at the end."""
        return _advance(self.setting, self.state, paths)


@inner
def _visual_box(paths: Paths, path: int, step: int) -> Corners:
    return corners(paths.boxes, paths.offset[path] + step - 1)


@inner
def _is_missing(paths: Paths, path: int, step: int) -> bool:
    """Whether a step has yet to be computed. One that is known to fail is not missing."""
    return bool(paths.known[path] < step and not paths.failed[path])


@inner
def _continue_track(state: State, last: int, row: int, forward_steps: int) -> None:
    """Make `row` the detection that follows `last` in its track."""
    state.track[row] = state.track[last]
    state.born[row] = state.born[last]
    state.previous[row] = last
    state.forward[row] = forward_steps


@kernel
def _measure_overlaps(setting: Setting, state: State, paths: Paths, first: int, end: int) -> Graph:
    """From each place in the running list to the rows first:end that overlap enough, which count from 0 here."""
    running = state.running[: state.progress[RUNNING_COUNT]]
    boxes = setting.box[first:end]
    index = index_boxes(boxes, len(boxes))
    most_edges = len(running) * len(boxes)
    overlaps = Graph(
        starts=np.zeros(len(running) + 1, np.int32),
        column=np.empty(most_edges, np.int32),
        value=np.empty(most_edges, np.float64),
    )
    for place, last in enumerate(running):
        path = 2 * setting.detection[last] + FORWARD
        steps = wide(state.steps[last])
        last_box = _visual_box(paths, path, steps) if steps else corners(setting.box, wide(last))
        near_count = nearby(last_box, (wide(0), len(boxes)), index)
        near = index.found[:near_count]
        first_edge = wide(overlaps.starts[place])
        overlaps.starts[place + 1] = add_overlaps(last_box, boxes, near, setting.sigma_iou, overlaps, first_edge)
    return overlaps


@inner
def _track_forward(setting: Setting, state: State, paths: Paths, first: int, overlaps: Graph, solver: Solver) -> int:
    """Move each running track on, by its match in `solver` or by a step. Returns a path to pause for, or NONE."""
    running = state.running[: state.progress[RUNNING_COUNT]]
    for place, last in enumerate(running):
        path = 2 * setting.detection[last] + FORWARD
        if solver.chosen[place] == NONE and setting.ttl > 0 and _is_missing(paths, path, state.steps[last] + 1):
            return int(path)

    still_running = 0
    for place, last in enumerate(running):  # the list is rewritten in place, never ahead of where it is read
        match = solver.chosen[place]
        if match != NONE:  # -> detected
            row = first + overlaps.column[match]
            _continue_track(state, last, row, wide(state.steps[last]))
            running[still_running] = row
            still_running += 1
            continue
        path = 2 * setting.detection[last] + FORWARD
        step_succeeds = setting.ttl > 0 and paths.known[path] > state.steps[last]
        if step_succeeds:
            state.steps[last] += 1
        if step_succeeds and state.steps[last] < setting.ttl:  # -> followed
            running[still_running] = last
            still_running += 1
        elif state.steps[last] > 0:  # -> waiting. Without a visual box no backward path could meet it, so it ends.
            state.waiting[state.progress[WAITING_COUNT]] = last
            state.progress[WAITING_COUNT] += 1
    state.progress[RUNNING_COUNT] = still_running
    return NONE


@inner
def _end_out_of_reach(setting: Setting, state: State) -> int:
    """End the waiting tracks that no backward path can meet. Returns the most steps back at which one can be met."""
    frame = state.progress[FRAME]
    still_waiting = 0
    most_steps = 0
    for last in state.waiting[: state.progress[WAITING_COUNT]]:
        last_visual_frame = setting.frame[last] + state.steps[last]
        if last_visual_frame >= frame - setting.ttl:
            state.waiting[still_waiting] = last
            still_waiting += 1
            gap = frame - setting.frame[last] - 1
            most_steps = max(most_steps, min(setting.ttl, gap))
    state.progress[WAITING_COUNT] = still_waiting
    return most_steps


@inner
def _longest_met(setting: Setting, state: State, paths: Paths, box: Corners, frame: int) -> int:
    """The place in the waiting list of the longest track whose visual box on this frame overlaps enough, or NONE.

    Visual boxes count towards the length. On a tie, the track that has waited longest wins.
    """
    best_place = NONE
    best_length = 0
    for place, last in enumerate(state.waiting[: state.progress[WAITING_COUNT]]):
        step = frame - setting.frame[last]
        length = setting.frame[last] + state.steps[last] - state.born[last] + 1
        if 1 <= step <= state.steps[last] and length > best_length:
            path = 2 * setting.detection[last] + FORWARD
            if iou(box, _visual_box(paths, path, step)) >= setting.sigma_iou:
                best_place = place
                best_length = length
    return best_place


@inner
def _add_to_running(state: State, row: int) -> None:
    """The list stays in the order of birth, so a track that has waited goes back to its old place."""
    place = state.progress[RUNNING_COUNT]
    while place > 0 and state.track[state.running[place - 1]] > state.track[row]:
        state.running[place] = state.running[place - 1]
        place -= 1
    state.running[place] = row
    state.progress[RUNNING_COUNT] += 1


@inner
def _track_backward(setting: Setting, state: State, paths: Paths, row: int) -> int:
    """Join an unmatched detection to a waiting track, or start a track. Returns a path to pause for, or NONE."""
    path = 2 * setting.detection[row] + BACKWARD
    most_steps = _end_out_of_reach(setting, state)  # 0 if nothing waits: no pixels are needed then
    for step in range(1, most_steps + 1):
        if _is_missing(paths, path, step):
            return int(path)
        if paths.known[path] < step:  # the visual tracker has lost the object
            break
        step_frame = setting.frame[row] - step
        met = _longest_met(setting, state, paths, _visual_box(paths, path, step), step_frame)
        if met != NONE:  # waiting -> detected
            last = state.waiting[met]
            _continue_track(state, last, row, step_frame - setting.frame[last])
            state.progress[WAITING_COUNT] -= 1
            for place in range(met, state.progress[WAITING_COUNT]):
                state.waiting[place] = state.waiting[place + 1]
            break
    if state.track[row] == NONE:  # (new) -> detected
        state.track[row] = state.progress[TRACK_COUNT]
        state.born[row] = setting.frame[row]
        state.progress[TRACK_COUNT] += 1
    _add_to_running(state, row)
    return NONE


@kernel
def _advance(setting: Setting, state: State, paths: Paths) -> int:
    """Run both passes on each frame, empty ones too, from where the state stands to the last detection."""
    progress = state.progress
    while progress[FIRST_ROW] < len(setting.frame):
        first = wide(progress[FIRST_ROW])
        has_detections = setting.frame[first] == progress[FRAME]
        end = frame_end(setting.frame, first) if has_detections else first

        running_count = wide(progress[RUNNING_COUNT])
        if running_count > 0 and not progress[FORWARD_DONE]:
            overlaps = _measure_overlaps(setting, state, paths, first, end)
            solver = new_solver(running_count, end - first)
            associate(counting(running_count), overlaps, setting.sigma_iou, setting.hungarian, solver)
            missing_path = _track_forward(setting, state, paths, first, overlaps, solver)
            if missing_path != NONE:
                return missing_path
        progress[FORWARD_DONE] = 1

        for row in range(first, end):
            if state.track[row] == NONE:
                missing_path = _track_backward(setting, state, paths, row)
                if missing_path != NONE:
                    return missing_path

        progress[FRAME] += 1
        progress[FIRST_ROW] = end
        progress[FORWARD_DONE] = 0
    return NONE
