"""`sort`, `bytetrack` and `ocsort` against Roboflow's own library."""

import inspect

import numpy as np
import pytest
import supervision
import trackers

import tracktune
from tests.support import scenes
from tests.support.checks import tracked
from tests.support.scenes import BOX, CLASS, FRAME, SCORE
from tracktune.trackers.online.engine import FEWEST_SLOTS
from tracktune.trackers.registry import find_tracker

NAMES = ["sort", "bytetrack", "ocsort"]


def librarys_output(name, rows, **arguments):
    """Sorted rows of frame, id and box, with the ids counted from 1."""
    tracker = getattr(trackers, find_tracker(name).load().Params.constructor)(**arguments)
    output = []
    for frame in range(1, int(rows[:, FRAME].max()) + 1):
        in_frame = rows[rows[:, FRAME] == frame]
        xyxy = in_frame[:, BOX].copy()
        xyxy[:, 2:] += xyxy[:, :2]
        # The library reorders and drops detections. Their class carries the row's number through it.
        given = supervision.Detections(xyxy, confidence=in_frame[:, SCORE], class_id=np.arange(len(in_frame)))
        answer = tracker.update(given)
        if len(answer):
            pairs = zip(answer.class_id, answer.tracker_id, strict=True)
            output += [(frame, identity + 1, *in_frame[row, BOX]) for row, identity in pairs if identity >= 0]
    return np.array(sorted(output)).reshape(-1, 6)


def random_setting(name, random):
    choices = {
        "lost_track_buffer": [0, 1, 3, 10, 30],
        "frame_rate": [10.0, 25.0, 30.0, 50.0],
        "minimum_consecutive_frames": [0, 1, 2, 3, 5],
        "minimum_iou_threshold": [0.05, 0.2, 0.35, 0.6],
        "track_activation_threshold": [0.1, 0.5, 0.8],
        "high_conf_det_threshold": [0.2, 0.5, 0.75],
        "direction_consistency_weight": [0.0, 0.2, 0.9],
        "delta_t": [0, 1, 2, 3, 5, 9],
    }
    fields = find_tracker(name).load().Params.model_fields
    return {key: random.choice(values).item() for key, values in choices.items() if key in fields}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", NAMES)
def test_the_ids_are_the_librarys(name, seed):
    rows = scenes.crowd(seed, length=60, objects=16, size=(260, 180)).detections[:, : SCORE + 1]
    setting = random_setting(name, np.random.default_rng(seed)) if seed else {}
    np.testing.assert_array_equal(tracked(rows, name, **setting)[:, :6], librarys_output(name, rows, **setting))


@pytest.mark.parametrize("name", NAMES)
def test_frames_before_the_first_detection_count_as_in_the_library(name):
    rows = scenes.crowd(3).detections[:, : SCORE + 1]
    rows[:, FRAME] += 10
    weak = [(frame, -1, 5, 5, 20, 40, 0.01) for frame in (2, 3)]
    rows = np.concatenate([weak, rows])
    np.testing.assert_array_equal(tracked(rows, name)[:, :6], librarys_output(name, rows))


@pytest.mark.parametrize("name", NAMES)
def test_without_a_least_overlap_a_track_may_jump(name):
    rows = np.array([(frame, -1, 100 * frame, 5, 20, 40, 0.9) for frame in range(1, 9)])
    ours = tracked(rows, name, minimum_iou_threshold=0.0)[:, :6]
    assert len(ours) > 4
    np.testing.assert_array_equal(ours, librarys_output(name, rows, minimum_iou_threshold=0.0))


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_and_the_ranges_are_the_librarys(name):
    tracker = find_tracker(name).load()
    library_class = getattr(trackers, tracker.Params.constructor)
    theirs = {}
    for key, declared in library_class.search_space.items():
        low, high = declared["range"]
        theirs[key] = {"low": low, "high": high - 1 if declared["type"] == "randint" else high}
    assert tracker.default_space() == theirs
    signature = inspect.signature(library_class).parameters
    assert tracker.Params().written() == {key: signature[key].default for key in theirs}


@pytest.mark.parametrize("name", NAMES)
def test_the_buffer_follows_the_videos_rate_unless_one_is_set(name):
    scene = scenes.crowd(5, length=60, objects=16, size=(260, 180))
    data = scenes.write_mot("data", "street", scene)
    info = data / "street/seqinfo.ini"
    info.write_text(info.read_text().replace("frameRate=25", "frameRate=5"))
    rows = scene.detections[:, : SCORE + 1]
    outputs = {}
    for setting, rate in (({}, 5.0), ({"frame_rate": 30.0}, 30.0)):
        tracktune.track({"tracker": name, "params": {"lost_track_buffer": 12, **setting}}, data, "results")
        outputs[rate] = np.array(sorted(scenes.read_rows("results/street.txt")[:, :6].tolist()))
        np.testing.assert_allclose(outputs[rate], librarys_output(name, rows, lost_track_buffer=12, frame_rate=rate))
    assert outputs[5.0].tolist() != outputs[30.0].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("sequence", ["mot17/train/MOT17-13-FRCNN", "modern/mot17-half-val/MOT17-02"])
def test_the_ids_are_the_librarys_on_real_detections(name, sequence, real_data):
    rows = scenes.read_rows(real_data / sequence / "det/det.txt")[:, : SCORE + 1]
    rows = rows[(rows[:, BOX][:, 2:] > 0).all(axis=1)]
    np.testing.assert_array_equal(tracked(rows, name)[:, :6], librarys_output(name, rows))


@pytest.mark.parametrize("name", NAMES)
def test_a_crowd_that_outgrows_the_first_memory_has_the_librarys_ids(name):
    rows = scenes.crowd(1, length=12, objects=500, size=(1500, 900)).detections[:, : SCORE + 1]
    assert np.bincount(rows[:, FRAME].astype(int)).max() > FEWEST_SLOTS
    np.testing.assert_array_equal(tracked(rows, name)[:, :6], librarys_output(name, rows))


@pytest.mark.parametrize("name", NAMES)
def test_interpolation_fills_a_tracks_gaps_and_not_its_frames_in_another_class(name):
    class_in_frame = {1: 0, 2: 0, 3: 0, 4: 1, 5: 0, 8: 1}
    rows = np.array([(frame, -1, 5, 5, 20, 40, 0.9, category) for frame, category in class_in_frame.items()])
    output = tracked(rows, name, minimum_consecutive_frames=1, interpolate=5)
    assert output[:, FRAME].tolist() == [2, 3, 4, 5, 6, 7, 8]
    assert output[:, CLASS].tolist() == [0, 0, 1, 0, 0, 1, 1]
