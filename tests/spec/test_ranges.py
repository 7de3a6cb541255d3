"""Ranges between two quantiles of a detector's scores."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import scenes
from tracktune import InputError, quantile_range, run_search
from tracktune.spec.ranges import SpaceSpec
from tracktune.spec.space import Interval
from tracktune.trackers.registry import find_tracker

SCORES = np.array([-0.5, 0.0, 1.0, 4.0, 139.0])


def resolved(written, scores=SCORES, name="sigma_l"):
    return SpaceSpec(find_tracker("iou").load(), "iou", {name: written}, "space", Path()).resolve(scores).ranges[name]


def test_the_ends_are_scores_of_the_detector():
    assert resolved(quantile_range(0, 0.9)) == Interval(low=-0.5, high=4.0, log=False, integer=False)
    assert resolved({"quantiles": [0.5, 1], "count": 3}) == (1.0, 4.0, 139.0)


def test_one_score_pins_the_threshold_there_and_none_at_its_default():
    assert resolved(quantile_range(0, 0.9), np.array([1.0])) == (1.0,)
    assert resolved(quantile_range(0, 0.9), np.empty(0), "sigma_h") == (0.5,)


@pytest.mark.parametrize(
    ("name", "written", "message"),
    [
        ("sigma_l", {"quantiles": [0.9, 0.1]}, "the lower and the upper end"),
        ("sigma_l", {"quantiles": [0, 0.5, 1]}, "the lower and the upper end"),
        ("sigma_l", {"quantiles": [0, 90]}, r"quantiles\[1\] is 90: it must be less than or equal to 1"),
        ("sigma_l", {"quantiles": [0, 1], "log": True}, "log is not a known key"),
        ("sigma_iou", {"quantiles": [0, 1]}, "sigma_iou is -0.5"),
        ("t_min", {"quantiles": [0, 1]}, "t_min is no score threshold"),
    ],
)
def test_a_wrong_range_is_refused(name, written, message):
    with pytest.raises(InputError, match=message):
        resolved(written, name=name)


def test_a_grid_refuses_it(streets):
    with pytest.raises(InputError, match="sigma_l is continuous"):
        run_search(scenes.write_spec(streets, {"sigma_l": quantile_range(0, 0.9)}))
