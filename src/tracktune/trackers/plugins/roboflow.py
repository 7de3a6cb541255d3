"""SORT, ByteTrack and OC-SORT from Roboflow's `trackers`. The parameters are that library's constructor arguments."""

import inspect
from typing import Any, ClassVar

import numpy as np
import pydantic
import supervision
import trackers

from tracktune.core.arrays import NONE, AnyArray
from tracktune.trackers.params import Params, param
from tracktune.trackers.plugins.interface import Frame, Plugin, VideoInfo
from tracktune.trackers.stages.refine import INTERPOLATE_DOC


def _params_of(tracker: Any) -> type[Params]:
    """The constructor's numbers, with the search ranges that the library declares for them."""
    fields: dict[str, Any] = {}
    for name, argument in inspect.signature(tracker).parameters.items():
        number_type = type(argument.default)
        if number_type in (int, float):
            fields[name] = (number_type, param(argument.default, search=_search_range(tracker, name)))
    fields["interpolate"] = (int | None, param(None, ge=0, variant=True, doc=INTERPOLATE_DOC))  # tracktune applies it
    return pydantic.create_model(f"{tracker.__name__}Params", __base__=Params, **fields)


def _search_range(tracker: Any, name: str) -> dict[str, float] | None:
    declared = tracker.search_space.get(name)
    if not declared:
        return None
    low, high = declared["range"]
    if declared["type"] == "randint":  # which leaves out its upper limit
        high -= 1
    return {"low": low, "high": high}


class _Roboflow(Plugin):
    """Gives each detection the id that a tracker of the library gives it."""

    library_class: ClassVar[Any]

    def __init__(self, params: Params, video: VideoInfo) -> None:
        super().__init__(params, video)
        self._tracker = self.library_class(**params.model_dump(exclude={"interpolate"}))

    def update(self, frame: Frame) -> AnyArray:
        count = len(frame.boxes)
        corners = frame.boxes.copy()
        corners[:, 2:] += corners[:, :2]
        # The library reorders and drops detections; their class carries the row number through it.
        detections = supervision.Detections(corners, confidence=frame.scores, class_id=np.arange(count))
        tracked = self._tracker.update(detections)
        ids = np.full(count, NONE)
        if len(tracked):
            ids[tracked.class_id] = tracked.tracker_id
        return ids


class Sort(_Roboflow):
    """SORT: a Kalman filter for each track, and matching by overlap."""

    library_class = trackers.SORTTracker
    Params = _params_of(library_class)


class ByteTrack(_Roboflow):
    """ByteTrack: SORT with a second matching, for the detections with low scores."""

    library_class = trackers.ByteTrackTracker
    Params = _params_of(library_class)


class OcSort(_Roboflow):
    """OC-SORT: SORT that weighs the direction of motion, and corrects its filter after a gap."""

    library_class = trackers.OCSORTTracker
    Params = _params_of(library_class)
