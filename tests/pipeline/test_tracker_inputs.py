"""What the commands do about the frames, the image size and the second detections that a tracker wants."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import tracktune
from tests.support import scenes, street_film
from tests.support.checks import assert_same_figures
from tracktune import Data, InputError

CAMERA_TRACKERS = ("ultralytics-botsort", "ultralytics-tracktrack")
STILL = {"gmc_method": "none"}
LENGTH = 8
HIDDEN = 5
"""The frame in which NMS removes the box of the object behind."""
UNCLIPPED = "not clipped at the right and the bottom"


@pytest.fixture
def data():
    """Two objects that stand close, in data/; no size and no frames. second/ also has the box that NMS removed."""
    truth = np.array([(frame, n, 30 * n, 20, 80, 90, 1) for frame in range(1, LENGTH + 1) for n in (1, 2)], float)
    detections = truth.copy()
    detections[:, scenes.SCORE] = np.tile([0.9, 0.8], LENGTH)
    is_removed = (truth[:, scenes.FRAME] == HIDDEN) & (truth[:, scenes.ID] == 2)
    scenes.write_rows(Path("data/gt/a.txt"), truth)
    scenes.write_rows(Path("data/det/a.txt"), detections[~is_removed])
    scenes.write_rows(Path("second/a.txt"), detections)
    return Path("data")


def add_frames(data):
    street_film.write_frames(data / "frames/a", np.random.default_rng(0), [np.eye(2, 3)] * LENGTH)


def commands(data, tracker, **params):
    """The words of each command that runs a tracker."""
    config = scenes.write_config(tracker, **params)
    spec = scenes.write_spec(data, {"track_buffer": [5, 30], **params} if "-" in tracker else {"t_min": 1}, tracker)
    return [
        ("track", config, data, "-o", "results"),
        ("eval", data, "--config", config),
        ("search", spec, "--workers", 0),
    ]


@pytest.mark.parametrize("tracker", CAMERA_TRACKERS)
def test_init_pins_the_camera_motion_only_without_frames(data, tracker, cli):
    remark = "the spec pins `gmc_method: none`"
    assert remark in cli("init", data, "--tracker", tracker, "-o", "still.yaml").out
    assert remark in Path("still.yaml").read_text()
    assert yaml.safe_load(Path("still.yaml").read_text())["trackers"][0]["space"]["gmc_method"] == "none"

    add_frames(data)
    assert remark not in cli("init", data, "--tracker", tracker, "-o", "moving.yaml").out
    assert yaml.safe_load(Path("moving.yaml").read_text())["trackers"][0]["space"].get("gmc_method") != "none"


@pytest.mark.parametrize("tracker", CAMERA_TRACKERS)
def test_what_needs_frames_is_refused_with_both_ways_out(data, tracker, refused):
    for words in commands(data, tracker):
        message = refused(*words)
        assert "--frames" in message
        assert "`gmc_method: none`" in message
    assert not Path("results").exists()
    assert not Path("tracktune-store").exists()


def test_each_command_says_once_that_the_size_is_unknown(data, cli):
    shutil.copy(data / "gt/a.txt", data / "gt/b.txt")
    shutil.copy(data / "det/a.txt", data / "det/b.txt")
    init = ("init", data, "--tracker", "ultralytics-bytetrack", "--force")
    for words in [*commands(data, "ultralytics-bytetrack"), init]:
        ran = cli(*words)
        (line,) = (line for line in (ran.out + ran.err).splitlines() if UNCLIPPED in line)
        assert "--size" in line
        ran = cli(*words, "--size", "320x192")
        assert UNCLIPPED not in ran.out + ran.err
    assert UNCLIPPED not in cli("eval", data, "--config", scenes.write_config("iou")).err


def test_each_command_says_that_second_detections_go_unread(data, cli):
    for words in [*commands(data, "iou"), ("init", data), ("eval", data, "results")]:
        ran = cli(*words, "--second-detections", "second")
        assert (ran.out + ran.err).count("The second detections are not used") == 1


def test_second_detections_go_from_init_through_the_search_to_export(data, cli):
    config = {"tracker": "ultralytics-tracktrack", "params": {**STILL, "penalty_q": 0.1}}
    assert tracktune.evaluate(data, config=config).metrics["FN"] == 1
    assert tracktune.evaluate(Data(data, second_detections="second"), config=config).metrics["FN"] == 0

    init = ("init", data, "--tracker", config["tracker"])
    assert "iou=0.95" in cli(*init).out
    assert "iou=0.95" not in cli(*init, "--second-detections", "second", "-o", "specs/a.yaml").out
    spec = yaml.safe_load(Path("specs/a.yaml").read_text())
    assert spec["dataset"]["second_detections"] == "../second"
    spec["trackers"][0]["space"] = {**STILL, "penalty_q": [0.1, 1.0]}
    scenes.write_yaml("specs/a.yaml", spec | {"sampler": "grid"})
    ran = cli("search", "specs/a.yaml", "--workers", 0, "--json")
    assert ran.json["best"][0]["metrics"]["FN"] == 0
    assert "not used" not in ran.err

    assert "agrees" in cli("export", "a", "-o", "best.yaml").out
    assert "was tuned with --second-detections" in cli("eval", data, "--config", "best.yaml").err
    assert "was tuned with" not in cli("eval", data, "--config", "best.yaml", "--second-detections", "second").err


@pytest.mark.slow
def test_second_detections_reach_the_workers(data):
    space = {**STILL, "penalty_q": [0.1, 1.0]}
    spec = scenes.write_spec(data, space, "ultralytics-tracktrack")
    assert tracktune.run_search(spec, workers=1, second_detections="second").best[0].metrics["FN"] == 0


def columns_of(path, category):
    rows = scenes.read_rows(path)
    columns = dict(zip(("frame", "id", "left", "top", "width", "height", "score"), rows.T, strict=True))
    return columns | {"class": [category] * len(rows)}


@pytest.mark.parametrize("category", [3, "person"])
def test_second_detections_in_memory(data, category):
    config = {"tracker": "ultralytics-tracktrack", "params": {**STILL, "penalty_q": 0.1}}
    detections = columns_of(data / "det/a.txt", category)
    second = columns_of("second/a.txt", category)
    tracks = tracktune.track_detections(config, detections, second_detections=second)
    assert tracks["id"].tolist() == [1, 2] * LENGTH
    assert set(tracks["class"].tolist()) == {category}

    del second["class"]
    with pytest.raises(InputError, match="Only one of `detections` and `second_detections` has the column class"):
        tracktune.track_detections(config, detections, second_detections=second)


def test_results_do_not_replace_the_second_detections(data, refused):
    config = scenes.write_config("ultralytics-tracktrack", **STILL)
    words = ("track", config, data, "--second-detections", "second", "-o", "second", "--force")
    assert "holds the data's own files" in refused(*words)


def test_a_box_that_is_clipped_to_nothing_is_a_false_positive_in_files_too(data):
    """TrackTrack starts a track even from a detection that lies wholly outside the image."""
    outside = (1, -1, 400, 20, 30, 60, 0.95)
    scenes.write_rows(data / "det/a.txt", [outside, *scenes.read_rows(data / "det/a.txt")])
    config = {"tracker": "ultralytics-tracktrack", "params": STILL}
    sized = Data(data, size="320x192")
    direct = tracktune.evaluate(sized, config=config).metrics
    assert direct["FP"] == 1
    tracktune.track(config, sized, "results")
    assert_same_figures(tracktune.evaluate(sized, "results").metrics, direct)


def test_a_box_in_memory_has_the_limit_of_one_in_a_file():
    detections = {"frame": [1, 1], "left": [0, 1e39], "top": [0, 0], "width": [9, 9], "height": [9, 9], "score": [1, 1]}
    with pytest.raises(InputError, match="left is past 10,000,000 pixels in row 1"):
        tracktune.track_detections({"tracker": "ultralytics-bytetrack"}, detections)


@pytest.mark.parametrize(("scale", "is_remarked"), [(1, False), (100, True)])
def test_init_says_if_the_scores_are_not_on_the_trackers_scale(scale, is_remarked):
    scene = scenes.crowd(1)
    scene.detections[:, scenes.SCORE] = scale * scene.detections[:, scenes.SCORE].clip(0, 1)
    starter = tracktune.init_spec(scenes.write_mot("scaled", "street", scene), "scaled.yaml", tracker="sort")
    assert any("scores from 0 to 1" in finding for finding in starter.findings) == is_remarked
