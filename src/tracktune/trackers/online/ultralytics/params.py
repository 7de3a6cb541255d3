"""The keys of Ultralytics' tracker files, with its defaults, and the arguments of `model.track()` that matter."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator

from tracktune.trackers.params import Params, Role, param

MATCHED_VERSION = "8.4.190"
CALL_ARGUMENTS = ("conf", "max_det")
"""These parameters are arguments of `model.track()`. All others are keys of its YAML file."""

HIGH_DOC = "Score of a strong detection. Raise it to trust fewer."
LOW_DOC = "Score that a weak detection must exceed to continue a track. Raise it to use fewer."
NEW_DOC = "Score needed to start a track. Raise it for fewer false tracks."
MATCH_DOC = "Highest cost of a match. Raise it for fast objects or a low frame rate."
UNUSED_DOC = "Has no effect without ReID."


def _camera_method(value: Any) -> Any:
    if value in (None, "None", False):  # YAML reads `off` as false
        return "none"
    if value not in ("sparseOptFlow", "none"):
        raise ValueError("tracktune reproduces only sparseOptFlow and none")
    return value


def _without_reid(with_reid: bool) -> bool:
    if with_reid:
        raise ValueError("tracktune does not reproduce Ultralytics' ReID. Set it to false")
    return with_reid


def _score_threshold(default: float, low: float, high: float, doc: str) -> Any:
    return param(default, role=Role.SCORE_THRESHOLD, search={"low": low, "high": high}, doc=doc)


class UltralyticsParams(Params):
    """What all four trackers have."""

    tracker_type: ClassVar[str]
    """What a YAML file calls the tracker."""

    conf: float = param(
        0.1, ge=0, le=1, role=Role.SCORE_THRESHOLD, doc="Score that a detection must exceed. Raise it to drop more."
    )
    max_det: int = param(300, ge=1, variant=True, doc="Most detections in a frame. Raise it for larger crowds.")
    track_high_thresh: float = _score_threshold(0.25, 0.1, 0.9, HIGH_DOC)
    track_low_thresh: float = _score_threshold(0.1, 0.1, 0.5, LOW_DOC)
    new_track_thresh: float = _score_threshold(0.25, 0.1, 0.95, NEW_DOC)
    track_buffer: int = param(
        30,
        ge=0,
        search={"low": 2, "high": 200, "log": True},
        doc="Frames for which a lost track is kept. Raise it for long occlusions.",
    )
    # At 1, boxes that do not touch would match, in a way that only the library's solver knows.
    match_thresh: float = param(0.8, ge=0, lt=1, search={"low": 0.5, "high": 0.99}, doc=MATCH_DOC)


class CameraParams(UltralyticsParams):
    """What the trackers have that can use the frames."""

    gmc_method: Annotated[Literal["sparseOptFlow", "none"], BeforeValidator(_camera_method)] = param(
        "sparseOptFlow", variant=True, doc="Camera motion: `sparseOptFlow`, which needs the frames, or `none`."
    )
    with_reid: Annotated[bool, AfterValidator(_without_reid)] = param(False, doc="Must be false.")
    model: str = param("auto", doc=UNUSED_DOC)


class ByteTrackParams(UltralyticsParams):
    """The parameters of `ultralytics-bytetrack`."""

    tracker_type = "bytetrack"

    fuse_score: bool = param(True, search=[True, False], doc="Multiply each overlap by the detection's score.")


class BotSortParams(CameraParams, ByteTrackParams):
    """The parameters of `ultralytics-botsort`."""

    tracker_type = "botsort"

    proximity_thresh: float = param(0.5, doc=UNUSED_DOC)
    appearance_thresh: float = param(0.8, doc=UNUSED_DOC)


class OcSortParams(ByteTrackParams):
    """The parameters of `ultralytics-ocsort`."""

    tracker_type = "ocsort"

    delta_t: int = param(
        3,
        ge=1,
        le=1000,
        search={"low": 1, "high": 8},
        doc="Frames over which a heading is taken. Raise it for jittery detections.",
    )
    inertia: float = param(
        0.2, ge=0, search={"low": 0.0, "high": 0.5}, doc="Cost of turning round. Raise it for steady motion."
    )
    use_byte: bool = param(False, search=[False, True], doc="Let weak detections continue tracks.")


class TrackTrackParams(CameraParams):
    """The parameters of `ultralytics-tracktrack`."""

    tracker_type = "tracktrack"

    track_high_thresh: float = _score_threshold(0.6, 0.1, 0.9, HIGH_DOC)
    track_low_thresh: float = _score_threshold(0.25, 0.1, 0.5, LOW_DOC)
    new_track_thresh: float = _score_threshold(0.7, 0.1, 0.95, NEW_DOC)
    match_thresh: float = param(0.7, ge=0, le=1, search={"low": 0.5, "high": 1.0}, doc=MATCH_DOC)
    lost_match_thr: float = param(
        0.0,
        ge=0,
        le=1,
        search={"low": 0.0, "high": 1.0},
        doc="Highest cost in a further match for lost tracks; 0 has none. Raise it to recover more.",
    )
    conf_weight: float = param(
        0.1, ge=0, search={"low": 0.0, "high": 0.4}, doc="Cost of an unexpected score. Raise it for steady scores."
    )
    angle_weight: float = param(
        0.05, ge=0, search={"low": 0.0, "high": 0.3}, doc="Cost of turning round. Raise it for steady motion."
    )
    penalty_p: float = param(
        0.2, ge=0, search={"low": 0.0, "high": 0.5}, doc="Cost of a weak detection. Raise it to use fewer."
    )
    penalty_q: float = param(0.4, ge=0, doc="Cost of a box that NMS removed. Raise it to use fewer.")
    reduce_step: float = param(
        0.05,
        ge=0,
        search={"low": 0.0, "high": 0.2},
        doc="Fall of `match_thresh` with each round of matching. Raise it for fewer second choices.",
    )
    tai_thr: float = param(
        0.55,
        ge=0,
        search={"low": 0.2, "high": 0.9},
        doc="Most that a new track may overlap another. Lower it for fewer duplicates.",
    )
    min_track_len: int = param(
        3,
        ge=0,
        search={"low": 1, "high": 6},
        doc="Detections after which a track is shown. Raise it for fewer false tracks.",
    )
    iou_weight: float = param(0.5, doc=UNUSED_DOC)
    reid_weight: float = param(0.5, doc=UNUSED_DOC)


PARAMS: dict[str, type[UltralyticsParams]] = {
    kind.tracker_type: kind for kind in (ByteTrackParams, BotSortParams, OcSortParams, TrackTrackParams)
}
"""By `tracker_type`. tracktune's name for each is that with `ultralytics-` before it."""
