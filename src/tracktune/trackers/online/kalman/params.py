"""The parameters of `kalman`. They are in seconds, object sizes and confidences, so one setting suits most footage."""

from typing import Any

from tracktune.trackers.params import Params, param


def tunable(default: float, low: float, high: float, doc: str, le: float = 1000) -> Any:
    """A number from 0 up that is searched between `low` and `high`."""
    return param(default, search={"low": low, "high": high}, doc=doc, ge=0, le=le)


def scale(default: float, low: float, high: float, doc: str) -> Any:
    """A number above 0 that is searched between `low` and `high`, on a log scale."""
    return param(default, search={"low": low, "high": high, "log": True}, doc=doc, ge=1e-6, le=1e6)


class LinkParams(Params):
    """Those that decide which detection continues which track."""

    min_confidence: float = tunable(0.45, 0.15, 0.7, "Confidence that a detection needs. Raise it to drop false ones.")
    jitter: float = scale(0.08, 0.025, 0.2, "Usual error of a detection, in its sizes. Raise it for a noisy detector.")
    height_noise: float = scale(
        0.35, 0.12, 1.2, "Noise of the height, as a share of the width's. Lower it where heights tell objects apart."
    )
    doubt: float = param(
        4.0, ge=0, le=1000, doc="Growth of `jitter` as confidence falls. Raise it to trust weak boxes less."
    )
    acceleration: float = scale(
        1.2, 0.25, 12.0, "Usual change of velocity in a second, in sizes a second. Raise it for erratic motion."
    )
    vertical: float = scale(
        0.3, 0.1, 1.5, "Vertical motion, as a share of the horizontal. Raise it for a view from above."
    )
    speed: float = scale(3.5, 0.5, 20.0, "Usual speed of a new object, in sizes a second. Raise it for fast objects.")
    resize: float = scale(
        0.3, 0.08, 1.5, "Usual change of width in a second, as a share. Raise it where shapes change quickly."
    )
    drag: float = scale(0.2, 0.03, 3.0, "Rate, a second, at which velocity fades. Raise it where objects often turn.")
    agility: float = tunable(
        0.65, 0.0, 1.0, "How far each track learns its own `acceleration`. Raise it for mixed motion.", le=1
    )
    camera_share: float = tunable(
        0.9, 0.0, 1.0, "Share of the boxes' common motion that is taken for the camera's. 0 is for a fixed one.", le=1
    )
    camera_inertia: float = param(
        0.85, ge=0, le=1, doc="Share of the camera's velocity that lasts to the next frame. Lower it for shaking."
    )
    max_cost: float = tunable(27.0, 18.0, 38.0, "Highest cost of a match. Raise it to start fewer tracks.")
    size_weight: float = param(
        0.55, ge=0, le=1000, doc="Weight of the size against the position. Raise it for steady sizes."
    )
    spread_weight: float = tunable(
        2.8, 1.0, 4.0, "Cost of an uncertain prediction. Raise it to prefer tracks that were seen lately."
    )
    overlap_weight: float = tunable(7.0, 0.0, 14.0, "Cost of no overlap. Lower it for a low frame rate.")
    score_weight: float = tunable(
        6.0, 0.0, 20.0, "Cost of a change of confidence. Raise it where scores show who is in front."
    )
    weak_weight: float = tunable(21.0, 8.0, 32.0, "Cost of a lack of confidence. Raise it to prefer strong detections.")
    birth_overlap: float = tunable(
        0.75, 0.35, 1.0, "Most that a new track may overlap another. Lower it for fewer duplicates.", le=1
    )
    memory: float = scale(4.0, 0.7, 15.0, "Seconds for which a lost track is kept. Raise it for long occlusions.")


class KalmanParams(LinkParams):
    """With those that decide what is shown, and whether frames are read."""

    show_confidence: float = tunable(
        0.74, 0.45, 0.92, "Recent confidence that a track needs to be shown. Raise it for fewer false boxes."
    )
    first_trust: float = tunable(
        0.8, 0.55, 1.0, "Share of its detection's confidence that a new track has. Lower it to show tracks later.", le=1
    )
    coast: float = tunable(
        0.15, 0.0, 0.5, "Seconds for which a lost track's prediction is shown. Raise it if hidden objects count."
    )
    smoothing: float = tunable(
        0.15, 0.0, 1.0, "0 shows the detection's box and 1 the filter's. Raise it for a noisy detector.", le=1
    )
    optical_flow: bool = param(False, variant=True, doc="Also measure the camera's motion in the frames.")
