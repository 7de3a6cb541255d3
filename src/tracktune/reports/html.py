"""The report as one self-contained page."""

from importlib import resources
from typing import Any

import jinja2

from tracktune.reports.cells import figure_text, settings_text, trust_lines
from tracktune.reports.charts import detector_charts, parameter_charts, pareto_charts
from tracktune.reports.table import Table, best_settings, shown_metrics
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.tables import objective_column, read_rows
from tracktune.trackers.params import Values

DETAILED_STUDIES = 30
SEQUENCE_ROWS = 10_000
"""These two keep the page under 10 MB, half of which is plotly.js."""


def html_report(result: SearchResult, winners: list[Winner]) -> str:
    chosen = [study for study in result.record.studies if any(result.study_of(each) is study for each in winners)]
    detailed, rows = chosen[:DETAILED_STUDIES], SEQUENCE_ROWS // max(1, len(winners))
    detectors = dict.fromkeys(study.detector for study in detailed)
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.globals |= {"trust_lines": trust_lines, "settings_text": settings_text}
    template = environment.from_string(resources.files(__package__).joinpath("report.html.j2").read_text("utf-8"))
    return template.render(
        result=result,
        table=best_settings(result, winners),
        studies=[
            _section(result, study, [each for each in winners if result.study_of(each) is study], rows)
            for study in detailed
        ],
        left_out=len(chosen) - len(detailed),
        detectors={
            name: list(detector_charts([each for each in detailed if each.detector == name])) for name in detectors
        },
        plotly=resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )


def _section(result: SearchResult, study: StudyRecord, winners: list[Winner], rows: int) -> dict[str, Any]:
    objectives = result.record.objectives
    objective = next((each for each in objectives if each.title == winners[0].objective), objectives[0])
    charts = {}
    if study.points:
        table = read_rows(result.table, study.label, study.detector, [*study.searched, objective_column(objective)])
        charts = parameter_charts(study, table, objective)
    charts["Trade-offs: points that no other beats on every objective"] = list(pareto_charts(study, objectives))
    metrics = shown_metrics(result.rules)
    return {
        "study": study,
        "winners": [(each, _per_sequence(each, metrics, rows)) for each in winners],
        "charts": charts,
    }


def _per_sequence(winner: Winner, metrics: list[str], most: int) -> Table:
    defaults, rows = f"{winner.metric}, defaults", list[Values]()
    for title, figures in list(winner.sequences.items())[:most]:
        baseline = winner.baseline.sequences.get(title, {}).get(winner.metric)
        rows.append({"Sequence": title, **figures, defaults: figure_text(baseline)})
    return Table(
        ["Sequence"], [], [*(name for name in metrics if name != winner.metric), winner.metric, defaults], rows
    )
