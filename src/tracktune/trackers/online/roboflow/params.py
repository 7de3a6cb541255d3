"""The arguments of the constructors in Roboflow's `trackers`, with its defaults and its search ranges."""

from typing import Any, ClassVar

from tracktune.trackers.params import Params, Role, param
from tracktune.trackers.stages.refine import INTERPOLATE_DOC

MATCHED_VERSION = "2.6.1"
HIGH_DOC = "Score of a strong detection. Raise it to trust fewer."


def _buffer(longest: int) -> Any:
    doc = "Thirtieths of a second for which a lost track is kept. Raise it for long occlusions."
    return param(30, ge=0, search={"low": 10, "high": longest}, doc=doc)


def _activation(default: float) -> Any:
    doc = "Score needed to start a track. Raise it for fewer false tracks."
    return param(default, role=Role.SCORE_THRESHOLD, search={"low": 0.1, "high": 0.9}, doc=doc)


def _consecutive_frames(default: int, low: int, high: int) -> Any:
    doc = "Matches in a row after which a track is shown. Raise it for fewer false tracks."
    return param(default, search={"low": low, "high": high}, doc=doc)


def _iou_threshold(default: float, low: float, high: float) -> Any:
    doc = "Overlap needed to continue a track. Lower it for fast or small objects."
    return param(default, search={"low": low, "high": high}, doc=doc)


class RoboflowParams(Params):
    """What all three trackers have. Only `interpolate` is no argument of a constructor."""

    constructor: ClassVar[str]
    """The name of the library's class."""

    lost_track_buffer: int = _buffer(90)
    frame_rate: float | None = param(
        None, gt=0, variant=True, doc="Frames per second. Unset: the video's own, or 30 if that is not known."
    )
    minimum_consecutive_frames: int = _consecutive_frames(3, 1, 3)
    minimum_iou_threshold: float = _iou_threshold(0.3, 0.05, 0.7)
    interpolate: int | None = param(None, ge=0, variant=True, role=Role.GAP_FILL, doc=INTERPOLATE_DOC)


class SortParams(RoboflowParams):
    """The parameters of `sort`."""

    constructor = "SORTTracker"

    track_activation_threshold: float = _activation(0.25)


class ByteTrackParams(RoboflowParams):
    """The parameters of `bytetrack`."""

    constructor = "ByteTrackTracker"

    minimum_consecutive_frames: int = _consecutive_frames(2, 1, 3)
    minimum_iou_threshold: float = _iou_threshold(0.1, 0.05, 0.7)
    track_activation_threshold: float = _activation(0.7)
    high_conf_det_threshold: float = param(
        0.6, role=Role.SCORE_THRESHOLD, search={"low": 0.3, "high": 0.8}, doc=HIGH_DOC
    )


class OcSortParams(RoboflowParams):
    """The parameters of `ocsort`."""

    constructor = "OCSORTTracker"

    lost_track_buffer: int = _buffer(60)
    minimum_consecutive_frames: int = _consecutive_frames(3, 3, 5)
    minimum_iou_threshold: float = _iou_threshold(0.3, 0.1, 0.5)
    direction_consistency_weight: float = param(
        0.2, search={"low": 0.0, "high": 0.5}, doc="Reward for keeping the heading. Raise it for steady motion."
    )
    high_conf_det_threshold: float = param(
        0.6, role=Role.SCORE_THRESHOLD, search={"low": 0.4, "high": 0.8}, doc="Score that a detection needs to be used."
    )
    delta_t: int = param(
        3,
        ge=0,
        le=1000,
        search={"low": 1, "high": 3},
        doc="Frames over which a heading is taken. Raise it for jittery detections.",
    )
