"""`tracktune track`: runs one config on a folder of detections."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import DataFolder, Force, Online, Store, data_in, with_data_options
from tracktune.cli.printing import only_our_output, say

app = Typer()


@app.command()
@with_data_options
def track(
    config: Annotated[Path, Argument(metavar="CONFIG")],
    data: DataFolder,
    dataset: DataOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="RESULTS", help="A folder, or NAME.zip for a server.")],
    online: Online = False,
    force: Force = False,
    store: Store = None,
) -> None:
    """Write result files in the benchmark's own format. Needs no truth."""
    with only_our_output():
        tracked = tracktune.track(config, data_in(data, dataset), output, online=online, overwrite=force, store=store)
    noun = "sequences" if tracked.sequences > 1 else "sequence"
    say(f"Tracked {tracked.frames:,} frames at {tracked.frames_per_second:,.0f} frames per second.")
    say(f"Wrote the results of {tracked.sequences} {noun} to {tracked.folder}.")
