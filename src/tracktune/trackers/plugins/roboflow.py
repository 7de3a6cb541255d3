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
        if type(argument.default) in (int, float):
            search = None
            if declared := tracker.search_space.get(name):
                low, high = declared["range"]
                search = {"low": low, "high": high - 1 if declared["type"] == "randint" else high}
            fields[name] = (type(argument.default), param(argument.default, search=search))
    fields["interpolate"] = (int | None, param(None, ge=0, variant=True, doc=f"Ours. {INTERPOLATE_DOC}"))
    return pydantic.create_model(f"{tracker.__name__}Params", __base__=Params, **fields)


class _Roboflow(Plugin):
    library_class: ClassVar[Any]

    def __init__(self, params: Params, video: VideoInfo) -> None:
        super().__init__(params, video)
        self._tracker = self.library_class(**params.model_dump(exclude={"interpolate"}))

    def update(self, frame: Frame) -> AnyArray:
        corners, count = frame.boxes.copy(), len(frame.boxes)
        corners[:, 2:] += corners[:, :2]
        # The library reorders and drops detections; their class carries the row number through it.
        tracked = self._tracker.update(
            supervision.Detections(corners, confidence=frame.scores, class_id=np.arange(count))
        )
        ids = np.full(count, NONE)
        if len(tracked):
            ids[tracked.class_id] = tracked.tracker_id
        return ids


class Sort(_Roboflow):
    library_class = trackers.SORTTracker
    Params = _params_of(library_class)


class ByteTrack(_Roboflow):
    library_class = trackers.ByteTrackTracker
    Params = _params_of(library_class)


class OcSort(_Roboflow):
    library_class = trackers.OCSORTTracker
    Params = _params_of(library_class)
