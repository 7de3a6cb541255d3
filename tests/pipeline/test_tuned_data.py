"""`track` and `eval --config` use what a config was tuned for, and `track` writes zips."""

import zipfile
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tests.support.scenes import CLASS
from tracktune import Data

PLAIN = {"tracker": "iou"}


def tuned(**provenance):
    return scenes.write_yaml(Path("tuned.yaml"), {**PLAIN, "provenance": provenance})


@pytest.fixture
def two_detectors():
    for seed, detector in enumerate(("DPM", "SDP")):
        scenes.write_mot("data", f"MOT17-02-{detector}", scenes.crowd(seed, length=10, classes=(1,)))


@pytest.mark.parametrize(
    ("options", "scored"),
    [((), "SDP"), (("--detector", "DPM"), "DPM"), (("--sequence", "MOT17-02-DPM"), "DPM")],
)
def test_the_detector_is_that_of_the_search_unless_another_is_chosen(two_detectors, cli, options, scored):
    ran = cli("eval", "data", "--config", tuned(detector="SDP"), "--json", *options)
    assert ran.json["metrics"] == tracktune.evaluate(Data("data", detectors=(scored,)), config=PLAIN).metrics
    assert ("Using detector SDP" in ran.err) == (scored == "SDP")


def test_footage_without_that_detector_or_those_classes_is_tracked_whole(cli):
    scenes.write_rows(Path("new/det/a.txt"), scenes.crowd(0, length=10).detections[:, :CLASS])
    ran = cli("track", tuned(detector="SDP", classes=["forklift"]), "new", "-o", "tuned")
    assert "tuned for detector SDP" in ran.err
    tracktune.track(PLAIN, "new", "plain")
    assert Path("tuned/a.txt").read_text() == Path("plain/a.txt").read_text() != ""


def test_a_damaged_provenance_is_refused(two_detectors, refused):
    assert "tuned.yaml: provenance.class_map" in refused("eval", "data", "--config", tuned(class_map=5))


def test_a_zip_has_the_files_of_a_folder_and_nothing_else(two_detectors, cli):
    tracktune.track(PLAIN, "data", "results")
    tracktune.track(PLAIN, "data", "out/results.zip")
    with zipfile.ZipFile("out/results.zip") as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert packed == {path.name: path.read_bytes() for path in Path("results").iterdir()}

    assert "no results for DPM" in cli("track", tuned(detector="SDP"), "data", "-o", "out/results.zip").err
    with zipfile.ZipFile("out/results.zip") as archive:
        assert archive.namelist() == ["MOT17-02-SDP.txt"]
    assert [path.name for path in Path("out").iterdir()] == ["results.zip"]


def test_another_zip_is_replaced_only_by_force(two_detectors, cli, refused):
    Path("labels.zip").write_text("a day's work")
    assert "not a zip that `track` wrote" in refused("track", tuned(), "data", "-o", "labels.zip")
    cli("track", tuned(), "data", "-o", "labels.zip", "--force")
    assert zipfile.is_zipfile("labels.zip")


def test_the_configs_options_are_blamed_only_for_errors_that_they_cause(refused):
    scene = scenes.crowd(0, length=10, classes=(1, 2))
    scene.truth[:, CLASS - 1] = 1  # none is ignored
    scenes.write_rows(Path("data/gt/a.txt"), scene.truth)
    scenes.write_rows(Path("data/det/a.txt"), scene.detections)
    config = tuned(classes=["forklift"])
    command = ("eval", "data", "--config", config, "--format", "custom")
    assert "The config adds --class forklift" in refused(*command)
    assert "The config adds" not in refused(*command, "--sequence", "b")
