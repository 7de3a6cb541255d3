"""V-IOU's idea without pixels: tracklets are joined across gaps by their motion, and the gaps are filled."""

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray
from tracktune.core.assignment import best_partners
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.iou import SIGMA_IOU_DOC
from tracktune.trackers.params import Role, Stage, param, quantiles, steps
from tracktune.trackers.stages.camera import CAMERA_DOC, without_shared_motion
from tracktune.trackers.stages.gaps import (
    DRIFT_DOC,
    MAX_GAP_DOC,
    SPREAD_DOC,
    WINDOW_DOC,
    Tolerance,
    chain,
    fit_ends,
    gap_affinities,
)
from tracktune.trackers.stages.keep import SIGMA_H_DOC, T_MIN_DOC, count_tracks, finished
from tracktune.trackers.stages.refine import INTERPOLATE_DOC, SMOOTH_DOC, interpolated, smoothed
from tracktune.trackers.stages.select import SelectParams
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets, no_features

ROUNDS = (16, 4, 1)
"""Each round joins gaps of up to max_gap divided by this. Short gaps come first, since they are the surest."""
RESIZE = 0.25
"""The usual change of the logarithm of an object's height across a gap."""


class MotionParams(SelectParams):
    """The parameters of `motion`. Distances are in object sizes, so they suit any size of image."""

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
    max_gap: int = param(40, ge=0, le=1000, search=[10, 20, 40, 60, 90, 130], doc=MAX_GAP_DOC)
    window: int = param(15, ge=1, search=[5, 10, 20, 40], doc=WINDOW_DOC)
    spread: float = param(0.2, gt=0, search=[0.1, 0.15, 0.2, 0.3, 0.5], doc=SPREAD_DOC)
    drift: float = param(0.005, ge=0, search=[0.0, 0.0025, 0.005, 0.01, 0.02, 0.04], doc=DRIFT_DOC)
    camera: bool = param(True, search=[True, False], doc=CAMERA_DOC)
    interpolate: int | None = param(1000, role=Role.GAP_FILL, ge=0, doc=INTERPOLATE_DOC)
    smooth: int | None = param(2, ge=0, le=100, search=[0, 1, 2, 4], doc=SMOOTH_DOC)


class Motion(Tracker):
    """Builds cautious tracklets, joins those whose motion leads to each other, then interpolates and smooths."""

    Params = MotionParams

    def link(self, selection: Selection, params: MotionParams) -> Tracks:
        tracklet = _tracklets(selection, params)
        box = selection.box
        if params.camera:
            box = without_shared_motion(selection.frame, box, tracklet, count_tracks(tracklet))
        track = _join_across_gaps(selection.frame, box, tracklet, params)
        detections = selection.sequence.detections
        tracks = finished(selection, track)
        tracks = interpolated(tracks, detections, params.interpolate)
        return smoothed(tracks, detections, params.smooth)


def _tracklets(selection: Selection, params: MotionParams) -> IntArray:
    """(rows,) each detection's tracklet, by overlap alone. Any detection may start one."""
    zeros = np.zeros(len(selection), np.int32)
    candidates = Candidates(
        frame=selection.frame,
        box=selection.box,
        group=zeros,
        may_start=np.ones(len(selection), np.bool_),
        features=no_features(),
        feature_row=zeros,
    )
    similarity = Similarity(motion_weight=1.0, floor=params.sigma_iou, padding=0.0, margin=params.margin)
    return build_tracklets(candidates, similarity)


def _join_across_gaps(frame: IntArray, box: FloatArray, tracklet: IntArray, params: MotionParams) -> IntArray:
    """(rows,) each detection's track. What one round has joined is a single tracklet to the next."""
    count = count_tracks(tracklet)
    for max_gap in sorted({params.max_gap // divisor for divisor in ROUNDS}):
        ends = fit_ends(frame, box, tracklet, count, params.window)
        tolerance = Tolerance(max_gap=max_gap, spread=params.spread, drift=params.drift, resize=RESIZE)
        successor = best_partners(gap_affinities(ends, tolerance), count)
        joined = chain(successor)
        tracklet = joined[tracklet]
        count = count_tracks(joined)
    return tracklet
