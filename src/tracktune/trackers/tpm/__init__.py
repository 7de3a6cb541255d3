"""Re-identification and tracklet-plane matching, after Yuan et al. (2020). Equations have the paper's numbers."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tracktune.core.arrays import NONE, IntArray, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.overlaps import Graph, edge_rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.params import Values
from tracktune.trackers.stages.gaps import END, START, chain
from tracktune.trackers.stages.keep import count_tracks, finished
from tracktune.trackers.stages.refine import interpolated, smoothed
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets
from tracktune.trackers.tpm.affinity import Conflicts, reid_affinities, tracklet_affinities
from tracktune.trackers.tpm.appearance import Appearance, appearance_of
from tracktune.trackers.tpm.embedding import open_embedder
from tracktune.trackers.tpm.merging import merge_duplicates
from tracktune.trackers.tpm.params import TpmParams
from tracktune.trackers.tpm.planes import build_planes


class Tpm(Tracker):
    """Builds tracklets (Eq. 2), puts their ends on planes (Eq. 3-5), and joins them within each plane (Eq. 6).

    A last step, which is not the paper's, joins whole tracks that look alike across longer gaps.
    """

    Params = TpmParams
    without_frames: ClassVar[Values] = {"embedder": "none"}

    def starting_space(self, sequences: list[Sequence]) -> dict[str, Any]:
        ranges = super().starting_space(sequences)
        if not all(sequence.size or sequence.frames for sequence in sequences):
            # The middle of the frame is not known, so the detections' own extent stands in for it.
            lowest_edge = max(sequence.detections.bottom.max(initial=0) for sequence in sequences)
            ranges["y_h"] = round(lowest_edge / 2)
        return ranges

    def needs_frames(self, params: TpmParams) -> bool:
        return params.embedder is not None

    def check(self, params: TpmParams) -> str:
        return open_embedder(params.embedder).identity if params.embedder else ""

    def link(self, selection: Selection, params: TpmParams) -> Tracks:
        appearance = appearance_of(selection.sequence_cache, params.embedder, params.centring)
        selection, tracklet = _tracklets(selection, appearance, params)
        links, conflicts = tracklet_affinities(selection, tracklet, appearance, params)
        if params.planes:
            links = _within_planes(links, conflicts, params.lambda_p)
        successor = best_partners(links, count_tracks(tracklet))  # Eq. 6
        track = chain(successor)[tracklet]
        if params.th_reid is not None and appearance.is_calibrated:
            links = reid_affinities(selection, track, appearance, params)
            track = chain(best_partners(links, count_tracks(track)))[track]

        if params.tracking_only:
            tracks = finished(selection, track)
            return replace(tracks, limits={"t_min": np.full(tracks.count, np.inf)})  # no t_min drops a track
        if params.merge_iou is not None:
            track = merge_duplicates(selection, track, params.merge_iou)
        detections = selection.sequence.detections
        tracks = finished(selection, track)
        tracks = interpolated(tracks, detections, params.interpolate)
        return smoothed(tracks, detections, params.smooth)


def _tracklets(selection: Selection, appearance: Appearance, params: TpmParams) -> tuple[Selection, IntArray]:
    """Eq. 2 and the two thresholds after it: the candidates that are left, and the tracklet of each."""
    # A box detector's class flickers and is settled by the vote; a given mask keeps its class.
    group = selection.category if selection.sequence.rules.masks else np.zeros(len(selection), np.int32)
    th_init = -np.inf if params.th_init is None else params.th_init
    candidates = Candidates(
        frame=selection.frame,
        box=selection.box,
        group=group,
        may_start=selection.score > th_init,
        features=appearance.features,
        feature_row=selection.index,
    )
    motion_weight, total_weight = params.similarity_weights()
    # Tracklets are built on plain cosines, so the parameters are taken to that scale.
    similarity = Similarity(
        motion_weight=motion_weight * appearance.contrast,
        floor=params.th_match * total_weight * appearance.contrast + appearance.unlike,
        padding=params.padding,
        margin=params.margin * total_weight * appearance.contrast,
    )
    tracklet = build_tracklets(candidates, similarity)

    linked = tracklet != NONE
    index = selection.index[linked]
    tracklet = tracklet[linked]
    # Summed as differences, so that a tracklet whose every score equals the threshold is not lost to rounding.
    surplus = np.bincount(tracklet, weights=selection.score[linked] - params.th_tracklet)
    kept = (surplus >= 0)[tracklet]
    return Selection(selection.sequence_cache, index[kept]), ranks(tracklet[kept])


def _within_planes(links: Graph, conflicts: Conflicts, lambda_p: float) -> Graph:
    """The links, with a value of 0 for each whose end and start do not get the same plane."""
    plane = build_planes(links, conflicts, lambda_p).reshape(-1, 2)  # (tracklets, sides)
    end_plane = plane[edge_rows(links), END]
    start_plane = plane[links.column, START]
    together = (end_plane == start_plane) & (end_plane != NONE)
    return links._replace(value=np.where(together, links.value, 0.0))
