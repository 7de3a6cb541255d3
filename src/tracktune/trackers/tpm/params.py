"""The paper's constants with its values, and this project's choices for what it leaves open."""

from tracktune.trackers.params import Role, Stage, param
from tracktune.trackers.stages.camera import CAMERA_DOC
from tracktune.trackers.stages.gaps import DRIFT_DOC, MAX_GAP_DOC, SPREAD_DOC, WINDOW_DOC
from tracktune.trackers.stages.keep import T_MIN_DOC
from tracktune.trackers.stages.refine import INTERPOLATE_DOC, SMOOTH_DOC
from tracktune.trackers.stages.select import SIGMA_L_DOC, TH_H_DOC, TH_L_DOC, SelectParams

LOW_SCORES = {"quantiles": [0, 0.6], "count": 10}
"""A list, since a continuous range would never quite reach the lowest score, which many detections may share."""


class TpmParams(SelectParams):
    """The parameters of `tpm`. docs/trackers.md says which of them are not from the paper."""

    th_l: float | None = param(0.3, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, search=LOW_SCORES, doc=TH_L_DOC)
    th_h: float | None = param(0.45, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, search=LOW_SCORES, doc=TH_H_DOC)
    sigma_l: float | None = param(None, role=Role.SCORE_FLOOR, stage=Stage.SELECT, doc=SIGMA_L_DOC)  # type: ignore[assignment]
    embedder: str | None = param(
        "histogram",
        role=Role.MODEL_FILE,
        variant=True,
        doc="Appearance model: `histogram`, an ONNX file, a Hugging Face name, or `none` to link on motion alone.",
    )
    centring: float | None = param(
        None,
        ge=0,
        le=1,
        doc="Unset: similarities are calibrated. Set: they are plain cosines, less this share of the mean feature.",
    )
    lambda_s: float = param(
        0.5,
        ge=0,
        search={"low": 0.2, "high": 2.0, "log": True},
        doc="Weight of motion against appearance (Eq. 2). Raise it to rely less on appearance.",
    )
    th_init: float | None = param(
        0.4,
        role=Role.SCORE_THRESHOLD,
        search=[None, 0.4],  # the lowest quantile would still keep the lowest score from starting a tracklet
        doc="Score that a detection must exceed to start a tracklet. Raise it for fewer false starts.",
    )
    th_tracklet: float = param(
        0.4,
        role=Role.SCORE_THRESHOLD,
        search=LOW_SCORES,
        doc="Mean score that a tracklet needs. Raise it to drop false tracklets.",
    )
    th_match: float = param(
        0.5,
        ge=0,
        le=1,
        search={"low": 0.2, "high": 0.7},
        doc="Similarity (Eq. 2, scaled to 1) needed to continue a tracklet. Raise it for shorter, surer tracklets.",
    )
    margin: float = param(
        0.0,
        ge=0,
        le=1,
        search={"low": 0.0, "high": 0.3},
        doc="Cuts a tracklet where a rival's similarity comes this close. Raise it where objects often cross.",
    )
    padding: float = param(
        0.2,
        ge=0,
        le=10,
        doc="Share of its size added to each side of a box for the overlap in Eq. 2. Raise it for fast objects.",
    )
    th_link: float = param(
        0.5,
        ge=0,
        le=1,
        search={"low": 0.25, "high": 0.75},
        doc="Similarity that two tracklets need to be joined. Raise it for fewer, surer joins.",
    )
    max_gap: int = param(30, ge=0, le=1000, search={"low": 10, "high": 60}, doc=MAX_GAP_DOC)
    spread: float = param(0.5, gt=0, doc=SPREAD_DOC)
    drift: float = param(0.03, ge=0, doc=DRIFT_DOC)
    resize: float = param(
        0.5, gt=0, doc="Usual change of log height across a gap. Raise it where occlusion shrinks boxes or masks."
    )
    camera: bool = param(True, doc=CAMERA_DOC)
    window: int = param(10, ge=1, doc=WINDOW_DOC)
    end_frames: int = param(
        30, ge=1, doc="Frames at each end of a tracklet that stand for its appearance. Raise it to even out bad crops."
    )
    lambda_p: float = param(0.1, ge=0, doc="Cost of a plane (Eq. 3). Raise it for fewer planes.")
    planes: bool = param(
        True,
        search=[True, False],
        doc="Join tracklets only within a plane. `false` makes one assignment over all of them.",
    )
    th_reid: float | None = param(
        0.75,
        ge=0,
        search={"low": 0.5, "high": 1.1},
        doc="Calibrated similarity at which two whole tracks are joined on looks alone. Raise it for fewer joins.",
    )
    reid_gap: int = param(
        60,
        ge=0,
        le=1000,
        search={"low": 20, "high": 120},
        doc="Longest gap, in frames, to close on looks alone. Raise it for long occlusions.",
    )
    tracking_only: bool = param(
        False, variant=True, doc="Output only the given masks or boxes: turns the next four options off."
    )
    interpolate: int | None = param(None, role=Role.GAP_FILL, ge=0, doc=INTERPOLATE_DOC)
    merge_iou: float | None = param(
        None,
        gt=0,
        le=1,
        doc="Mean overlap, on the frames that they share, at which two tracks are merged. Raise it to merge fewer.",
    )
    smooth: int | None = param(None, ge=0, le=100, doc=SMOOTH_DOC)
    t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 3, 5, 10, 20], doc=T_MIN_DOC)

    def similarity_weights(self) -> tuple[float, float]:
        """The weight of motion in Eq. 2, and the sum of both weights, which is the highest possible similarity."""
        if self.embedder is None:
            return 1.0, 1.0
        return self.lambda_s, 1.0 + self.lambda_s
