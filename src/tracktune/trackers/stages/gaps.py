"""Which tracklet could continue which, by constant velocity from both sides of the gap."""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import grouped, grown, unset
from tracktune.core.nearby import BoxIndex, Corners, index_boxes, nearby
from tracktune.core.overlaps import Graph

START, END = 0, 1
X, Y, WIDTH, HEIGHT, SPEED_X, SPEED_Y = range(6)

STILL_FRAMES = 10.0
"""Shrinks the velocity of very short tracklets towards 0, as if this much squared time had shown no motion."""
FARTHEST = 3.0
"""In spreads."""
FAINTEST = math.exp(-(FARTHEST**2) / 2)


class Ends(NamedTuple):
    """Tracklets in the order of birth. The second axis is START or END."""

    frame: IntArray
    state: FloatArray
    """(tracklets, 2, 6) the fitted centre, size and velocity."""


class Tolerance(NamedTuple):
    max_gap: int
    spread: float
    """The usual error of a prediction for the next frame, in object sizes."""
    drift: float
    """Its growth with each frame of the gap."""
    resize: float
    """The usual change of the logarithm of an object's height across a gap."""


@inner
def _fit_line(rows: IntArray, frame: IntArray, box: FloatArray, at_frame: int, state: FloatArray) -> None:
    mean_time = x = y = width = height = 0.0
    for row in rows:
        mean_time += frame[row] - at_frame
        x, y = x + box[row, 0] + box[row, 2] / 2, y + box[row, 1] + box[row, 3] / 2
        width, height = width + box[row, 2], height + box[row, 3]
    mean_time /= len(rows)
    variance, along_x, along_y = STILL_FRAMES, 0.0, 0.0
    for row in rows:
        time = frame[row] - at_frame - mean_time
        variance += time * time
        along_x += time * (box[row, 0] + box[row, 2] / 2)
        along_y += time * (box[row, 1] + box[row, 3] / 2)
    state[SPEED_X], state[SPEED_Y] = along_x / variance, along_y / variance
    state[X], state[Y] = x / len(rows) - state[SPEED_X] * mean_time, y / len(rows) - state[SPEED_Y] * mean_time
    state[WIDTH], state[HEIGHT] = width / len(rows), height / len(rows)


@kernel
def fit_ends(frame: IntArray, box: FloatArray, track: IntArray, count: int, window: int) -> Ends:
    """Fit a line through the first and the last `window` boxes of each tracklet."""
    order, starts = grouped(track, count)
    ends = Ends(np.empty((count, 2), np.int32), np.empty((count, 2, 6), np.float64))
    for tracklet in range(count):
        first, end = starts[tracklet], starts[tracklet + 1]
        ends.frame[tracklet, START], ends.frame[tracklet, END] = frame[order[first]], frame[order[end - 1]]
        size = min(window, end - first)
        _fit_line(order[first : first + size], frame, box, ends.frame[tracklet, START], ends.state[tracklet, START])
        _fit_line(order[end - size : end], frame, box, ends.frame[tracklet, END], ends.state[tracklet, END])
    return ends


@inner
def _affinity(end: FloatArray, start: FloatArray, frames: int, tolerance: Tolerance) -> float:
    size = math.sqrt(math.sqrt(end[WIDTH] * end[HEIGHT] * start[WIDTH] * start[HEIGHT]))
    spread = size * (tolerance.spread + tolerance.drift * (frames - 1))
    right, down = start[X] - end[X], start[Y] - end[Y]
    forward = (right - end[SPEED_X] * frames) ** 2 + (down - end[SPEED_Y] * frames) ** 2
    backward = (right - start[SPEED_X] * frames) ** 2 + (down - start[SPEED_Y] * frames) ** 2
    error = (math.sqrt(forward) + math.sqrt(backward)) / (2 * spread)
    if error > FARTHEST:
        return 0.0
    return math.exp(-(error**2 + (math.log(start[HEIGHT] / end[HEIGHT]) / tolerance.resize) ** 2) / 2)


@inner
def first_born_after(frame: int, ends: Ends) -> int:
    low, high = 0, len(ends.frame)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ends.frame[middle, START] <= frame else (low, middle)
    return low


@inner
def _reach(state: FloatArray, tolerance: Tolerance) -> float:
    """No start that lies farther from an end's forward prediction than their two reaches has any affinity."""
    widest = tolerance.spread + tolerance.drift * tolerance.max_gap
    return 1.001 * FARTHEST * widest * math.sqrt(state[WIDTH] * state[HEIGHT])


@inner
def _swept(end: FloatArray, tolerance: Tolerance) -> Corners:
    """All that lies within an end's reach on some frame of the longest gap."""
    reach, frames = _reach(end, tolerance), tolerance.max_gap + 1
    x, y = end[X] + end[SPEED_X] * frames, end[Y] + end[SPEED_Y] * frames
    return min(end[X], x) - reach, min(end[Y], y) - reach, max(end[X], x) + reach, max(end[Y], y) + reach


@kernel
def _index_starts(ends: Ends, tolerance: Tolerance) -> BoxIndex:
    boxes = np.empty((len(ends.frame), 4), np.float64)
    for tracklet in range(len(boxes)):
        start = ends.state[tracklet, START]
        reach = _reach(start, tolerance)
        boxes[tracklet, 0], boxes[tracklet, 1] = start[X] - reach, start[Y] - reach
        boxes[tracklet, 2] = boxes[tracklet, 3] = 2 * reach
    return index_boxes(boxes, len(boxes))


@inner
def _add_successors(
    tracklet: int, span: tuple[int, int], ends: Ends, index: BoxIndex, tolerance: Tolerance, graph: Graph
) -> None:
    edges, end = graph.starts[tracklet], ends.state[tracklet, END]
    for later in index.found[: nearby(_swept(end, tolerance), span, index)]:
        frames = ends.frame[later, START] - ends.frame[tracklet, END]
        affinity = _affinity(end, ends.state[later, START], frames, tolerance)
        if affinity >= FAINTEST:
            graph.column[edges], graph.value[edges] = later, affinity
            edges += 1
    graph.starts[tracklet + 1] = edges


@kernel
def gap_affinities(ends: Ends, tolerance: Tolerance) -> Graph:
    """For each tracklet, the later ones that its motion could lead to, with an affinity of up to 1."""
    count, index = len(ends.frame), _index_starts(ends, tolerance)
    starts, column, value = np.zeros(count + 1, np.int32), np.empty(count, np.int32), np.empty(count, np.float64)
    for tracklet in range(count):
        last = wide(ends.frame[tracklet, END])
        span = first_born_after(last, ends), first_born_after(last + tolerance.max_gap + 1, ends)
        most = starts[tracklet] + span[1] - span[0]
        if most > len(column):
            column, value = grown(column, most), grown(value, most)
        _add_successors(tracklet, span, ends, index, tolerance, Graph(starts, column, value))
    return Graph(starts, column[: starts[-1]], value[: starts[-1]])


@kernel
def chain(successor: IntArray) -> IntArray:
    """Each tracklet's track, numbered in the order of birth, given the tracklet that continues it."""
    track, tracks = unset(len(successor)), 0
    for tracklet, later in enumerate(successor):
        if track[tracklet] == NONE:
            track[tracklet] = tracks
            tracks += 1
        if later != NONE:
            track[later] = track[tracklet]
    return track
