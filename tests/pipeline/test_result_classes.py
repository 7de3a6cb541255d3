"""A class survives the way from the detections through a search, its config and result files."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_figures
from tests.support.scenes import CLASS, FRAME
from tracktune import Data

IOU = {"tracker": "iou", "params": {"sigma_iou": 0.3}}
NUMBERS = {"person": 0, "car": 2, "truck": 7}
"""The detector's, which are COCO's."""


def write_clip(class_columns):
    """Truth of cars and persons, and a detector that takes every third car for a truck."""
    scene = scenes.crowd(5, length=15, classes=(1, 2))
    scene.truth[:, 6] = 1
    scenes.write_rows(Path("data/a/gt/gt.txt"), scene.truth)
    Path("data/a/gt/labels.txt").write_text("car\nperson")
    lines = [f"frame,left,top,width,height,score,{','.join(class_columns)}"]
    for row in scene.detections:
        name = "person" if row[CLASS] == 2 else "car" if row[FRAME] % 3 else "truck"
        cells = {"class_id": NUMBERS[name], "class_name": name}
        lines.append(",".join(map(str, [int(row[FRAME]), *row[2:CLASS], *(cells[column] for column in class_columns)])))
    Path("data/a/det").mkdir()
    Path("data/a/det/det.txt").write_text("\n".join(lines))
    shutil.copytree("data", "unlabelled", ignore=shutil.ignore_patterns("gt"))


@pytest.mark.parametrize("tracked", ["data", "unlabelled"])
@pytest.mark.parametrize(
    ("columns", "options", "written"),
    [
        (["class_id"], {"class_names": "coco", "class_map": ("truck=car",)}, {"0,-1,-1", "2,-1,-1"}),
        (["class_id"], {"class_map": ("0=person", "2=car", "7=car")}, {"0,-1,-1", "2,-1,-1"}),
        (["class_name"], {"class_map": ("truck=car",)}, {"person,-1,-1", "car,-1,-1"}),
        (["class_id", "class_name"], {"class_map": ("7=car",)}, {"0,-1,person", "2,-1,car"}),
        (["class_id", "class_name"], {"classes": ("person",)}, {"0,-1,person"}),
        (["class_name"], {"merge_classes": True, "class_map": ("truck=car",)}, {"-1,-1,-1"}),
    ],
)
def test_results_score_as_their_config_does(tracked, columns, options, written):
    write_clip(columns)
    tracktune.track(IOU, Data(tracked, **options), "results")
    assert {line.split(",", CLASS)[-1] for line in Path("results/a.txt").read_text().splitlines()} == written
    of_files = tracktune.evaluate(Data("data", **options), "results")
    of_config = tracktune.evaluate(Data("data", **options), config=IOU)
    assert of_config.metrics["MOTA"] > 20
    assert (of_files.metrics, of_files.classes) == (of_config.metrics, of_config.classes)


def test_mot17s_distractors_hold_in_each_class():
    scene = scenes.crowd(1, objects=20, classes=(1, 3, 7, 8))
    scene.truth[:, 6] = np.isin(scene.truth[:, CLASS], (1, 3))
    scene.detections[:, CLASS] = np.where(np.isin(scene.detections[:, CLASS], (1, 7)), 1, 3)
    data = scenes.write_mot("data", "a", scene)
    scenes.write_rows(Path("data/a/det/det.txt"), scene.detections)
    both = Data(data, "mot17", classes=(1, 3))
    tracktune.track(IOU, both, "results")
    classes = tracktune.evaluate(both, "results").classes
    for name in ("pedestrian", "car"):
        assert classes[name] == tracktune.evaluate(Data(data, "mot17", classes=(name,)), config=IOU).metrics


def test_the_detectors_names_are_not_applied_to_a_benchmarks_numbers():
    scene = scenes.crowd(0, length=15, classes=(1, 4))
    scene.detections[:, CLASS] = np.where(scene.detections[:, CLASS] == 1, NUMBERS["person"], NUMBERS["car"])
    data = Data(scenes.write_visdrone("data", "a", scene), class_names="coco")
    tracktune.track(IOU, data, "results")
    assert set(scenes.read_rows("results/a.txt")[:, CLASS]) == {1, 4}
    assert tracktune.evaluate(data, "results").classes == tracktune.evaluate(data, config=IOU).classes


@pytest.mark.parametrize(
    "options",
    [
        {"class_names": {1: "car", 4: "pedestrian"}},
        {"class_map": ("1=car", "4=pedestrian")},
    ],
)
def test_the_truth_tells_a_benchmarks_numbers_from_the_detectors_in_any_file(options):
    scene = scenes.crowd(0, length=15, classes=(1, 4))
    scene.detections[:, CLASS] = 5 - scene.detections[:, CLASS]
    data = Data(scenes.write_visdrone("data", "a", scene), **options)
    tracktune.track(IOU, data, "results")
    rows = scenes.read_rows("results/a.txt")
    scenes.write_rows(Path("copied/a.txt"), rows)
    rows[:, CLASS] = 5 - rows[:, CLASS]
    scenes.write_rows(Path("as-detected/a.txt"), rows)
    expected = tracktune.evaluate(data, config=IOU)
    assert expected.metrics["MOTA"] > 20
    for results in ("results", "copied", "as-detected"):
        assert tracktune.evaluate(data, results).classes == expected.classes


def test_a_map_that_joins_a_benchmarks_classes_is_applied_to_results():
    scene = scenes.crowd(0, length=15, classes=(4, 5))
    data = scenes.write_visdrone("data", "a", scene)
    tracktune.track(IOU, data, "results")
    assert tracktune.evaluate(data, "results").classes["van"]["Recall"] > 0
    assert tracktune.evaluate(Data(data, class_map=("5=car",)), "results").classes["van"]["Recall"] == 0


@pytest.mark.parametrize("tracker", ["iou", str(scenes.REPOSITORY / "trackers/centroid.py:Centroid")])
def test_a_winner_has_a_row_for_each_class_and_its_config_gives_the_same(tracker, cli):
    write_clip(["class_id"])
    Path("names.yaml").write_text("names: {0: person, 2: car, 7: truck}")
    spec = scenes.write_spec("data", {"t_min": [1, 3]}, tracker)
    options = ("--class-names", "names.yaml", "--class-map", "truck=car", "--workers", 0)
    (winner,) = cli("search", spec, *options, "--json").json["best"]
    assert list(winner["classes"]) == ["car", "person"]
    assert sum(metrics["FN"] for metrics in winner["classes"].values()) == winner["metrics"]["FN"]
    class_table = tracktune.report("test").split("\n\n")[1]
    assert [line.split()[3:5] for line in class_table.splitlines()] == [
        ["Class", "HOTA"],
        *([name, f"{metrics['HOTA']:.2f}"] for name, metrics in winner["classes"].items()),
    ]
    (row,) = csv.DictReader(tracktune.report("test", "csv").splitlines())
    assert float(row["car: MOTA"]) == winner["classes"]["car"]["MOTA"]
    assert "<td>person</td>" in tracktune.report("test", "html")

    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "agrees"
    Path("names.yaml").unlink()
    ran = cli("eval", "data", "--config", "best.yaml", "--json")
    assert "--class-map truck=car, as in the config's search" in ran.err
    for name, metrics in winner["classes"].items():
        assert_same_figures(ran.json["classes"][name], metrics)
    assert "Class person" in cli("eval", "data", "--config", "best.yaml").out
