"""`online: true`: a search, and its config, give only what a live system would see."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import tracktune
from tests.support import naive, official, scenes, toolkits
from tests.support.checks import assert_same_figures, figures_of, table_rows
from tests.support.live import columns_of
from tests.support.scenes import CLASS, FRAME, SCORE
from tracktune import Data, InputError

KEEP_SPACE = {"sigma_iou": [0.2], "sigma_h": [0.3, 0.8, 0.95], "t_min": [1, 3, 7]}
FILLING = """
from tracktune import Params, Plugin, param

class FillingParams(Params):
    interpolate: int = param(10, ge=1, search=[5, 10])

class Filling(Plugin):
    Params = FillingParams

    def update(self, frame):
        return list(range(len(frame.boxes)))
"""


def tracked_online(detections, merged=True, size=None, **params):
    config = {"tracker": "iou", "online": True, "params": params, "provenance": {"merge_classes": merged}}
    output = tracktune.track_detections(config, columns_of(detections), size=size)
    return np.array(sorted(np.column_stack(list(output.values())).tolist())).reshape(-1, 8)


def searched(data, space=KEEP_SPACE, tracker="iou", **keys):
    spec = scenes.write_spec(Path(data).absolute(), space, tracker, metrics=["hota"], online=True, **keys)
    return tracktune.run_search(spec, workers=0)


@given(seed=st.integers(0, 10_000), sigma_h=st.sampled_from([0.0, 0.7, 0.9]), t_min=st.integers(1, 5))
def test_iou_equals_the_naive_tracker(seed, sigma_h, t_min):
    detections = scenes.crowd(seed, objects=20, size=(110, 90)).detections
    params = {"sigma_iou": 0.2, "sigma_h": sigma_h, "t_min": t_min}
    np.testing.assert_array_equal(
        tracked_online(detections, **params), naive.track_iou(detections, online=True, **params)
    )


@pytest.mark.parametrize("merged", [False, True])
def test_later_frames_change_no_box_id_or_class(merged):
    detections = scenes.crowd(5, objects=25, classes=(1, 2)).detections
    params = {"sigma_iou": 0.2, "sigma_h": 0.8, "t_min": 3, "th_l": 0.1, "th_h": 0.8, "size": (160, 300)}
    with_future = tracked_online(detections, merged, **params)
    without_future = tracked_online(detections[detections[:, FRAME] <= 15], merged, **params)
    assert len(without_future) > 10
    np.testing.assert_array_equal(without_future, with_future[with_future[:, FRAME] <= 15])


def test_the_unset_y_l_is_the_mean_bottom_edge_so_far():
    """In frame 2 it is 150, so the threshold at row 200 is 0.2 + 0.4 * (200 - 150) / (250 - 150) = 0.4."""
    rows = [(1, 0, 50, 0.9), (2, 100, 200, 0.39), (2, 200, 200, 0.41), (3, 300, 900, 0.9)]
    detections = np.array([(frame, -1, left, bottom - 20, 10, 20, score) for frame, left, bottom, score in rows])
    output = tracked_online(detections, th_l=0.2, th_h=0.6, y_h=250, sigma_h=0, t_min=1)
    assert output[:, 6].tolist() == [0.9, 0.41, 0.9]


@pytest.mark.parametrize("seed", range(3))
def test_every_point_scores_as_the_naive_tracker_does_in_trackeval(seed):
    scene = scenes.crowd(seed, length=40, objects=(5, 14, 25)[seed], size=(90, 70))
    data = scenes.write_mot("data", "a", scene).absolute()
    for row in table_rows(searched(data)):
        rows = naive.track_iou(scene.detections, online=True, **{name: row[name] for name in KEEP_SPACE})
        scenes.write_rows(Path("results/a.txt"), np.column_stack([rows[:, :CLASS], np.full((len(rows), 3), -1)]))
        assert_same_figures(figures_of(row), official.score_boxes(data, "results", "a"))


def test_on_visdrone_tracks_link_across_classes_but_do_not_vote():
    scene = scenes.crowd(2, classes=(1, 4, 5))
    scene.detections[::5, CLASS] = 9
    for row in table_rows(searched(scenes.write_visdrone("data", "a", scene))):
        rows = naive.track_iou(scene.detections, online=True, **{name: row[name] for name in KEEP_SPACE})
        assert_same_figures(figures_of(row), toolkits.visdrone(scene.truth, rows, scene.size, 2019))


@pytest.mark.parametrize("tracker", ["iou", "tests.support.plugins:Cells", "tests.support.plugins:Shifted"])
def test_with_several_classes_every_point_scores_as_its_result_files(tracker):
    scene = scenes.crowd(6, length=40, objects=20, classes=(1, 2), ignore=0)
    scene.truth[:, SCORE] = 1  # the flag that says that a box is scored
    scenes.write_mot("data", "a", scene)
    scenes.write_rows(
        Path("data/a/det/det.txt"), np.column_stack([scene.detections, np.full((len(scene.detections), 2), -1)])
    )
    dataset = {"path": str(Path("data").absolute()), "format": "custom"}
    for row in table_rows(searched("data", {"t_min": [1, 2, 5]}, tracker, dataset=dataset)):
        config = {"tracker": tracker, "params": {"t_min": row["t_min"]}}
        tracktune.track(config, Data("data", "custom"), "results", online=True)
        evaluation = tracktune.evaluate(Data("data", "custom"), "results")
        assert len(evaluation.classes) == 2
        assert_same_figures(figures_of(row), evaluation.metrics)


def test_the_export_is_online_and_no_count_is_shared_with_a_search_that_is_not(cli):
    data = scenes.write_streets("data", count=2).absolute()
    space = {"sigma_iou": [0.2], "t_min": [3, 4]}
    offline = tracktune.run_search(scenes.write_spec(data, space, metrics=["hota"]), workers=0)
    assert "online" not in offline.best[0].config
    for row, offline_row in zip(table_rows(searched(data, space)), table_rows(offline), strict=True):
        assert row["Recall"] < offline_row["Recall"]
    assert "scored online" in cli("search", scenes.write_spec(data, space, online=True), "--workers", "0").out
    assert "Online: " in cli("report", "test").out

    exported = tracktune.export("test", "best.yaml", objective="Recall")
    document = yaml.safe_load(Path("best.yaml").read_text())
    assert document["online"] is True
    assert exported.motmetrics["status"] == "agrees"
    metrics = exported.winner.metrics
    assert document["params"]["t_min"] > 1  # or it would make no difference
    assert_same_figures(cli("eval", data, "--config", "best.yaml", "--json").json["metrics"], metrics)
    plain = scenes.write_config(**document["params"])
    assert_same_figures(cli("eval", data, "--config", plain, "--online", "--json").json["metrics"], metrics)
    cli("track", plain, data, "--online", "-o", "results")
    assert_same_figures(tracktune.evaluate(data, "results").metrics, metrics)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"tracker": "viou"}, "trackers[0]: viou looks ahead, so it cannot run online. Those that can are iou"),
        ({"tracker": "filling.py:Filling", "space": {"interpolate": [0, 5]}}, "space.interpolate is 5: it fills"),
        (
            {
                "tracker": "filling.py:Filling",
                "references": [{"tracker": "filling.py:Filling", "params": {"interpolate": 3}}],
            },
            "params.interpolate is 3: it fills",
        ),
    ],
)
def test_what_looks_ahead_is_refused_before_the_data_is_read(entry, message, refused):
    Path("filling.py").write_text(FILLING)
    spec = scenes.write_yaml("spec.yaml", {"online": True, "dataset": "nowhere", "trackers": [entry]})
    assert message in refused("search", spec)


def test_gaps_are_not_filled_by_default():
    Path("filling.py").write_text(FILLING)
    result = searched(scenes.write_streets("data", count=1), None, "filling.py:Filling")
    assert result.points == 1
    assert result.best[0].config["params"] == {"interpolate": 0}
    assert tracktune.OnlineTracker({"tracker": "filling.py:Filling"}).config.params.interpolate == 0


def test_online_must_be_true_or_false_and_is_only_for_a_config():
    with pytest.raises(InputError, match=r"online is .*: it must be true or false"):
        tracktune.Config.of({"tracker": "iou", "online": "please"})
    with pytest.raises(InputError, match="needs --config"):
        tracktune.evaluate("data", "results", online=True)
