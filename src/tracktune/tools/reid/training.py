"""Trains a network to tell the identities apart, and exports its feature."""

import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from tracktune.core.arrays import AnyArray
from tracktune.tools.reid.network import ReidNetwork, Weights
from tracktune.tools.reid.people import People
from tracktune.tools.reid.recipes import Recipe
from tracktune.tools.reid.small import SmallNetwork
from tracktune.trackers.tpm.embedding import PADDING_BGR, network_input

log = logging.getLogger(__name__)

WEIGHT_DECAY = 0.05
LARGEST_TRIM = 0.06
"""The most that is cut off each side of a crop, as a share of its size."""


def train(people: People, weights: Weights, recipe: Recipe, seed: int) -> tuple[torch.nn.Module, str]:
    """Returns the network, on the CPU, and the device that trained it."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    device = _fastest_device()
    if recipe.name == "small":
        network = SmallNetwork(people.crops, weights, random).to(device, memory_format=torch.channels_last)
    else:
        network = ReidNetwork(people.count, weights).to(device)
    steps_per_epoch = max(1, len(people.crops) // recipe.batch)
    optimiser = torch.optim.AdamW(network.parameters(), lr=recipe.learning_rate, weight_decay=WEIGHT_DECAY)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, T_max=steps_per_epoch * recipe.epochs)
    for epoch in range(recipe.epochs):
        losses = []
        for batch in np.array_split(people.shuffled(recipe.run_length, random), steps_per_epoch):
            crops = np.stack([_augmented(people.crops[index], random) for index in batch])
            images = torch.from_numpy(crops).to(device)
            identity = torch.from_numpy(people.identity[batch]).long().to(device)
            loss = network.loss(images, identity)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            scheduler.step()
            losses.append(loss.item())
        log.info("Epoch %d of %d on %s: loss %.3f.", epoch + 1, recipe.epochs, device, np.mean(losses))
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


def export(network: torch.nn.Module, size: tuple[int, int], path: Path) -> None:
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
