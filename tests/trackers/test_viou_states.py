"""V-IOU's state machine, without pixels: the worked example is read from the table of docs/viou.md."""

import re
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.scenes import REPOSITORY
from tracktune.core.arrays import NONE, floats, ints
from tracktune.trackers.viou.linking import Run
from tracktune.trackers.viou.state import BACKWARD, FORWARD, RUNNING_COUNT, WAITING_COUNT, Paths, Setting

TTL = 2
SIZE = (40, 60)
SPEED = 2
FAR_AWAY = (500, 500)


class Line(NamedTuple):
    """A line of the table. Its frame is counted from 0, as a run does."""

    frame: int
    detection: tuple
    pauses: list
    state: str
    output: tuple


def numbers(cell):
    return tuple(int(number) for number in re.findall(r"\d+", cell))


@pytest.fixture(scope="module")
def table():
    lines = []
    for text in re.findall(r"^\|( \d+ \|.*)\|$", (REPOSITORY / "docs/viou.md").read_text(), re.MULTILINE):
        frame, detection, pauses, state, output = (cell.strip() for cell in text.split("|"))
        lines.append(Line(int(frame) - 1, numbers(detection), re.findall(r"\w+ \d+", pauses), state, numbers(output)))
    assert len(lines) == 5
    return lines


@pytest.fixture
def detections(table):
    return [(line.frame, line.detection) for line in table if line.detection]


def new_run(detections):
    setting = Setting(
        frame=ints([frame for frame, _ in detections]),
        box=floats([(*corner, *SIZE) for _, corner in detections]),
        detection=ints(range(len(detections))),
        sigma_iou=0.5,
        hungarian=True,
        ttl=TTL,
    )
    return Run(setting)


def finish(run, fails_at=None):
    """Stand in for a perfect visual tracker. Returns the paths, and each pause's frame and step."""
    count = len(run.setting.frame)
    paths = Paths.unknown(count)._replace(offset=ints(TTL * np.arange(2 * count)), boxes=np.zeros((2 * count * TTL, 4)))
    pauses = []
    while (path := run.advance(paths)) != NONE:
        detection, direction = divmod(path, 2)
        step = paths.known[path] + 1
        name = f"{'forward' if direction == FORWARD else 'backward'} {step}"
        pauses.append((run.frame, name))
        if name == fails_at:
            paths.failed[path] = True
            continue
        shift = SPEED * step if direction == FORWARD else -SPEED * step
        paths.boxes[paths.offset[path] + step - 1] = run.setting.box[detection] + (shift, 0, 0, 0)
        paths.known[path] = step
    return paths, pauses


def state_after(frame, detections, fails_at=None):
    """That of the first track. A run stops with its last detection, so one of another object marks the frame."""
    run = new_run([*(detection for detection in detections if detection[0] <= frame), (frame, FAR_AWAY)])
    finish(run, fails_at)
    state = run.state
    last = np.flatnonzero(state.track == 0)[-1]
    if last in state.running[: state.progress[RUNNING_COUNT]]:
        return "followed" if state.steps[last] else "detected"
    return "waiting" if last in state.waiting[: state.progress[WAITING_COUNT]] else "ended"


def test_the_run_pauses_where_the_table_says(table, detections):
    _, pauses = finish(new_run(detections))
    assert pauses == [(line.frame, name) for line in table for name in line.pauses]


def test_the_track_goes_through_the_states_of_the_table(table, detections):
    assert [state_after(line.frame, detections) for line in table] == [line.state for line in table]


def test_the_gap_has_the_boxes_of_the_table(table, detections):
    run = new_run(detections)
    paths, _ = finish(run)
    assert run.state.previous.tolist() == [NONE, 0]
    gap = table[1:-1]
    forward_steps = run.state.forward[1]
    forward = paths.boxes[paths.offset[2 * 0 + FORWARD] :][:forward_steps]
    backward = paths.boxes[paths.offset[2 * 1 + BACKWARD] :][: len(gap) - forward_steps]
    assert [tuple(box[:2]) for box in (*forward, *backward[::-1])] == [line.output for line in gap]


def test_a_run_that_finds_the_paths_known_never_pauses_and_links_alike(detections):
    paused = new_run(detections)
    paths, _ = finish(paused)
    straight = new_run(detections)
    assert straight.advance(paths) == NONE
    assert straight.state.track.tolist() == paused.state.track.tolist() == [0, 0]
    assert straight.state.forward[1] == paused.state.forward[1]


@pytest.mark.parametrize(
    ("fails_at", "states"),
    [
        ("forward 1", ["detected", "ended", "ended", "ended", "ended"]),
        # The track's only step is on the second frame, which is more than ttl frames old on the fifth.
        ("forward 2", ["detected", "followed", "waiting", "waiting", "ended"]),
        ("backward 2", ["detected", "followed", "waiting", "waiting", "waiting"]),
    ],
)
def test_a_step_that_fails_leaves_the_gap_open(detections, fails_at, states):
    assert [state_after(frame, detections, fails_at) for frame in range(5)] == states


def test_a_detection_that_matches_a_followed_track_needs_no_backward_path():
    run = new_run([(0, (22, 30)), (2, (26, 30))])
    _, pauses = finish(run)
    assert pauses == [(1, "forward 1")]
    assert run.state.track.tolist() == [0, 0]
