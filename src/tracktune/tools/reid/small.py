"""A network that trains in a minute or two on a CPU: a frozen trunk, a palette, and a small head.

The trunk is the first two stages of a pretrained ResNet-18, which see texture and parts of shapes. The palette is a
soft colour histogram, since colour tells people apart better than such a trunk does. Both give a map with a cell for
every 8 x 8 pixels. The head learns which cells show the object and how much each channel counts, and pools the cells
in horizontal stripes.
"""

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional

from tracktune.core.arrays import AnyArray
from tracktune.tools.reid.network import Weights, load_backbone
from tracktune.trackers.tpm.embedding import PADDING_BGR, network_input

CELL = 8
STRIPES = 4
TRUNK_CHANNELS = 64 + 128
COLOURS = 64
COLOUR_AXES = ((1.4, 1.4, 1.4), (12.0, -12.0, 0.0), (-6.0, -6.0, 12.0))
"""Brightness, red against green and blue against yellow, from the network's input, in widths of a palette's colour.

Brightness counts least, since it changes with the light.
"""
PALETTE_PIXELS = 20_000
"""So many pixels of the training crops are clustered into the palette."""
TRUNK_WEIGHT = 3.0
"""The length of the trunk's part of the feature, where the palette's is 1. It varies less from object to object."""
TEMPERATURE = 0.1
MEAN_UPDATE = 0.2


class BasicBlock(nn.Module):
    """The residual block of ResNet-18."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        stride = width // channels
        self.conv1 = nn.Conv2d(channels, width, kernel_size=3, stride=stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, kernel_size=3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(channels, width, kernel_size=1, stride=stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(width))

    def forward(self, maps: Tensor) -> Tensor:
        """(images, channels, rows, columns) to (images, width, rows / stride, columns / stride)."""
        residual = self.bn1(self.conv1(maps)).relu()
        residual = self.bn2(self.conv2(residual))
        return (residual + self.downsample(maps)).relu()


class Trunk(nn.Module):
    """ResNet-18 up to its second stage. It never learns: fine-tuning it gained nothing on another video."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, kernel_size=7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(BasicBlock(64, 128), BasicBlock(128, 128))
        load_backbone(self, weights, kind="ResNet-18")
        self.requires_grad_(False)
        self.eval()

    def train(self, mode: bool = True) -> "Trunk":
        """Its batch norms keep their pretrained statistics in either mode."""
        super().train(False)
        return self

    def forward(self, images: Tensor) -> Tensor:
        """(images, 3, height, width) to (images, TRUNK_CHANNELS, height / CELL, width / CELL)."""
        stem = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), kernel_size=3, stride=2, padding=1)
        first = self.layer1(stem)
        return torch.cat([functional.avg_pool2d(first, 2), self.layer2(first)], dim=1)


class SmallNetwork(nn.Module):
    """Gives a crop's feature. Its palette is fitted to `crops`, whose height is a multiple of CELL * STRIPES."""

    def __init__(self, crops: list[AnyArray], weights: Weights, random: np.random.Generator) -> None:
        super().__init__()
        height, width, _ = crops[0].shape
        self.stripe_cells = (height // CELL // STRIPES, width // CELL)
        self.trunk = Trunk(weights)
        self.palette = _palette(crops, random)
        self.attention = nn.Sequential(
            nn.BatchNorm2d(TRUNK_CHANNELS),
            nn.Conv2d(TRUNK_CHANNELS, 16, kernel_size=1),
            nn.ReLU(),
            nn.Conv2d(16, 1, kernel_size=3, padding=1),
        )
        nn.init.zeros_(self.attention[-1].weight)  # at first, all cells count the same
        self.place_bias = nn.Parameter(torch.full((1, 1, height // CELL, width // CELL), -1.0))
        self.log_gain = nn.Parameter(torch.zeros(1, TRUNK_CHANNELS + COLOURS, 1, 1))
        self.register_buffer("mean", torch.zeros(1, STRIPES * (TRUNK_CHANNELS + COLOURS)))
        padding = network_input(np.full((1, 1, 3), PADDING_BGR, np.uint8), (1, 1))
        self.register_buffer("padding", torch.from_numpy(padding[None]))

    def forward(self, images: Tensor) -> Tensor:
        """(images, 3, height, width) to (images, 1024)."""
        pixels = functional.avg_pool2d(images, kernel_size=2, stride=CELL // 2)  # 2 x 2 for each cell
        # 0 for the colour that fills a crop outside its mask, and 1 for all but the very nearest others.
        inside = (10 * (pixels - self.padding).abs().sum(dim=1, keepdim=True)).clamp(0, 1)
        colours = functional.avg_pool2d(self.palette(pixels).softmax(dim=1) * inside, 2)
        maps = self.trunk(images)
        attention = (self.attention(maps) + self.place_bias).sigmoid()
        textures = maps * functional.avg_pool2d(inside, 2)

        parts = [TRUNK_WEIGHT * self._stripes(textures * attention), self._stripes(colours * attention)]
        features = (torch.cat(parts, dim=1) * self.log_gain.exp()).flatten(1)
        if not self.training:
            return features - self.mean
        batch_mean = features.mean(dim=0, keepdim=True)
        self.mean.lerp_(batch_mean.detach(), MEAN_UPDATE)
        return features - batch_mean

    def _stripes(self, maps: Tensor) -> Tensor:
        """(images, channels, STRIPES, 1) square roots of the stripes' shares, so that each image's have length 1."""
        sums = functional.avg_pool2d(maps, self.stripe_cells) + 1e-5
        return (sums / sums.sum(dim=(1, 2, 3), keepdim=True)).sqrt()

    def loss(self, images: Tensor, identity: Tensor) -> Tensor:
        """A contrastive loss: each crop should be more like every other of its object than like any other object's."""
        features = functional.normalize(self(images))
        similarity = features @ features.T / TEMPERATURE
        same_object = identity[:, None] == identity
        rivals = similarity.masked_fill(same_object, -100).logsumexp(dim=1, keepdim=True)
        is_pair = same_object.clone().fill_diagonal_(False)
        return functional.softplus(rivals - similarity)[is_pair].sum() / is_pair.sum().clamp(min=1)


def _palette(crops: list[AnyArray], random: np.random.Generator) -> nn.Conv2d:
    """A layer whose softmax shares a pixel out among the crops' COLOURS commonest colours, by a Gaussian.

    The exponent is -|pixel - colour|^2 / 2. Its term in |pixel|^2 is the same for all colours, so the softmax cancels
    it, and the rest is linear in the pixel.
    """
    height, width, _ = crops[0].shape
    chosen = random.integers(0, (len(crops), height, width), size=(PALETTE_PIXELS, 3))
    samples = np.array([[crops[crop][row, column] for crop, row, column in chosen]])
    axes = np.array(COLOUR_AXES)
    pixels = network_input(samples, (1, PALETTE_PIXELS))[:, 0].T @ axes.T
    pixels += random.normal(scale=0.1, size=pixels.shape)  # so that even a drawing has enough different colours
    colours, _ = kmeans2(pixels, COLOURS, minit="++", rng=random)
    layer = nn.Conv2d(3, COLOURS, kernel_size=1).requires_grad_(False)
    layer.weight.copy_(torch.from_numpy(colours @ axes)[:, :, None, None])
    layer.bias.copy_(torch.from_numpy(-(colours**2).sum(axis=1) / 2))
    return layer
