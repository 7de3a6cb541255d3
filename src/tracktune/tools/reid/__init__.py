"""`reid train`: an appearance network for `tpm`, trained on truth crops and exported to ONNX."""

import importlib.util
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracktune.core.errors import InputError
from tracktune.core.files import replacing
from tracktune.core.outputs import check_output, is_listed_output, listed_outputs
from tracktune.datasets.data import Data
from tracktune.tools.reid.people import collect_people, retrieval_scores
from tracktune.tools.reid.recipes import choose_recipe
from tracktune.trackers.tpm.embedding import Histogram, OnnxModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """The model that `train_reid` wrote, and how well it tells apart objects that it was not trained on.

    Attributes:
        path: The ONNX file. Give it as `embedder` to the tracker `tpm`.
        device: What it was trained on: `cuda`, `mps` or `cpu`.
        identities: How many objects it was trained on.
        held_out_identities: How many were kept out of training, to be scored on.
        queries: How many of their crops looked for their own object among the other crops. Crops of the same object
            that are less than a second away do not count.
        rank_1: The share of queries, in percent, whose most similar crop shows the same object.
        mean_average_precision: The queries' mAP, in percent.
        histogram_rank_1: The same queries' rank-1 with the `histogram` embedder, which the model should beat.
        histogram_mean_average_precision: Their mAP with it.
    """

    path: Path
    device: str
    identities: int
    held_out_identities: int
    queries: int
    rank_1: float
    mean_average_precision: float
    histogram_rank_1: float
    histogram_mean_average_precision: float


def train_reid(
    data: Data | Path | str | Iterable[Data | Path | str],
    output: Path | str,
    *,
    network: str | None = None,
    weights: Path | str | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    height: int | None = None,
    crops_per_identity: int = 40,
    seed: int = 0,
    overwrite: bool = False,
) -> Trained:
    """Train an appearance model for the tracker `tpm` on crops of the truth, and export it to ONNX.

    About a fifth of the objects are held out of training, and the model is scored on those. It needs the `reid` extra,
    and uses a GPU if there is one.

    Args:
        data: Data with truth and frames: a folder, a `Data`, or several of either. Sequences without frames are left
            out.
        output: The model's file, which ends in `.onnx`. An earlier model of this function's is replaced.
        network: `small`, a head on a frozen ResNet-18, which trains in minutes on a CPU; or `paper`, the
            ResNet50-IBN-a of Yuan et al., which needs a GPU or hours. By default `small`, or with `weights`, `paper`.
        weights: What to start from: a file, the name of a model on Hugging Face, which is downloaded, or `none` for
            random weights. `small` takes a ResNet-18, and `paper` a ResNet-50 or ResNet50-IBN-a. By default timm's.
        epochs: How often training goes through all crops. By default 6 for `small` and 30 for `paper`.
        batch: About how many crops make one step. By default 64 and 32.
        height: Of the network's input, in pixels. It is half as wide. By default 128 and 256. For `small` it is
            rounded up to a multiple of 32.
        crops_per_identity: The most crops of one object, spread evenly over its boxes.
        seed: Decides which objects are held out, the order of the crops, their augmentation and the new weights.
        overwrite: Replace `output` even if `train_reid` did not write it.

    Returns:
        The model's path, and its rank-1 and mAP on the objects that were held out.

    Raises:
        InputError: PyTorch is not installed, `output` has another ending, the network is unknown, the data has no
            frames or fewer than four objects that are in view for a second, or the weights cannot be found or are of
            another network.

    Example:
        >>> trained = tracktune.train_reid("my-data", "model.onnx", epochs=10)
        >>> tracktune.track({"tracker": "tpm", "params": {"embedder": str(trained.path)}}, "my-data", "results")
    """
    path = Path(output)
    if path.suffix != ".onnx":
        raise InputError(f"{path}: the model's name must end in .onnx.")
    recipe = choose_recipe(network, None if weights is None else str(weights), epochs, batch, height)
    check_output(path, "a model that `reid train` wrote", is_listed_output, overwrite)
    if not all(importlib.util.find_spec(name) for name in ("torch", "safetensors")):
        raise InputError("Training needs PyTorch. Install tracktune with its `reid` extra.")
    # These import PyTorch, which is optional.
    from tracktune.tools.reid.network import load_weights
    from tracktune.tools.reid.training import export, train

    data_sets = [data] if isinstance(data, Data | Path | str) else list(data)
    size = (recipe.height, recipe.height // 2)
    people = collect_people(data_sets, size, crops_per_identity)
    training, held_out = people.split(np.random.default_rng(seed))
    log.info("Training on %d crops of %d identities.", len(training.crops), training.count)
    with listed_outputs(path.parent) as draft, replacing(draft / path.name) as temporary:
        trained, device = train(training, load_weights(recipe.weights), recipe, seed)
        export(trained, size, temporary)
    # Scored through the exported file, as the tracker will run it.
    queries, rank_1, mean_average_precision = retrieval_scores(held_out, held_out.features(OnnxModel(path)))
    _, histogram_rank_1, histogram_precision = retrieval_scores(held_out, held_out.features(Histogram()))
    return Trained(
        path=path,
        device=device,
        identities=training.count,
        held_out_identities=held_out.count,
        queries=queries,
        rank_1=rank_1,
        mean_average_precision=mean_average_precision,
        histogram_rank_1=histogram_rank_1,
        histogram_mean_average_precision=histogram_precision,
    )
