"""The program that `submit` starts on the cluster's head."""

from pathlib import Path

import typer

from tracktune.api.submitted_job import accept_order, search_link
from tracktune.cli import run
from tracktune.cli.printing import note
from tracktune.core.errors import InputError
from tracktune.execution.ray.jobs import REFUSED, SPEC, STARTED

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def job() -> None:
    try:
        options = accept_order()
        from tracktune.cli.searching import say_failures, say_summary, watched_search

        result = watched_search(Path(SPEC), lambda: note(STARTED + search_link()), **options)
    except InputError as error:
        note(f"{REFUSED}{error}")
        raise typer.Exit(2) from None
    say_failures(result)
    say_summary(result)


if __name__ == "__main__":
    run(app)
