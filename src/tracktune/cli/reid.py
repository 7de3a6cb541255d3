"""`tracktune reid train`: trains the appearance model of tpm."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import Force, HiddenStore, data_in, with_data_options
from tracktune.cli.printing import say

app = Typer(name="reid", no_args_is_help=True, help="The appearance model of tpm.")


@app.command()
@with_data_options
def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Folders with truth and frames.")],
    dataset: DataOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.onnx")],
    network: Annotated[
        str | None,
        Option(
            help="small takes minutes on a CPU; paper needs a GPU or hours. Unset: small, or with --weights, paper."
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(help="A file, a Hugging Face name or none. Unset: timm's ResNet-18, or for paper ResNet-50.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, max=1_000_000, help="Unset: 6, or for paper 30.")] = None,
    batch: Annotated[int | None, Option(min=2, help="Unset: 64, or for paper 32.")] = None,
    height: Annotated[
        int | None, Option(min=64, max=1024, help="Of the input, which is half as wide. Unset: 128, or for paper 256.")
    ] = None,
    crops: Annotated[int, Option(min=2, help="The most crops of one identity.")] = 40,
    seed: Annotated[int, Option(min=0, max=2**64 - 1)] = 0,
    force: Force = False,
    store: HiddenStore = None,
) -> None:
    """Train a network on the truth's crops, and export it for `embedder`."""
    model = tracktune.train_reid(
        [data_in(folder, dataset) for folder in data],
        output,
        network=network,
        weights=weights,
        epochs=epochs,
        batch=batch,
        height=height,
        crops_per_identity=crops,
        seed=seed,
        overwrite=force,
    )
    say(f"Wrote {model.path}, trained on {model.identities} identities ({model.device}).")
    scores = f"rank-1 {model.rank_1:.1f}, mAP {model.mean_average_precision:.1f}"
    say(f"On {model.held_out_identities} identities held out of training ({model.queries} queries): {scores}.")
    say(f"The histogram has rank-1 {model.histogram_rank_1:.1f}, mAP {model.histogram_mean_average_precision:.1f}.")
