"""The command line, which only parses and prints. Each command has a module of its own name.

These modules are all imported for `--help`, so a command imports anything heavy only when it runs.
"""

import atexit
import gc
from typing import Annotated

import typer

from tracktune.cli import (
    dashboard,
    demo,
    eval,
    export,
    init,
    jobs,
    reid,
    render,
    report,
    search,
    store,
    submit,
    sync,
    track,
)
from tracktune.cli.process import run

COMMANDS = (demo, init, search, report, export, track, eval, render, reid, dashboard, sync, store, submit, jobs)
"""In the order of `--help`."""
OBJECTS_BETWEEN_COLLECTIONS = 10_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    app.add_typer(command.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from tracktune.core.content import release

        print(f"tracktune {release()}")
        raise typer.Exit


@app.callback()
def _top(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Finds the best settings of a multi-object tracker for each detector."""


def main() -> None:
    """The `tracktune` program. It ends the process, with the command's exit status."""
    # Imports make objects by the hundred thousand, and no garbage. Looking for some takes a tenth of a short command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    run(app)
