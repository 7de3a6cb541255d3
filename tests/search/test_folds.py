"""Folds: blocks of time in a single video, and what becomes of a spec's `folds`."""

import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_figures, figures_of, table_rows
from tests.support.excerpts import cut_scene, official_on_parts
from tests.trackers.test_tpm import write_masks
from tracktune import Data, InputError, run_search
from tracktune.core.cache import Cache
from tracktune.datasets.dataset import Dataset
from tracktune.execution.scheduler import Scheduler
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import compute_metrics
from tracktune.mlflow_log.content import study_content
from tracktune.pipeline.config import load_config
from tracktune.pipeline.runner import Runner, keep_settings
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store
from tracktune.search.plan import make_plan
from tracktune.search.run import run_plan
from tracktune.spec.schema import load_spec

SCENE = scenes.crowd(3, length=90, objects=20, size=(320, 200), life=50)
SPACE = {"sigma_iou": [0.2, 0.6], "t_min": [1, 4]}
POINTS = [dict(zip(SPACE, values, strict=True)) for values in itertools.product(*SPACE.values())]


@pytest.fixture
def video():
    return scenes.write_mot("video", "a", SCENE)


def plan_of(data, space=SPACE, **keys):
    path = Path(scenes.write_spec(data, space, log_top=0, **keys))
    return make_plan(load_spec(path), path)


def searched(data, space=SPACE, **keys):
    """A search without its report and MLflow, which take far longer than it does."""
    store = Store("store")
    store.create()
    folder = Path(tempfile.mkdtemp(dir="."))
    with store.counts() as counts, Scheduler(counts, Cache(), workers=0) as scheduler:
        record = run_plan(plan_of(data, space, **keys), "0", folder, scheduler, [])
    return SearchResult(record, folder)


def result_rows(data, params):
    tracktune.track({"tracker": "iou", "params": params}, data, "results")
    return scenes.read_rows("results/a.txt")


def frames_of(winner):
    return [np.arange(first, last + 1) for first, last in winner.held_out_blocks]


def test_held_out_is_trackeval_on_each_block_with_the_setting_chosen_on_the_others(video):
    result = searched(video, objectives=["IDF1"], folds=3)
    (winner,) = result.best
    blocks = frames_of(winner)
    assert (len(blocks), np.concatenate(blocks).tolist()) == (3, list(range(1, 91)))

    def idf1(parts):
        return official_on_parts(SCENE, parts)["IDF1"]

    *outputs, defaults = (result_rows(video, params) for params in [*POINTS, {}])
    held_out = []
    for block in blocks:
        others = [other for other in blocks if other is not block]
        scores = [idf1([(rows, other) for other in others]) for rows in [*outputs, defaults]]
        held_out.append(([*outputs, defaults][np.argmax(scores)], block))
    gain_on_blocks = idf1(held_out) - idf1([(defaults, block) for block in blocks])
    assert winner.held_out_gain == pytest.approx(gain_on_blocks)
    assert winner.held_out == pytest.approx(winner.baseline.value + gain_on_blocks)
    assert winner.held_out_interval[0] <= winner.held_out_gain <= winner.held_out_interval[1]
    assert winner.gain_interval[0] < winner.gain < winner.gain_interval[1]

    assert winner.metrics == tracktune.evaluate(video, config=winner.config).metrics
    for row, params in zip(table_rows(result), POINTS, strict=True):
        whole = tracktune.evaluate(video, config={"tracker": "iou", "params": params})
        assert_same_figures(whole.metrics, figures_of(row))


def test_held_out_is_never_better_than_in_sample():
    """In this scene the gain on blocks, 8.2, is far above that on the whole video, 3.1."""
    video = scenes.write_mot("video", "a", scenes.crowd(7, length=90, objects=20, size=(320, 200), life=50))
    (winner,) = searched(video, objectives=["AssA"]).best
    assert (winner.held_out, winner.held_out_gain) == (winner.value, winner.gain)


def test_every_output_says_blocks_of_time_and_a_new_objective_links_nothing(video, cli, monkeypatch):
    summary = cli("search", scenes.write_spec(video, SPACE, log_top=0), "--workers", "0").out
    result = run_search("spec.yaml", workers=0)
    assert "come from 5 blocks of time" in summary
    assert "come from 5 blocks of time" in result.report.read_text()
    assert result.as_json()["best"][0]["held_out_over"] == "blocks of time"
    assert study_content(result, result.best[0]).tags["held_out"] == "exact, over 5 blocks of time"

    objective = {"metric": "MOTA", "over": "mean"}
    monkeypatch.delattr(Runner, "sweep")
    later = tracktune.export("test", "best.yaml", objective=json.dumps(objective)).winner
    assert later.held_out == result.best[0].held_out
    assert yaml.safe_load(Path("best.yaml").read_text())["provenance"]["held_out_over"] == "blocks of time"


