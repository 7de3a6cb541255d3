"""Classes that are scored apart give what each gives alone, from linking to the report."""

from dataclasses import replace

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.scenes import BOX, CLASS, FRAME, ID, SCORE
from tracktune import Params, Plugin
from tracktune.core.cache import Cache
from tracktune.core.frame_sources import open_frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence, Truth
from tracktune.metrics.counts import FN, FP, TP, Depth
from tracktune.metrics.formulas import compute_metrics
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.events import verdicts
from tracktune.pipeline.runner import Runner, keep_settings
from tracktune.pipeline.second_opinion import ask_motmetrics
from tracktune.trackers.plugins.adapter import PluginTracker
from tracktune.trackers.registry import BUILT_IN, find_tracker

APART = Rules("apart", per_class=True, motmetrics=True)
CLASSES = (2, 7, 9)
TRIALS = {
    "iou": [{"sigma_iou": 0.2}, {"nms_t": 0.5, "association": "hungarian"}],
    "viou": [{"ttl": 2, "sigma_l": 0.5, "sigma_iou": 0.3}],
    "motion": [{}, {"smooth": 0, "th_l": 0.2, "th_h": 0.6}],
    "tpm": [{"embedder": None}, {"embedder": None, "interpolate": 10, "smooth": 1}],
}


def sequence_of(scene, rules, classes, frames=None):
    """The rows of these classes, which they keep only under rules that tell classes apart."""

    def rows_of(table, **columns):
        category = table[:, CLASS] if rules.per_class else None
        rows = Rows.of(table[:, FRAME] - 1, table[:, BOX], category=category, **columns)
        return rows[np.isin(table[:, CLASS], classes)]

    objects = rows_of(scene.truth, identity=scene.truth[:, ID])
    truth = Truth(objects, np.ones(len(objects), bool), np.zeros(len(objects), bool), classes)
    detections = rows_of(scene.detections, score=scene.detections[:, SCORE])
    return Sequence("a", "a", "default", rules, scene.length, detections, truth, size=scene.size, frames=frames)


@pytest.fixture
def scene():
    """Class 9 has truth but no detection."""
    scene = scenes.crowd(3, length=14, objects=16, classes=CLASSES)
    assert 9 in scene.truth[:, CLASS]
    return replace(scene, detections=scene.detections[scene.detections[:, CLASS] != 9])


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not find_tracker(name).load().sees_all_classes])
def test_every_point_of_a_sweep_is_the_sum_of_the_classes_alone(name, scene, filmed):
    frames = open_frames(next(path for path in filmed.rglob("street-1*") if path.suffix != ".txt"))
    scene = replace(scene, size=frames.size)
    tracker = find_tracker(name).load()
    trials = [tracker.Params(**values) for values in TRIALS[name]]
    keep = keep_settings(*(trials[0].model_copy(update={"t_min": t_min}) for t_min in (1, 3, 8)))
    alone = {}
    for category in CLASSES:
        runner = Runner(sequence_of(scene, Rules("plain"), (category,), frames), Cache())
        alone[category], _ = runner.sweep(tracker, trials, keep, Depth.HOTA)

    runner = Runner(sequence_of(scene, APART, CLASSES, frames), Cache())
    together, _ = runner.sweep(tracker, trials, keep, Depth.HOTA)
    assert together[TP].max() > 0
    assert np.array_equal(together, sum(alone.values()))
    by_class, _ = runner.sweep_by_class(tracker, trials, keep, Depth.HOTA)
    assert all(np.array_equal(by_class[category], alone[category][..., 0]) for category in CLASSES)
    (tracks,) = runner.track(tracker, trials[-1].model_copy(update={"t_min": 3}))
    assert runner.scorer.count(tracks, KeepSettings(), Depth.HOTA)[:, 0] == pytest.approx(
        together[:, -1, 1, 0], abs=1e-9
    )


class OneTrack(Plugin):
    """Links the first detection of every frame, whatever its class."""

    class Params(Params):
        interpolate: int = 5

    def update(self, frame):
        return [0 if row == 0 else -1 for row in range(len(frame.classes))]


def test_a_plugins_boxes_keep_their_classes_and_their_id():
    detections = Rows.of(frame=np.array([0, 1, 4]), box=np.tile([0, 0, 10, 10], (3, 1)), category=np.array([2, 7, 2]))
    sequence = Sequence("a", "a", "default", APART, 5, detections)
    tracker = PluginTracker(OneTrack)
    (tracks,) = Runner(sequence, Cache()).track(tracker, tracker.Params())
    rows = tracks.rows(detections)
    assert rows.category.tolist() == [2, 7, 7, 2, 2]
    assert rows.identity.tolist() == [1] * 5


@pytest.mark.parametrize("with_crowds", [False, True])
def test_motmetrics_and_verdicts_go_by_class(scene, with_crowds):
    sequence = sequence_of(scene, APART, CLASSES)
    if with_crowds:
        crowds = Rows.of(np.arange(14), np.tile([0, 0, 120, 120], (14, 1)), category=np.resize([-1, 2, 7], 14))
        sequence = replace(sequence, truth=replace(sequence.truth, crowds=crowds))
    wrong_class = np.where(sequence.detections.score < 0.6, 9, sequence.detections.category).astype(np.int32)
    sequence = replace(sequence, detections=replace(sequence.detections, category=wrong_class))
    tracker = find_tracker("iou").load()
    runner = Runner(sequence, Cache())
    (tracks,) = runner.track(tracker, tracker.Params(t_min=1, sigma_h=0))
    counts = runner.scorer.count(tracks, KeepSettings(), Depth.IDENTITY)

    theirs = ask_motmetrics([(sequence, tracks)], briefly=True).metrics
    ours = compute_metrics(counts, APART)
    assert [theirs["FP"], theirs["FN"], theirs["IDF1"]] == pytest.approx([ours["FP"], ours["FN"], ours["IDF1"]])
    errors = verdicts(sequence, tracks)
    assert [errors.false_positive.sum(), len(errors.missed)] == [counts[FP, 0], counts[FN, 0]]


@pytest.mark.parametrize(
    ("provenance", "ids", "classes"),
    [
        ({}, [1, 2, 3], ["car", "van", "car"]),
        ({"merge_classes": True}, [1, 1, 1], ["car"] * 3),
        ({"rules": "visdrone"}, [1, 1, 1], ["car"] * 3),
    ],
)
def test_tracking_in_memory_treats_classes_as_the_search_did(provenance, ids, classes):
    detections = {side: [10] * 3 for side in ("left", "top", "width", "height", "score")}
    detections |= {"frame": [1, 2, 3], "class": ["car", "van", "car"]}
    config = {"tracker": "iou", "params": {"t_min": 1}, "provenance": provenance}
    tracks = tracktune.track_detections(config, detections)
    assert sorted(tracks["id"].tolist()) == ids
    assert tracks["class"].tolist() == classes
