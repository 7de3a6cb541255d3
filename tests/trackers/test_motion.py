"""The motion tracker."""

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import tracked
from tests.support.scenes import BOX, FRAME, ID, SCORE

TUNED_BYTETRACK = {
    "lost_track_buffer": 56,
    "frame_rate": 30,
    "track_activation_threshold": 0.4509,
    "minimum_consecutive_frames": 3,
    "minimum_iou_threshold": 0.11633,
    "high_conf_det_threshold": 0.4044,
    "interpolate": 1000,
}
"""The best of 30 random trials of its own ranges on MOT17 FRCNN, rounded."""


def walk(frames, left, speed, top=50):
    return np.array([(frame, -1, left + speed * frame, top, 30, 60, 0.9) for frame in frames], float)


@pytest.mark.parametrize("params", [{"camera_share": 0}, {"camera": False}], ids=["usual", "quick"])
def test_a_gap_is_closed_and_filled_along_the_line(params):
    output = tracked(walk([*range(1, 21), *range(41, 61)], 0, 3), "motion", **params)
    assert set(output[:, ID]) == {1}
    np.testing.assert_allclose(output[:, BOX], walk(range(1, 61), 0, 3)[:, BOX])


def test_tracklets_are_joined_where_kalman_has_forgotten_them():
    rows = walk([*range(1, 31), *range(61, 91)], 0, 3)
    assert set(tracked(rows, "motion", memory=0.2)[:, ID]) == {1}
    assert set(tracked(rows, "motion", memory=0.2, join_seconds=0.9)[:, ID]) == {1, 2}


def test_a_join_looks_at_the_motion_on_both_sides():
    """After the gap, another object is just where the first was expected, but it goes the other way."""
    before = walk(range(1, 31), 0, 3)
    goes_on = walk(range(41, 71), 12, 3)
    comes_back = walk(range(41, 71), 246, -3)
    output = tracked(np.vstack([before, goes_on, comes_back]), "motion", camera_share=0, smooth_seconds=0)
    np.testing.assert_allclose(output[output[:, ID] == 1][-30:, BOX], goes_on[:, BOX])
    forwards_only = tracked(np.vstack([before, goes_on, comes_back]), "motion", camera_share=0, both_ways=False)
    assert forwards_only[forwards_only[:, ID] == 1][-1, 2] == pytest.approx(comes_back[-1, 2])


def test_weak_detections_stay_inside_a_track_and_go_at_its_ends():
    rows = walk(range(1, 101), 0, 3)
    rows[[*range(10), *range(48, 52), *range(90, 100)], SCORE] = 0.45
    assert tracked(rows, "motion", fill_seconds=0)[:, FRAME].tolist() == list(range(11, 91))


def test_a_track_needs_evidence():
    rows = np.vstack([walk(range(1, 101), 0, 3), walk(range(50, 55), 600, 0)])
    assert set(tracked(rows, "motion")[:, ID]) == {1}
    assert set(tracked(rows, "motion", min_evidence=0.01)[:, ID]) == {1, 2}


def test_a_parameter_of_the_quick_method_chooses_it_in_a_config_and_in_a_search(streets):
    config = tracktune.Config.of({"tracker": "motion", "params": {"max_gap": 9, "interpolate": "off"}})
    assert config.params.is_quick
    assert tracktune.Config.of(config.written()).params == config.params
    assert (config.params.interpolate, config.params.t_min) == (None, 5)
    assert "memory" not in config.written()["params"]

    space = tracktune.run_search(scenes.write_spec(streets, {"max_gap": [3, 9]}, "motion")).record.studies[0].space
    assert (space["sigma_iou"], space["t_min"]) == ([0.4], [5])


def test_a_setting_cannot_mix_the_two_methods():
    with pytest.raises(tracktune.InputError, match="memory has no effect in the quick method"):
        tracktune.Config.of({"tracker": "motion", "params": {"max_gap": 9, "memory": 1}})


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


@pytest.mark.parametrize("tracker", ["kalman", "motion"])
@pytest.mark.parametrize("data", ["modern/mot17-half-val", "modern/bdd100k-car", "mot17/train:DPM", "mot15/train"])
def test_its_defaults_and_kalmans_beat_tracktracks(tracker, data, real_data):
    folder, _, detector = data.partition(":")
    rules = "mot15" if "mot15" in folder else "mot17"
    data = tracktune.Data(real_data / folder, format=rules, detectors=(detector,) if detector else ())
    rival = {"tracker": "ultralytics-tracktrack", "params": {"gmc_method": "none"}}
    ours = tracktune.evaluate(data, config={"tracker": tracker}).metrics["HOTA"]
    assert ours > tracktune.evaluate(data, config=rival).metrics["HOTA"] + 3
