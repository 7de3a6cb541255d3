"""KITTI's boxes, against TrackEval."""

import json
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import naive, official, scenes
from tests.support.checks import assert_same_figures, figures_of, table_rows
from tests.support.scenes import BOX, CLASS, FRAME, ID, SCORE
from tracktune import Data

TYPES = {1: "Car", 2: "Van", 3: "Pedestrian", 4: "Person", 5: "Cyclist", 6: "DontCare"}
NO_3D_BOX = "-1 -1 -1 -1000 -1000 -1000 -10"
IOU = {"tracker": "iou", "params": {"sigma_iou": 0.2, "t_min": 1, "sigma_h": 0}}


def write_kitti(path, rows, is_truth=False):
    lines = []
    for number, row in enumerate(rows):
        left, top, width, height = row[BOX]
        kind = TYPES[row[CLASS]]
        identity = -1 if kind == "DontCare" else int(row[ID])
        flags = f"{int(number % 9 == 0)} {number % 7 % 4}" if is_truth else "-1 -1"
        corners = f"{left:.4f} {top:.4f} {left + width:.4f} {top + height:.4f}"
        score = "" if is_truth else f" {row[SCORE]}"
        lines.append(f"{row[FRAME] - 1:.0f} {identity} {kind} {flags} -10 {corners} {NO_3D_BOX}{score}\n")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(lines))


def write_scene(seed):
    """Boxes on both sides of 25 pixels, and a detector that takes distractors and DontCare for what is scored."""
    scene = scenes.crowd(seed, length=20, objects=22, size=(110, 80), classes=(1, 1, 1, 2, 3, 3, 3, 4, 5, 6))
    scene.truth[:, BOX] /= 2
    scene.detections[:, BOX] /= 2
    scene.detections[:, CLASS] = np.array([0, 1, 1, 3, 3, 5, 1])[scene.detections[:, CLASS].astype(int)]
    write_kitti("data/label_02/0000.txt", scene.truth, is_truth=True)
    write_kitti("data/detections/0000.txt", scene.detections)
    Path("data/evaluate_tracking.seqmap.training").write_text("0000 empty 000000 000022\n")
    return scene


@pytest.mark.parametrize("seed", range(4))
def test_written_results_score_as_in_trackeval(seed):
    write_scene(seed)
    tracktune.track(IOU, "data", "results")
    ours = tracktune.evaluate("data", "results")
    assert ours.rules.name == "kitti"
    assert list(ours.classes) == ["car", "pedestrian"]
    for name, metrics in ours.classes.items():
        assert_same_figures(metrics, official.score_kitti("data", "results", name))
    assert ours.metrics["FAR"] == ours.metrics["FP"] / (2 * 22)
    assert_same_figures(tracktune.evaluate("data", config=IOU).metrics, ours.metrics)


@pytest.mark.parametrize("seed", range(2))
def test_every_point_of_a_sweep_scores_as_in_trackeval(seed):
    """Dropping a track can leave a small box, or one in DontCare, matched and so scored."""
    scene = write_scene(seed)
    cars = scene.detections[scene.detections[:, CLASS] == 1]
    space = {"sigma_iou": [0.3], "sigma_h": [0.3, 0.7, 0.9], "t_min": [1, 2, 5]}
    result = tracktune.run_search(scenes.write_spec("data", space, metrics=["hota"]), classes=("car",))
    for row in table_rows(result):
        write_kitti("results/0000.txt", naive.track_iou(cars, **{name: row[name] for name in space}))
        assert_same_figures(figures_of(row), official.score_kitti("data", "results", "car"))


def test_trackeval_reads_the_zip_of_data_without_truth():
    write_scene(0)
    tracktune.track(IOU, "data", "results")
    Path("data/label_02").rename("label_02")
    tracktune.track(IOU, "data", "zipped/data.zip")
    Path("label_02").rename("data/label_02")
    assert official.score_kitti("data", "zipped/data.zip", "car") == official.score_kitti("data", "results", "car")


def test_a_wrong_row_is_refused_with_its_line(refused):
    write_scene(0)
    path = Path("data/detections/0000.txt")
    first, second, *_ = path.read_text().splitlines()
    command = ("eval", "data", "--config", scenes.write_config())
    path.write_text(f"{first}\n{second[:30]}\n")
    assert "0000.txt, line 2: this row does not have the 18 columns" in refused(*command)
    path.write_text(f"{first}\n{second.rpartition(' ')[0]} high\n")
    assert "0000.txt, line 2: column 18 (score)" in refused(*command)


def test_real_sequences_score_as_in_trackeval(real_data):
    data = real_data / "kitti"
    ours = tracktune.evaluate(Data(data), data / "results").classes
    for name, expected in json.loads((data / "expected.json").read_text()).items():
        assert {metric: ours[name][metric] for metric in expected} == pytest.approx(expected, abs=1e-4)


def test_a_search_without_objectives_maximises_hota():
    write_scene(0)
    (winner,) = tracktune.run_search(scenes.write_spec("data", {"t_min": [1, 3]}, log_top=0), workers=0).best
    assert winner.objective == "HOTA"
    assert winner.value == pytest.approx(tracktune.evaluate("data", config=winner.config).metrics["HOTA"])
