"""ResNet50-IBN-a with an FC1-BN-FC2 head. Layers have the names that published weight files use."""

import pickle
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from tracktune.core.errors import InputError
from tracktune.trackers.tpm.embedding import HUB_NAME, hub_file

FEATURES = 1024
STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
"""The width and the number of blocks."""
Weights = dict[str, Tensor]


class InstanceBatchNorm(nn.Module):
    """Half the channels are normalised within each image, which removes lighting and style."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.split = channels // 2
        self.IN, self.BN = nn.InstanceNorm2d(self.split, affine=True), nn.BatchNorm2d(self.split)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.IN(x[:, : self.split]), self.BN(x[:, self.split :])], dim=1)


class Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, width, 1, bias=False)
        self.bn1 = InstanceBatchNorm(width) if width < STAGES[-1][0] else nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, 4 * width, 1, bias=False), nn.BatchNorm2d(4 * width)
        self.downsample = nn.Sequential()
        if channels != 4 * width:
            self.downsample.extend([nn.Conv2d(channels, 4 * width, 1, stride, bias=False), nn.BatchNorm2d(4 * width)])

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(inner)) + self.downsample(x)).relu()


class ReidNetwork(nn.Module):
    def __init__(self, identities: int, weights: Weights) -> None:
        super().__init__()
        self.backbone, channels = nn.Sequential(), 64
        stem = {"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)}
        for name, layer in (stem | {"relu": nn.ReLU(), "maxpool": nn.MaxPool2d(3, 2, 1)}).items():
            self.backbone.add_module(name, layer)
        for number, (width, blocks) in enumerate(STAGES, start=1):
            rest = (Bottleneck(4 * width, width, 1) for _ in range(blocks - 1))
            self.backbone.add_module(
                f"layer{number}", nn.Sequential(Bottleneck(channels, width, min(number, 2)), *rest)
            )
            channels = 4 * width
        self.fc1, self.bn = nn.Linear(channels, FEATURES), nn.BatchNorm1d(FEATURES)
        self.fc2 = nn.Linear(FEATURES, identities)
        if weights:
            wanted = self.backbone.state_dict()
            self.backbone.load_state_dict({name: _weight(weights, name, own) for name, own in wanted.items()})

    def forward(self, images: Tensor) -> Tensor:
        """The feature before FC2, which only training uses."""
        return self.bn(self.fc1(self.backbone(images).mean(dim=(2, 3))))


def _weight(weights: Weights, name: str, own: Tensor) -> Tensor:
    """A plain ResNet's batch norm is shared out between the two halves that take its place."""
    if name.endswith("num_batches_tracked"):
        return own
    found = weights.get(name)
    if found is None and (plain := weights.get(name.replace(".IN.", ".").replace(".BN.", "."))) is not None:
        found = plain.chunk(2)[".BN." in name]
    if found is None or found.shape != own.shape:
        raise InputError(
            f"The weights are not those of a ResNet-50 or ResNet50-IBN-a: {name} is missing or of another size."
        )
    return found


def load_weights(source: str) -> Weights:
    if source == "none":
        return {}
    path = Path(source).expanduser()
    if not path.is_file():
        if not HUB_NAME.fullmatch(source) or path.suffix in (".pt", ".pth", ".tar", ".safetensors"):
            raise InputError(f"{source}: no such file of weights.")
        path = hub_file(source, ["model.safetensors"])
    try:
        is_safetensors = path.suffix == ".safetensors"
        saved = safetensors.torch.load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
        return {name.removeprefix("module."): value for name, value in saved.get("state_dict", saved).items()}
    except (RuntimeError, EOFError, AttributeError, pickle.UnpicklingError, safetensors.SafetensorError):
        raise InputError(f"{path}: not a PyTorch state dict or a safetensors file.") from None
