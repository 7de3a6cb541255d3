"""The data of each chart in the page, against pandas on table.parquet and against `evaluate`."""

import dataclasses
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest

import tracktune
from tests.support import scenes
from tests.support.scenes import SMALL_GRID
from tracktune.reports.html import html_report

MANY_VALUES = [number / 100 for number in range(40, 100)]
SPACES = {"small": SMALL_GRID, "fine": {"sigma_l": [0.2, 0.4], "sigma_h": MANY_VALUES}}
BEST = {"MOTA": "max", "IDSW": "min"}
every_objective = pytest.mark.parametrize("objective", BEST)


@pytest.fixture(scope="module")
def search(streets, tmp_path_factory):
    """Two studies on one detector. Higher is better for one objective, and lower for the other."""
    folder = tmp_path_factory.mktemp("charts")
    trackers = [{"tracker": "iou", "label": label, "space": space} for label, space in SPACES.items()]
    spec = scenes.write_spec(streets, path=folder / "spec.yaml", trackers=trackers, objectives=list(BEST))
    return tracktune.run_search(spec, store=folder / "store", workers=0)


@pytest.fixture(scope="module")
def pages(search):
    """By the objective that their charts show. The first is the one that the search wrote."""
    by_switches = tracktune.report("test", "html", objective="IDSW", store=search.folder.parents[1])
    return {"MOTA": search.report.read_text(), "IDSW": by_switches}


def charts_under(heading, page):
    """The charts of one section of the page, by title."""
    section = page.split(f"<h2>{heading}</h2>")[1].split("<h2>")[0]
    charts = map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>', section))
    return {chart["layout"]["title"]["text"]: chart for chart in charts}


def axis_titles(chart):
    return [chart["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis")]


def points_of(label, search):
    table = pd.read_parquet(search.table)
    return table[table["label"] == label]


def labels(values):
    return [f"{value:g}" for value in values]


def rounded(values):
    """The page has three decimals."""
    return pytest.approx(np.asarray(values, float), abs=0.000501, nan_ok=True)


@every_objective
def test_importance_is_the_share_of_variance_between_a_parameters_values(search, pages, objective):
    points = points_of("small", search)
    total = points[objective].var(ddof=0)
    expected = {}
    for name in SMALL_GRID:
        within = points.groupby(name)[objective].var(ddof=0).mean()  # on a grid, the groups are of one size
        expected[name] = 100 * (1 - within / total)

    (bars,) = charts_under("small on default", pages[objective])["Importance"]["data"]
    assert dict(zip(bars["x"], bars["y"], strict=True)) == pytest.approx(expected, abs=0.0501)
    assert bars["x"] == sorted(expected, key=expected.get, reverse=True)


@every_objective
@pytest.mark.parametrize("name", SMALL_GRID)
def test_an_effect_has_the_best_and_the_mean_at_each_value(search, pages, objective, name):
    groups = points_of("small", search).groupby(name)[objective]
    chart = charts_under("small on default", pages[objective])[f"Effect of {name}"]
    best, mean = chart["data"]
    assert axis_titles(chart) == [name, objective]
    assert [best["name"], mean["name"]] == ["best", "mean"]
    assert best["x"] == mean["x"] == labels(SMALL_GRID[name])
    assert best["y"] == rounded(groups.agg(BEST[objective]))
    assert mean["y"] == rounded(groups.mean())


def test_many_values_are_shown_in_bins(search, pages):
    best, mean = charts_under("fine on default", pages["MOTA"])["Effect of sigma_h"]["data"]
    # 120 points make 8 bins of 15, and 60 values make that 7.5 values to a bin.
    lowest = [0.4, 0.48, 0.55, 0.63, 0.7, 0.78, 0.85, 0.93]
    assert best["x"] == [f"{value}+" for value in lowest]
    points = points_of("fine", search)
    groups = points.groupby(pd.cut(points["sigma_h"], [*lowest, np.inf], right=False))["MOTA"]
    assert best["y"] == rounded(groups.max())
    assert mean["y"] == rounded(groups.mean())


