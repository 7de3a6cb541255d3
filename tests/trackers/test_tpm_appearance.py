"""The calibration of an embedder's similarities, and the steps of tpm that rest on it."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.checks import tracked
from tests.support.scenes import FRAME, ID
from tests.trackers.test_tpm import OPEN
from tracktune.core.arrays import ints
from tracktune.core.rows import Rows
from tracktune.trackers.tpm.appearance import calibrated, unit_rows

LENGTH = 60


def standing(objects):
    """Objects that stand side by side on every frame: their detections, and the object of each."""
    frame, place = np.divmod(np.arange(LENGTH * objects), objects)
    box = np.array([(50 * number, 0, 20, 40) for number in place], float)
    return Rows.of(frame, box), place


def features_of(place, shared=0.0, pose=0.0):
    """Each object has an axis of its own. Axis 6 is common to all, and axis 7 changes from crop to crop."""
    random = np.random.default_rng(0)
    features = np.eye(32)[place] + random.normal(scale=0.05, size=(len(place), 32))
    features[:, 6] += shared
    features[:, 7] += random.normal(scale=pose, size=len(place))
    return unit_rows(features.astype(np.float32))


def distant_similarities(appearance, place):
    """Of one object, and of two, half the sequence apart. The calibration has seen none of these pairs."""
    first, second = np.nonzero(np.ones((len(place) // 2, len(place) // 2)))
    second += len(place) // 2
    values = appearance.similarities(appearance.features, ints(first), ints(second))
    return values[place[first] == place[second]], values[place[first] != place[second]]


@pytest.mark.parametrize("shared", [0, 1, 5])
@pytest.mark.parametrize("objects", [2, 5])
def test_any_embedder_gives_one_object_1_and_two_objects_0(objects, shared):
    """The plain cosine of two objects is about 0, 0.5 and 0.96."""
    detections, place = standing(objects)
    same, different = distant_similarities(calibrated(features_of(place, shared), detections), place)
    assert np.median(same) == pytest.approx(1, abs=0.05)
    assert np.median(different) == pytest.approx(0, abs=0.05)


def test_what_varies_within_an_object_stops_confusing_objects():
    detections, place = standing(5)
    features = features_of(place, pose=1.0)
    cosines = features @ features.T
    is_same = place[:, None] == place
    assert np.quantile(cosines[is_same], 0.05) < np.quantile(cosines[~is_same], 0.95)
    same, different = distant_similarities(calibrated(features, detections), place)
    assert np.quantile(same, 0.05) > np.quantile(different, 0.95)


def test_an_object_that_is_mostly_alone_still_looks_like_itself():
    detections, place = standing(2)
    is_seen = (place == 0) | (detections.frame < 10)
    appearance = calibrated(features_of(place)[is_seen], detections[is_seen])
    assert appearance.is_calibrated
    assert appearance.similarities(appearance.features, ints([25]), ints([65])) > 0.8


def test_a_sequence_that_cannot_be_calibrated_keeps_its_cosines():
    alone, place = standing(1)
    assert not calibrated(features_of(place), alone).is_calibrated
    duplicates = Rows.of(np.repeat(alone.frame, 2), np.repeat(alone.box, 2, axis=0))
    assert not calibrated(features_of(np.repeat(place, 2)), duplicates).is_calibrated
    twins, place = standing(2)
    appearance = calibrated(np.eye(4, dtype=np.float32)[np.zeros_like(place)], twins)
    assert not appearance.is_calibrated
    assert np.concatenate(distant_similarities(appearance, place)) == pytest.approx(1)


def test_a_detection_without_a_crop_is_like_no_other():
    detections, place = standing(3)
    features = features_of(place)
    features[7] = 0
    assert not calibrated(features, detections).features[7].any()


@pytest.fixture
def returning():
    """Green stays. Red and blue are unseen for 40 frames, and then each stands where the other stood."""
    rows = []
    Path("frames").mkdir()
    for frame in range(1, 71):
        image = np.full((60, 160, 3), 128, np.uint8)
        objects = [(130, (0, 255, 0))]
        if frame <= 15:
            objects += [(10, (0, 0, 255)), (60, (255, 0, 0))]
        elif frame > 55:
            objects += [(60, (0, 0, 255)), (10, (255, 0, 0))]
        for left, colour in objects:
            image[10:50, left : left + 20] = colour
            rows.append((frame, -1, left, 10, 20, 40, 0.9))
        cv2.imwrite(f"frames/{frame:03d}.png", image)
    return np.array(rows, float)


@pytest.mark.parametrize(
    ("params", "is_joined"),
    [({}, True), ({"reid_gap": 40}, True), ({"reid_gap": 39}, False), ({"th_reid": None}, False)],
)
def test_tracks_are_joined_on_looks_alone_beyond_max_gap(returning, params, is_joined):
    output = tracked(returning, "tpm", frames="frames", **OPEN | params)
    id_at = {(row[FRAME], row[2]): row[ID] for row in output}
    assert (id_at[1, 10] == id_at[70, 60]) == is_joined
    assert len(set(output[:, ID])) == (3 if is_joined else 5)


def test_plain_cosines_join_nothing_on_looks_alone(returning):
    """Every config that version 0.1 exported has a `centring`, and must give the tracks that it gave."""
    assert len(set(tracked(returning, "tpm", frames="frames", centring=0.5, **OPEN)[:, ID])) == 5


@pytest.mark.parametrize(("margin", "tracks"), [(0.0, 2), (0.3, 3)])
def test_margin_cuts_a_tracklet_where_two_run_into_one_box(margin, tracks):
    apart = [(frame, -1, left, 0, 20, 40, 0.9) for frame in (1, 2) for left in (0, 5)]
    rows = np.array([*apart, (3, -1, 2, 0, 20, 40, 0.9)], float)
    assert len(set(tracked(rows, "tpm", embedder=None, margin=margin, th_link=1, **OPEN)[:, ID])) == tracks
