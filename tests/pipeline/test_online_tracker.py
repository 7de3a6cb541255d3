"""`OnlineTracker`. tests/trackers/test_contract.py compares it with `track` for every tracker."""

import gc
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracktune
from tests.support import scenes
from tests.support.live import as_streamed, columns_of, corners, streamed
from tests.support.scenes import BOX, CLASS, FRAME, ID, REPOSITORY
from tracktune import InputError, OnlineTracker, OwnBoxes, Params, Plugin, Stage, param
from tracktune.trackers.stages.keep import LONGEST_ABSENCE

AT_ONCE = {"tracker": "iou", "params": {"t_min": 1}}
ONE_BOX = [[10, 10, 30, 50]]
CENTROID = f"{REPOSITORY}/trackers/centroid.py:Centroid"


class KeepParams(Params):
    sigma_h: float = param(0.0, stage=Stage.KEEP)
    t_min: int = param(1, stage=Stage.KEEP)


class Coasting(Plugin):
    """The id is a box's grid cell. A track without a detection repeats its last box once."""

    Params = KeepParams

    def __init__(self, params, video):
        super().__init__(params, video)
        assert video.length is None
        self.before = {}

    def update(self, frame):
        now = {int(box[0] + 40) // 30 + 100 * (int(box[1] + 40) // 30): box + 0.25 for box in frame.boxes}
        boxes = self.before | now
        self.before = now
        return OwnBoxes(list(boxes), list(boxes.values()))


class Brightness(Plugin):
    """The id is the image's first value plus the video's width."""

    needs_images = True

    def update(self, frame):
        return [int(frame.image[0, 0, 0]) + self.video.size[0]]


COASTING = f"{__file__}:Coasting"


def assert_same_as_in_memory(config, detections, size=None):
    config = {**config, "online": True}
    whole = as_streamed(tracktune.track_detections(config, columns_of(detections), size=size))
    live = streamed(OnlineTracker(config, size=size), detections, length=int(detections[:, FRAME].max()))
    np.testing.assert_array_equal(live, whole)
    return live


@given(
    seed=st.integers(0, 10_000),
    merged=st.booleans(),
    params=st.fixed_dictionaries(
        {
            "sigma_l": st.sampled_from([0.0, 0.4]),
            "sigma_h": st.sampled_from([0.0, 0.8]),
            "sigma_iou": st.sampled_from([0.01, 0.3]),
            "t_min": st.integers(1, 4),
            "association": st.sampled_from(["greedy", "hungarian"]),
            "nms_t": st.sampled_from([None, 0.5]),
            "th_l": st.sampled_from([None, 0.2]),
            "th_h": st.sampled_from([None, 0.8]),
            "y_l": st.sampled_from([None, 120]),
        }
    ),
)
def test_iou_gives_what_tracking_online_gives_under_any_setting(seed, merged, params):
    detections = scenes.crowd(seed, objects=20, size=(110, 90), classes=(1, 1, 2, 3)).detections
    config = {"tracker": "iou", "params": params, "provenance": {"merge_classes": merged}}
    assert_same_as_in_memory(config, detections, size=(110, 90))


@pytest.mark.parametrize("params", [{}, {"t_min": 0}, {"t_min": 4}, {"sigma_h": 0.9}])
def test_so_does_a_plugin_with_boxes_that_have_no_detection(params):
    detections = scenes.crowd(3, classes=(1, 2)).detections
    assert len(assert_same_as_in_memory({"tracker": COASTING, "params": params}, detections)) > 20


def test_a_plugins_id_is_its_own_plus_one_and_a_box_without_a_detection_says_so():
    tracker = OnlineTracker({"tracker": COASTING})
    tracker.update(ONE_BOX, [0.9])
    tracks = tracker.update([[0, 0, 0, 0], [110, 10, 130, 50]], [0.9, 0.9])
    assert tracks.ids.tolist() == [102, 106]
    assert tracks.detection.tolist() == [-1, 1]
    assert tracks.xyxy[0].tolist() == [10.25, 10.25, 30.5, 50.5]


@pytest.mark.parametrize(("absence", "boxes"), [(LONGEST_ABSENCE, 3), (LONGEST_ABSENCE + 1, 2)])
def test_a_plugins_track_that_was_long_away_is_confirmed_anew(absence, boxes):
    frames = [1, 2, 2 + absence, 3 + absence]
    detections = np.array([(frame, -1, 10, 10, 20, 40, 0.9) for frame in frames])
    config = {"tracker": "tests.support.plugins:Cells", "params": {"t_min": 2}}
    assert len(assert_same_as_in_memory(config, detections)) == boxes


def test_a_plugin_can_import_its_helper_in_update():
    Path("own").mkdir()
    Path("own/late_helper.py").write_text("ID = 6\n")
    Path("own/late.py").write_text(
        "from tracktune import Plugin\n"
        "class Late(Plugin):\n"
        "    def update(self, frame):\n"
        "        import late_helper\n"
        "        return [late_helper.ID]\n"
    )
    assert OnlineTracker({"tracker": "own/late.py:Late"}).update(ONE_BOX, [0.9]).ids.tolist() == [7]
    assert "late_helper" not in sys.modules


@pytest.mark.parametrize(
    "provenance",
    [
        {"classes": ["car", "person"], "class_names": "coco", "class_map": ["truck=car"]},
        {"classes": ["vehicle"], "class_map": ["2=vehicle", "7=vehicle"]},
        {"classes": ["2", "7"], "merge_classes": True},
        {"classes": ["2"]},
    ],
)
def test_it_tracks_the_classes_that_track_does(provenance):
    detections = scenes.crowd(4, objects=20, classes=(2, 0, 5, 2)).detections
    detections[::4, CLASS] = 7
    scenes.write_rows(Path("data/det/a.txt"), np.column_stack([detections, np.full((len(detections), 2), -1)]))
    config = {"tracker": "iou", "params": {"sigma_iou": 0.3}, "provenance": provenance}
    tracktune.track(config, tracktune.Data("data", "custom"), "results", online=True)
    written = np.loadtxt("results/a.txt", delimiter=",", usecols=range(6))
    expected = sorted(np.column_stack([written[:, [FRAME, ID]], corners(written[:, BOX])]).tolist())
    assert len(expected) > 10
    np.testing.assert_array_equal(streamed(OnlineTracker(config), detections, length=30), expected)


@pytest.mark.parametrize("provenance", [{"classes": ["1"]}, {"classes": ["pedestrian"]}])
def test_a_detector_of_one_class_is_tracked_whatever_the_truth_calls_that(provenance):
    tracker = OnlineTracker({**AT_ONCE, "provenance": provenance})
    assert tracker.update(ONE_BOX, [0.9], classes=[0]).ids.tolist() == [1]


@pytest.mark.parametrize("kind", [list, np.float32, np.float64, np.int64])
def test_it_takes_lists_and_any_array_of_numbers(kind):
    table = np.array([[50, 10, 70, 50, 1, 3], [10, 10, 30, 50, 1, 3]], np.float64 if kind is list else kind)
    table.flags.writeable = False
    columns = [table[:, :4], table[:, 4], table[:, 5]]
    tracks = OnlineTracker(AT_ONCE).update(*(column.tolist() if kind is list else column for column in columns))
    assert tracks.ids.tolist() == [1, 2]
    assert tracks.xyxy.tolist() == table[:, :4].tolist()
    assert tracks.detection.tolist() == [0, 1]


@pytest.mark.parametrize(
    "empty", [([], []), ([[]], [], []), (np.empty((0, 4)), None), (np.empty((0, 6), np.float32), np.empty((0, 1)))]
)
def test_an_empty_frame_ends_the_tracks(empty):
    tracker = OnlineTracker(AT_ONCE)
    tracker.update(ONE_BOX, [0.9])
    tracks = tracker.update(*empty)
    assert [column.shape for column in tracks] == [(0,), (0, 4), (0,)]
    assert tracker.update(ONE_BOX, [0.9]).ids.tolist() == [2]


def test_boxes_without_area_are_left_out_and_rows_are_still_the_callers():
    tracks = OnlineTracker(AT_ONCE).update([[5, 5, 5, 9], *ONE_BOX, [9, 9, 5, 5]], [0.9] * 3)
    assert tracks.detection.tolist() == [1]


def test_the_caller_may_overwrite_what_it_gave_and_got():
    tracker = OnlineTracker(AT_ONCE)
    xyxy = np.array(ONE_BOX, np.float64)
    for array in (xyxy, *tracker.update(xyxy, [0.9])):
        array.fill(99)
    assert tracker.update(ONE_BOX, [0.9]).ids.tolist() == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"xyxy": [10, 10, 30, 50]}, r"shape \(4,\). It must be \(n, 4\)"),
        ({"xyxy": [[1, 2, 3, 4], [1, 2]]}, "xyxy cannot be read"),
        ({"xyxy": [[1, 2, np.nan, 4]]}, r"xyxy\[0\] is .* finite"),
        ({"xyxy": [[1, 2, 1e300, 4]]}, r"xyxy\[0\] is .* within"),
        ({"xyxy": np.ones((10_001, 4))}, "the limit for a frame is 10,000"),
        ({"scores": [0.5, 0.5]}, "there are 1 boxes"),
        ({"scores": None}, "there are 1 boxes"),
        ({"scores": [np.inf]}, r"scores\[0\] is inf"),
        ({"classes": [0.5]}, "whole number"),
        ({"classes": ["car"]}, "classes must hold numbers"),
        ({"second": np.ones((1, 4))}, "second must be"),
        ({"second": (ONE_BOX, [])}, "second's scores"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(arguments, message):
    tracker = OnlineTracker({"tracker": "iou", "params": {"t_min": 3}})
    tracker.update(ONE_BOX, [0.9])
    with pytest.raises(InputError, match=message):
        tracker.update(**{"xyxy": ONE_BOX, "scores": [0.9], **arguments})
    assert [tracker.update(ONE_BOX, [0.9]).ids.tolist() for _ in range(2)] == [[], [1]]


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ({"tracker": "motion"}, {}, "motion looks ahead.*can are iou"),
        (AT_ONCE, {"size": (1920, 0)}, "size is"),
        (AT_ONCE, {"size": "1920x1080"}, "size is"),
        (AT_ONCE, {"rate": 0}, "rate is"),
    ],
)
def test_what_cannot_run_is_refused_at_once(config, options, message):
    with pytest.raises(InputError, match=message):
        OnlineTracker(config, **options)


