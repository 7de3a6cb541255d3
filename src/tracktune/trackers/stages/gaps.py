"""Which tracklet could continue which, by constant velocity from both sides of the gap.

A line is fitted to each side of each tracklet. The earlier tracklet's line is carried forwards to the later one's
start, and the later one's line backwards to the earlier one's end. Their affinity is a Gaussian of the mean of the two
misses and of the change in height.
"""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import grouped, grown, unset
from tracktune.core.nearby import BoxIndex, Corners, index_boxes, nearby
from tracktune.core.overlaps import Graph

MAX_GAP_DOC = "Longest gap, in frames, to close between tracklets. Raise it for long occlusions."
WINDOW_DOC = "Boxes from which a velocity is taken. Lower it for erratic motion."
SPREAD_DOC = "Usual error of a prediction, in object sizes. Raise it to join more tracklets."
DRIFT_DOC = "Growth of `spread` with each frame of a gap. Raise it for erratic motion or a low frame rate."

# The two sides of a tracklet.
START = 0
END = 1

# The numbers of a fitted line: the centre, the size, and the velocity in pixels a frame.
X, Y, WIDTH, HEIGHT, SPEED_X, SPEED_Y = range(6)

STILL_FRAMES = 10.0
"""Shrinks the velocity of very short tracklets towards 0, as if this much squared time had shown no motion."""
MAX_ERROR = 3.0
"""The farthest that a prediction may miss, in spreads."""
MIN_AFFINITY = math.exp(-(MAX_ERROR**2) / 2)


class Ends(NamedTuple):
    """Both sides of each tracklet, in the order of birth. The second axis is START or END."""

    frame: IntArray
    """(tracklets, 2) the first and the last frame."""
    line: FloatArray
    """(tracklets, 2, 6) the fitted centre, size and velocity on those frames."""


class Tolerance(NamedTuple):
    """How far apart two tracklets of one object may be."""

    max_gap: int
    """The most frames that may lie between them."""
    spread: float
    """The usual error of a prediction for the next frame, in object sizes."""
    drift: float
    """Its growth with each frame of the gap."""
    resize: float
    """The usual change of the logarithm of an object's height across a gap."""


@inner
def _fit_line(rows: IntArray, frame: IntArray, box: FloatArray, origin: int, line: FloatArray) -> None:
    """Write into `line` the least-squares line through these rows' centres, at frame `origin`, and their mean size."""
    sum_time = 0.0
    sum_x = 0.0
    sum_y = 0.0
    sum_width = 0.0
    sum_height = 0.0
    for row in rows:
        sum_time += frame[row] - origin
        sum_x = sum_x + box[row, 0] + box[row, 2] / 2
        sum_y = sum_y + box[row, 1] + box[row, 3] / 2
        sum_width += box[row, 2]
        sum_height += box[row, 3]
    mean_time = sum_time / len(rows)

    time_by_time = STILL_FRAMES
    time_by_x = 0.0
    time_by_y = 0.0
    for row in rows:
        time = frame[row] - origin - mean_time
        time_by_time += time * time
        time_by_x += time * (box[row, 0] + box[row, 2] / 2)
        time_by_y += time * (box[row, 1] + box[row, 3] / 2)

    line[SPEED_X] = time_by_x / time_by_time
    line[SPEED_Y] = time_by_y / time_by_time
    line[X] = sum_x / len(rows) - line[SPEED_X] * mean_time
    line[Y] = sum_y / len(rows) - line[SPEED_Y] * mean_time
    line[WIDTH] = sum_width / len(rows)
    line[HEIGHT] = sum_height / len(rows)


@kernel
def fit_ends(frame: IntArray, box: FloatArray, tracklet: IntArray, count: int, window: int) -> Ends:
    """Fit a line through the first, and one through the last, `window` boxes of each tracklet.

    Args:
        frame: (rows,) rising.
        box: (rows, 4) left, top, width, height.
        tracklet: (rows,) each box's tracklet, numbered in the order of birth.
        count: The number of tracklets.
        window: The most boxes for one line.
    """
    order, starts = grouped(tracklet, count)
    ends = Ends(frame=np.empty((count, 2), np.int32), line=np.empty((count, 2, 6), np.float64))
    for number in range(count):
        first = starts[number]
        end = starts[number + 1]
        size = min(window, end - first)
        ends.frame[number, START] = frame[order[first]]
        ends.frame[number, END] = frame[order[end - 1]]
        _fit_line(order[first : first + size], frame, box, ends.frame[number, START], ends.line[number, START])
        _fit_line(order[end - size : end], frame, box, ends.frame[number, END], ends.line[number, END])
    return ends


