"""The camera's motion between successive frames, measured as Ultralytics' `gmc_method: sparseOptFlow` does.

Corners are found in each frame at half its size and followed into the next by Lucas-Kanade optical flow. A rotation,
a scale and a shift are fitted to them by RANSAC. The result depends on the two images alone, so it is cached.
OpenCV is imported where it is used, since it is slow to import.
"""

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray, Image
from tracktune.core.cache import Cache
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.own_code import digest_own_code

DOWNSCALE = 2
MOST_CORNERS = 400
CORNER_QUALITY = 0.01
"""A corner must be this share as strong as the frame's strongest."""
FEWEST_POINTS = 5
"""With fewer corners followed, the camera is taken to stand still."""
REMEMBERED_VIDEOS = 256

_remembered: dict[str, FloatArray] = {}
"""The warps of the latest videos, by cache key. Each detector and each class has a `SequenceCache` of its own."""


class OpticalFlow:
    """Measures the camera's motion in one video, whose frames it must be shown in order."""

    def __init__(self) -> None:
        self._size: tuple[int, int] | None = None
        self._previous: AnyArray | None = None
        self._corners: AnyArray | None = None

    def warp(self, image: Image) -> FloatArray:
        """(2, 3) [M | T], such that the point p of the previous frame is at M p + T in this one.

        It is the identity for the first frame, and wherever too few corners can be followed.

        Args:
            image: (height, width, 3) BGR, 8 bits.

        Raises:
            InputError: The image is of another kind, or of another size than those before it.
        """
        import cv2

        width, height = self._checked_size(image)
        if min(width, height) < DOWNSCALE:
            return np.eye(2, 3)
        grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (width // DOWNSCALE, height // DOWNSCALE))
        warp = np.eye(2, 3)
        if self._previous is not None and self._corners is not None:
            warp = _fitted_warp(self._previous, self._corners, grey)
        self._previous = grey
        self._corners = cv2.goodFeaturesToTrack(
            grey, maxCorners=MOST_CORNERS, qualityLevel=CORNER_QUALITY, minDistance=0, blockSize=3
        )
        return warp

    def _checked_size(self, image: Image) -> tuple[int, int]:
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
            raise InputError(
                f"The image is {image.dtype} of shape {image.shape}. Give uint8 of shape (height, width, 3), in BGR."
            )
        height, width = image.shape[:2]
        if self._size and self._size != (width, height):
            raise InputError(
                f"This frame is {width}x{height}, but those before it are {self._size[0]}x{self._size[1]}. "
                "The camera's motion can be measured only between frames of one size."
            )
        self._size = (width, height)
        return self._size


def _fitted_warp(previous: AnyArray, corners: AnyArray, current: AnyArray) -> FloatArray:
    import cv2

    moved, status, _ = cv2.calcOpticalFlowPyrLK(previous, current, corners, np.empty_like(corners))
    followed = status.ravel() == 1
    if followed.sum() < FEWEST_POINTS:
        return np.eye(2, 3)
    fitted, _ = cv2.estimateAffinePartial2D(corners[followed], moved[followed])
    if fitted is None:
        return np.eye(2, 3)
    warp = np.array(fitted, np.float64)
    warp[:, 2] *= DOWNSCALE
    return warp


def camera_warps(sequence_cache: SequenceCache) -> FloatArray:
    """(length, 2, 3) each frame's `OpticalFlow.warp`, computed once for a video and then cached. Do not write to it.

    Raises:
        InputError: The sequence has no frames, too few, or some of another size.
    """
    sequence = sequence_cache.sequence
    return sequence_cache.memo("camera warps", lambda: _cached(sequence.pixels(), sequence.length, sequence_cache.disk))


def _cached(frames: Frames, length: int, disk: Cache) -> FloatArray:
    import cv2

    key = f"camera-warps-{digest(frames.digest, length, cv2.__version__, digest_own_code(__name__))}"
    with disk.lock(key):
        saved = disk.load(key) or {}
        if "warps" not in saved:
            saved = {"warps": _remembered[key] if key in _remembered else _measure(frames, length)}
            disk.save(key, **saved)
    _remembered[key] = saved["warps"]
    if len(_remembered) > REMEMBERED_VIDEOS:
        oldest = next(iter(_remembered))
        del _remembered[oldest]
    return saved["warps"]


def _measure(frames: Frames, length: int) -> FloatArray:
    read = frames.reader()
    flow = OpticalFlow()
    warps = np.empty((length, 2, 3))
    for index in range(length):
        image = read(index)
        try:
            warps[index] = flow.warp(image)
        except InputError as error:
            raise InputError(f"{frames.path}, frame {index + 1}: {error}") from None
    return warps
