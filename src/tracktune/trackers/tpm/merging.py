"""Merges tracks that follow one object at the same time."""

import numpy as np

from tracktune.core.arrays import NONE, IntArray, ranks
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps, edge_rows
from tracktune.trackers.base import Selection
from tracktune.trackers.stages.keep import count_tracks


def merge_duplicates(selection: Selection, track: IntArray, merge_iou: float) -> IntArray:
    """Merge the tracks whose mean IoU, over the frames that they share, is `merge_iou` or more.

    Args:
        selection: The detections that are in a track.
        track: (rows,) each one's track.
        merge_iou: Above 0.

    Returns:
        (rows,) each detection's track after merging. Where merged tracks share a frame, the weaker detection has NONE.
    """
    if not len(track):
        return track
    merged = _duplicate_groups(selection, track, merge_iou)[track]
    best_first = np.lexsort((-selection.score, merged, selection.frame))
    same_frame = np.diff(selection.frame[best_first]) == 0
    same_track = np.diff(merged[best_first]) == 0
    weaker = best_first[1:][same_frame & same_track]
    merged[weaker] = NONE
    return merged


def _duplicate_groups(selection: Selection, track: IntArray, merge_iou: float) -> IntArray:
    """(tracks,) the merged track of each. A duplicate of a duplicate is in the same one."""
    from scipy import sparse  # here, since it is slow to import

    frame = selection.frame
    count = count_tracks(track)
    overlaps = box_overlaps(frame, selection.box, frame, selection.box, ANY_OVERLAP)
    track_pairs = (track[edge_rows(overlaps)], track[overlaps.column])
    # The conversion to CSR adds up the entries of each pair of tracks.
    total_iou = sparse.coo_array((overlaps.value, track_pairs), shape=(count, count)).tocsr().tocoo()
    present = sparse.csr_array((np.ones(len(track)), (track, frame)))  # (tracks, frames)
    shared_frames = (present @ present.T)[total_iou.row, total_iou.col]

    is_duplicate = total_iou.data >= merge_iou * shared_frames
    duplicate_pairs = (total_iou.row[is_duplicate], total_iou.col[is_duplicate])
    duplicates = sparse.coo_array((np.ones(is_duplicate.sum()), duplicate_pairs), shape=(count, count))
    _, group = sparse.csgraph.connected_components(duplicates, directed=False)
    return ranks(group)
