"""Trains the network to name the identities, and exports its feature."""

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from tracktune.core.arrays import AnyArray
from tracktune.tools.reid.network import ReidNetwork, Weights
from tracktune.tools.reid.people import People
from tracktune.trackers.tpm.embedding import PADDING_BGR, network_input

log = logging.getLogger(__name__)

LEARNING_RATE = 3e-4
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.1
LARGEST_TRIM = 0.06
"""The most that is cut off each side of a crop, as a share of its size."""


@dataclass(frozen=True)
class Schedule:
    """How long to train, in steps of about how many crops, and from which seed."""

    epochs: int
    batch: int
    seed: int


def train(people: People, weights: Weights, schedule: Schedule) -> tuple[ReidNetwork, str]:
    """Returns the network, on the CPU, and the device that trained it."""
    torch.manual_seed(schedule.seed)
    random = np.random.default_rng(schedule.seed)
    device = _fastest_device()
    network = ReidNetwork(people.count, weights).to(device)
    steps_per_epoch = max(1, len(people.crops) // schedule.batch)
    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, T_max=steps_per_epoch * schedule.epochs)
    for epoch in range(schedule.epochs):
        losses = []
        for batch in np.array_split(random.permutation(len(people.crops)), steps_per_epoch):
            crops = np.stack([_augmented(people.crops[index], random) for index in batch])
            images = torch.from_numpy(crops).to(device)
            labels = torch.from_numpy(people.identity[batch]).long().to(device)
            logits = network.fc2(network(images))
            loss = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            scheduler.step()
            losses.append(loss.item())
        log.info("Epoch %d of %d on %s: loss %.3f.", epoch + 1, schedule.epochs, device, np.mean(losses))
    return network.cpu().eval(), device


def _fastest_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"


def _augmented(crop: AnyArray, random: np.random.Generator) -> AnyArray:
    """The network's input for a crop that is trimmed a little, and by chance mirrored and partly covered."""
    height, width = crop.shape[:2]
    trims = random.uniform(0, LARGEST_TRIM, 4) * (height, width, height, width)
    top, left, bottom, right = trims.astype(int)
    direction = random.choice([1, -1])
    crop = crop[top : height - bottom, left : width - right][:, ::direction].copy()
    if random.random() < 0.5:
        rows = _covered_span(height, random)
        columns = _covered_span(width, random)
        crop[rows, columns] = PADDING_BGR  # as by another object
    return network_input(crop, (height, width))


def _covered_span(side: int, random: np.random.Generator) -> slice:
    start = int(random.uniform(0, 0.8) * side)
    length = int(random.uniform(0.2, 0.5) * side)
    return slice(start, start + length)


def export(network: ReidNetwork, size: tuple[int, int], path: Path) -> None:
    """Write the network as ONNX, from one crop of `size`, a height and a width, to its feature."""
    example = torch.zeros(1, 3, *size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but writes one file that OpenCV reads
        torch.onnx.export(
            network,
            (example,),
            str(path),
            input_names=["image"],
            output_names=["feature"],
            opset_version=17,
            dynamo=False,
        )