@inner
def _affinity(end: FloatArray, start: FloatArray, frames: int, tolerance: Tolerance) -> float:
    """From 0 to 1: how well the line at one tracklet's end and that at a start, `frames` later, lead to each other."""
    size = math.sqrt(math.sqrt(end[WIDTH] * end[HEIGHT] * start[WIDTH] * start[HEIGHT]))
    spread = size * (tolerance.spread + tolerance.drift * (frames - 1))
    right = start[X] - end[X]
    down = start[Y] - end[Y]
    forward_miss = math.sqrt((right - end[SPEED_X] * frames) ** 2 + (down - end[SPEED_Y] * frames) ** 2)
    backward_miss = math.sqrt((right - start[SPEED_X] * frames) ** 2 + (down - start[SPEED_Y] * frames) ** 2)
    position_error = (forward_miss + backward_miss) / (2 * spread)
    if position_error > MAX_ERROR:
        return 0.0
    height_error = math.log(start[HEIGHT] / end[HEIGHT]) / tolerance.resize
    return math.exp(-(position_error**2 + height_error**2) / 2)


@inner
def _first_born_after(frame: int, ends: Ends) -> int:
    """By bisection. If no tracklet starts after this frame, the number of tracklets."""
    low = 0
    high = len(ends.frame)
    while low < high:
        middle = (low + high) // 2
        if ends.frame[middle, START] <= frame:
            low = middle + 1
        else:
            high = middle
    return low


@inner
def _reach(line: FloatArray, tolerance: Tolerance) -> float:
    """No start that lies farther from an end's forward prediction than their two reaches has any affinity.

    The mean of the two misses is at most MAX_ERROR spreads, so the forward one is at most twice that. A spread is in
    the geometric mean of the two sizes, and twice that mean is at most their sum.
    """
    widest_spread = tolerance.spread + tolerance.drift * tolerance.max_gap
    return 1.001 * MAX_ERROR * widest_spread * math.sqrt(line[WIDTH] * line[HEIGHT])  # 1.001 allows for rounding


@inner
def _swept(end: FloatArray, tolerance: Tolerance) -> Corners:
    """A box around all that lies within an end's reach on some frame of the longest gap."""
    reach = _reach(end, tolerance)
    frames = tolerance.max_gap + 1
    last_x = end[X] + end[SPEED_X] * frames
    last_y = end[Y] + end[SPEED_Y] * frames
    left = min(end[X], last_x) - reach
    top = min(end[Y], last_y) - reach
    right = max(end[X], last_x) + reach
    bottom = max(end[Y], last_y) + reach
    return left, top, right, bottom


@kernel
def _index_starts(ends: Ends, tolerance: Tolerance) -> BoxIndex:
    """An index of the squares that reach around each tracklet's start."""
    squares = np.empty((len(ends.frame), 4), np.float64)
    for tracklet in range(len(squares)):
        start = ends.line[tracklet, START]
        reach = _reach(start, tolerance)
        squares[tracklet, 0] = start[X] - reach
        squares[tracklet, 1] = start[Y] - reach
        squares[tracklet, 2] = 2 * reach
        squares[tracklet, 3] = 2 * reach
    return index_boxes(squares, len(squares))


@inner
def _add_successors(
    tracklet: int, span: tuple[int, int], ends: Ends, index: BoxIndex, tolerance: Tolerance, graph: Graph
) -> None:
    """Write the tracklet's row of the graph. `span` is the range of the tracklets that start in time to follow it."""
    end = ends.line[tracklet, END]
    edge = graph.starts[tracklet]
    near_count = nearby(_swept(end, tolerance), span, index)
    for later in index.found[:near_count]:
        frames = ends.frame[later, START] - ends.frame[tracklet, END]
        affinity = _affinity(end, ends.line[later, START], frames, tolerance)
        if affinity >= MIN_AFFINITY:
            graph.column[edge] = later
            graph.value[edge] = affinity
            edge += 1
    graph.starts[tracklet + 1] = edge


@kernel
def gap_affinities(ends: Ends, tolerance: Tolerance) -> Graph:
    """From each tracklet to the later ones that its motion could lead to, with an affinity of up to 1."""
    count = len(ends.frame)
    index = _index_starts(ends, tolerance)
    starts = np.zeros(count + 1, np.int32)
    column = np.empty(count, np.int32)
    value = np.empty(count, np.float64)
    for tracklet in range(count):
        last_frame = wide(ends.frame[tracklet, END])
        first = _first_born_after(last_frame, ends)
        end = _first_born_after(last_frame + tolerance.max_gap + 1, ends)
        most_edges = starts[tracklet] + end - first
        if most_edges > len(column):
            column = grown(column, most_edges)
            value = grown(value, most_edges)
        _add_successors(tracklet, (first, end), ends, index, tolerance, Graph(starts, column, value))
    return Graph(starts, column[: starts[-1]], value[: starts[-1]])


@kernel
def chain(successor: IntArray) -> IntArray:
    """(tracklets,) each one's track, in the order of birth, given the later tracklet that continues it, or NONE."""
    track = unset(len(successor))
    track_count = 0
    for tracklet, later in enumerate(successor):
        if track[tracklet] == NONE:
            track[tracklet] = track_count
            track_count += 1
        if later != NONE:
            track[later] = track[tracklet]
    return track
