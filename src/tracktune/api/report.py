"""`report`: the best settings of a finished search, as a table or as a page of charts."""

from pathlib import Path

from tracktune.api.lookup import choose_objective, choose_studies, open_search
from tracktune.core.errors import InputError, suggest
from tracktune.reports.formats import FORMATS
from tracktune.reports.table import best_settings
from tracktune.results.store import Store
from tracktune.search.reranking import winners


def report(
    name: str,
    format: str = "text",
    *,
    objective: str | None = None,
    detector: str | None = None,
    label: str | None = None,
    store: Path | str | None = None,
) -> str:
    """Of the latest search called `name`, as text, markdown, csv, latex or html."""
    if format not in (*FORMATS, "html"):
        raise InputError(f"{format} is not a format of reports. {suggest(format, [*FORMATS, 'html'])}")
    archive = Store(store)
    with open_search(name, archive, with_tables=objective is not None or format == "html") as result:
        chosen = choose_objective(result, objective) if objective else None
        best = winners(result, choose_studies(result, label, detector), chosen, archive)
        if format == "html":
            from tracktune.reports.html import html_report

            return html_report(result, best)
        return FORMATS[format](best_settings(result, best, every_metric=format == "csv"))
