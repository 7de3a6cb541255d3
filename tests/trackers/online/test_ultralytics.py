"""Worked examples of what `model.track()` does. tests/installs compares whole scenes with the library itself."""

import numpy as np
import pytest

import tracktune
from tracktune import InputError, OnlineTracker

NAMES = ["bytetrack", "botsort", "ocsort", "tracktrack"]
BOX = [100.0, 100.0, 140.0, 200.0]
FAR_BOX = [400.0, 100.0, 440.0, 200.0]


def start(name, size=(640, 480), **params):
    if name in ("botsort", "tracktrack"):
        params = {"gmc_method": "none", **params}
    return OnlineTracker({"tracker": f"ultralytics-{name}", "params": params}, size=size)


def ids_after(tracker, frames):
    """The ids of the last of some frames, each a list of boxes that score 0.9."""
    for boxes in frames:
        tracks = tracker.update(boxes, [0.9] * len(boxes))
    return tracks.ids.tolist()


@pytest.mark.parametrize("name", NAMES)
def test_the_best_detection_gets_the_first_id(name):
    tracks = start(name).update([BOX, FAR_BOX], [0.8, 0.9])
    assert (tracks.ids.tolist(), tracks.detection.tolist()) == ([1, 2], [1, 0])


@pytest.mark.parametrize("name", NAMES)
def test_a_detection_must_exceed_conf_and_be_among_the_best(name):
    assert start(name, conf=0.8).update([BOX, FAR_BOX], [0.8, 0.9]).detection.tolist() == [1]
    assert start(name, max_det=1).update([BOX, FAR_BOX], [0.8, 0.9]).detection.tolist() == [1]


@pytest.mark.parametrize("name", NAMES)
def test_boxes_are_clipped_to_the_image(name):
    assert start(name, size=(120, 150)).update([[-8, 50, 136, 200]], [0.9]).xyxy.tolist() == [[0, 50, 120, 150]]


@pytest.mark.parametrize(("name", "detections"), [("bytetrack", 2), ("botsort", 2), ("ocsort", 2), ("tracktrack", 3)])
def test_after_the_first_frame_a_track_is_shown_once_it_is_confirmed(name, detections):
    tracker = start(name)
    assert ids_after(tracker, [[], *[[BOX]] * (detections - 1)]) == []
    assert ids_after(tracker, [[BOX]]) == [1]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("missed", "ids"), [(6, [1]), (7, [])])
def test_a_lost_track_lasts_one_frame_beyond_its_buffer(name, missed, ids):
    assert ids_after(start(name, track_buffer=5), [*[[BOX]] * 3, *[[]] * missed, [BOX]]) == ids


@pytest.mark.parametrize(("later_removals", "ids"), [(0, []), (999, []), (1000, [1])])
def test_a_track_recovered_in_that_frame_is_not_kept_again_while_the_log_has_it(later_removals, ids):
    tracker = start("bytetrack", size=(10**6, 480), track_buffer=5, max_det=2000)
    assert ids_after(tracker, [[BOX], *[[]] * 6, [BOX]]) == [1]
    ghosts = [[500 + 50 * place, 0, 540 + 50 * place, 100] for place in range(later_removals)]
    assert ids_after(tracker, [[BOX, *ghosts], [BOX], [], [BOX]]) == ids


def test_tracktrack_starts_no_track_on_top_of_another():
    nearly_the_same = [104.0, 100.0, 144.0, 200.0]
    assert start("tracktrack").update([BOX, nearly_the_same], [0.8, 0.9]).detection.tolist() == [1]
    assert start("tracktrack", tai_thr=0.9).update([BOX, nearly_the_same], [0.8, 0.9]).detection.tolist() == [1, 0]


@pytest.mark.parametrize(("name", "ids"), [("tracktrack", [1, 2]), ("botsort", [1])])
def test_only_tracktrack_continues_a_track_with_a_box_that_nms_removed(name, ids):
    tracker = start(name)
    ids_after(tracker, [[FAR_BOX, BOX]] * 3)
    tracks = tracker.update([FAR_BOX], [0.9], second=([FAR_BOX, BOX], [0.9, 0.9]))
    assert (tracks.ids.tolist(), tracks.detection.tolist()) == (ids, [0, -1][: len(ids)])


def test_a_track_takes_the_class_of_its_latest_detection():
    columns = {"left": [9] * 3, "top": [9] * 3, "width": [40] * 3, "height": [90] * 3, "score": [0.9] * 3}
    detections = {"frame": [1, 2, 3], **columns, "class": ["car", "van", "van"]}
    tracks = tracktune.track_detections({"tracker": "ultralytics-bytetrack"}, detections, size=(640, 480))
    assert (tracks["id"].tolist(), tracks["class"].tolist()) == ([1, 1, 1], ["car", "van", "van"])


def test_with_the_cameras_motion_a_track_survives_a_jolt():
    import cv2

    noise = np.random.default_rng(0).integers(0, 256, (60, 100, 3), np.uint8)
    scenery = cv2.resize(noise, (800, 480), interpolation=cv2.INTER_CUBIC)
    for method, ids in (("sparseOptFlow", [1]), ("none", [])):
        tracker = start("botsort", gmc_method=method)
        for shift in (0, 0, 12):
            tracks = tracker.update([[100 - shift, 90, 110 - shift, 120]], [0.9], image=scenery[:, shift : shift + 640])
        assert tracks.ids.tolist() == ids


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("botsort", "with_reid", True), ("tracktrack", "gmc_method", "orb"), ("bytetrack", "match_thresh", 1.0)],
)
def test_what_is_not_reproduced_is_refused_by_name(name, key, value):
    with pytest.raises(InputError, match=key):
        start(name, **{key: value})
