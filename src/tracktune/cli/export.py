"""`tracktune export`: writes the winner of a search as a config."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

import tracktune
from tracktune.cli.options import Detector, Force, Label, Objective, SearchName, Store, TrustCode
from tracktune.cli.printing import note, only_our_output, say

app = Typer()


@app.command()
def export(
    name: SearchName,
    output: Annotated[Path, Option("--output", "-o", metavar="CONFIG")],
    to: Annotated[
        Literal["tracktune", "ultralytics"], Option(help="Whose file to write. `ultralytics` is for model.track().")
    ] = "tracktune",
    detector: Detector = None,
    label: Label = None,
    objective: Objective = None,
    register: Annotated[str | None, Option(metavar="NAME", help="Also add it to MLflow's model registry.")] = None,
    force: Force = False,
    trust_code: TrustCode = False,
    store: Store = None,
) -> None:
    """Write the best config, checked against motmetrics."""
    with only_our_output():
        exported = tracktune.export(
            name,
            output,
            to=to,
            detector=detector,
            label=label,
            objective=objective,
            register=register,
            overwrite=force,
            trust_code=trust_code,
            store=store,
        )
    winner = exported.winner
    say(f"Wrote {exported.path}: {winner.label} on {winner.detector}, {winner.objective} {winner.value:.2f}.")
    say(f"motmetrics check: {_check_text(exported.motmetrics)}.")
    for warning in winner.warnings:
        note(f"Warning: {warning}")
    if exported.model_uri:
        say(f"Registered as {exported.model_uri}.")
    if exported.call:
        say(f"To run it in its own library:\n\n{exported.call}\n")
    for sentence in exported.notes:
        say(sentence)


def _check_text(check: dict[str, Any]) -> str:
    """The status, with the reason if the check did not run, or else with the metrics that were compared."""
    if reason := check.get("reason"):
        detail = reason.rstrip(".")
    else:
        detail = ", ".join(f"{metric} {check[metric]:.2f}" for metric in check["tolerance"])
    return f"{check['status']} ({detail})"
