"""`kalman`: each of its ideas on a scene that needs it."""

import cv2
import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import tracked
from tests.support.scenes import BOX, FRAME, ID, SCORE


def walk(frames, left, speed, top=50, score=0.9):
    return np.array([(frame, -1, left + speed * frame, top, 30, 60, score) for frame in frames], float)


def ids_of(output):
    return set(output[:, ID].tolist())


def run_at(rate, rows, **params):
    columns = dict(zip(("frame", "id", "left", "top", "width", "height", "score"), rows.T, strict=True))
    return tracktune.track_detections({"tracker": "kalman", "params": params}, columns, rate=rate)


def test_objects_that_cross_unseen_keep_their_ids():
    seen = [*range(1, 21), *range(31, 51)]
    output = tracked(np.vstack([walk(seen, 0, 4), walk(seen, 200, -4)]), "kalman")
    assert ids_of(output) == {1, 2}
    assert (np.diff(output[output[:, ID] == 1, 2]) > 0).all()


@pytest.mark.parametrize("rate", [5, 30])
def test_a_lost_track_is_kept_for_so_many_seconds(rate):
    rows = walk([*range(1, rate), *range(3 * rate, 4 * rate)], 50, 0)
    assert set(run_at(rate, rows, memory=2.1)["id"]) == {1}
    assert set(run_at(rate, rows, memory=1.7)["id"]) == {1, 2}


def test_at_a_low_frame_rate_boxes_need_not_overlap():
    assert set(run_at(5, walk(range(1, 11), 0, 40))["id"]) == {1}


def test_a_lost_track_coasts_along_its_way_and_has_no_detection():
    tracker = tracktune.OnlineTracker({"tracker": "kalman", "params": {"coast": 0.1}}, rate=30)
    corner = [600, 300, 630, 360]
    for frame in range(30):
        tracker.update([[3 * frame, 50, 3 * frame + 30, 110], corner], [0.9, 0.9])
    frames = [tracker.update([corner], [0.9]) for _ in range(4)]
    assert [tracks.detection.tolist() for tracks in frames] == [[-1, 0]] * 3 + [[0]]
    assert frames[2].xyxy[0, 0] == pytest.approx(3 * 32, abs=2)


def test_a_jerk_of_the_camera_moves_a_lost_track_too():
    bystanders = [walk(range(1, 41), left, speed=0, top=200) for left in (0, 100, 200)]
    rows = np.vstack([*bystanders, walk([*range(1, 16), *range(26, 41)], left=50, speed=0)])
    rows[:, 2] += 12 * np.clip(rows[:, FRAME] - 15, 0, 10)
    assert len(ids_of(tracked(rows, "kalman"))) == 4
    assert len(ids_of(tracked(rows, "kalman", camera_share=0))) > 4


def test_with_optical_flow_a_lone_track_survives_a_jolt():
    noise = np.random.default_rng(0).integers(0, 256, (60, 100, 3), np.uint8)
    scenery = cv2.resize(noise, (800, 480), interpolation=cv2.INTER_CUBIC)
    for optical_flow, ids in ((True, [1]), (False, [2])):
        tracker = tracktune.OnlineTracker({"tracker": "kalman", "params": {"optical_flow": optical_flow, "coast": 0}})
        for shift in (0, 0, 0, 0, 16):
            tracks = tracker.update([[100 - shift, 90, 106 - shift, 102]], [0.9], image=scenery[:, shift : shift + 640])
        assert tracks.ids.tolist() == ids


def test_weak_detections_carry_a_track_but_are_not_shown_for_long():
    rows = np.vstack([walk(range(1, 21), 0, 3), walk(range(21, 41), 0, 3, score=0.4), walk(range(41, 61), 0, 3)])
    rows = np.vstack([rows, walk(range(1, 61), 500, 0)])
    output = tracked(rows, "kalman", memory=0.1)
    assert ids_of(output) == {1, 2}
    assert not set(output[output[:, ID] == 1, FRAME]) & set(range(30, 41))


def test_no_track_is_born_on_top_of_another():
    rows = np.vstack([walk(range(1, 11), 0, 3), walk(range(1, 11), 2, 3, score=0.85)])
    assert ids_of(tracked(rows, "kalman")) == {1}
    assert ids_of(tracked(rows, "kalman", birth_overlap=1)) == {1, 2}


def test_it_links_within_a_class_unless_classes_are_merged():
    rows = walk(range(1, 21), 0, 3)
    columns = dict(zip(("frame", "id", "left", "top", "width", "height", "score"), rows.T, strict=True))
    columns["class"] = ["car"] * 10 + ["bus"] * 10
    for merged, ids in ((False, {1, 2}), (True, {1})):
        config = {"tracker": "kalman", "provenance": {"merge_classes": merged}}
        assert set(tracktune.track_detections(config, columns)["id"]) == ids


def test_it_does_not_depend_on_the_scale_of_the_image():
    rows = scenes.crowd(4, length=80, size=(400, 300)).detections
    enlarged = rows.copy()
    enlarged[:, BOX] *= 4
    np.testing.assert_array_equal(tracked(enlarged, "kalman")[:, [FRAME, ID]], tracked(rows, "kalman")[:, [FRAME, ID]])


@pytest.mark.parametrize(("good", "false"), [(0.9, 0.2), (0.4, 0.1), (90, 10), (2.0, -0.5)])
def test_its_defaults_tell_good_detections_from_false_ones_on_any_scale(good, false):
    rows = np.vstack([walk(range(1, 31), 0, 3, score=good), walk(range(1, 31), 400, 0, score=false)])
    assert tracked(rows, "kalman")[:, SCORE].tolist() == [good] * 30


def test_the_false_detections_of_an_empty_scene_make_no_track():
    assert not len(tracked(walk(range(1, 200), 400, 0, score=0.2), "kalman"))
