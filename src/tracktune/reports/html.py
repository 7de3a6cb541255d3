"""The report as one self-contained page."""

import itertools
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
import numpy as np

from tracktune.core.outputs import head_of
from tracktune.reports import charts
from tracktune.reports.cells import settings_text, trust_lines
from tracktune.reports.charts import Chart
from tracktune.reports.effects import Axis
from tracktune.reports.table import Table, per_sequence, report_tables
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.tables import objective_column, read_rows
from tracktune.spec.objective import Objective

# These two keep the page under 10 MB, half of which is plotly.js.
MOST_STUDIES = 30
MOST_SEQUENCE_ROWS = 10_000

MAPPED_PARAMETERS = 4
"""Each pair of this many parameters, the most important, gets a heat map."""


@dataclass(frozen=True)
class _Section:
    """The part of the page about one study."""

    study: StudyRecord
    winners: list[tuple[Winner, Table]]
    """Each with its metrics per sequence."""
    charts: dict[str, list[Chart]]
    """By heading."""


def html_report(result: SearchResult, winners: list[Winner]) -> str:
    """A page about these winners of a search: their table, a section for each study, and one for each detector."""
    studies = [study for study in result.record.studies if _winners_of(study, winners)]
    shown = studies[:MOST_STUDIES]
    rows_per_winner = MOST_SEQUENCE_ROWS // max(1, len(winners))
    return _template().render(
        result=result,
        tables=report_tables(result, winners),
        sections=[_section(result, study, _winners_of(study, winners), rows_per_winner) for study in shown],
        left_out=len(studies) - len(shown),
        detectors=_detector_charts(shown),
        plotly=resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )


def is_html_report(path: Path) -> bool:
    """Whether a file begins as these pages do."""
    return re.match(rb"\s*<!DOCTYPE html>.{0,2000}? - tracktune</title>", head_of(path), re.DOTALL) is not None


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    source = resources.files(__package__).joinpath("report.html.j2").read_text("utf-8")
    return environment.from_string(source, globals={"trust_lines": trust_lines, "settings_text": settings_text})


def _winners_of(study: StudyRecord, winners: list[Winner]) -> list[Winner]:
    return [winner for winner in winners if winner.label == study.label and winner.detector == study.detector]


def _section(result: SearchResult, study: StudyRecord, winners: list[Winner], most_rows: int) -> _Section:
    objectives = result.record.objectives
    by_heading = _parameter_charts(result, study, _charted_objective(objectives, winners[0]))
    by_heading["Trade-offs: points that no other beats on every objective"] = charts.pareto_charts(study, objectives)
    tables = [(winner, per_sequence(winner, result.rules, most_rows)) for winner in winners]
    return _Section(study=study, winners=tables, charts=by_heading)


def _charted_objective(objectives: list[Objective], winner: Winner) -> Objective:
    """The winner's, if the search had it. One that was named only afterwards has no column in the table."""
    for objective in objectives:
        if objective.title == winner.objective:
            return objective
    return objectives[0]


def _parameter_charts(result: SearchResult, study: StudyRecord, objective: Objective) -> dict[str, list[Chart]]:
    if not study.points or not study.searched:
        return {}
    column = objective_column(objective)
    table = read_rows(result.table, study.label, study.detector, [*study.searched, column])
    values = table[column].to_numpy().astype(np.float64)
    shares = charts.by_importance([Axis.of(name, table[name]) for name in study.searched], values)
    axes = [axis for axis, _ in shares]

    effects = [charts.effect_chart(axis, values, objective) for axis in axes]
    pairs = itertools.combinations(axes[:MAPPED_PARAMETERS], 2)
    heat_maps = [charts.heat_map(columns, rows, values, objective) for columns, rows in pairs]
    return {
        "Each parameter": [charts.importance_chart(shares), *effects],
        f"Pairs of parameters: the best {objective.title} at each pair of values": heat_maps,
    }


def _detector_charts(studies: list[StudyRecord]) -> dict[str, list[Chart]]:
    by_detector: dict[str, list[StudyRecord]] = {}
    for study in studies:
        by_detector.setdefault(study.detector, []).append(study)
    return {
        detector: [*charts.curve_charts(its_studies), charts.score_histogram(its_studies[0])]
        for detector, its_studies in by_detector.items()
    }