def assert_heat_maps(charts, points, objective):
    """Returns the number of empty cells."""
    heat_maps = [chart for chart in charts.values() if chart["data"][0].get("type") == "heatmap"]
    pairs = [sorted(axis_titles(chart)) for chart in heat_maps]
    assert sorted(pairs) == [list(pair) for pair in itertools.combinations(sorted(SMALL_GRID), 2)]
    empty_cells = 0
    for chart in heat_maps:
        columns, rows = axis_titles(chart)
        expected = points.pivot_table(objective, index=rows, columns=columns, aggfunc=BEST[objective])
        (cells,) = chart["data"]
        assert cells["x"] == labels(expected.columns)
        assert cells["y"] == labels(expected.index)
        assert np.array(cells["z"], float) == rounded(expected)
        # The best cell has the brightest colour, whichever way the objective runs.
        brightest = cells["zmin"] if cells["reversescale"] else cells["zmax"]
        assert brightest == pytest.approx(points[objective].agg(BEST[objective]))
        empty_cells += sum(row.count(None) for row in cells["z"])
    return empty_cells


@every_objective
def test_a_heat_map_has_the_best_at_each_pair_of_values(search, pages, objective):
    charts = charts_under("small on default", pages[objective])
    assert assert_heat_maps(charts, points_of("small", search), objective) == 0


def test_a_heat_map_is_empty_where_a_sampler_never_went(streets):
    spec = scenes.write_spec(streets, sampler={"name": "random", "trials": 4, "seed": 0})
    search = tracktune.run_search(spec, workers=0)
    charts = charts_under("iou on default", search.report.read_text())
    assert assert_heat_maps(charts, points_of("iou", search), "MOTA") > 0


def test_the_pareto_front_has_the_points_that_no_other_beats(search, pages):
    points = points_of("small", search)
    front = set()
    for mota, switches in zip(points["MOTA"], points["IDSW"], strict=True):
        no_worse = (points["MOTA"] >= mota) & (points["IDSW"] <= switches)
        better = (points["MOTA"] > mota) | (points["IDSW"] < switches)
        if not (no_worse & better).any():
            front.add((mota, switches))
    assert len(front) > 1

    chart = charts_under("small on default", pages["MOTA"])["Pareto front"]
    (markers,) = chart["data"]
    shown = np.column_stack([markers["x"], markers["y"]])
    assert axis_titles(chart) == ["MOTA", "IDSW"]
    assert shown == rounded(sorted(front, reverse=True))
    for values, settings in zip(shown, markers["text"], strict=True):
        condition = settings.replace("=", "==").replace(" ", " and ")
        (named,) = points.query(condition)[["MOTA", "IDSW"]].to_numpy()
        assert values == rounded(named)


def test_the_curves_are_each_winners_metrics_as_the_score_floor_alone_changes(search, pages, streets):
    charts = charts_under("Detector default", pages["MOTA"])
    winners = [winner for winner in search.best if winner.objective == "MOTA"]
    assert [winner.label for winner in winners] == list(SPACES)
    for line, winner in enumerate(winners):
        floors = SPACES[winner.label]["sigma_l"]
        configs = [{"tracker": "iou", "params": winner.config["params"] | {"sigma_l": floor}} for floor in floors]
        evaluations = [tracktune.evaluate(streets, config=config) for config in configs]
        for title, metric in (("MOTA", "MOTA"), ("Fragments", "Frag"), ("Identity switches", "IDSW")):
            chart = charts[f"{title} against sigma_l"]
            curve = chart["data"][line]
            assert axis_titles(chart) == ["sigma_l", metric]
            assert curve["name"] == winner.label
            assert curve["x"] == floors
            assert curve["y"] == pytest.approx([evaluation.metrics[metric] for evaluation in evaluations])


def test_a_score_floor_of_another_name_gets_charts_of_its_own(search):
    record = search.record.model_copy(deep=True)
    record.studies[1].curve_parameter = "conf"
    charts = charts_under("Detector default", html_report(dataclasses.replace(search, record=record), record.best))
    assert [curve["name"] for curve in charts["MOTA against sigma_l"]["data"]] == ["small"]
    assert [curve["name"] for curve in charts["MOTA against conf"]["data"]] == ["fine"]


def test_the_histogram_counts_the_scores_of_the_detection_files(pages, streets):
    scores = pd.concat(pd.read_csv(path, header=None)[scenes.SCORE] for path in streets.glob("*/det/det.txt"))
    edges = np.linspace(scores.min(), scores.max(), 41)
    edges[-1] = np.nextafter(edges[-1], np.inf)  # the last bin holds the highest score too
    (bars,) = charts_under("Detector default", pages["MOTA"])["Detection scores"]["data"]
    assert bars["x"] == pytest.approx((edges[:-1] + edges[1:]) / 2)
    assert bars["y"] == pd.cut(scores, edges, right=False).value_counts(sort=False).tolist()
