"""Working with one config or its results: track, eval, render and reid."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import tracktune
from tracktune.cli import options
from tracktune.cli.options import Choice, data_of, with_data_options
from tracktune.cli.printing import note, only_our_output, say, say_json, say_table

if TYPE_CHECKING:
    from tracktune.pipeline.evaluation import Evaluation

app = typer.Typer()
reid = typer.Typer(no_args_is_help=True, help="The appearance model of tpm.")
app.add_typer(reid, name="reid")

UNSHOWN_METRICS = ("IDP", "IDR", "PT", "Recall", "Precision", "FAR")
NOTE_EVERY_SECONDS = 5.0


@app.command()
@with_data_options
def track(
    config: Annotated[Path, Argument(metavar="CONFIG")],
    data: options.DataFolder,
    choice: Choice,
    output: Annotated[Path, Option("--output", "-o", metavar="RESULTS")],
    store: options.Store = None,
) -> None:
    """Write result files in the benchmark's own format. Needs no truth."""
    with only_our_output():
        done = tracktune.track(config, data_of(data, choice), output, store=store)
    say(f"Tracked {done.frames:,} frames at {done.frames_per_second:,.0f} frames per second.")
    say(f"Wrote the results of {done.sequences} sequence{'s' * (done.sequences > 1)} to {done.folder}.")


@app.command("eval")
@with_data_options
def evaluate(
    data: options.DataFolder,
    choice: Choice,
    results: Annotated[Path | None, Argument(metavar="[RESULTS]", help="A folder of result files.")] = None,
    config: Annotated[Path | None, Option("--config", metavar="CONFIG", help="Track with this, then score.")] = None,
    motmetrics: Annotated[bool, Option("--motmetrics", help="Also give py-motmetrics' figures.")] = False,
    events: Annotated[bool, Option("--events", help="List the frame and ids of every switch.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Score result files, or a config."""
    with only_our_output():
        scored = tracktune.evaluate(data_of(data, choice), results, config=config, store=store)
    opinion, switches = scored.second_opinion() if motmetrics else None, scored.switches() if events else []
    if motmetrics and opinion is None:
        note(f"motmetrics is not applicable: it cannot express the {scored.rules.name} rules.")
    if as_json:
        document = scored.as_json() | ({"events": [asdict(switch) for switch in switches]} if events else {})
        say_json(document | ({"motmetrics": opinion and opinion.metrics} if motmetrics else {}))
        return
    _say_figures(scored)
    if opinion:
        say(f"\nmotmetrics:\n{opinion.summary}")
    if events:
        say(f"\n{len(switches):,} identity switches")
        heading = ["Sequence", "Frame", "Truth id", "From id", "To id"]
        say_table([heading, *([str(value) for value in asdict(switch).values()] for switch in switches)])


def _say_figures(scored: "Evaluation") -> None:
    names = [name for name in scored.metrics if name not in UNSHOWN_METRICS]
    names = [name for name in names if name.startswith("PR-")] or names
    rows = [["Sequence", *names]]
    for title, figures in (*scored.sequences.items(), ("All", scored.metrics)):
        rows.append([title, *(f"{figures[name]:{'d' if isinstance(figures[name], int) else '.2f'}}" for name in names)])
    say_table(rows)


@app.command()
@with_data_options
def render(
    data: options.DataFolder,
    results: Annotated[Path, Argument(metavar="RESULTS")],
    choice: Choice,
    output: Annotated[Path, Option("--output", "-o", metavar="VIDEO", help=".mp4, .avi or .webm")],
    store: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """A video of one sequence's results, with the errors marked."""
    noted = time.monotonic()

    def on_frame(done: int, total: int) -> None:
        nonlocal noted
        if time.monotonic() - noted > NOTE_EVERY_SECONDS:
            noted = time.monotonic()
            note(f"{done:,} of {total:,} frames")

    video = tracktune.render(data_of(data, choice), results, output, on_frame=on_frame)
    say(f"Wrote {video.frames:,} frames to {video.path}.")


@reid.command()
@with_data_options
def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Folders with truth and frames.")],
    choice: Choice,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.onnx")],
    weights: Annotated[
        str | None, Option(help="A file, a Hugging Face name or none. [default: timm's ResNet-50]")
    ] = None,
    epochs: Annotated[int, Option(min=1)] = 30,
    batch: Annotated[int, Option(min=2)] = 32,
    height: Annotated[int, Option(min=64, max=1024, help="Of the input, which is half as wide.")] = 256,
    crops: Annotated[int, Option(min=2, help="The most crops of one identity.")] = 40,
    seed: Annotated[int, Option(min=0)] = 0,
    store: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Train ResNet50-IBN-a on the truth's crops, and export it for `embedder`."""
    from tracktune.tools.reid import DEFAULT_WEIGHTS

    sets, start = [data_of(path, choice) for path in data], weights or DEFAULT_WEIGHTS
    done = tracktune.train_reid(
        sets, output, weights=start, epochs=epochs, batch=batch, height=height, crops_per_identity=crops, seed=seed
    )
    say(f"Wrote {done.path}, trained on {done.identities} identities ({done.device}).")
    scores = f"rank-1 {done.rank_1:.1f}, mAP {done.mean_average_precision:.1f}"
    say(f"On {done.held_out_identities} identities held out of training ({done.queries} queries): {scores}.")
