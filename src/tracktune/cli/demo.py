"""`tracktune demo`: generates a scene, searches it and exports the winner."""

from typing import Annotated

from typer import Option, Typer

import tracktune
from tracktune.cli.options import Force, Store
from tracktune.cli.printing import command_text, note, only_our_output, say

app = Typer()


@app.command()
def demo(store: Store = None, seed: Annotated[int, Option(min=0)] = 0, force: Force = False) -> None:
    """The whole pipeline on a generated scene."""
    # Before the slow imports, so that the user sees something at once.
    note("Generating a street with two simulated detectors. None of it is real footage.")
    from tracktune.cli.progress import progress_display
    from tracktune.cli.summary import say_summary
    from tracktune.core.cache import store_folder

    spec = tracktune.write_demo(store_folder(store) / "demo", seed, overwrite=force)
    with only_our_output(), progress_display() as on_progress:
        result = tracktune.run_search(spec, store=store, on_progress=on_progress)
    say_summary(result)

    config = spec.with_name("best.yaml")
    exported = tracktune.export(
        result.record.name, config, detector=result.best[0].detector, overwrite=force, store=store
    )
    say(f"Config: {exported.path} ({exported.winner.label} on {exported.winner.detector})")
    say(f"\nThese scores are from a generated scene. To browse the runs: {command_text('dashboard', store=store)}")
