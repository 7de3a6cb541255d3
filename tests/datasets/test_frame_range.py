"""A frame range scores as files would from which the other frames were removed."""

import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import tracktune
from tests.datasets.readers.test_cvat_xml import box, document, task, track
from tests.support import scenes
from tests.support.checks import assert_same_figures
from tests.support.excerpts import cut_rows, cut_scene, official_on_parts
from tests.support.scenes import FRAME
from tracktune import Data, InputError
from tracktune.core.cache import Cache
from tracktune.datasets.dataset import Dataset
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import compute_metrics
from tracktune.pipeline.config import load_config
from tracktune.pipeline.events import verdicts
from tracktune.pipeline.runner import Runner, keep_settings

SCENE = scenes.crowd(1, length=41, objects=20, size=(320, 200))
CONFIG = {"tracker": "iou", "params": {"sigma_iou": 0.3, "t_min": 2}}
SECOND_HALF = np.arange(22, 42)
RANGES = {"half-train": np.arange(1, 22), "half-val": SECOND_HALF, "8:30": np.arange(8, 31), "35:": np.arange(35, 42)}
SPARSE = replace(SCENE, truth=SCENE.truth[SCENE.truth[:, FRAME] % 3 == 1])
LABELLED = np.unique(SPARSE.truth[:, FRAME])


@pytest.fixture
def video():
    return scenes.write_mot("video", "a", SCENE)


def tracked_rows(data, config=CONFIG):
    tracktune.track(config, data, "results")
    return scenes.read_rows("results/a.txt")


def scored_rows(rows, data, **options):
    return tracktune.evaluate(Data(data, **options), scenes.write_rows(Path("given/a.txt"), rows))


@pytest.mark.parametrize("frame_range", RANGES)
def test_results_of_the_whole_video_or_of_the_range_in_either_numbering_equal_trackeval(video, frame_range):
    frames = RANGES[frame_range]
    rows = tracked_rows(video)
    expected = official_on_parts(SCENE, [(rows, frames)])
    for given in (rows, rows[np.isin(rows[:, FRAME], frames)], cut_rows(rows, frames)):
        assert_same_figures(scored_rows(given, video, frame_range=frame_range).metrics, expected)


@pytest.mark.parametrize("is_renumbered", [False, True])
@pytest.mark.parametrize("has_length", [False, True])
def test_track_then_eval_equals_eval_of_the_config_and_of_cut_files(video, is_renumbered, has_length):
    if is_renumbered:
        scenes.write_rows(video / "a/det/det.txt", cut_rows(SCENE.detections, SECOND_HALF)[:, : scenes.CLASS])
    if not has_length:
        (video / "a/seqinfo.ini").unlink()
    data = Data(video, frame_range="half-val")
    expected = tracktune.evaluate(scenes.write_mot("cut", "a", cut_scene(SCENE, SECOND_HALF)), config=CONFIG)
    assert set(tracked_rows(data)[:, FRAME]) <= set(SECOND_HALF)
    evaluation = tracktune.evaluate(data, "results")
    assert evaluation.metrics == tracktune.evaluate(data, config=CONFIG).metrics == expected.metrics
    assert [switch.frame - 21 for switch in evaluation.switches()] == [switch.frame for switch in expected.switches()]


def test_bytetracks_own_truth_of_the_second_half(video):
    rows = cut_rows(tracked_rows(video), SECOND_HALF)
    truth = scenes.write_rows(video / "a/gt/gt_val_half.txt", cut_rows(SCENE.truth, SECOND_HALF))
    expected = scored_rows(rows, video, frame_range="half-val").metrics
    (video / "a/gt/gt.txt").write_text("1,1,1,1,5,5,1,1,1\n")
    assert scored_rows(rows, video, frame_range="half-val", truth=truth).metrics == expected


@pytest.mark.parametrize(("frame_range", "false_boxes"), [(None, 0), ("labelled", 0), ("4:12", 0), ("all", 8)])
def test_only_the_frames_that_cvat_calls_labelled_are_scored_unless_all_are_asked_for(frame_range, false_boxes):
    Path("data/gt").mkdir(parents=True)
    Path("data/gt/a.xml").write_text(document(task(stop=9, step=3), track(box(0), box(9))))
    rows = [[frame, 1, 10, 20, 30, 40, 1] for frame in range(1, 13)]
    metrics = scored_rows(rows, "data", frame_range=frame_range).metrics
    assert (metrics["FP"], metrics["FN"], metrics["Frag"]) == (false_boxes, 0, 0)


def test_results_of_the_other_half_are_refused(video):
    rows = tracked_rows(video)
    with pytest.raises(InputError, match="has frames 1 to 20, and nothing in frames 22 to 41"):
        scored_rows(rows[rows[:, FRAME] <= 20], video, frame_range="half-val")


