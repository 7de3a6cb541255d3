"""`tracktune eval`: prints the metrics of result files, or of a config."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import DataFolder, Json, Online, Store, data_in, with_data_options
from tracktune.cli.printing import note, only_our_output, say, say_json, say_table

if TYPE_CHECKING:
    from tracktune.pipeline.evaluation import Evaluation
    from tracktune.pipeline.events import Switch

JSON_ONLY_METRICS = ("IDP", "IDR", "PT", "Recall", "Precision", "FAR")

app = Typer()


@app.command("eval")
@with_data_options
def evaluate(
    data: DataFolder,
    dataset: DataOptions,
    results: Annotated[Path | None, Argument(metavar="[RESULTS]", help="A folder of result files.")] = None,
    config: Annotated[Path | None, Option("--config", metavar="CONFIG", help="Track with this, then score.")] = None,
    online: Online = False,
    motmetrics: Annotated[bool, Option("--motmetrics", help="Also give py-motmetrics' scores.")] = False,
    events: Annotated[bool, Option("--events", help="List the frame and ids of every switch.")] = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Score result files, or a config."""
    with only_our_output():
        evaluation = tracktune.evaluate(data_in(data, dataset), results, config=config, online=online, store=store)
    opinion = evaluation.second_opinion() if motmetrics else None
    if motmetrics and opinion is None:
        note(f"motmetrics is not applicable: it cannot express the {evaluation.rules.name} rules.")

    if as_json:
        document = evaluation.as_json()
        if events:
            document["events"] = [asdict(switch) for switch in evaluation.switches()]
        if motmetrics:
            document["motmetrics"] = opinion.metrics if opinion else None
        say_json(document)
        return

    _say_metrics(evaluation)
    if opinion:
        say(f"\nmotmetrics:\n{opinion.summary}")
    if events:
        _say_switches(evaluation.switches())


def _say_metrics(evaluation: "Evaluation") -> None:
    names = _shown_metrics(evaluation)
    class_rows = [(f"Class {name}", metrics) for name, metrics in evaluation.classes.items()]
    rows = [["Sequence", *names]]
    for title, metrics in (*evaluation.sequences.items(), *class_rows, ("All", evaluation.metrics)):
        rows.append([title, *(_number_text(metrics[name]) for name in names)])
    say_table(rows)


def _shown_metrics(evaluation: "Evaluation") -> list[str]:
    """Under rules that have PR metrics, those alone."""
    pr_metrics = [name for name in evaluation.metrics if name.startswith("PR-")]
    return pr_metrics or [name for name in evaluation.metrics if name not in JSON_ONLY_METRICS]


def _number_text(value: float | None) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def _say_switches(switches: "list[Switch]") -> None:
    say(f"\n{len(switches):,} identity switches")
    rows = [["Sequence", "Frame", "Truth id", "From id", "To id"]]
    for switch in switches:
        rows.append([str(value) for value in astuple(switch)])
    say_table(rows)
