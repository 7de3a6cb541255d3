"""What Ultralytics' four trackers have in common outside their steps."""

import math
from collections.abc import Hashable
from typing import Any

from tracktune.core.sequence import Sequence
from tracktune.trackers.online.tracker import Input, StepTracker
from tracktune.trackers.online.ultralytics.detections import Call, as_model_gives, f32
from tracktune.trackers.online.ultralytics.life import Common
from tracktune.trackers.online.ultralytics.params import CameraParams, UltralyticsParams
from tracktune.trackers.online.video import Video
from tracktune.trackers.params import Values
from tracktune.trackers.stream import Footage

WITHOUT_CAMERA: Values = {"gmc_method": "none"}


class UltralyticsTracker(StepTracker):
    """It gets its detections as `model.track()` gives them, and never looks at their classes."""

    def video(self, main: Input, second: Input | None, length: int, params: Any, footage: Footage) -> Video:
        width, height = _image_size(footage)
        call = Call(conf=params.conf, max_det=params.max_det, width=width, height=height)
        return as_model_gives(main, second if self.uses_second_detections else None, length, call)

    def video_key(self, params: UltralyticsParams) -> Hashable:
        return params.conf, params.max_det, self.uses_second_detections

    def remarks(self, sequences: list[Sequence]) -> list[str]:
        remarks = super().remarks(sequences)
        if self.without_frames and all(sequence.has_all_frames for sequence in sequences):
            remarks.append("The first search also measures the camera's motion in every frame. The store keeps that.")
        if self.uses_second_detections and sequences[0].second_detections is None:
            remarks.append(
                "model.track() also gives this tracker the boxes that NMS removed. If your model has NMS, store its "
                "output again with iou=0.95, and give that with --second-detections."
            )
        return remarks

    def uses_image_size(self, params: Any) -> bool:
        return True

    def needs_frames(self, params: Any) -> bool:
        return isinstance(params, CameraParams) and params.gmc_method != "none"


def common_settings(params: UltralyticsParams, footage: Footage, has_aspect: bool) -> Common:
    """The part of a step's settings that all four have."""
    width, height = _image_size(footage)
    return Common(
        high=f32(params.track_high_thresh),
        low=f32(params.track_low_thresh),
        new=f32(params.new_track_thresh),
        buffer=params.track_buffer,
        match=params.match_thresh,
        has_aspect=has_aspect,
        width=width,
        height=height,
    )


def _image_size(footage: Footage) -> tuple[float, float]:
    width, height = footage.size or (math.inf, math.inf)
    return float(width), float(height)
