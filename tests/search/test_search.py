"""Searches: the table, resuming, samplers, and how far a winner can be trusted."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_figures, assert_same_table, figures_of, table_rows
from tests.support.gates import CELLS, Diary
from tests.support.processes import PROGRAM, Started
from tests.support.scenes import SCORE, SMALL_GRID
from tracktune import Data, run_search
from tracktune.core import clock
from tracktune.pipeline.runner import Runner

NAMES = [f"street{number}" for number in range(4)]
CONTINUOUS = {
    "sigma_iou": {"low": 0.02, "high": 0.9, "log": True},
    "sigma_l": {"low": 0, "high": 0.7},
    "sigma_h": {"low": 0.3, "high": 1},
    "t_min": [1, 2, 4],
}


def scored(data, params, **options):
    return tracktune.evaluate(Data(data, **options), config={"tracker": "iou", "params": params})


@pytest.fixture
def swept(monkeypatch):
    """The (sigma_l, sigma_iou, sigma_h, t_min, sequence) that this process has computed."""
    points = []
    sweep = Runner.sweep

    def counting(self, tracker, trials, keep, *rest):
        for trial, setting in itertools.product(trials, keep.values.tolist()):
            points.append((trial.sigma_l, trial.sigma_iou, *setting, self.sequence.name))
        return sweep(self, tracker, trials, keep, *rest)

    monkeypatch.setattr(Runner, "sweep", counting)
    return points


def test_every_row_equals_eval_and_the_first_best_wins(streets, cli):
    summary = cli("search", scenes.write_spec(streets), "--json").json
    table = pd.read_parquet(summary["table"])
    (best,) = summary["best"]
    assert (summary["name"], summary["points"], summary["failed"]) == ("test", 81, 0)
    assert list(table[list(SMALL_GRID)].itertuples(index=False)) == list(itertools.product(*SMALL_GRID.values()))
    for row in table.to_dict("records"):
        assert_same_figures(scored(streets, {name: row[name] for name in SMALL_GRID}).metrics, figures_of(row))
    assert table.loc[table["MOTA"].idxmax(), list(SMALL_GRID)].to_dict().items() <= best["config"]["params"].items()
    assert best["metrics"] == scored(streets, best["config"]["params"]).metrics
    assert best["gain"] == best["value"] - scored(streets, {}).metrics["MOTA"]
    assert best["gain_interval"][0] < best["gain"] < best["gain_interval"][1]


def test_the_defaults_can_win_and_are_no_point(streets):
    result = run_search(scenes.write_spec(streets, {"sigma_iou": [0.95, 0.99]}))
    assert (result.points, result.best[0].is_default, result.best[0].config["params"]["sigma_iou"]) == (2, True, 0.5)


def test_a_mean_with_exclusions_before_or_after_the_search(streets, cli):
    objective = {"metric": "MOTA", "over": "mean", "exclude": ["street1"], "name": "average"}
    (winner,) = run_search(scenes.write_spec(streets, objectives=[objective]), store="before").best
    sequences = scored(streets, winner.config["params"]).sequences
    assert winner.value == pytest.approx(np.mean([sequences[name]["MOTA"] for name in NAMES if name != "street1"]))
    run_search(scenes.write_spec(streets))
    later = tracktune.export("test", "best.yaml", objective=json.dumps(objective)).winner
    assert (later.config, later.value, later.held_out) == (winner.config, winner.value, winner.held_out)


def test_an_objective_that_was_not_counted_says_how_to_get_it(streets, refused):
    run_search(scenes.write_spec(streets))
    assert "Add `metrics: [hota]`" in refused("report", "test", "--objective", "HOTA")


def test_a_repeat_does_nothing_and_a_wider_grid_only_what_is_new(streets, swept):
    first = run_search(scenes.write_spec(streets), workers=0)
    swept.clear()
    assert run_search("spec.yaml", workers=0).folder == first.folder
    assert not swept
    wider = scenes.write_spec(streets, SMALL_GRID | {"sigma_iou": [0.1, 0.3, 0.6, 0.7], "t_min": [1, 3, 6, 30]})
    second = run_search(wider, workers=0)
    assert len(set(swept)) == len(NAMES) * (second.points - first.points)
    assert all(sigma_iou == 0.7 or t_min == 30 for _, sigma_iou, _, t_min, _ in swept)
    assert_same_table(second.table, run_search(wider, store="fresh").table)
    assert len(table_rows(first)) == 81


def test_changed_data_neither_mixes_with_old_results_nor_overwrites_them(streets):
    spec = scenes.write_spec(shutil.copytree(streets, "data"))
    first = run_search(spec)
    before = first.table.read_bytes()
    scenes.write_mot("data", "street2", scenes.crowd(99))
    second = run_search(spec)
    assert first.table.read_bytes() == before != second.table.read_bytes()
    assert_same_table(second.table, run_search(spec, store="fresh").table)
    assert tracktune.export("test", "best.yaml").winner == second.best[0]


def test_two_searches_share_a_store(streets):
    specs = [scenes.write_spec(streets, path=f"{name}.yaml", name=name) for name in "ab"]
    with Started(PROGRAM, "search", specs[0]) as first, Started(PROGRAM, "search", specs[1]) as second:
        assert "Warning: MLflow" not in first.finish() + second.finish()
    assert_same_table(*Path("tracktune-store").glob("searches/*/table.parquet"))


def test_a_store_of_a_later_format_is_refused(streets, refused):
    Path("tracktune-store").mkdir()
    Path("tracktune-store/format.json").write_text('{"format": 999}')
    assert "Upgrade tracktune" in refused("search", scenes.write_spec(streets))


def test_a_search_runs_in_any_thread(streets):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(run_search, scenes.write_spec(streets)).result().points == 81


@pytest.mark.parametrize("keys", [{}, {"sampler": {"name": "cmaes", "trials": 14}, "folds": "leave-one-out"}])
def test_held_out_equals_separate_searches_without_each_sequence(streets, keys):
    space = SMALL_GRID | {"sigma_iou": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "t_min": [1, 2, 3, 4, 6]}
    (winner,) = run_search(scenes.write_spec(streets, space, objectives=["HOTA"], **keys)).best
    spec = scenes.write_spec(streets, space, objectives=["HOTA"], **keys | {"folds": None})
    for name in NAMES:
        (chosen,) = run_search(spec, sequences=tuple(set(NAMES) - {name}), store=name).best
        tracktune.track(chosen.config, Data(streets, sequences=(name,)), "results")
    assert winner.held_out == pytest.approx(tracktune.evaluate(streets, "results").metrics["HOTA"], abs=1e-9)
    assert winner.held_out < winner.value
    assert winner.held_out_kind == ("nested" if keys else "exact")


def test_validation_sequences_play_no_part_in_the_ranges_or_the_choice(streets):
    odd = scenes.crowd(5)
    odd.detections[:, SCORE] += 50
    data = scenes.write_mot(shutil.copytree(streets, "data"), "odd", odd)
    space = SMALL_GRID | {"sigma_l": {"quantiles": 4}}
    result = run_search(scenes.write_spec(data, space, validation=["odd"]))
    assert_same_table(result.table, run_search(scenes.write_spec(streets, space), store="without").table)
    (winner,) = result.best
    assert winner.validation.value == scored(data, winner.config["params"], sequences=("odd",)).metrics["MOTA"]


@pytest.mark.parametrize(
    ("space", "warning"),
    [
        ({"sigma_iou": [0.3], "t_min": [3, 20, 30]}, "t_min is at its lowest, 3"),
        ({"sigma_l": [-2, -1], "sigma_iou": [0.1, 0.3]}, "sigma_l changed nothing"),
        ({"sigma_l": [0, 5], "sigma_iou": [0.1, 0.3]}, "Part of the range of sigma_l keeps nothing: 5.0"),
    ],
)
def test_plain_warnings(streets, cli, space, warning):
    assert warning in cli("search", scenes.write_spec(streets, space)).out


def test_a_gain_that_does_not_hold_out_is_said(cli):
    """Each sequence has a false track that only a threshold can remove, and that threshold ruins the other."""
    for name, true_score, false_score, labelled in (("a", 0.9, 0.7, 10), ("b", 0.6, 0.1, 8)):
        truth = [(frame, 1, 10, 10, 20, 40, 1) for frame in range(1, labelled + 1)]
        detections = []
        for frame in range(1, 11):
            detections.append((frame, 1, 10, 10, 20, 40, true_score))
            detections.append((frame, 1, 90, 10, 20, 40, false_score))
        scenes.write_rows(Path(f"data/gt/{name}.txt"), truth)
        scenes.write_rows(Path(f"data/det/{name}.txt"), detections)
    assert "The gain does not hold out" in cli("search", scenes.write_spec("data", {"sigma_h": [0.5, 0.8]})).out


@pytest.mark.parametrize(
    ("sampler", "workers"), [("cmaes", 0), ("tpe", 0), ("random", 0), pytest.param("cmaes", 2, marks=pytest.mark.slow)]
)
def test_a_seed_means_the_same_on_any_number_of_workers_and_after_a_resume(streets, sampler, workers):
    def search(trials, seed=3, **options):
        spec = scenes.write_spec(streets, CONTINUOUS, sampler={"name": sampler, "trials": trials, "seed": seed})
        return run_search(spec, **options)

    search(17, workers=0)
    resumed = search(30, workers=0)
    assert_same_table(resumed.table, search(30, workers=workers, store="other").table)
    assert (resumed.points, resumed.best[0].held_out_kind) == (90, "optimistic")
    assert table_rows(search(30, seed=4, workers=0)) != table_rows(resumed)
    row = table_rows(resumed)[-1]
    assert_same_figures(scored(streets, {name: row[name] for name in CONTINUOUS}).metrics, figures_of(row))


@pytest.mark.parametrize(
    ("budget", "trials"),
    [
        ({"seconds": 0.5}, 4),
        ({"seconds": 7.5}, 8),
        ({"seconds": 8.5}, 12),
        ({"seconds": 8.5, "batch": 1}, 9),
        ({"seconds": 8.5, "trials": 6}, 6),
    ],
    ids=str,
)
def test_no_round_starts_after_the_budget_in_seconds(streets, monkeypatch, budget, trials):
    """Each trial takes one second on this clock, and a round has four unless `batch` says otherwise."""
    diary = Diary()
    monkeypatch.setattr(clock, "now", lambda: 1000.0 + len(diary.runs()))
    space = diary.space(cells={"low": 10, "high": 500})
    spec = scenes.write_spec(streets, space, CELLS, sampler={"name": "tpe", **budget})
    assert run_search(spec, sequences=("street0",), workers=0).points == trials


def test_the_pareto_front_is_what_no_point_beats(streets):
    result = run_search(scenes.write_spec(streets, objectives=["Recall", "FP"]))
    points = {(row["Recall"], -row["FP"]) for row in table_rows(result)}

    def is_beaten(point):
        return any(other != point and np.greater_equal(other, point).all() for other in points)

    front = {point for point in points if not is_beaten(point)}
    assert {(entry["values"]["Recall"], -entry["values"]["FP"]) for entry in result.as_json()["pareto"]} == front
    assert len(front) > 2


def test_the_study_opens_in_optuna_dashboard(streets):
    from optuna_dashboard import wsgi
    from optuna_dashboard._storage_url import get_storage

    result = run_search(scenes.write_spec(streets, CONTINUOUS, sampler={"trials": 12}))
    storage = get_storage(result.as_json()["study"])
    assert optuna.load_study(study_name="iou on default", storage=storage).best_value == result.best[0].value
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/api/studies/0"}
    assert len(json.loads(b"".join(wsgi(storage)(request, lambda *_: None)))["trials"]) == 12
