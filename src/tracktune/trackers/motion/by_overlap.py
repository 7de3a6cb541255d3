"""`motion`'s quick method, V-IOU's idea without pixels: tracklets by overlap, joined along straight lines."""

from typing import Any

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray
from tracktune.core.assignment import best_partners
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection
from tracktune.trackers.stages.camera import without_shared_motion
from tracktune.trackers.stages.gaps import Tolerance, chain, fit_ends, gap_affinities
from tracktune.trackers.stages.keep import count_tracks, finished
from tracktune.trackers.stages.refine import interpolated, smoothed
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets, no_features

ROUNDS = (16, 4, 1)
"""Each round joins gaps of up to max_gap divided by this. Short gaps come first, since they are the surest."""
RESIZE = 0.25
"""The usual change of the logarithm of an object's height across a gap."""


def link_by_overlap(selection: Selection, params: Any) -> Tracks:
    """Build cautious tracklets, join those whose motion leads to each other, then interpolate and smooth."""
    tracklet = _tracklets(selection, params)
    box = selection.box
    if params.camera:
        box = without_shared_motion(selection.frame, box, tracklet, count_tracks(tracklet))
    track = _join_across_gaps(selection.frame, box, tracklet, params)
    detections = selection.sequence.detections
    tracks = interpolated(finished(selection, track), detections, params.interpolate)
    return smoothed(tracks, detections, params.smooth)


def _tracklets(selection: Selection, params: Any) -> IntArray:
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


def _join_across_gaps(frame: IntArray, box: FloatArray, tracklet: IntArray, params: Any) -> IntArray:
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
