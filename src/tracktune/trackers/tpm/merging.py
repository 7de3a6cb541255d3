"""Merges tracks that follow one object at the same time."""

import numpy as np

from tracktune.core.arrays import NONE, IntArray, ranks
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps, edge_rows
from tracktune.trackers.base import Selection


def merge_duplicates(selection: Selection, track: IntArray, merge_iou: float) -> IntArray:
    """Each detection's track after merging. Where merged tracks share a frame, the weaker detection gets NONE."""
    from scipy import sparse

    if not len(track):
        return track
    frame, count = selection.frame, int(track.max()) + 1
    overlaps = box_overlaps(frame, selection.box, frame, selection.box, ANY_OVERLAP)
    pairs = (track[edge_rows(overlaps)], track[overlaps.column])
    total = sparse.coo_array((overlaps.value, pairs), shape=(count, count)).tocsr().tocoo()
    present = sparse.csr_array((np.ones(len(track)), (track, frame)))
    shared_frames = (present @ present.T)[total.row, total.col]
    same = total.data >= merge_iou * shared_frames
    duplicates = sparse.coo_array((np.ones(same.sum()), (total.row[same], total.col[same])), shape=(count, count))
    merged = ranks(sparse.csgraph.connected_components(duplicates, directed=False)[1])[track]

    order = np.lexsort((-selection.score, merged, frame))
    repeated = (np.diff(frame[order]) == 0) & (np.diff(merged[order]) == 0)
    merged[order[1:][repeated]] = NONE
    return merged
