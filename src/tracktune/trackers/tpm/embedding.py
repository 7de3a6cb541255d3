"""Appearance features: each detection's crop is embedded once, and the result is cached.

OpenCV, ONNX, the masks and the Hugging Face client are imported where they are used, since all are slow to import.
"""

import functools
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Protocol

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, Image
from tracktune.core.content import digest, digest_source
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.model_files import follow_links, model_digest, weight_locations

PADDING_BGR = (104, 117, 123)
"""The paper's mean colour, which replaces the pixels outside a mask."""
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
DEFAULT_INPUT = (256, 128)
"""Height and width, for a model that takes any size."""
HUB_NAME = re.compile(r"(?:hf:)?([\w-][\w.-]*/[\w-][\w.-]*)(?:/(.+\.onnx))?")
"""Its groups are the repository on Hugging Face and, if one is named, the file in it."""


class Embedder(Protocol):
    """Turns the crop of an object into features, whose cosine says how alike two objects look."""

    identity: str
    """Changes whenever the features would."""

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray:
        """(dimensions,) features of a (height, width, 3) BGR crop. `inside` is its (height, width) mask."""


def crops(rows: Rows, frames: Frames) -> Iterator[tuple[int, Image, BoolArray]]:
    """For each row on the image: its number, its crop with the mean value outside the mask, and the mask."""
    read = frames.reader()
    for row in range(len(rows)):
        image = read(int(rows.frame[row]))
        left, top, width, height = rows.box[row]
        window = (_pixel_range(top, height), _pixel_range(left, width))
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


def _pixel_range(start: float, size: float) -> slice:
    return slice(max(0, round(start)), max(0, round(start + size)))


class Histogram:
    """Hue, saturation and value inside the mask, for three stripes from top to bottom."""

    STRIPES = 3
    BINS = (8, 4, 4)
    RANGES = (0, 180, 0, 256, 0, 256)
    """The limits of OpenCV's hue, saturation and value."""

    def __init__(self) -> None:
        import cv2

        self.identity = f"histogram, OpenCV {cv2.__version__}"

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray:
        import cv2

        colours = cv2.cvtColor(crop, cv2.COLOR_BGR2HSV)
        mask = np.ascontiguousarray(inside, np.uint8)
        counts = np.zeros((self.STRIPES, *self.BINS), np.float32)
        for stripe in range(self.STRIPES):
            rows = slice(len(crop) * stripe // self.STRIPES, len(crop) * (stripe + 1) // self.STRIPES)
            if rows.start < rows.stop:
                counts[stripe] = cv2.calcHist([colours[rows]], [0, 1, 2], mask[rows], self.BINS, self.RANGES)
        # With square roots, the cosine of two histograms is their Bhattacharyya coefficient.
        return np.sqrt(counts.ravel())


def network_input(crop: Image, size: tuple[int, int]) -> AnyArray:
    """A BGR crop as (3, height, width) RGB of this height and width, normalised as ImageNet models expect."""
    import cv2

    height, width = size
    bgr = cv2.resize(crop, (width, height), interpolation=cv2.INTER_LINEAR)
    rgb = bgr[:, :, ::-1] / 255.0
    normalised = (rgb - IMAGENET_MEAN) / IMAGENET_STD
    return np.ascontiguousarray(normalised.transpose(2, 0, 1), np.float32)


class OnnxModel:
    """A network that turns one image into features, run by OpenCV. Its first output is taken.

    Raises:
        InputError: The file is no such network.
    """

    def __init__(self, path: Path) -> None:
        import cv2
        import onnx
        from google.protobuf.message import DecodeError

        self.identity = f"{model_digest(path)}, OpenCV {cv2.__version__}"
        try:
            graph = onnx.load(path, load_external_data=False).graph
            weights = {tensor.name for tensor in graph.initializer}
            (image,) = (tensor for tensor in graph.input if tensor.name not in weights)
            batch, *shape = (axis.dim_value for axis in image.type.tensor_type.shape.dim)  # 0 stands for any size
            self._batch = batch or 1
            self._channels_last = shape[2] == 3
            height, width = shape[:2] if self._channels_last else shape[1:]
            self._size = (height or DEFAULT_INPUT[0], width or DEFAULT_INPUT[1])
            self._output = graph.output[0].name
            self._network = cv2.dnn.readNetFromONNX(str(path))
            self(np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.bool_))  # fail now, and not in a search
        except (DecodeError, ValueError, IndexError, cv2.error) as error:
            # OpenCV's whole message begins with its version and a place in its own source.
            message = error.err if isinstance(error, cv2.error) else str(error)
            cause = " ".join(message.split()).lstrip("> ")[:200]
            raise InputError(f"{path}: not an ONNX model that turns one image into features ({cause}).") from None

    def __call__(self, crop: Image, inside: BoolArray) -> AnyArray:
        pixels = network_input(crop, self._size)
        if self._channels_last:
            pixels = pixels.transpose(1, 2, 0)
        self._network.setInput(np.repeat(pixels[None], self._batch, axis=0))  # a fixed batch must be filled
        features = np.asarray(self._network.forward(self._output)).reshape(self._batch, -1)
        return np.array(features[0])


