"""The terms W_i W_j S_tt(T_i, T_j) of Eq. 4-6: two tracklets' similarity, times the mean score of each.

A node is one side of a tracklet, and has the number 2 * tracklet + side, where the side is START or END.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray, IntArray, floats, ints
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped
from tracktune.core.overlaps import Graph, edge_rows
from tracktune.trackers.base import Selection
from tracktune.trackers.stages.camera import without_shared_motion
from tracktune.trackers.stages.gaps import END, START, Tolerance, fit_ends, gap_affinities
from tracktune.trackers.stages.keep import count_tracks
from tracktune.trackers.tpm.appearance import Appearance, feature_sums, unit_rows
from tracktune.trackers.tpm.params import TpmParams

LEAST_WEIGHT = 0.05
"""So that even the tracklets with the lowest scores can be joined."""
REID_SPREAD = 1.0
REID_DRIFT = 0.1
"""With these, motion only rules out the tracks that an object could not have reached."""


class Conflicts(NamedTuple):
    """Pairs of ends, or of starts, that could be mistaken for each other."""

    first: IntArray
    """(pairs,) one node."""
    second: IntArray
    """(pairs,) the other."""
    value: FloatArray
    """(pairs,) their term of Eq. 5."""


def tracklet_affinities(
    selection: Selection, tracklet: IntArray, appearance: Appearance, params: TpmParams
) -> tuple[Graph, Conflicts]:
    """The terms of Eq. 4 and Eq. 5 that are above 0.

    Args:
        selection: The detections that are in a tracklet.
        tracklet: (rows,) each one's tracklet, numbered in the order of birth.
        appearance: Of all the sequence's detections.
        params: The setting.

    Returns:
        The links from each tracklet to those that may follow it (Eq. 4), and the conflicts between like sides (Eq. 5).
    """
    count = count_tracks(tracklet)
    features = _node_features(appearance.features, selection.index, tracklet, count, params.end_frames)
    if appearance.is_calibrated:  # or else an end whose crops vary, as under occlusion, would be like no other
        features = unit_rows(features)
    weight = _weights(selection, tracklet)
    motion_weight, total_weight = params.similarity_weights()

    def terms(first: IntArray, second: IntArray, motion: FloatArray, floor: float) -> FloatArray:
        """For pairs of nodes with this similarity of motion. 0 where the whole similarity is below the floor."""
        similarity = (appearance.similarities(features, first, second) + motion_weight * motion) / total_weight
        return np.where(similarity >= floor, similarity * weight[first // 2] * weight[second // 2], 0.0)

    tolerance = Tolerance(max_gap=params.max_gap, spread=params.spread, drift=params.drift, resize=params.resize)
    reachable = _motion_affinities(selection, tracklet, tolerance, params)
    earlier = edge_rows(reachable)
    later = reachable.column
    value = terms(2 * earlier + END, 2 * later + START, motion=reachable.value, floor=params.th_link)
    value[_changes_class(selection, tracklet, earlier, later)] = 0.0
    is_link = value > 0
    earlier = earlier[is_link]
    later = later[is_link]
    links = Graph(starts=ints(np.searchsorted(earlier, np.arange(count + 1))), column=later, value=value[is_link])

    first, second = _rivals(end=2 * earlier + END, start=2 * later + START)
    # Rivals lead to the same place, so by their motion they are as alike as can be.
    value = terms(first, second, motion=np.ones(len(first)), floor=0.0)
    is_conflict = value > 0
    return links, Conflicts(first=first[is_conflict], second=second[is_conflict], value=value[is_conflict])


def reid_affinities(selection: Selection, track: IntArray, appearance: Appearance, params: TpmParams) -> Graph:
    """From each track to those that start within `reid_gap`: by how much their similarity exceeds `th_reid`, or 0.

    The similarity is that of the mean features of the whole tracks. The arguments are those of `tracklet_affinities`.
    """
    assert params.th_reid is not None
    tolerance = Tolerance(max_gap=params.reid_gap, spread=REID_SPREAD, drift=REID_DRIFT, resize=np.inf)
    reachable = _motion_affinities(selection, track, tolerance, params)
    earlier = edge_rows(reachable)
    features = unit_rows(feature_sums(appearance.features, selection.index, track))
    surplus = appearance.similarities(features, earlier, reachable.column) - params.th_reid
    surplus[_changes_class(selection, track, earlier, reachable.column)] = 0.0
    return reachable._replace(value=np.maximum(surplus, 0.0))


def _motion_affinities(selection: Selection, tracklet: IntArray, tolerance: Tolerance, params: TpmParams) -> Graph:
    count = count_tracks(tracklet)
    box = selection.box
    if params.camera:
        box = without_shared_motion(selection.frame, box, tracklet, count)
    ends = fit_ends(selection.frame, box, tracklet, count, params.window)
    return gap_affinities(ends, tolerance)


def _changes_class(selection: Selection, tracklet: IntArray, earlier: IntArray, later: IntArray) -> BoolArray:
    """(links,) whether each is ruled out because a given mask keeps its class."""
    category = np.zeros(count_tracks(tracklet), np.int32)
    if selection.sequence.rules.masks:
        category[tracklet] = selection.category
    return np.asarray(category[earlier] != category[later])


def _weights(selection: Selection, tracklet: IntArray) -> FloatArray:
    """(tracklets,) mean scores. Scores that leave 0 to 1 are scaled into it, so that no product flips its sign."""
    all_scores = selection.sequence.detections.score
    low = all_scores.min(initial=0.0)
    high = all_scores.max(initial=1.0)
    mean = np.bincount(tracklet, weights=selection.score) / np.bincount(tracklet)
    return floats(np.maximum((mean - low) / (high - low), LEAST_WEIGHT))


def _rivals(end: IntArray, start: IntArray) -> tuple[IntArray, IntArray]:
    """Given the two nodes of each link, the pairs of nodes that share a partner. No others can be confused."""
    from scipy import sparse  # here, since it is slow to import

    nodes = int(max(end.max(initial=0), start.max(initial=0))) + 1
    linked = sparse.coo_array((np.ones(len(end), np.float32), (end, start)), shape=(nodes, nodes)).tocsr()
    ends_sharing_a_start = linked @ linked.T
    starts_sharing_an_end = linked.T @ linked
    pairs = sparse.triu(ends_sharing_a_start + starts_sharing_an_end, k=1, format="coo")
    return ints(pairs.row), ints(pairs.col)


@kernel
def _node_features(
    features: AnyArray, feature_row: IntArray, tracklet: IntArray, count: int, end_frames: int
) -> AnyArray:
    """(nodes, dimensions) the mean feature of the first, or the last, frames of each tracklet.

    The dot product of two such means is the mean similarity over all pairs of their frames.
    """
    order, starts = grouped(tracklet, count)
    means = np.zeros((2 * count, features.shape[1]), np.float32)
    for number in range(count):
        frames = min(end_frames, starts[number + 1] - starts[number])
        for step in range(frames):
            from_start = feature_row[order[starts[number] + step]]
            from_end = feature_row[order[starts[number + 1] - 1 - step]]
            for dimension in range(features.shape[1]):
                means[2 * number + START, dimension] += features[from_start, dimension] / frames
                means[2 * number + END, dimension] += features[from_end, dimension] / frames
    return means
