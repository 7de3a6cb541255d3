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
LABEL_SMOOTHING = 0.1
STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
"""The width and the number of blocks."""
EXPANSION = 4
"""A block puts out this many channels for each of its width."""
Weights = dict[str, Tensor]


class InstanceBatchNorm(nn.Module):
    """Half the channels are normalised within each image, which removes lighting and style."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.split = channels // 2
        self.IN = nn.InstanceNorm2d(self.split, affine=True)
        self.BN = nn.BatchNorm2d(self.split)

    def forward(self, maps: Tensor) -> Tensor:
        """(images, channels, height, width), in and out."""
        return torch.cat([self.IN(maps[:, : self.split]), self.BN(maps[:, self.split :])], dim=1)


class Bottleneck(nn.Module):
    """A residual block. All but those of the last stage begin with instance normalisation."""

    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        last_width, _ = STAGES[-1]
        out_channels = EXPANSION * width
        self.conv1 = nn.Conv2d(channels, width, kernel_size=1, bias=False)
        self.bn1 = InstanceBatchNorm(width) if width < last_width else nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, kernel_size=3, stride=stride, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, out_channels, kernel_size=1, bias=False)
        self.bn3 = nn.BatchNorm2d(out_channels)
        self.downsample = nn.Sequential()
        if channels != out_channels:
            self.downsample.append(nn.Conv2d(channels, out_channels, kernel_size=1, stride=stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(out_channels))

    def forward(self, maps: Tensor) -> Tensor:
        """(images, channels, rows, columns) to (images, 4 * width, rows / stride, columns / stride)."""
        residual = self.bn1(self.conv1(maps)).relu()
        residual = self.bn2(self.conv2(residual)).relu()
        residual = self.bn3(self.conv3(residual))
        return (residual + self.downsample(maps)).relu()


class ReidNetwork(nn.Module):
    """Gives a crop's feature. `fc2` tells from that which of the `identities` it shows, for training.

    The backbone starts from `weights`, or at random if there are none.
    """

    def __init__(self, identities: int, weights: Weights) -> None:
        super().__init__()
        channels = 64
        self.backbone = nn.Sequential()
        self.backbone.add_module("conv1", nn.Conv2d(3, channels, kernel_size=7, stride=2, padding=3, bias=False))
        self.backbone.add_module("bn1", nn.BatchNorm2d(channels))
        self.backbone.add_module("relu", nn.ReLU())
        self.backbone.add_module("maxpool", nn.MaxPool2d(kernel_size=3, stride=2, padding=1))
        for number, (width, block_count) in enumerate(STAGES, start=1):
            stage = nn.Sequential(Bottleneck(channels, width, stride=1 if number == 1 else 2))
            channels = EXPANSION * width
            for _ in range(block_count - 1):
                stage.append(Bottleneck(channels, width, stride=1))
            self.backbone.add_module(f"layer{number}", stage)
        self.fc1 = nn.Linear(channels, FEATURES)
        self.bn = nn.BatchNorm1d(FEATURES)
        self.fc2 = nn.Linear(FEATURES, identities)
        load_backbone(self.backbone, weights, kind="ResNet-50 or ResNet50-IBN-a")

    def forward(self, images: Tensor) -> Tensor:
        """(images, 3, height, width) to (images, FEATURES): the feature before FC2."""
        pooled = self.backbone(images).mean(dim=(2, 3))
        return self.bn(self.fc1(pooled))

    def loss(self, images: Tensor, identity: Tensor) -> Tensor:
        """The cross-entropy of FC2's guesses at the (images,) identities."""
        return nn.functional.cross_entropy(self.fc2(self(images)), identity, label_smoothing=LABEL_SMOOTHING)


def load_backbone(backbone: nn.Module, weights: Weights, kind: str) -> None:
    """Give the layers the weights of their names, if there are any. Raises `InputError` unless they are of `kind`."""
    if weights:
        wanted = backbone.state_dict()
        backbone.load_state_dict({name: _weight(weights, name, own, kind) for name, own in wanted.items()})


def _weight(weights: Weights, name: str, own: Tensor, kind: str) -> Tensor:
    """A plain ResNet's batch norm is shared out between the two halves that take its place."""
    if name.endswith("num_batches_tracked"):
        return own
    weight = weights.get(name)
    plain = weights.get(name.replace(".IN.", ".").replace(".BN.", "."))
    if weight is None and plain is not None:
        halves = plain.chunk(2)
        weight = halves[1] if ".BN." in name else halves[0]
    if weight is None or weight.shape != own.shape:
        raise InputError(
            f"The weights are not those of a {kind}: {name} is missing or of another size. "
            "`--network small` takes a ResNet-18's, and `--network paper` a ResNet-50's."
        )
    return weight


def load_weights(source: str) -> Weights:
    """The tensors of a file or of a model on Hugging Face, by name; no tensors for `none`."""
    if source == "none":
        return {}
    path = Path(source).expanduser()
    if not path.is_file():
        if not HUB_NAME.fullmatch(source) or path.suffix in (".pt", ".pth", ".tar", ".safetensors"):
            raise InputError(f"{source}: no such file of weights.")
        path = hub_file(source, ["model.safetensors"])
    try:
        if path.suffix == ".safetensors":
            saved = safetensors.torch.load_file(path)
        else:
            saved = torch.load(path, map_location="cpu", weights_only=True)
        # A training checkpoint wraps the tensors, and DataParallel puts a prefix before their names.
        tensors = saved.get("state_dict", saved)
        return {name.removeprefix("module."): tensor for name, tensor in tensors.items()}
    except (RuntimeError, EOFError, AttributeError, pickle.UnpicklingError, safetensors.SafetensorError):
        raise InputError(f"{path}: not a PyTorch state dict or a safetensors file.") from None
