"""`report`: the best settings of a finished search, as a table or as a page of charts."""

from pathlib import Path

from tracktune.api.lookup import choose_objective, choose_studies, open_search
from tracktune.core.errors import InputError, suggest
from tracktune.reports.formats import FORMATS
from tracktune.reports.html import html_report
from tracktune.reports.table import best_settings, report_tables
from tracktune.results.store import Store
from tracktune.search.recorded_tracker import Trust
from tracktune.search.reranking import winners_by


def report(
    name: str,
    format: str = "text",
    *,
    objective: str | None = None,
    detector: str | None = None,
    label: str | None = None,
    trust_code: bool = False,
    store: Path | str | None = None,
) -> str:
    """Show the best settings of the latest search of a name: a row for each tracker, detector and objective.

    Args:
        name: The search's name. It is looked for in the store, and on the server in MLFLOW_TRACKING_URI.
        format: text, markdown, csv, latex, or html for a page with charts.
        objective: One of the search's objectives, a metric, or a mapping such as "{metric: MOTA, over: mean}".
            A new one is ranked from the stored counts. By default, all of the search's own.
        detector: Show only this detector.
        label: Show only the tracker with this label.
        trust_code: Run the plug-in and the models that the search's record names, even if it comes from a server,
            or if the plug-in is not on this machine as it was searched.
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Returns:
        The report's text.

    Raises:
        InputError: There is no such search, or it has no such objective, detector or label.

    Example:
        >>> print(tracktune.report("street", "markdown", objective="Recall"))
    """
    known_formats = [*FORMATS, "html"]
    if format not in known_formats:
        raise InputError(f"{format} is not a format of reports. {suggest(format, known_formats)}")
    opened = Store(store)
    with open_search(name, opened, with_tables=objective is not None or format == "html") as result:
        chosen = choose_objective(result, objective) if objective else None
        studies = choose_studies(result, label, detector)
        winners = winners_by(chosen, result, studies, Trust.of(result, opened, trust_code))
        if format == "html":
            return html_report(result, winners)
        tables = (
            [best_settings(result, winners, every_metric=True)] if format == "csv" else report_tables(result, winners)
        )
        return "\n".join(FORMATS[format](table) for table in tables)
