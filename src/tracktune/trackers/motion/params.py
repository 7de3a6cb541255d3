"""The parameters of `motion`."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from tracktune.trackers.iou import SIGMA_IOU_DOC
from tracktune.trackers.online.kalman.params import LinkParams, scale, tunable
from tracktune.trackers.params import Role, Stage, Values, param
from tracktune.trackers.stages.camera import CAMERA_DOC
from tracktune.trackers.stages.gaps import DRIFT_DOC, MAX_GAP_DOC, SPREAD_DOC, WINDOW_DOC
from tracktune.trackers.stages.keep import SIGMA_H_DOC, T_MIN_DOC
from tracktune.trackers.stages.refine import INTERPOLATE_DOC, SMOOTH_DOC
from tracktune.trackers.stages.select import SIGMA_L_DOC, SelectParams

QUICK_DEFAULTS: Values = {
    "sigma_iou": 0.4,
    "margin": 0.2,
    "max_gap": 40,
    "window": 15,
    "spread": 0.2,
    "drift": 0.005,
    "camera": True,
    "interpolate": 1000,
    "smooth": 2,
}
"""The parameters of the quick method. Setting one chooses that method, and gives the others these values."""
QUICK_THRESHOLDS: Values = {"sigma_l": 0.0, "sigma_h": 0.5, "t_min": 5}
"""It has no other way to drop false detections."""


class _UsualParams(LinkParams):
    """Those of the usual method."""

    both_ways: bool = param(
        True, search=[True, False], doc="Also track backwards, and cut where the two disagree. It takes twice as long."
    )
    join_cost: float = tunable(16.0, 8.0, 38.0, "Highest cost of joining two tracklets. Raise it to join more.")
    gap_weight: float = tunable(2.3, 0.8, 4.0, "Cost of uncertainty across a gap. Raise it to prefer short gaps.")
    join_seconds: float = scale(6.0, 1.0, 20.0, "Longest gap to join. Raise it where objects leave and come back.")
    keep_confidence: float = tunable(
        0.73, 0.45, 0.92, "Confidence above which a detection speaks for its track. Raise it for fewer false boxes."
    )
    min_evidence: float = scale(
        0.15, 0.03, 0.6, "Confidence above that, times seconds, that a track needs. Raise it to drop short tracks."
    )
    fill_seconds: float = tunable(1.0, 0.0, 2.5, "Longest gap to fill with boxes. Raise it if hidden objects count.")
    smooth_seconds: float = tunable(
        0.055, 0.0, 0.16, "Time on each side over which a box is averaged. Raise it for jittery detections.", le=10
    )


class MotionParams(_UsualParams, SelectParams):
    """Those of both methods. Distances are in object sizes, so they suit any size of image."""

    sigma_l: float | None = param(None, role=Role.SCORE_FLOOR, stage=Stage.SELECT, doc=SIGMA_L_DOC)  # type: ignore[assignment]
    sigma_h: float = param(0.0, role=Role.SCORE_THRESHOLD, stage=Stage.KEEP, doc=SIGMA_H_DOC)
    t_min: int = param(1, ge=1, stage=Stage.KEEP, doc=T_MIN_DOC)

    sigma_iou: float | None = param(None, gt=0, le=1, doc=SIGMA_IOU_DOC)
    margin: float | None = param(
        None,
        ge=0,
        le=1,
        doc="Cuts a tracklet where a rival's overlap comes this close. Raise it where objects often cross.",
    )
    max_gap: int | None = param(None, ge=0, le=1000, doc=MAX_GAP_DOC)
    window: int | None = param(None, ge=1, doc=WINDOW_DOC)
    spread: float | None = param(None, gt=0, doc=SPREAD_DOC)
    drift: float | None = param(None, ge=0, doc=DRIFT_DOC)
    camera: bool | None = param(None, doc=CAMERA_DOC)
    interpolate: int | None = param(None, ge=0, role=Role.GAP_FILL, doc=INTERPOLATE_DOC)
    smooth: int | None = param(None, ge=0, le=100, doc=SMOOTH_DOC)

    @property
    def is_quick(self) -> bool:
        """Whether this is a setting of the quick method."""
        return self.sigma_iou is not None

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> Values:
        if not any(name in given for name in QUICK_DEFAULTS):
            return {}
        return {name: value for name, value in (QUICK_DEFAULTS | QUICK_THRESHOLDS).items() if name not in given}

    @model_validator(mode="before")
    @classmethod
    def _complete_quick_setting(cls, values: Any) -> Any:
        return cls.implied_by(values) | values

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if all(getattr(self, name) is None for name in QUICK_DEFAULTS):
            return self
        for name in QUICK_DEFAULTS:
            if getattr(self, name) is None and name not in ("interpolate", "smooth"):
                raise ValueError(f"{name} cannot be off in the quick method")
        for name, field in _UsualParams.model_fields.items():
            if getattr(self, name) != field.default:
                raise ValueError(f"{name} has no effect in the quick method, which {', '.join(QUICK_DEFAULTS)} choose")
        return self

    def written(self) -> Values:
        """Only the parameters of the method that is used."""
        if not self.is_quick:
            return super().written()
        values = {name: value for name, value in super().written().items() if name not in _UsualParams.model_fields}
        return values | {name: getattr(self, name) for name in QUICK_DEFAULTS | QUICK_THRESHOLDS}
