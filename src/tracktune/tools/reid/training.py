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
LARGEST_SHIFT = 0.06


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    seed: int


def train(people: People, weights: Weights, schedule: Schedule) -> tuple[ReidNetwork, str]:
    """Returns the network, on the CPU, and the device that trained it."""
    torch.manual_seed(schedule.seed)
    random = np.random.default_rng(schedule.seed)
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    network, steps = ReidNetwork(people.count, weights).to(device), max(1, len(people.crops) // schedule.batch)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps * schedule.epochs)
    for epoch in range(schedule.epochs):
        losses = []
        for chosen in np.array_split(random.permutation(len(people.crops)), steps):
            images = torch.from_numpy(np.stack([_augmented(people.crops[at], random) for at in chosen])).to(device)
            names = torch.from_numpy(people.identity[chosen]).long().to(device)
            loss = torch.nn.functional.cross_entropy(network.fc2(network(images)), names, label_smoothing=0.1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            rate.step()
            losses.append(loss.item())
        log.info("Epoch %d of %d on %s: loss %.3f.", epoch + 1, schedule.epochs, device, np.mean(losses))
    return network.cpu().eval(), device


def _augmented(crop: AnyArray, random: np.random.Generator) -> AnyArray:
    """Flipped, cropped a little, and partly covered, as by another object."""
    size = np.array(crop.shape[:2])
    start, end = (random.uniform(0, LARGEST_SHIFT, (2, 2)) * size).astype(int)
    crop = crop[start[0] : size[0] - end[0], start[1] : size[1] - end[1], :][:, :: random.choice([1, -1])].copy()
    if random.random() < 0.5:
        (top, left), (height, width) = (random.uniform((0, 0.2), (0.8, 0.5), (2, 2)).T * size).astype(int)
        crop[top : top + height, left : left + width] = PADDING_BGR
    return network_input(crop, (int(size[0]), int(size[1])))


def export(network: ReidNetwork, size: tuple[int, int], path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but writes one file that OpenCV reads
        names = {"input_names": ["image"], "output_names": ["feature"]}
        torch.onnx.export(network, (torch.zeros(1, 3, *size),), str(path), opset_version=17, dynamo=False, **names)