def test_blocks_cost_no_second_linking(video, monkeypatch):
    linked = []
    link = Runner._link
    monkeypatch.setattr(Runner, "_link", lambda *arguments: linked.append(1) or link(*arguments))
    searched(video)
    with_blocks = len(linked)
    linked.clear()
    assert searched(scenes.write_mot("short", "a", cut_scene(SCENE, np.arange(1, 21)))).best[0].held_out is None
    assert with_blocks == len(linked)


def test_nested_searches_that_try_every_point_equal_the_grid(video):
    (exact,) = searched(video, folds=3).best
    (nested,) = searched(video, folds=3, sampler={"name": "random", "trials": 2}).best
    assert (exact.held_out_kind, nested.held_out_kind) == ("exact", "nested")
    assert nested.held_out == pytest.approx(exact.held_out)


def test_a_nested_search_fits_its_ranges_without_its_block():
    odd = scenes.crowd(3, length=90, objects=20, size=(320, 200), life=50)
    odd.detections[odd.detections[:, scenes.FRAME] > 80, scenes.SCORE] += 50
    (study,) = plan_of(scenes.write_mot("video", "a", odd), {"sigma_h": {"quantiles": 40}}, folds=2).studies
    assert max(study.without([1]).space.ranges["sigma_h"]) <= 1 < max(study.without([0]).space.ranges["sigma_h"])


@pytest.mark.parametrize("kind", ["thresholds", "masks of two classes"])
def test_a_block_of_a_sweep_scores_as_that_range_of_the_result_files(kind):
    if kind == "thresholds":
        scenes.write_detrac("data", "MVI_1", scenes.crowd(4, length=16), regions=[(50, 0, 30, 120)])
    else:
        write_masks(5, "data/instances_txt/0001.txt", "data/detections/0001.txt", 0, (1, 2))
    (sequence,) = Dataset("data").load()
    configs = [load_config({"tracker": "iou", "params": {"sigma_iou": 0.3, "t_min": t_min}}) for t_min in (1, 4)]
    settings = [config.params for config in configs]
    tracker = configs[0].tracker.load()
    blocks = ((1, 7), (8, 15))
    runner = Runner(sequence, Cache())
    counts, _ = runner.sweep(tracker, settings[:1], keep_settings(*settings), Depth.HOTA, blocks=blocks)
    _, *by_block = np.split(counts, 3, axis=-1)
    for point, config in enumerate(configs):
        tracktune.track(config, "data", "results")
        for (first, last), of_block in zip(blocks, by_block, strict=True):
            expected = tracktune.evaluate(Data("data", frame_range=f"{first}:{last}"), "results").metrics
            assert compute_metrics(of_block[:, 0, point], sequence.rules) == pytest.approx(expected)


def test_a_short_clip_says_why_it_has_no_held_out_score(caplog):
    (winner,) = searched(scenes.write_mot("short", "a", cut_scene(SCENE, np.arange(1, 21))), folds=2).best
    assert (winner.held_out, winner.gain_interval) == (None, None)
    assert "too short for blocks of time" in winner.warnings[0]
    assert "`folds: 2` has no effect" in caplog.text


@pytest.mark.parametrize(
    ("is_one_video", "keys", "remark"),
    [
        (True, {"folds": 50}, "`folds: 50` gives only 5 folds: a block of time needs 15 frames"),
        (True, {"folds": "leave-one-out"}, "leaves out each of 5 blocks of time"),
        (False, {"folds": 9}, "`folds: 9` gives only 4 folds, one for each sequence"),
        (False, {"folds": 4, "objectives": [{"metric": "MOTA", "exclude": "street1"}]}, "only 3 of the 4 folds"),
    ],
)
def test_folds_that_cannot_be_as_asked_are_stated_before_and_after(video, streets, caplog, is_one_video, keys, remark):
    data = video if is_one_video else streets
    plan_of(data, **keys)
    assert remark in caplog.text
    assert remark in searched(data, **keys).best[0].warnings[0]


def test_exclusions_that_leave_one_fold_are_refused(streets):
    with pytest.raises(InputError, match="are all in one fold"):
        plan_of(streets, folds=2, objectives=[{"metric": "MOTA", "exclude": ["street0", "street1", "street3"]}])


def test_a_sampler_and_a_grid_use_the_same_stored_folds(streets):
    keys = {"folds": 2, "objectives": [{"metric": "MOTA", "exclude": ["street1", "street3"]}]}
    grid = searched(streets, **keys)
    (nested,) = searched(streets, sampler={"name": "random", "trials": 2}, **keys).best
    assert grid.record.studies[0].splits.folds == ((0, 1), (2, 3))
    assert (nested.held_out_kind, nested.held_out) == ("nested", pytest.approx(grid.best[0].held_out))
