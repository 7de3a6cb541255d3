"""Runs a plug-in frame by frame."""

import numpy as np

from tracktune.core.arrays import NONE, Image, ints
from tracktune.trackers.base import Guard
from tracktune.trackers.plugins.answers import checked_answer, matched_detections
from tracktune.trackers.plugins.interface import Frame, Plugin
from tracktune.trackers.stages.keep import Confirmation
from tracktune.trackers.stream import Detected, FrameTracks, Stream


class PluginStream(Stream):
    """Passes each frame to an instance of a plug-in. What the plug-in raises reaches the caller as it is.

    Args:
        plugin: The instance.
        own_imports: Gives the context in which its code runs.
        confirmation: Applies its keep parameters.
    """

    def __init__(self, plugin: Plugin, own_imports: Guard, confirmation: Confirmation) -> None:
        self._plugin = plugin
        self._own_imports = own_imports
        self._confirmation = confirmation
        self._frame_count = 0

    def update(self, detected: Detected, image: Image | None, second: Detected | None) -> FrameTracks:
        index = self._frame_count
        self._frame_count += 1
        boxes = detected.boxes()
        # Copies, since a plug-in may write to its input.
        frame = Frame(
            index, boxes=boxes.copy(), scores=detected.score.copy(), classes=detected.category.copy(), image=image
        )
        with self._own_imports():
            answer = checked_answer(self._plugin.update(frame), detections=len(boxes))

        rows = answer.is_output().nonzero()[0]
        ids = answer.ids[rows]
        if answer.boxes is None:
            detection = ints(rows)
            xyxy = detected.xyxy.take(rows, axis=0)
        else:
            xyxy = answer.boxes.take(rows, axis=0)
            detection = matched_detections(np.zeros(len(rows), np.int32), xyxy, np.zeros(len(boxes), np.int32), boxes)
            xyxy[:, 2:] += xyxy[:, :2]
        detection_scores = detected.score.tolist()
        scores = [None if row == NONE else detection_scores[row] for row in detection.tolist()]
        shown = np.array(self._confirmation.shown(index, ids.tolist(), scores), np.bool_)
        return FrameTracks(ids=ids[shown] + 1, xyxy=xyxy[shown], detection=detection[shown])
