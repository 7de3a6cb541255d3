"""Which tracklet could continue which, by `kalman`'s model from both sides of the gap.

One filter runs forwards over the earlier tracklet, and on across the gap. Another runs backwards over the later one to
its start. If both follow one object, they then have the same position, velocity and size, give or take the sum of their
covariances. This is the two-filter form of smoothing (Fraser and Potter, 1969), used as a test. The cost is the
distance between the two, and the uncertainty that the gap has added.
"""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import grouped, grown
from tracktune.core.overlaps import Graph
from tracktune.trackers.online.filter import RATE, VALUE, C, P, Q
from tracktune.trackers.online.kalman import model
from tracktune.trackers.online.kalman.model import Model
from tracktune.trackers.online.track_list import TRACK, Track
from tracktune.trackers.online.video import DETECTION

MOST_ERROR = 300.0
"""No pair whose squared distance is greater is joined."""


class Tracklets(NamedTuple):
    """Detections in frame order, each in a tracklet."""

    frame: IntArray
    box: FloatArray
    """(rows, 4) left, top, width, height, without the camera's motion."""
    confidence: FloatArray
    tracklet: IntArray
    """(rows,) numbered in the order of birth."""
    total: int


class Joining(NamedTuple):
    """When two tracklets may be joined."""

    model: Model
    max_cost: float
    gap_weight: float
    longest_gap: int
    """In frames."""
    window: int
    """The detections at an end that its filter sees. Earlier ones would hardly change it."""


@kernel
def join_savings(tracklets: Tracklets, joining: Joining) -> Graph:
    """From each tracklet to the later ones that it could lead to, with how far the cost is below the highest."""
    count = tracklets.total
    ends, starts = _filter_both_ends(tracklets, joining)
    first_frames = np.empty(count, np.int64)
    for number in range(count):
        first_frames[number] = starts[number].last
    edge_starts = np.zeros(count + 1, np.int32)
    column = np.empty(count, np.int32)
    value = np.empty(count, np.float64)
    for number in range(count):
        first = np.searchsorted(first_frames, ends[number].last + 1)
        end = np.searchsorted(first_frames, ends[number].last + joining.longest_gap + 2)
        most_edges = edge_starts[number] + end - first
        if most_edges > len(column):
            column = grown(column, most_edges)
            value = grown(value, most_edges)
        _add_successors(number, ends[number], starts, (first, end), joining, Graph(edge_starts, column, value))
    return Graph(edge_starts, column[: edge_starts[-1]], value[: edge_starts[-1]])


@kernel
def _filter_both_ends(tracklets: Tracklets, joining: Joining) -> tuple[AnyArray, AnyArray]:
    """For each tracklet, a TRACK that has come forwards to its end, and one that has come backwards to its start."""
    order, bounds = grouped(tracklets.tracklet, tracklets.total)
    ends = np.empty(tracklets.total, TRACK)
    starts = np.empty(tracklets.total, TRACK)
    detection = np.empty(1, DETECTION)
    for number in range(tracklets.total):
        rows = order[bounds[number] : bounds[number + 1]]
        _follow(ends[number], rows[max(len(rows) - joining.window, 0) :], tracklets, detection, joining.model)
        _follow(starts[number], rows[: joining.window][::-1], tracklets, detection, joining.model)
    return ends, starts


@inner
def _follow(track: Track, rows: IntArray, tracklets: Tracklets, scratch: AnyArray, motion: Model) -> None:
    detection = scratch[0]
    for place, row in enumerate(rows):
        for axis in range(2):
            size = tracklets.box[row, axis + 2]
            detection.centred[axis] = tracklets.box[row, axis] + size / 2
            detection.centred[axis + 2] = size
        if place == 0:
            model.start(track, detection, tracklets.confidence[row], motion)
        else:
            for _ in range(abs(tracklets.frame[row] - track.last)):
                model.predict(track, motion)
            model.correct(track, detection, tracklets.confidence[row], motion)
        track.last = tracklets.frame[row]


@inner
def _add_successors(
    number: int, end: Track, starts: AnyArray, span: tuple[int, int], joining: Joining, graph: Graph
) -> None:
    """Write one tracklet's row of the graph. `span` has those that start in time to follow it. `end` is moved on."""
    edge = graph.starts[number]
    for later in range(span[0], span[1]):
        while end.last < starts[later].last:
            model.predict(end, joining.model)
            end.last += 1
        saving = _saving(end.filter, starts[later].filter, joining)
        if saving > 0.0:
            graph.column[edge] = later
            graph.value[edge] = saving
            edge += 1
    graph.starts[number + 1] = edge


@inner
def _saving(forwards: FloatArray, backwards: FloatArray, joining: Joining) -> float:
    """For two filters on one frame. Going backwards, a velocity and its covariance with the position change sign."""
    error = 0.0
    spread = 1.0
    for axis in range(2):
        diagonal = wide(3 * axis)
        position_variance = forwards[P, diagonal] + backwards[P, diagonal]
        position_error = backwards[VALUE, axis] - forwards[VALUE, axis]
        error += position_error**2 / position_variance
        if error > MOST_ERROR:
            return 0.0
        # The velocity counts only for what the position does not explain.
        covariance = forwards[C, diagonal] - backwards[C, diagonal]
        slope = covariance / position_variance
        velocity_error = -backwards[RATE, axis] - forwards[RATE, axis] - slope * position_error
        error += velocity_error**2 / (forwards[Q, diagonal] + backwards[Q, diagonal] - slope * covariance)

        size_error = backwards[VALUE, axis + 2] - forwards[VALUE, axis + 2]
        size_variance = forwards[P + 1, diagonal] + backwards[P + 1, diagonal]
        error += joining.model.size_weight * size_error**2 / size_variance
        jitter = joining.model.jitter * forwards[VALUE, axis + 2] * backwards[VALUE, axis + 2]
        if axis == 1:
            jitter *= joining.model.height_noise
        spread *= 1.0 + position_variance / jitter
    if error > MOST_ERROR:
        return 0.0
    return joining.max_cost - joining.gap_weight / 2 * math.log(spread) - model.error_cost(error)
