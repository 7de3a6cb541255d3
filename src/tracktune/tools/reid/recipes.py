"""The two networks that `reid train` offers, and how each is trained unless the user says otherwise."""

import math
from dataclasses import dataclass, replace

from tracktune.core.errors import InputError, suggest


@dataclass(frozen=True)
class Recipe:
    """A network and its training. The fields without a docstring are the arguments of `train_reid`."""

    name: str
    weights: str
    epochs: int
    batch: int
    height: int
    height_step: int
    """The height is rounded up to a multiple of this."""
    learning_rate: float
    run_length: int
    """So many crops of one object follow each other in a batch. A contrastive loss needs such pairs."""


SMALL = Recipe(
    name="small",
    weights="timm/resnet18.a1_in1k",
    epochs=6,
    batch=64,
    height=128,
    height_step=32,
    learning_rate=0.01,
    run_length=4,
)
PAPER = Recipe(
    name="paper",
    weights="timm/resnet50.a1_in1k",
    epochs=30,
    batch=32,
    height=256,
    height_step=1,
    learning_rate=3e-4,
    run_length=1,
)
RECIPES = {recipe.name: recipe for recipe in (SMALL, PAPER)}


def choose_recipe(
    network: str | None, weights: str | None, epochs: int | None, batch: int | None, height: int | None
) -> Recipe:
    """The network's recipe, with each of these values that is given. Raises `InputError` for an unknown network."""
    if network is None:
        network = SMALL.name if weights is None else PAPER.name
    if network not in RECIPES:
        raise InputError(f"There is no network {network}. {suggest(network, RECIPES)}")
    recipe = RECIPES[network]
    height = height or recipe.height
    return replace(
        recipe,
        weights=weights or recipe.weights,
        epochs=epochs or recipe.epochs,
        batch=batch or recipe.batch,
        height=math.ceil(height / recipe.height_step) * recipe.height_step,
    )
