"""The report's charts, as plotly.js takes them."""

import html
import itertools
from typing import Any, Literal

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.reports.cells import settings_text
from tracktune.reports.effects import Axis, best_by_level, importance, mean_by_level
from tracktune.results.record import StudyRecord
from tracktune.spec.objective import Objective

Chart = dict[str, Any]
"""A plotly figure: `data`, which is a list of traces, and `layout`."""
Trace = dict[str, Any]

DECIMALS = 3
COLOURED_PERCENT = 85
"""The other cells of a heat map, the worst, share one colour, or they would leave none for those near the top."""
CURVE_TITLES = {"MOTA": "MOTA", "Frag": "Fragments", "IDSW": "Identity switches"}


def by_importance(axes: list[Axis], values: FloatArray) -> list[tuple[Axis, float]]:
    """Each axis with its importance for the (points,) values, as the chart shows it: rounded, and highest first."""
    shares = [(axis, round(importance(values, axis), 1)) for axis in axes]
    return sorted(shares, key=lambda pair: pair[1], reverse=True)


def importance_chart(shares: list[tuple[Axis, float]]) -> Chart:
    """A bar for each parameter: how much of the objective's variance it explains."""
    bars = {
        "type": "bar",
        "x": [_escape(axis.name) for axis, _ in shares],
        "y": [share for _, share in shares],
    }
    return _chart("Importance", [bars], x=_axis("", "category"), y=_axis("% of variance explained"))


def effect_chart(axis: Axis, values: FloatArray, objective: Objective) -> Chart:
    """The best and the mean of the objective's (points,) values at each level of one parameter."""
    lines = {"best": best_by_level(values, objective.sign, axis), "mean": mean_by_level(values, axis)}
    traces = [
        {"name": name, "x": _labels(axis), "y": _numbers(heights), "mode": "lines+markers"}
        for name, heights in lines.items()
    ]
    return _chart(f"Effect of {axis.name}", traces, x=_axis(axis.name, "category"), y=_axis(objective.title))


def heat_map(columns: Axis, rows: Axis, values: FloatArray, objective: Objective) -> Chart:
    """The best of the objective's (points,) values at each pair of levels of two parameters. Brighter is better."""
    best = best_by_level(values, objective.sign, rows, columns)
    lower_is_better = objective.sign < 0
    percentiles = (0, COLOURED_PERCENT) if lower_is_better else (100 - COLOURED_PERCENT, 100)
    low, high = np.nanpercentile(best, percentiles)
    cells = {
        "type": "heatmap",
        "x": _labels(columns),
        "y": _labels(rows),
        "z": _numbers(best),
        "zmin": float(low),
        "zmax": float(high),
        "colorscale": "Viridis",
        "reversescale": lower_is_better,
    }
    title = f"{columns.name} and {rows.name}"
    return _chart(title, [cells], x=_axis(columns.name, "category"), y=_axis(rows.name, "category"))


def pareto_charts(study: StudyRecord, objectives: list[Objective]) -> list[Chart]:
    """The study's Pareto front, if it has one: each further objective against the first."""
    if not study.pareto:
        return []
    first, *others = objectives
    return [_pareto_chart(study, first, other) for other in others]


def _pareto_chart(study: StudyRecord, first: Objective, second: Objective) -> Chart:
    markers = {
        "x": [round(point["values"][first.title], DECIMALS) for point in study.pareto],
        "y": [round(point["values"][second.title], DECIMALS) for point in study.pareto],
        "text": [_escape(settings_text(point["params"], study.searched)) for point in study.pareto],
        "mode": "markers",
    }
    return _chart("Pareto front", [markers], x=_axis(first.title), y=_axis(second.title))


def curve_charts(studies: list[StudyRecord]) -> list[Chart]:
    """The V-IOU paper's Figure 2: the metrics of each study's winner as its score floor alone changes.

    Studies share a chart if they have the same name for that parameter.
    """
    by_parameter: dict[str, list[StudyRecord]] = {}
    for study in studies:
        if study.curve:
            by_parameter.setdefault(study.curve_parameter, []).append(study)
    charts = []
    for parameter, sharing in by_parameter.items():
        for metric, title in CURVE_TITLES.items():
            traces = [_curve(study, metric) for study in sharing]
            charts.append(_chart(f"{title} against {parameter}", traces, x=_axis(parameter), y=_axis(metric)))
    return charts


def _curve(study: StudyRecord, metric: str) -> Trace:
    return {
        "name": _escape(study.label),
        "x": [point.threshold for point in study.curve],
        "y": [point.metrics[metric] for point in study.curve],
        "mode": "lines+markers",
        "showlegend": True,
    }


def score_histogram(study: StudyRecord) -> Chart:
    """The V-IOU paper's Figure 3: how the scores of the study's detector are spread."""
    heights, edges = study.score_histogram
    centres = [(low + high) / 2 for low, high in itertools.pairwise(edges)]
    bars = {"type": "bar", "x": centres, "y": heights}
    return _chart("Detection scores", [bars], x=_axis("score"), y=_axis("detections"))


def _chart(title: str, traces: list[Trace], *, x: dict[str, Any], y: dict[str, Any]) -> Chart:
    return {"data": traces, "layout": {"title": {"text": _escape(title)}, "xaxis": x, "yaxis": y}}


def _axis(title: str, scale: Literal["linear", "category"] = "linear") -> dict[str, Any]:
    return {"title": {"text": _escape(title)}, "type": scale, "automargin": True}


def _labels(axis: Axis) -> list[str]:
    return [_escape(label) for label in axis.labels]


def _numbers(values: FloatArray) -> Any:
    """As lists for JSON, which has no NaN. plotly leaves a gap at a null."""
    return np.where(np.isnan(values), None, values.round(DECIMALS)).tolist()  # type: ignore[call-overload]


def _escape(text: str) -> str:
    """plotly reads tags in its labels, and users choose the names that appear there."""
    return html.escape(text, quote=False)
