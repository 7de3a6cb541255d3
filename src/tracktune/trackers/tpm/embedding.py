"""Appearance features: each detection's crop is embedded once, and the result is cached."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, Image
from tracktune.core.content import digest, digest_files, digest_source
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.trackers.base import SequenceCache

PADDING_BGR = (104, 117, 123)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
DEFAULT_INPUT = (256, 128)
"""Height and width, for a model that takes any size."""
HUB_NAME = re.compile(r"(?:hf:)?([\w-][\w.-]*/[\w-][\w.-]*)(?:/(.+\.onnx))?")


class Embedder(Protocol):
    identity: str
    """Changes whenever the features would."""

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray: ...


def crops(rows: Rows, frames: Frames) -> Iterator[tuple[int, Image, BoolArray]]:
    """For each row on the image: its number, its crop with the mean value outside the mask, and the mask."""
    read = frames.reader()
    for row in range(len(rows)):
        image = read(int(rows.frame[row]))
        left, top, width, height = rows.box[row]
        window = tuple(
            slice(max(0, round(at)), max(0, round(at + size))) for at, size in ((top, height), (left, width))
        )
        crop = image[window].copy()
        inside = np.ones(crop.shape[:2], np.bool_)
        if rows.mask is not None:
            from tracktune.core.masks import decode

            if tuple(rows.mask[row]["size"]) != image.shape[:2]:
                raise InputError(f"{frames.path}: frame {rows.frame[row] + 1} is not of the masks' size.")
            inside = decode(rows.mask[row])[window]
            crop[~inside] = PADDING_BGR
        if inside.any():
            yield row, crop, inside


class Histogram:
    """Hue, saturation and value inside the mask, for three stripes from top to bottom."""

    STRIPES, BINS = 3, (8, 4, 4)

    def __init__(self) -> None:
        import cv2

        self.identity = f"histogram, OpenCV {cv2.__version__}"

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray:
        import cv2

        colours, mask = cv2.cvtColor(crop, cv2.COLOR_BGR2HSV), np.ascontiguousarray(inside, np.uint8)
        counts = np.zeros((self.STRIPES, *self.BINS), np.float32)
        for stripe in range(self.STRIPES):
            rows = slice(len(crop) * stripe // self.STRIPES, len(crop) * (stripe + 1) // self.STRIPES)
            if rows.start < rows.stop:
                counts[stripe] = cv2.calcHist(
                    [colours[rows]], [0, 1, 2], mask[rows], self.BINS, (0, 180, 0, 256, 0, 256)
                )
        # With square roots, the cosine of two histograms is their Bhattacharyya coefficient.
        return np.sqrt(counts.ravel())


def network_input(crop: Image, size: tuple[int, int]) -> AnyArray:
    """(3, height, width) RGB, normalised as ImageNet models expect."""
    import cv2

    rgb = cv2.resize(crop, size[::-1], interpolation=cv2.INTER_LINEAR)[:, :, ::-1] / 255.0
    return np.ascontiguousarray(((rgb - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1), np.float32)


class OnnxModel:
    def __init__(self, path: Path) -> None:
        import cv2
        import onnx
        from google.protobuf.message import DecodeError

        self.identity = f"{digest_files([path])}, OpenCV {cv2.__version__}"
        try:
            graph = onnx.load(path, load_external_data=False).graph
            weights = {tensor.name for tensor in graph.initializer}
            (image,) = (each for each in graph.input if each.name not in weights)
            batch, *shape = (axis.dim_value for axis in image.type.tensor_type.shape.dim)
            self._channels_last, self._batch = shape[2] == 3, batch or 1
            height, width = shape[:2] if self._channels_last else shape[1:]
            self._size = (height or DEFAULT_INPUT[0], width or DEFAULT_INPUT[1])
            self._output = graph.output[0].name
            self._network = cv2.dnn.readNetFromONNX(str(path))
            self(np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.bool_))
        except (DecodeError, ValueError, IndexError, cv2.error) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{path}: not an ONNX model that turns one image into features ({cause}).") from None

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray:
        pixels = network_input(crop, self._size)
        pixels = pixels.transpose(1, 2, 0) if self._channels_last else pixels
        self._network.setInput(np.repeat(pixels[None], self._batch, axis=0))
        features = np.asarray(self._network.forward(self._output)).reshape(self._batch, -1)
        return np.array(features[0])


def open_embedder(name: str) -> Embedder:
    if name == "histogram":
        return Histogram()
    path = Path(name).expanduser()
    if not path.is_file():
        path = _download(name)
    return _load_model(path.absolute(), path.stat().st_ctime_ns)


@functools.lru_cache(maxsize=4)
def _load_model(path: Path, changed: int) -> OnnxModel:
    return OnnxModel(path)


@functools.cache
def _download(name: str) -> Path:
    """`owner/model`, or `hf:owner/model/path/in/it.onnx`. A mistyped local path must not be sent anywhere."""
    found = HUB_NAME.fullmatch(name)
    if found is None or (name.endswith(".onnx") and not name.startswith("hf:")):
        raise InputError(f"embedder {name}: no such file. Give histogram, none, an ONNX file or a Hugging Face name.")
    repository, file = found.groups()
    return hub_file(repository, [file] if file else ["model.onnx", "onnx/model.onnx"])


def hub_file(repository: str, candidates: list[str]) -> Path:
    """The first of these files that a Hugging Face model has."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    cause = ""
    for candidate in candidates:
        try:
            return Path(huggingface_hub.hf_hub_download(repository, candidate))
        except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
            cause = str(error).splitlines()[0]
    raise InputError(
        f"{repository}: {' or '.join(candidates)} cannot be fetched from Hugging Face ({cause}). Give a local file."
    )


def embeddings(sequence_cache: SequenceCache, name: str | None, centring: float) -> AnyArray:
    """(detections, dimensions) float32 unit vectors; without an embedder, no dimensions."""
    if name is None or not len(sequence_cache.sequence.detections):
        return np.empty((1, 0), np.float32)
    features = sequence_cache.memo(("embeddings", name), lambda: _cached(sequence_cache, open_embedder(name)))
    return sequence_cache.memo(("centred", name, centring), lambda: _centred(features, centring))


def _centred(features: AnyArray, share: float) -> AnyArray:
    """What all crops have in common, such as the light, tells none of them apart."""
    centred = (features - np.float32(share) * features.mean(axis=0)) * features.any(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.float32(1e-6)))


def _cached(sequence_cache: SequenceCache, embedder: Embedder) -> AnyArray:
    rows, frames = sequence_cache.sequence.detections, sequence_cache.sequence.pixels()
    key = f"embeddings-{digest(rows.digest(), frames.digest, embedder.identity, digest_source('trackers/tpm'))}"
    with sequence_cache.disk.lock(key):
        saved = sequence_cache.disk.load(key) or {}
        if "features" not in saved:
            saved = {"features": _embed(rows, frames, embedder)}
            sequence_cache.disk.save(key, **saved)
    return saved["features"]


def _embed(rows: Rows, frames: Frames, embedder: Embedder) -> AnyArray:
    features = np.empty((len(rows), 0), np.float32)
    for row, crop, inside in crops(rows, frames):
        feature = np.nan_to_num(embedder(crop, inside))
        if not features.size:
            features = np.zeros((len(rows), -(-len(feature) // 4) * 4), np.float32)
        features[row, : len(feature)] = feature / max(float(np.linalg.norm(feature)), 1e-12)
    return features
