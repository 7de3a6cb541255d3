"""`tracktune sync`: brings MLflow up to date with the store."""

from typer import Typer

import tracktune
from tracktune.cli.options import Store
from tracktune.cli.printing import say

app = Typer()


@app.command()
def sync(store: Store = None) -> None:
    """Log the searches that finished while MLflow was down, or that it has lost."""
    if names := tracktune.sync(store):
        say(f"Logged {', '.join(names)}.")
    else:
        say("MLflow has every search that was meant for it, but for any that were deleted there.")
