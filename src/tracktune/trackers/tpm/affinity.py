"""The terms W_i W_j S_tt(T_i, T_j) of Eq. 4-6."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, floats, ints
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped
from tracktune.core.overlaps import Graph, edge_rows
from tracktune.trackers.base import Selection
from tracktune.trackers.stages.camera import without_shared_motion
from tracktune.trackers.stages.gaps import END, START, Tolerance, fit_ends, gap_affinities
from tracktune.trackers.stages.tracklets import cosine
from tracktune.trackers.tpm.params import TpmParams

LEAST_WEIGHT = 0.05


class Conflicts(NamedTuple):
    """Pairs of ends, or of starts, that could be mistaken for each other. Node 2 * tracklet + side is one of them."""

    first: IntArray
    second: IntArray
    value: FloatArray


def tracklet_affinities(
    selection: Selection, tracklet: IntArray, features: AnyArray, params: TpmParams
) -> tuple[Graph, Conflicts]:
    """From each tracklet's end to the starts that may follow it (Eq. 4), and between like sides (Eq. 5)."""
    count = int(tracklet.max(initial=NONE)) + 1
    box = without_shared_motion(selection.frame, selection.box, tracklet, count) if params.camera else selection.box
    ends = fit_ends(selection.frame, box, tracklet, count, params.window)
    looks = _looks(features, selection.index, tracklet, count, params.end_frames)
    weight = _weights(selection, tracklet)
    motion_weight, total_weight = params.similarity_weights()

    def similarity(first: IntArray, second: IntArray, motion: FloatArray, floor: float) -> FloatArray:
        alike = (_cosines(looks, first, second) + motion_weight * motion) / total_weight
        return np.where(alike >= floor, alike * weight[first // 2] * weight[second // 2], 0.0)

    reachable = gap_affinities(ends, Tolerance(params.max_gap, params.spread, params.drift, params.resize))
    earlier, later = edge_rows(reachable), reachable.column
    value = similarity(2 * earlier + END, 2 * later + START, reachable.value, params.th_link)
    if selection.sequence.rules.masks:
        category = np.empty(count, np.int32)
        category[tracklet] = selection.category
        value[category[earlier] != category[later]] = 0.0
    earlier, later, value = earlier[value > 0], later[value > 0], value[value > 0]
    links = Graph(ints(np.searchsorted(earlier, np.arange(count + 1))), later, value)

    first, second = _rivals(2 * earlier + END, 2 * later + START)
    # Rivals lead to the same place, so by their motion they are as alike as can be.
    value = similarity(first, second, np.ones(len(first)), 0.0)
    return links, Conflicts(first[value > 0], second[value > 0], value[value > 0])


def _weights(selection: Selection, tracklet: IntArray) -> FloatArray:
    """Mean scores. Scores that leave 0 to 1 are scaled into it, so that no product flips its sign."""
    scores = selection.sequence.detections.score
    low, high = scores.min(initial=0.0), scores.max(initial=1.0)
    mean = np.bincount(tracklet, selection.score) / np.bincount(tracklet)
    return floats(np.maximum((mean - low) / (high - low), LEAST_WEIGHT))


def _rivals(end: IntArray, start: IntArray) -> tuple[IntArray, IntArray]:
    """Like sides that could link to the same partner. No others can be confused in a matching."""
    from scipy import sparse

    size = int(max(end.max(initial=0), start.max(initial=0))) + 1
    linked = sparse.coo_array((np.ones(len(end), np.float32), (end, start)), shape=(size, size)).tocsr()
    pairs = sparse.triu(linked @ linked.T + linked.T @ linked, k=1, format="coo")
    return ints(pairs.row), ints(pairs.col)


@kernel
def _looks(features: AnyArray, feature_row: IntArray, tracklet: IntArray, count: int, frames: int) -> AnyArray:
    """(2 * tracklets, dimensions) mean features. The product of two is the mean similarity of their frames."""
    order, starts = grouped(tracklet, count)
    looks = np.zeros((2 * count, features.shape[1]), np.float32)
    for each in range(count):
        size = min(frames, starts[each + 1] - starts[each])
        for step in range(size):
            first, last = feature_row[order[starts[each] + step]], feature_row[order[starts[each + 1] - 1 - step]]
            for at in range(features.shape[1]):
                looks[2 * each + START, at] += features[first, at] / size
                looks[2 * each + END, at] += features[last, at] / size
    return looks


@kernel
def _cosines(looks: AnyArray, first: IntArray, second: IntArray) -> FloatArray:
    values = np.empty(len(first), np.float64)
    for pair in range(len(first)):
        values[pair] = cosine(looks, first[pair], second[pair])
    return values
