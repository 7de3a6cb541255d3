"""Scores against TrackEval, and against the other toolkits' rules written naively."""

import functools
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import naive, official, scenes, toolkits
from tests.support.checks import assert_same_figures, figures_of, table_rows
from tests.support.scenes import CLASS, FRAME, ID
from tracktune import Data


def sloppy_results(scene, seed):
    """Tracks that swap, break and come back."""
    random = np.random.default_rng(seed)
    rows = naive.track_iou(scene.detections, sigma_h=0, sigma_iou=random.uniform(0.1, 0.6), t_min=1)
    rows[:, ID] = random.integers(1, 25, int(rows[:, ID].max()) + 1)[rows[:, ID].astype(int)]
    return rows[np.unique(rows[:, :2], axis=0, return_index=True)[1]]


def write_results(name, rows):
    scenes.write_rows(Path("results", f"{name}.txt"), np.column_stack([rows[:, :CLASS], np.full((len(rows), 3), -1)]))


@pytest.mark.parametrize("benchmark", ["MOT15", "MOT17", "MOT20"])
@pytest.mark.parametrize("seed", range(20))
def test_crowded_scenes_score_as_in_trackeval(benchmark, seed):
    for number, name in enumerate("ab"):
        scene = scenes.crowd([seed, number], objects=8 + seed, size=(110, 90))
        scenes.write_mot("data", name, scene)
        write_results(name, sloppy_results(scene, seed))
    ours = tracktune.evaluate(Data("data", benchmark.lower()), "results")
    assert_same_figures(ours.metrics, official.score_boxes("data", "results", "ab", benchmark))
    assert_same_figures(ours.sequences["b"], official.score_boxes("data", "results", "b", benchmark))


@pytest.mark.parametrize("seed", range(4))
def test_every_point_of_a_sweep_scores_as_in_trackeval(seed):
    """Dropping a track can change what a distractor takes, and which frames are empty."""
    scene = scenes.crowd(seed, length=40, objects=(5, 14, 25, 25)[seed], size=(90, 70))
    data = scenes.write_mot("data", "a", scene).absolute()
    space = {"sigma_iou": [0.2, 0.6], "sigma_h": [0.3, 0.7, 0.9, 1.0], "t_min": [1, 2, 4, 9]}
    for row in table_rows(tracktune.run_search(scenes.write_spec(data, space, metrics=["hota"]))):
        write_results("a", naive.track_iou(scene.detections, **{name: row[name] for name in space}))
        assert_same_figures(figures_of(row), official.score_boxes(data, "results", "a"))


@pytest.mark.parametrize(("name", "year"), [("visdrone", 2019), ("visdrone2018", 2018)])
@pytest.mark.parametrize("seed", range(12))
def test_visdrone_rules(name, year, seed):
    scene = scenes.crowd(seed, objects=24, size=(200, 140), classes=(1, 1, 4, 4, 5, 2, 0, 11))
    scene.truth[(scene.truth[:, ID] == 2) & (scene.truth[:, FRAME] > 15), CLASS] = 9
    results = sloppy_results(scene, seed)
    results[::17, CLASS] = 6
    scenes.write_rows(Path("results/a.txt"), results)
    ours = tracktune.evaluate(Data(scenes.write_visdrone("data", "a", scene), name), "results")
    assert_same_figures(ours.metrics, toolkits.visdrone(scene.truth, results, scene.size, year))


@pytest.mark.parametrize("seed", range(8))
def test_detrac_rules_and_result_files(seed):
    scene, regions = scenes.crowd(seed, classes=(1,)), [(-3.5, 10.5, 45.5, 60.25), (30.2, 40.7, 50.5, 33.3)]
    data, params = scenes.write_detrac("data", "MVI_1", scene, regions), {"sigma_iou": 0.3, "sigma_h": 0.6}
    expected = toolkits.detrac(scene.truth, scene.detections, regions, functools.partial(naive.track_iou, **params))
    assert_same_figures(tracktune.evaluate(data, config={"tracker": "iou", "params": params}).metrics, expected)
    tracktune.track({"tracker": "iou", "params": params}, data, "results")
    assert {path.name[6:] for path in Path("results/0.3").iterdir()} == {
        "LX.txt",
        "LY.txt",
        "W.txt",
        "H.txt",
        "speed.txt",
    }
    assert_same_figures(tracktune.evaluate(data, "results").metrics, expected)


def test_events_name_the_frame_and_ids_of_each_switch(cli):
    scenes.write_rows(Path("data/gt/a.txt"), [(frame, 7, 10, 10, 20, 40, 1) for frame in range(1, 7)])
    scenes.write_rows(Path("results/a.txt"), [(f, i, 10, 10, 20, 40) for f, i in ((1, 50), (2, 50), (4, 9), (6, 50))])
    assert cli("eval", "data", "results", "--events", "--json").json["events"] == [
        {"sequence": "a", "frame": 4, "truth_id": 7, "previous_id": 50, "new_id": 9},
        {"sequence": "a", "frame": 6, "truth_id": 7, "previous_id": 9, "new_id": 50},
    ]
    assert "2 identity switches" in cli("eval", "data", "results", "--events").out


def test_motmetrics_gives_its_own_summary(cli, streets):
    config = scenes.write_config(sigma_iou=0.3)
    found = cli("eval", streets, "--config", config, "--motmetrics", "--json").json
    assert found["motmetrics"]["IDF1"] == pytest.approx(found["metrics"]["IDF1"])
    assert "OVERALL" in cli("eval", streets, "--config", config, "--motmetrics").out
