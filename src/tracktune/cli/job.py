"""`python -m tracktune.cli.job`: the program that `submit` starts on the cluster's head.

`submit` reads this program's log until a line begins with STARTED or REFUSED.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

import tracktune
from tracktune.api.job_order import REFUSED, SPEC_FILE, STARTED
from tracktune.api.submitted_job import accept_order, search_link
from tracktune.api.unattended import require_logged
from tracktune.cli.printing import note, only_our_output
from tracktune.cli.process import BAD_INPUT, run
from tracktune.core.errors import InputError

if TYPE_CHECKING:
    from tracktune.results.progress import Progress
    from tracktune.results.search_result import SearchResult

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def job() -> None:
    """Run the search that was sent in the working folder. It fails unless the search ends up in MLflow."""
    from tracktune.cli.summary import note_failures, say_summary

    try:
        result = _search()
    except InputError as error:
        note(f"{REFUSED}{error}")
        raise typer.Exit(BAD_INPUT) from None
    note_failures(result)
    say_summary(result)
    require_logged(result)


def _search() -> "SearchResult":
    from tracktune.cli.progress import progress_display

    arguments = accept_order()
    has_started = False
    with only_our_output(), progress_display() as show_progress:

        def on_progress(progress: "Progress") -> None:
            nonlocal has_started
            if not has_started:  # the first progress means that the spec and the data passed every check
                note(STARTED + search_link())
                has_started = True
            show_progress(progress)

        return tracktune.run_search(Path(SPEC_FILE), on_progress=on_progress, **arguments)


if __name__ == "__main__":
    run(app)