def open_embedder(name: str) -> Embedder:
    """The embedder called `histogram`, or that of an ONNX file or a Hugging Face name. Raises `InputError`."""
    if name == "histogram":
        return Histogram()
    path = Path(name).expanduser()
    path = follow_links(path) if path.is_file() else _download(name).absolute()
    return _load_model(path, model_digest(path))


@functools.lru_cache(maxsize=4)
def _load_model(path: Path, content_digest: str) -> OnnxModel:
    """`content_digest` is only part of the cache's key, so that a model that was retrained is loaded again."""
    return OnnxModel(path)


@functools.cache
def _download(name: str) -> Path:
    """`owner/model`, or `hf:owner/model/path/in/it.onnx`. A mistyped local path must not be sent anywhere."""
    hub_name = HUB_NAME.fullmatch(name)
    looks_local = name.endswith(".onnx") and not name.startswith("hf:")
    if hub_name is None or looks_local:
        raise InputError(f"embedder {name}: no such file. Give histogram, none, an ONNX file or a Hugging Face name.")
    repository, file = hub_name.groups()
    candidates = [file] if file else ["model.onnx", "onnx/model.onnx"]
    model = hub_file(repository, candidates)
    # The local copy is at .../COMMIT/PATH_IN_THE_REPOSITORY. The weights must be of the same commit.
    for location in weight_locations(model):
        in_repository = PurePosixPath(next(path for path in reversed(candidates) if model.as_posix().endswith(path)))
        commit = model.parents[len(in_repository.parts) - 1].name
        hub_file(repository, [str(in_repository.parent / location)], revision=commit)
    return model


def hub_file(repository: str, candidates: list[str], revision: str | None = None) -> Path:
    """The local copy of the first of these files that a Hugging Face model has. Raises `InputError` if it has none."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    cause = ""
    for candidate in candidates:
        try:
            return Path(huggingface_hub.hf_hub_download(repository, candidate, revision=revision))
        except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
            cause = str(error).splitlines()[0]
    raise InputError(
        f"{repository}: {' or '.join(candidates)} cannot be fetched from Hugging Face ({cause}). Give a local file."
    )


def embeddings(sequence_cache: SequenceCache, embedder: Embedder) -> AnyArray:
    """(detections, dimensions) float32 unit vectors, or zeros for a detection that is off the image."""
    return sequence_cache.memo(("embeddings", embedder.identity), lambda: _cached(sequence_cache, embedder))


def _cached(sequence_cache: SequenceCache, embedder: Embedder) -> AnyArray:
    rows = sequence_cache.sequence.detections
    frames = sequence_cache.sequence.pixels()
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
        if not features.size:  # the first crop tells the number of dimensions
            dimensions = 4 * math.ceil(len(feature) / 4)  # `cosine` takes four at a time
            features = np.zeros((len(rows), dimensions), np.float32)
        features[row, : len(feature)] = feature / max(float(np.linalg.norm(feature)), 1e-12)
    return features
