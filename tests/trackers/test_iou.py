"""The IOU tracker and the select stage."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracktune
from tests.support import naive, scenes
from tests.support.checks import tracked
from tests.support.scenes import CLASS


@given(
    seed=st.integers(0, 10_000),
    params=st.fixed_dictionaries(
        {
            "sigma_l": st.sampled_from([0.0, 0.3, 0.6]),
            "sigma_h": st.sampled_from([0.0, 0.7, 1.0]),
            "sigma_iou": st.sampled_from([0.01, 0.2, 0.5, 0.8]),
            "t_min": st.integers(1, 5),
            "association": st.sampled_from(["greedy", "hungarian"]),
            "nms_t": st.sampled_from([None, 0.3, 0.7]),
        }
    ),
)
def test_it_equals_the_naive_tracker(seed, params):
    detections = scenes.crowd(seed, objects=20, size=(110, 90)).detections
    np.testing.assert_array_equal(tracked(detections, "iou", **params), naive.track_iou(detections, **params))


def test_thresholds_include_their_value():
    rows = np.array([(1, -1, 0, 0, 10, 10, 0.3, 1), (2, -1, 0, 0, 10, 20, 0.6, 1)])
    assert len(tracked(rows, "iou", sigma_l=0.3, sigma_h=0.6, sigma_iou=0.5, t_min=2)) == 2


def test_on_a_tie_the_oldest_track_takes_the_first_detection():
    rows = np.array([(frame, -1, 0, 0, 10, 10, score, 1) for frame in (1, 2) for score in (0.6, 0.9)])
    assert tracked(rows, "iou")[:, [1, 6]].tolist() == [[1, 0.6], [2, 0.9], [1, 0.6], [2, 0.9]]


@pytest.mark.parametrize("lines", [{"y_l": 100, "y_h": 200}, {"y_l": 200, "y_h": 100}, {"y_l": 100}])
def test_the_depth_filter_asks_more_of_near_objects(lines):
    """The threshold rises from 0.2 at row 100 to 0.6 at row 200, which is the middle of the frame."""
    cases = [(50, 0.19), (50, 0.2), (150, 0.39), (150, 0.41), (300, 0.59), (300, 0.6)]
    rows = np.array(
        [(1, -1, 50 * number, bottom - 20, 10, 20, score, 1) for number, (bottom, score) in enumerate(cases)]
    )
    output = tracked(rows, "iou", size=(400, 400), th_l=0.2, th_h=0.6, sigma_h=0, t_min=1, **lines)
    assert output[:, 6].tolist() == [0.2, 0.41, 0.6]


def test_track_needs_no_truth_and_tells_its_speed(cli):
    scene = scenes.crowd(1)
    scenes.write_rows(Path("test/a/det/det.txt"), scene.detections[:, :CLASS])
    assert "frames per second" in cli("track", scenes.write_config(sigma_iou=0.3), "test", "-o", "results").out
    written = sorted(scenes.read_rows("results/a.txt")[:, :CLASS].tolist())
    assert written == naive.track_iou(scene.detections, sigma_iou=0.3)[:, :CLASS].tolist()


def test_visdrone_results_carry_the_voted_class():
    scene = scenes.crowd(2, classes=(1, 4, 5))
    scene.detections[::5, CLASS] = 9
    tracktune.track({"tracker": "iou"}, scenes.write_visdrone("data", "a", scene), "results")
    written = sorted(scenes.read_rows("results/a.txt").tolist())
    assert written == [[*row, -1, -1] for row in naive.track_iou(scene.detections).tolist()]


def test_results_never_overwrite_the_data(refused):
    scenes.write_rows(Path("data/det/a.txt"), scenes.crowd(1).detections)
    assert "data's own files" in refused("track", scenes.write_config(), "data", "-o", "data/det")
