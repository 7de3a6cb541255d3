"""`tracktune report`: prints the table of a finished search, or writes its page of charts."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import tracktune
from tracktune.cli.options import Detector, Force, Label, Objective, SearchName, Store, TrustCode
from tracktune.cli.printing import only_our_output, say

app = Typer()


@app.command()
def report(
    name: SearchName,
    format: Annotated[str, Option(help="text, markdown, csv or latex.")] = "text",
    html: Annotated[Path | None, Option(metavar="FILE", help="Write the report with its charts to this file.")] = None,
    objective: Objective = None,
    detector: Detector = None,
    label: Label = None,
    force: Force = False,
    trust_code: TrustCode = False,
    store: Store = None,
) -> None:
    """The best settings: a row for each tracker, detector and objective."""
    from tracktune.core.files import write_text
    from tracktune.core.outputs import check_output
    from tracktune.reports.html import is_html_report

    if html:
        check_output(html, "a report", is_html_report, force)
        format = "html"
    with only_our_output():
        text = tracktune.report(
            name, format, objective=objective, detector=detector, label=label, trust_code=trust_code, store=store
        )
    if html:
        write_text(html, text)
        say(f"Wrote {html}.")
    else:
        print(text, end="")  # as it is, since each format has its own escapes
