"""`tracktune init`: writes a first spec for a folder of data."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import DataFolder, HiddenStore, data_in, with_data_options
from tracktune.cli.printing import command_text, only_our_output, say

app = Typer()


@app.command()
@with_data_options
def init(
    data: DataFolder,
    dataset: DataOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="SPEC")] = Path("search.yaml"),
    tracker: Annotated[
        str, Option(help="A built-in one, such as ultralytics-botsort; or package.module:Name or file.py:Name.")
    ] = "iou",
    force: Annotated[bool, Option("--force", help="Replace the spec if it exists.")] = False,
    store: HiddenStore = None,
) -> None:
    """Describe the data, and write a commented spec that fits it."""
    with only_our_output():
        starter = tracktune.init_spec(data_in(data, dataset), output, tracker=tracker, overwrite=force)
    say("\n".join(starter.findings))
    say(f"\nWrote {starter.path}. Next: {command_text('search', str(starter.path), store=store)}")
