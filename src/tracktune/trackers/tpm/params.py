"""The paper's constants with its values, and this project's choices for what it leaves open."""

from tracktune.trackers.params import Role, Stage, param, quantiles
from tracktune.trackers.stages.camera import CAMERA_DOC
from tracktune.trackers.stages.keep import T_MIN_DOC
from tracktune.trackers.stages.refine import INTERPOLATE_DOC, SMOOTH_DOC
from tracktune.trackers.stages.select import SIGMA_L_DOC, TH_H_DOC, TH_L_DOC, SelectParams


class TpmParams(SelectParams):
    th_l: float | None = param(0.3, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, search=quantiles(3), doc=TH_L_DOC)
    th_h: float | None = param(0.45, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, search=quantiles(3), doc=TH_H_DOC)
    sigma_l: float | None = param(None, role=Role.SCORE_FLOOR, stage=Stage.SELECT, doc=SIGMA_L_DOC)  # type: ignore[assignment]
    embedder: str | None = param(
        "histogram",
        role=Role.MODEL_FILE,
        variant=True,
        doc="`histogram`, an ONNX file, a Hugging Face name, or `none` to link on motion alone.",
    )
    centring: float = param(
        0.5, ge=0, le=1, doc="Ours. Share of the sequence's mean feature to remove. Raise it where all look alike."
    )
    lambda_s: float = param(0.5, ge=0, search=[0.25, 0.5, 1.0], doc="Weight of motion against appearance (Eq. 2).")
    th_init: float = param(
        0.4,
        role=Role.SCORE_THRESHOLD,
        search=quantiles(3),
        doc="Score that a candidate must exceed to start a tracklet.",
    )
    th_tracklet: float = param(
        0.4, role=Role.SCORE_THRESHOLD, search=quantiles(3), doc="Mean score that a tracklet needs."
    )
    th_match: float = param(
        0.5, ge=0, le=1, search=[0.2, 0.35, 0.5], doc="Ours. Share of the highest possible Eq. 2 that links two frames."
    )
    padding: float = param(
        0.2, ge=0, le=10, doc="Ours. Share of its size by which a box grows on each side for the motion term of Eq. 2."
    )
    th_link: float = param(
        0.5, ge=0, le=1, search=[0.3, 0.45, 0.6], doc="Ours. Similarity below which two tracklets count as unrelated."
    )
    max_gap: int = param(30, ge=0, le=1000, search=[15, 45], doc="Ours. Longest gap, in frames, between tracklets.")
    spread: float = param(0.5, gt=0, doc="Ours. Usual error of a predicted position, in object sizes.")
    drift: float = param(0.03, ge=0, doc="Ours. Growth of `spread` with each frame of a gap.")
    resize: float = param(0.5, gt=0, doc="Ours. Usual change of log height across a gap. Occlusion shrinks masks.")
    camera: bool = param(True, doc=f"Ours. {CAMERA_DOC}")
    window: int = param(10, ge=1, doc="Ours. Boxes from which a tracklet's velocity is taken.")
    end_frames: int = param(3, ge=1, doc="Frames at each end of a tracklet that stand for its appearance.")
    lambda_p: float = param(0.1, ge=0, doc="Cost of a plane (Eq. 3); the value is ours. Raise it for fewer planes.")
    planes: bool = param(True, doc="`false` is an ablation, not the paper's method: one assignment over all tracklets.")
    tracking_only: bool = param(
        False, variant=True, doc="Output only the given masks or boxes: turns the next four options off."
    )
    interpolate: int | None = param(None, role=Role.GAP_FILL, ge=0, doc=INTERPOLATE_DOC)
    merge_iou: float | None = param(
        None, gt=0, le=1, doc="Merges tracks whose boxes overlap this much, on average, on the frames that they share."
    )
    smooth: int | None = param(None, ge=0, le=100, doc=SMOOTH_DOC)
    t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 3, 5, 10], doc=f"Deleting. {T_MIN_DOC}")

    def similarity_weights(self) -> tuple[float, float]:
        """The weight of motion, and the sum of both weights."""
        return (1.0, 1.0) if self.embedder is None else (self.lambda_s, 1.0 + self.lambda_s)
