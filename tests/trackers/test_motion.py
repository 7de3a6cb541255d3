"""The motion tracker."""

import numpy as np

import tracktune
from tests.support import scenes
from tests.support.checks import tracked
from tests.support.scenes import BOX, FRAME, ID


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
    rows = np.vstack(
        [*(walk(range(1, 41), left, 0, 200) for left in (0, 100, 200)), walk([*range(1, 16), *range(26, 41)], 50, 0)]
    )
    rows[:, 2] += 6 * np.clip(rows[:, FRAME] - 15, 0, 10)
    assert [len(set(tracked(rows, "motion", camera=camera)[:, ID])) for camera in (True, False)] == [4, 5]


def test_it_does_not_depend_on_the_scale_of_the_image():
    rows = scenes.crowd(4, length=80, size=(400, 300)).detections
    np.testing.assert_array_equal(
        tracked(rows * (1, 1, 4, 4, 4, 4, 1, 1), "motion")[:, :2], tracked(rows, "motion")[:, :2]
    )


def test_its_defaults_beat_tuned_bytetrack_on_mot17(real_data):
    data = tracktune.Data(real_data / "mot17/train", detectors=("FRCNN",))
    assert tracktune.evaluate(data, config={"tracker": "motion"}).metrics["HOTA"] > 48.66
