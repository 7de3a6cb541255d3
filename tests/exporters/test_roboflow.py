"""The constructor call that `export` prints, run in Roboflow's `trackers`."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import tracktune
from tests.support import scenes

pytestmark = pytest.mark.usefixtures("unlogged")

LENGTH = 60


def write_data(*rates):
    for number, rate in enumerate(rates):
        scenes.write_mot("data", f"street{number}", scenes.crowd(number, length=LENGTH, classes=(1,)))
        info = Path(f"data/street{number}/seqinfo.ini")
        info.write_text(info.read_text().replace("frameRate=25\n", f"frameRate={rate}\n" if rate else ""))


def search(tracker="sort", **space):
    space = {"lost_track_buffer": [10], "minimum_consecutive_frames": [1], **space}
    tracktune.run_search(scenes.write_spec("data", space, tracker), workers=0)


def constructed(code):
    names = {}
    exec(code, names)
    return names["tracker"]


def tracks_of(tracker):
    """The frame, the id counted from 1, and the left side of each box that the library gives for the first street."""
    import supervision

    detections = scenes.read_rows("data/street0/det/det.txt")
    tracks = []
    for frame in range(1, LENGTH + 1):
        rows = detections[detections[:, 0] == frame]
        corners = np.column_stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
        output = tracker.update(supervision.Detections(corners, confidence=rows[:, 6]))
        if len(output):
            boxes = zip(output.tracker_id, output.xyxy, strict=True)
            tracks += [(frame, identity + 1, round(box[0], 4)) for identity, box in boxes if identity >= 0]
    return sorted(tracks)


@pytest.mark.parametrize("name", ["sort", "bytetrack", "ocsort"])
def test_the_printed_call_and_the_params_give_the_scored_ids(cli, name):
    write_data(3, 3)
    search(name)
    printed = cli("export", "test", "-o", "best.yaml").out.split("\n\n")[1]
    exported = tracktune.export("test", "best.yaml")
    assert printed == exported.call
    assert exported.notes == ()
    tracktune.track(exported.winner.config, "data", "results")
    scored = sorted(
        (frame, identity, round(left, 4)) for frame, identity, left in scenes.read_rows("results/street0.txt")[:, :3]
    )

    tracker = constructed(printed)
    assert tracks_of(tracker) == scored
    params = yaml.safe_load(Path("best.yaml").read_text())["params"]
    assert tracks_of(type(tracker)(**params)) == scored
    assert tracks_of(type(tracker)(**params | {"frame_rate": 30.0})) != scored


@pytest.mark.parametrize(
    ("rates", "argument", "note"),
    [((10, 25, 25), "frame_rate=25.0", "its sequences have 10, 25."), ((None,), "frame_rate=30.0", "states no frame")],
)
def test_without_one_rate_the_call_still_runs_and_a_note_says_what_to_pass(rates, argument, note):
    write_data(*rates)
    search()
    exported = tracktune.export("test", "best.yaml")
    assert argument in exported.call
    assert note in exported.notes[0]
    assert "frame_rate" not in yaml.safe_load(Path("best.yaml").read_text())["params"]
    assert tracks_of(constructed(exported.call))


def test_a_rate_that_the_spec_sets_is_kept_and_interpolation_is_said_to_be_left_out(cli):
    write_data(10)
    search(frame_rate=[30.0], interpolate=[5])
    out = cli("export", "test", "-o", "best.yaml").out
    _, call, notes = out.split("\n\n")
    assert "frame_rate=30.0" in call
    assert "interpolate" not in call
    assert "interpolate: 5" in notes
