"""`tracktune render`: draws one sequence's results as a video."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import DataFolder, Force, HiddenStore, data_in, with_data_options
from tracktune.cli.printing import note, say
from tracktune.core import clock

NOTE_EVERY_SECONDS = 5.0

app = Typer()


@app.command()
@with_data_options
def render(
    data: DataFolder,
    results: Annotated[Path, Argument(metavar="RESULTS")],
    dataset: DataOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="VIDEO", help=".mp4, .avi or .webm")],
    force: Force = False,
    store: HiddenStore = None,
) -> None:
    """A video of one sequence's results, with the errors marked."""
    last_note = clock.now()

    def on_frame(done: int, total: int) -> None:
        nonlocal last_note
        if clock.now() - last_note > NOTE_EVERY_SECONDS:
            last_note = clock.now()
            note(f"{done:,} of {total:,} frames")

    video = tracktune.render(data_in(data, dataset), results, output, overwrite=force, on_frame=on_frame)
    say(f"Wrote {video.frames:,} frames to {video.path}.")
