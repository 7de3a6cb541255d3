"""The motion tracker."""

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import tracked
from tests.support.scenes import BOX, FRAME, ID

TUNED_BYTETRACK = {
    "lost_track_buffer": 56,
    "track_activation_threshold": 0.4509,
    "minimum_consecutive_frames": 3,
    "minimum_iou_threshold": 0.11633,
    "high_conf_det_threshold": 0.4044,
    "interpolate": 1000,
}
"""The winner on FRCNN of the benchmark `quality.bytetrack`, rounded. docs/papers.md gives its HOTA."""


def walk(frames, left, speed, top=50):
    return np.array([(frame, -1, left + speed * frame, top, 30, 60, 0.9) for frame in frames], float)


def test_a_gap_is_closed_and_filled_along_the_line():
    output = tracked(walk([*range(1, 21), *range(41, 61)], 0, 3), "motion", camera=False)
    assert set(output[:, ID]) == {1}
    np.testing.assert_allclose(output[:, BOX], walk(range(1, 61), 0, 3)[:, BOX])


def test_a_gap_past_max_gap_stays_open():
    assert set(tracked(walk([*range(1, 21), *range(41, 61)], 0, 3), "motion", max_gap=19)[:, ID]) == {1, 2}


def test_objects_that_cross_unseen_keep_their_ids():
    seen = [*range(1, 21), *range(31, 51)]
    output = tracked(np.vstack([walk(seen, 0, 4), walk(seen, 200, -4)]), "motion")
    assert (np.diff(output[output[:, ID] == 1, 2]) > 0).all()
    assert len(output) == 100


def test_a_jerk_of_the_camera_during_a_gap_is_removed():
    bystanders = [walk(range(1, 41), left, speed=0, top=200) for left in (0, 100, 200)]
    hidden_for_a_while = walk([*range(1, 16), *range(26, 41)], left=50, speed=0)
    rows = np.vstack([*bystanders, hidden_for_a_while])
    rows[:, 2] += 6 * np.clip(rows[:, FRAME] - 15, 0, 10)
    assert len(set(tracked(rows, "motion", camera=True)[:, ID])) == 4
    assert len(set(tracked(rows, "motion", camera=False)[:, ID])) == 5


def test_it_does_not_depend_on_the_scale_of_the_image():
    rows = scenes.crowd(4, length=80, size=(400, 300)).detections
    enlarged = rows.copy()
    enlarged[:, BOX] *= 4
    np.testing.assert_array_equal(tracked(enlarged, "motion")[:, [FRAME, ID]], tracked(rows, "motion")[:, [FRAME, ID]])


def test_its_defaults_beat_tuned_bytetrack_on_mot17_by_a_point_of_hota(real_data):
    data = tracktune.Data(real_data / "mot17/train", detectors=("FRCNN",))
    rival = tracktune.evaluate(data, config={"tracker": "bytetrack", "params": TUNED_BYTETRACK}).metrics["HOTA"]
    ours = tracktune.evaluate(data, config={"tracker": "motion"}).metrics["HOTA"]
    assert rival == pytest.approx(47.96, abs=0.005)
    assert ours > rival + 1
