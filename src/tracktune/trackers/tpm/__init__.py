"""Re-identification and tracklet-plane matching, after Yuan et al. (2020)."""

from dataclasses import replace
from typing import Any

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.overlaps import edge_rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.stages.gaps import END, START, chain
from tracktune.trackers.stages.keep import finished
from tracktune.trackers.stages.refine import interpolated, smoothed
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets
from tracktune.trackers.tpm.affinity import tracklet_affinities
from tracktune.trackers.tpm.embedding import embeddings, open_embedder
from tracktune.trackers.tpm.merging import merge_duplicates
from tracktune.trackers.tpm.params import TpmParams
from tracktune.trackers.tpm.planes import build_planes


class Tpm(Tracker):
    Params = TpmParams

    def starting_space(self, sequences: list[Sequence]) -> dict[str, Any]:
        ranges = super().starting_space(sequences)
        if not all(sequence.has_all_frames for sequence in sequences):
            ranges["embedder"] = "none"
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
        features = embeddings(selection.sequence_cache, params.embedder, params.centring)
        selection, tracklet = _tracklets(selection, features, params)
        count = int(tracklet.max(initial=NONE)) + 1
        links, conflicts = tracklet_affinities(selection, tracklet, features, params)
        if params.planes:
            plane = build_planes(links, conflicts, params.lambda_p).reshape(count, 2)
            end, start = plane[edge_rows(links), END], plane[links.column, START]
            links = links._replace(value=np.where((end == start) & (end != NONE), links.value, 0.0))
        track = chain(best_partners(links, count))[tracklet]

        if params.tracking_only:
            tracks = finished(selection, track)
            return replace(tracks, limits={"t_min": np.full(tracks.count, np.inf)})
        if params.merge_iou is not None:
            track = merge_duplicates(selection, track, params.merge_iou)
        detections = selection.sequence.detections
        return smoothed(
            interpolated(finished(selection, track), detections, params.interpolate), detections, params.smooth
        )


def _tracklets(selection: Selection, features: AnyArray, params: TpmParams) -> tuple[Selection, IntArray]:
    """Eq. 2 and the two thresholds after it: the candidates that are left, and the tracklet of each."""
    # A box detector's class flickers and is settled by the vote; a given mask keeps its class.
    group = selection.category if selection.sequence.rules.masks else np.zeros(len(selection), np.int32)
    candidates = Candidates(
        selection.frame, selection.box, group, selection.score > params.th_init, features, selection.index
    )
    motion_weight, total_weight = params.similarity_weights()
    tracklet = build_tracklets(
        candidates, Similarity(motion_weight, params.th_match * total_weight, params.padding, 0.0)
    )
    index, score, tracklet = (column[tracklet != NONE] for column in (selection.index, selection.score, tracklet))
    # Summed as differences, so that a tracklet whose every score equals the threshold is not lost to rounding.
    sound = (np.bincount(tracklet, score - params.th_tracklet) >= 0)[tracklet]
    return Selection(selection.sequence_cache, index[sound]), ranks(tracklet[sound])
