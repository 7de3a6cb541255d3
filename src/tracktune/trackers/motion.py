"""V-IOU's idea without pixels: tracklets are joined across gaps by their motion, and the gaps are filled."""

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.assignment import best_partners
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.iou import SIGMA_IOU_DOC
from tracktune.trackers.params import Role, Stage, param, quantiles, steps
from tracktune.trackers.stages.camera import CAMERA_DOC, without_shared_motion
from tracktune.trackers.stages.gaps import Tolerance, chain, fit_ends, gap_affinities
from tracktune.trackers.stages.keep import SIGMA_H_DOC, T_MIN_DOC, finished
from tracktune.trackers.stages.refine import INTERPOLATE_DOC, SMOOTH_DOC, interpolated, smoothed
from tracktune.trackers.stages.select import SelectParams
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets

ROUNDS = (16, 4, 1)
"""Each round joins gaps of up to max_gap divided by this. Short gaps come first, since they are the surest."""
RESIZE = 0.25


class MotionParams(SelectParams):
    sigma_h: float = param(0.5, role=Role.SCORE_THRESHOLD, stage=Stage.KEEP, search=quantiles(3), doc=SIGMA_H_DOC)
    t_min: int = param(5, ge=1, stage=Stage.KEEP, search=[3, 8, 20], doc=T_MIN_DOC)
    sigma_iou: float = param(0.4, gt=0, le=1, search=steps(0.2, 0.7, 0.1), doc=SIGMA_IOU_DOC)
    margin: float = param(
        0.2,
        ge=0,
        le=1,
        search=[0.0, 0.1, 0.2, 0.4],
        doc="Cuts a tracklet where a rival's overlap comes this close. Raise it where objects often cross.",
    )
    max_gap: int = param(
        40, ge=0, le=1000, search=[10, 20, 40, 60, 90, 130], doc="Longest gap, in frames, to close between tracklets."
    )
    window: int = param(
        15, ge=1, search=[5, 10, 20, 40], doc="Boxes from which a velocity is taken. Lower it for erratic motion."
    )
    spread: float = param(
        0.2,
        gt=0,
        search=[0.1, 0.15, 0.2, 0.3, 0.5],
        doc="Usual error of a prediction, in object sizes. Raise it to join more tracklets.",
    )
    drift: float = param(
        0.005,
        ge=0,
        search=[0.0, 0.0025, 0.005, 0.01, 0.02, 0.04],
        doc="Growth of `spread` with each frame of a gap. Raise it for erratic motion or a low frame rate.",
    )
    camera: bool = param(True, search=[True, False], doc=CAMERA_DOC)
    interpolate: int | None = param(1000, role=Role.GAP_FILL, ge=0, doc=INTERPOLATE_DOC)
    smooth: int | None = param(2, ge=0, le=100, search=[0, 1, 2, 4], doc=SMOOTH_DOC)


class Motion(Tracker):
    Params = MotionParams

    def link(self, selection: Selection, params: MotionParams) -> Tracks:
        frame, box, size = selection.frame, selection.box, len(selection)
        zeros, no_features = np.zeros(size, np.int32), np.empty((1, 0), np.float32)
        candidates = Candidates(frame, box, zeros, np.ones(size, np.bool_), no_features, zeros)
        track = build_tracklets(candidates, Similarity(1.0, params.sigma_iou, 0.0, params.margin))
        count = int(track.max(initial=NONE)) + 1
        if params.camera:
            box = without_shared_motion(frame, box, track, count)
        for max_gap in sorted({params.max_gap // divisor for divisor in ROUNDS}):
            ends = fit_ends(frame, box, track, count, params.window)
            joined = chain(
                best_partners(gap_affinities(ends, Tolerance(max_gap, params.spread, params.drift, RESIZE)), count)
            )
            track, count = joined[track], int(joined.max(initial=NONE)) + 1
        detections = selection.sequence.detections
        return smoothed(
            interpolated(finished(selection, track), detections, params.interpolate), detections, params.smooth
        )
