"""Roboflow's ByteTrack as a user would plug it in: a typical tracker in Python.

It has a folder of its own, since a plug-in imports from its folder first, and benchmarks/ has a `trackers` too.
"""

import numpy as np
import supervision
import trackers

from tracktune import Params, Plugin, param


class LibraryParams(Params):
    """Two arguments of the library's constructor, with its defaults."""

    lost_track_buffer: int = param(30, ge=0)
    minimum_iou_threshold: float = param(0.1)


class LibraryByteTrack(Plugin):
    """Gives each detection the id that the library gives it."""

    Params = LibraryParams

    def __init__(self, params, video):
        super().__init__(params, video)
        self._tracker = trackers.ByteTrackTracker(**params.model_dump())

    def update(self, frame):
        count = len(frame.boxes)
        corners = frame.boxes.copy()
        corners[:, 2:] += corners[:, :2]
        # The library reorders and drops detections; their class carries the row number through it.
        tracked = self._tracker.update(
            supervision.Detections(corners, confidence=frame.scores, class_id=np.arange(count))
        )
        ids = np.full(count, -1)
        if len(tracked):
            ids[tracked.class_id] = tracked.tracker_id
        return ids