def test_a_setting_that_reads_pixels_needs_them_in_every_frame_and_takes_its_size_from_the_first():
    tracker = OnlineTracker({"tracker": f"{__file__}:Brightness"})
    assert tracker.update(ONE_BOX, [0.9], image=np.full((20, 30, 3), 5, np.uint8)).ids.tolist() == [36]
    for image, message in ((None, "Give `image`"), (np.ones((20, 30)), "uint8"), (np.ones((9, 9, 3), np.uint8), "9x9")):
        with pytest.raises(InputError, match=message):
            tracker.update(ONE_BOX, [0.9], image=image)


def test_the_depth_filter_needs_the_size_or_an_image():
    """The threshold falls from 0.95 at the middle of the frame to 0.1 at row 10."""
    config = {"tracker": "iou", "params": {"t_min": 1, "th_l": 0.1, "th_h": 0.95, "y_l": 10}}
    tracker = OnlineTracker(config)
    with pytest.raises(InputError, match="Give `size`"):
        tracker.update(ONE_BOX, [0.9])
    assert len(tracker.update(ONE_BOX, [0.9], image=np.zeros((100, 400, 3), np.uint8)).ids) == 0
    assert len(OnlineTracker(config, size=(100, 400)).update(ONE_BOX, [0.9]).ids) == 1


