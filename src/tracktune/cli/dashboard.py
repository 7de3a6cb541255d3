"""`tracktune dashboard`: serves MLflow's web interface until Ctrl-C."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.cli.options import Store
from tracktune.cli.printing import note, say
from tracktune.core.errors import TracktuneError

app = Typer()


@app.command()
def dashboard(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The search to open. [default: the latest]")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="[default: 5000, or any free one]")] = None,
    store: Store = None,
) -> None:
    """Browse the searches in MLflow, on this machine only."""
    with suppress(KeyboardInterrupt), tracktune.dashboard(name, port=port, store=store) as board:
        say(f"Runs:   {board.runs}")
        if board.report:
            say(f"Report: {board.report}")
        if board.server:
            note("Ctrl-C stops it.")
            status = board.server.wait()
            raise TracktuneError(f"MLflow ended with status {status}. See dashboard.log in the store.")