def test_a_still_scene_cannot_show_the_numbering_and_the_offset_settles_it():
    truth = np.array([[frame, 1, 10, 10, 20, 40, 1, 1, 1] for frame in range(1, 11)], float)
    data = scenes.write_mot("still", "a", replace(SCENE, truth=truth, detections=truth, length=10))
    with pytest.raises(InputError, match="If they are counted again, give --frame-offset 6"):
        scored_rows(truth[:4, :7], data, frame_range="half-val")
    assert scored_rows(truth[:4, :7], data, frame_range="half-val", frame_offset=6).metrics["MOTA"] == 100


def test_a_tracker_that_matches_nothing_still_gets_its_score(video):
    rows = np.array([[frame, 1, 300, 190, 2, 2, 1] for frame in range(1, 21)])
    assert scored_rows(rows, video, frame_range="half-val").metrics["FP"] == 20


@pytest.mark.parametrize(
    ("frame_range", "message"),
    [
        ("second half", "is not a range of frames"),
        ("30:8", "Did you mean 8:30"),
        ("0:10", "does not fit a, which has frames 1 to 41"),
        ("50:60", "does not fit a, which has frames 1 to 41"),
        ("2:3", "has no truth to score"),
    ],
)
def test_a_wrong_range_is_refused(frame_range, message):
    with pytest.raises(InputError, match=message):
        tracktune.evaluate(Data(scenes.write_mot("sparse", "a", SPARSE), frame_range=frame_range), config=CONFIG)


def test_labelled_frames_equal_trackeval_in_eval_and_at_every_point_of_a_sweep():
    data = Data(scenes.write_mot("sparse", "a", SPARSE), frame_range="labelled")
    (sequence,) = Dataset(data).load()
    for gap in (None, 4):
        settings = itertools.product([1, 5], [0.5, 0.95])
        configs = [
            {"tracker": "motion", "params": {"interpolate": gap, "t_min": t_min, "sigma_h": high}}
            for t_min, high in settings
        ]
        loaded = [load_config(config) for config in configs]
        keep = keep_settings(*(config.params for config in loaded))
        counts, _ = Runner(sequence, Cache()).sweep(loaded[0].tracker.load(), [loaded[0].params], keep, Depth.HOTA)
        for point, config in enumerate(configs):
            expected = official_on_parts(SPARSE, [(tracked_rows(data, config), LABELLED)])
            assert_same_figures(tracktune.evaluate(data, "results").metrics, expected)
            assert_same_figures(compute_metrics(counts[:, 0, point], sequence.rules), expected)


def test_events_of_labelled_frames_have_their_real_numbers():
    evaluation = tracktune.evaluate(
        Data(scenes.write_mot("sparse", "a", SPARSE), frame_range="labelled"), config=CONFIG
    )
    ((sequence, tracks),) = evaluation.outputs
    errors = verdicts(sequence, tracks)
    switches = [switch.frame for switch in evaluation.switches()]
    assert sorted(switches) == sorted(tracks.frame[errors.switched] + 1)
    assert len(switches) == evaluation.metrics["IDSW"] > 0
    assert (len(errors.missed), errors.false_positive.sum()) == (evaluation.metrics["FN"], evaluation.metrics["FP"])
    assert {*switches, *(errors.missed.frame + 1), *(tracks.frame[errors.false_positive] + 1)} <= set(LABELLED)
    evaluation.second_opinion().check(evaluation.metrics)


@pytest.mark.parametrize("benchmark", ["visdrone", "detrac"])
def test_regions_and_a_benchmarks_own_rules_hold_in_a_range(benchmark):
    scene = scenes.crowd(2, length=41, objects=30, size=(320, 200), classes=(1, 4, 4, 0))

    def write(root, scene):
        if benchmark == "visdrone":
            return scenes.write_visdrone(root, "a", scene)
        return scenes.write_detrac(root, "MVI_1", scene, regions=[(100, 0, 60, 200)])

    data = Data(write("whole", scene), frame_range="8:30")
    expected = tracktune.evaluate(write("cut", cut_scene(scene, np.arange(8, 31))), config=CONFIG).metrics
    assert tracktune.evaluate(data, config=CONFIG).metrics == expected
    tracktune.track(CONFIG, data, "results")
    assert tracktune.evaluate(data, "results").metrics == pytest.approx(expected)


def test_a_range_has_its_own_pixels_and_cache_key(video):
    (video / "a/img1").mkdir()
    for frame in range(1, 42):
        cv2.imwrite(str(video / f"a/img1/{1000 + frame}.png"), np.full((200, 320, 3), frame, np.uint8))
    early, late = (Dataset(Data(video, frame_range=text)).load()[0].pixels() for text in ("3:12", "13:22"))
    assert (early.reader()(0).max(), late.reader()(9).max(), late.count) == (3, 22, 10)
    assert early.digest != late.digest
    tracktune.track(CONFIG, video, "results")
    assert tracktune.render(Data(video, frame_range="3:5"), "results", "part.avi").frames == 3