@pytest.mark.parametrize("name", ["iou", CENTROID], ids=["iou", "plug-in"])
def test_memory_does_not_grow_with_the_tracks_that_have_ended(name):
    tracker = OnlineTracker({"tracker": name, "params": {"t_min": 1}})

    def memory_after(frames):
        for frame in range(frames):
            left = 100 * (frame % 10)
            tracks = tracker.update([[left, 0, left + 10, 10]], [0.9])
        gc.collect()
        sys._clear_type_cache()  # it holds on to up to 4,096 of the names that numba looks up
        return tracemalloc.get_traced_memory()[0], tracks.ids[0]

    memory_after(10)
    tracemalloc.start()
    try:
        early, early_id = memory_after(2 * LONGEST_ABSENCE)
        late, late_id = memory_after(2 * LONGEST_ABSENCE)
    finally:
        tracemalloc.stop()
    assert late_id - early_id == 2 * LONGEST_ABSENCE
    assert late - early < 10_000


def test_it_imports_nothing_that_only_a_search_needs():
    program = (
        "import sys, tracktune\n"
        f"for name in ('iou', {CENTROID!r}):\n"
        "    tracktune.OnlineTracker({'tracker': name}).update([[1, 2, 3, 4]], [0.9])\n"
        "print(*{'numpy', 'ray', 'mlflow', 'optuna', 'pandas'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["numpy"]
