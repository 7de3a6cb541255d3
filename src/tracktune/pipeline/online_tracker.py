"""`OnlineTracker`: runs a config on a live video, one frame at a time."""

import logging
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracktune.core.arrays import NONE, Image
from tracktune.core.errors import InputError
from tracktune.pipeline.config import ConfigLike, load_config
from tracktune.pipeline.footage import checked_rate, checked_size
from tracktune.pipeline.frame_classes import FrameClasses
from tracktune.pipeline.frame_input import Given, checked_detections, checked_image, size_of_image
from tracktune.pipeline.tracker_inputs import lack_of_frames
from tracktune.trackers.stages.select import needs_image_size
from tracktune.trackers.stream import Footage, FrameTracks, Stream

log = logging.getLogger(__name__)


class OnlineTracker:
    """Tracks one video frame by frame, and gives the ids and boxes that `track` gives under `online: true`.

    Args:
        config: The path of a config, such as `export` writes, or a mapping with `tracker` and `params`. It runs as if
            it had `online: true`.
        size: The image's width and height in pixels. By default, those of the first frame's `image`, if it has one.
        rate: Frames per second, for the trackers that use it.

    Attributes:
        config: The checked config.

    Raises:
        InputError: The config, the size or the rate is wrong, or the tracker or one of its settings looks ahead.

    Example:
        >>> tracker = tracktune.OnlineTracker({"tracker": "iou", "params": {"t_min": 2}}, size=(1920, 1080))
        >>> tracker.update([[10, 5, 30, 45]], [0.9]).ids.tolist()
        []
        >>> tracks = tracker.update([[300, 5, 320, 45], [12, 5, 32, 45]], [0.6, 0.8])
        >>> tracks.ids.tolist(), tracks.detection.tolist()
        ([1], [1])
    """

    def __init__(self, config: ConfigLike, size: tuple[int, int] | None = None, rate: float | None = None) -> None:
        self.config = load_config(config, online=True)
        self._size = None if size is None else checked_size(size)
        self._rate = None if rate is None else checked_rate(rate)
        self._tracker = self.config.tracker.load()
        self._tracker.check(self.config.params)
        self._needs_image = self._tracker.needs_frames(self.config.params)
        self._classes = FrameClasses(self.config)
        self._stream: Stream | None = None  # started by the first frame, which may bring the size

    def update(
        self,
        xyxy: ArrayLike,
        scores: ArrayLike | None,
        classes: ArrayLike | None = None,
        image: ArrayLike | None = None,
        second: tuple[ArrayLike, ...] | None = None,
    ) -> FrameTracks:
        """Track the next frame. Call it for every frame, also for one without detections.

        Args:
            xyxy: (n, 4) the left, top, right and bottom of each detection, in pixels. Boxes without area are left out.
            scores: (n,) on the detector's own scale.
            classes: (n,) the detector's class numbers. Only the classes that the config was tuned for are tracked.
                `iou` links within each, unless the config was tuned on merged classes or on VisDrone.
            image: (height, width, 3) uint8, in BGR order. A setting that reads pixels needs it with every frame.
            second: `(xyxy, scores)` or `(xyxy, scores, classes)`: the same detector's output with a looser non-maximum
                suppression. Only `ultralytics-tracktrack` reads it.

        Returns:
            The tracks that are shown in this frame: their `ids`, their `xyxy`, and the `detection` that each is matched
            to, as a row of the input or -1.

        Raises:
            InputError: The shapes do not fit, a value is not finite, or the setting needs an image or a size that it
                does not have. The tracker is then as it was before the call.

        Example:
            >>> tracker = tracktune.OnlineTracker({"tracker": "iou", "params": {"t_min": 1}})
            >>> tracker.update([[10, 5, 30, 45]], [0.9], classes=[2]).xyxy.tolist()
            [[10.0, 5.0, 30.0, 45.0]]
            >>> len(tracker.update([], []).ids)
            0
        """
        given = checked_detections(xyxy, scores, classes)
        second_given = None if second is None else _checked_second(second)
        pixels = self._pixels(image) if self._needs_image else None
        if self._stream is None:
            self._stream = self._start(image)

        # Nothing is refused from here on.
        given = self._classes.applied_to(given)
        second_detected = None if second_given is None else self._classes.applied_to(second_given).detected
        tracks = self._stream.update(given.detected, pixels, second_detected)
        if given.rows is None:
            return tracks
        callers_row = np.append(given.rows, np.int32(NONE))  # so that the index NONE gives NONE
        return tracks._replace(detection=callers_row[tracks.detection])

    def _pixels(self, image: Any) -> Image:
        if image is None:
            message = f"This setting of {self.config.tracker.name} reads the pixels. Give `image` with every frame."
            raise lack_of_frames(self._tracker, message)
        return checked_image(image, self._size)

    def _start(self, image: Any) -> Stream:
        size = self._size
        if size is None and image is not None:
            size = size_of_image(image)
        if size is None and needs_image_size(self.config.params):
            raise InputError(
                "th_l and th_h need the middle of the frame, unless y_h is set. Give `size` to OnlineTracker, "
                "or `image` with the first frame."
            )
        if size is None and self._tracker.uses_image_size(self.config.params):
            log.warning("Without `size` or `image`, boxes are not clipped at the right and the bottom.")
        footage = Footage(size=size, rate=self._rate, classes_apart=not self.config.links_across_classes)
        stream = self._tracker.stream(self.config.params, footage)
        self._size = size
        return stream


def _checked_second(second: Any) -> Given:
    if not isinstance(second, tuple | list) or len(second) not in (2, 3):
        raise InputError("second must be (xyxy, scores) or (xyxy, scores, classes).")
    return checked_detections(*second, place="second's ")
