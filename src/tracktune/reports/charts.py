"""The report's charts, as plotly.js takes them. plotly reads tags in its labels, so users' text is escaped."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pyarrow

from tracktune.core.arrays import FloatArray
from tracktune.reports.cells import settings_text
from tracktune.reports.effects import Axis, best_at, importance, mean_at
from tracktune.results.record import StudyRecord
from tracktune.results.tables import objective_column
from tracktune.spec.objective import Objective

Chart = dict[str, Any]
MAPPED_PARAMETERS = 4
COLOURED_SHARE = 85
"""The worst cells share one colour, or they would leave none for the differences near the top."""

text = partial(escape, quote=False)


def _chart(title: str, x: str, y: str, traces: Iterable[Chart], categories: str = "") -> Chart:
    layout: Chart = {"title": {"text": text(title)}}
    for axis, name in (("x", x), ("y", y)):
        kind = "category" if axis in categories else "linear"
        layout[f"{axis}axis"] = {"title": {"text": text(name)}, "type": kind, "automargin": True}
    return {"data": list(traces), "layout": layout}


def _numbers(values: FloatArray) -> Any:
    return np.where(np.isnan(values), None, values.round(3)).tolist()  # type: ignore[call-overload]


def _labels(axis: Axis) -> list[str]:
    return [text(label) for label in axis.labels]


def parameter_charts(study: StudyRecord, table: pyarrow.Table, objective: Objective) -> dict[str, list[Chart]]:
    values = table[objective_column(objective)].to_numpy().astype(np.float64)
    axes = [Axis.of(name, table[name]) for name in study.searched]
    shares = {axis.name: round(importance(values, axis), 1) for axis in axes}
    axes.sort(key=lambda axis: -shares[axis.name])
    bars = {"type": "bar", "x": [text(axis.name) for axis in axes], "y": [shares[axis.name] for axis in axes]}
    effects = [_effect(axis, values, objective) for axis in axes]
    maps = [_heat_map(*pair, values, objective) for pair in itertools.combinations(axes[:MAPPED_PARAMETERS], 2)]
    return {
        "Each parameter": [_chart("Importance", "", "% of variance explained", [bars], "x"), *effects] if axes else [],
        f"Pairs of parameters: the best {objective.title} at each pair of values": maps,
    }


def _effect(axis: Axis, values: FloatArray, objective: Objective) -> Chart:
    lines = {"best": best_at(values, objective.sign, axis), "mean": mean_at(values, axis)}
    traces = (
        {"name": name, "x": _labels(axis), "y": _numbers(y), "mode": "lines+markers"} for name, y in lines.items()
    )
    return _chart(f"Effect of {axis.name}", axis.name, objective.title, traces, "x")


def _heat_map(first: Axis, second: Axis, values: FloatArray, objective: Objective) -> Chart:
    best = best_at(values, objective.sign, second, first)
    low, high = np.nanpercentile(best, (100 - COLOURED_SHARE, 100) if objective.sign > 0 else (0, COLOURED_SHARE))
    colours = {"colorscale": "Viridis", "reversescale": objective.sign < 0, "zmin": float(low), "zmax": float(high)}
    trace = {"type": "heatmap", "x": _labels(first), "y": _labels(second), "z": _numbers(best), **colours}
    return _chart(f"{first.name} and {second.name}", first.name, second.name, [trace], "xy")


def pareto_charts(study: StudyRecord, objectives: list[Objective]) -> Iterator[Chart]:
    settings = [text(settings_text(point["params"], study.searched)) for point in study.pareto]
    for other in objectives[1:] if study.pareto else ():
        x, y = ([round(point["values"][each.title], 3) for point in study.pareto] for each in (objectives[0], other))
        yield _chart(
            "Pareto front", objectives[0].title, other.title, [{"x": x, "y": y, "text": settings, "mode": "markers"}]
        )


def detector_charts(studies: list[StudyRecord]) -> Iterator[Chart]:
    """The V-IOU paper's Figures 2 and 3 for one detector, with a line for each tracker's winner."""
    curves = [study for study in studies if study.curve]
    for metric, title in (("MOTA", "MOTA"), ("Frag", "Fragments"), ("IDSW", "Identity switches")) if curves else ():
        traces = (
            {
                "name": text(study.label),
                "x": [point.threshold for point in study.curve],
                "y": [point.metrics[metric] for point in study.curve],
                "mode": "lines+markers",
                "showlegend": True,
            }
            for study in curves
        )
        yield _chart(f"{title} against sigma_l", "sigma_l", metric, traces)
    heights, edges = studies[0].score_histogram
    centres = [(low + high) / 2 for low, high in itertools.pairwise(edges)]
    yield _chart("Detection scores", "score", "detections", [{"type": "bar", "x": centres, "y": heights}])
