"""`reid train`: the appearance network of Yuan et al., trained on truth crops and exported to ONNX."""

import importlib.util
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracktune.core.errors import InputError
from tracktune.core.files import replacing
from tracktune.datasets.dataset import Data
from tracktune.tools.reid.people import collect_people, retrieval_scores
from tracktune.trackers.tpm.embedding import OnnxModel

log = logging.getLogger(__name__)

DEFAULT_WEIGHTS = "timm/resnet50.a1_in1k"


@dataclass(frozen=True)
class Trained:
    path: Path
    device: str
    identities: int
    held_out_identities: int
    queries: int
    rank_1: float
    mean_average_precision: float


def train_reid(
    data: Data | Path | str | Iterable[Data | Path | str],
    output: Path | str,
    *,
    weights: Path | str = DEFAULT_WEIGHTS,
    epochs: int = 30,
    batch: int = 32,
    height: int = 256,
    crops_per_identity: int = 40,
    seed: int = 0,
) -> Trained:
    """`weights` is a ResNet-50 or ResNet50-IBN-a file, a Hugging Face name, or `none`. Scores are in percent."""
    if not all(importlib.util.find_spec(name) for name in ("torch", "safetensors")):
        raise InputError("Training needs PyTorch. Install tracktune with its `reid` extra.")
    if (path := Path(output)).suffix != ".onnx":
        raise InputError(f"{path}: the model's name must end in .onnx.")
    from tracktune.tools.reid.network import load_weights
    from tracktune.tools.reid.training import Schedule, export, train

    sets, size = [data] if isinstance(data, Data | Path | str) else list(data), (height, height // 2)
    training, held_out = collect_people(sets, size, crops_per_identity).split(np.random.default_rng(seed))
    log.info("Training on %d crops of %d identities.", len(training.crops), training.count)
    with replacing(path) as temporary:
        network, device = train(training, load_weights(str(weights)), Schedule(epochs, batch, seed))
        export(network, size, temporary)
    # Scored through the exported file, as the tracker will run it.
    model = OnnxModel(path)
    features = np.stack([model(crop, np.ones(size, np.bool_)) for crop in held_out.crops])
    return Trained(path, device, training.count, held_out.count, *retrieval_scores(held_out, features))
