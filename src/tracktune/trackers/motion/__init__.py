"""`motion`, this project's own offline tracker: `kalman` with the benefit of the future."""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray
from tracktune.core.assignment import best_partners
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.motion.by_overlap import link_by_overlap
from tracktune.trackers.motion.evidence import real_parts
from tracktune.trackers.motion.joining import Joining, Tracklets, join_savings
from tracktune.trackers.motion.params import MotionParams
from tracktune.trackers.motion.passes import find_tracklets, prepared
from tracktune.trackers.online.kalman.model import model_of
from tracktune.trackers.online.kalman.tracker import link_settings, unknown_rate_remarks
from tracktune.trackers.stages.camera import without_shared_motion
from tracktune.trackers.stages.gaps import chain
from tracktune.trackers.stages.keep import count_tracks, finished
from tracktune.trackers.stages.refine import interpolated, smoothed
from tracktune.trackers.stream import USUAL_RATE

TRACKLET_EVIDENCE = 0.2
"""The share of `min_evidence` that a tracklet needs to be joined to others."""
MOST_EVIDENCE_PER_FRAME = 0.2
"""However short a clip is, an object that is well seen all through it has enough."""
WINDOW_SECONDS = 1.5


class Motion(Tracker):
    """Finds sure tracklets, joins them from both sides of each gap, keeps what is real, then fills and smooths."""

    Params = MotionParams

    def remarks(self, sequences: list[Sequence]) -> list[str]:
        return unknown_rate_remarks(sequences)

    def link(self, selection: Selection, params: MotionParams) -> Tracks:
        if params.is_quick:
            return link_by_overlap(selection, params)
        rate = selection.sequence.frame_rate or USUAL_RATE
        videos = prepared(selection)
        support = videos.confidence - params.keep_confidence
        evidence = min(params.min_evidence * rate, MOST_EVIDENCE_PER_FRAME * selection.sequence.length)

        tracklet = find_tracklets(videos, link_settings(params, rate, classes_apart=False), params.both_ways)
        tracklet = real_parts(tracklet, count_tracks(tracklet), support, TRACKLET_EVIDENCE * evidence)
        track = _joined(selection, videos.confidence, tracklet, params, rate)
        track = real_parts(track, count_tracks(track), support, evidence)

        detections = selection.sequence.detections
        tracks = interpolated(finished(selection, track), detections, round(params.fill_seconds * rate))
        return smoothed(tracks, detections, round(params.smooth_seconds * rate))


def _joined(
    selection: Selection, confidence: FloatArray, tracklet: IntArray, params: MotionParams, rate: float
) -> IntArray:
    """(rows,) each detection's track, or NONE, from one assignment of all ends to all starts."""
    rows = np.flatnonzero(tracklet != NONE)
    count = count_tracks(tracklet)
    frame = selection.frame[rows]
    box = selection.box.take(rows, axis=0)
    box += params.camera_share * (without_shared_motion(frame, box, tracklet[rows], count) - box)
    tracklets = Tracklets(frame=frame, box=box, confidence=confidence[rows], tracklet=tracklet[rows], total=count)
    joining = Joining(
        model=model_of(params, seconds_per_frame=1 / rate),
        max_cost=params.join_cost,
        gap_weight=params.gap_weight,
        longest_gap=round(params.join_seconds * rate),
        window=max(round(WINDOW_SECONDS * rate), 2),
    )
    track = tracklet.copy()
    track[rows] = chain(best_partners(join_savings(tracklets, joining), count))[tracklets.tracklet]
    return track
