"""Tracklets from `kalman`, run forwards and backwards in time.

A tracker that swaps two objects seldom swaps them at the same place when it comes from the other side. So a link that
both passes make is nearly sure, and the tracks are cut at all others.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, ints
from tracktune.core.compiled import kernel
from tracktune.core.content import digest
from tracktune.core.indexing import unset
from tracktune.trackers.base import Selection
from tracktune.trackers.online.kalman.confidence import find_confidences
from tracktune.trackers.online.kalman.step import Settings
from tracktune.trackers.online.kalman.tracker import kalman_engine
from tracktune.trackers.online.track_list import COUNTS
from tracktune.trackers.online.tracker import input_of
from tracktune.trackers.online.video import Video, as_given
from tracktune.trackers.stream import Detected

UNUSED = -2
"""As a successor: the row is in no track."""


class Prepared(NamedTuple):
    """What all settings can share for one selection."""

    forwards: Video
    backwards: Video
    """With the frames, and the rows, in reverse."""
    confidence: FloatArray
    """(rows,) against the typical score of the whole sequence."""


def prepared(selection: Selection) -> Prepared:
    """Worked out once for each selection."""
    length = selection.sequence.length

    def prepare() -> Prepared:
        frame, detected = input_of(selection.frame, selection.box, selection.score, selection.category)
        forwards = as_given(frame, detected, length)
        in_reverse = Detected._make(np.ascontiguousarray(column[::-1]) for column in detected)
        backwards = as_given(ints(length - 1 - frame[::-1]), in_reverse, length)
        return Prepared(forwards, backwards, _confidences(forwards.detections, np.zeros(1, COUNTS)))

    return selection.sequence_cache.memo(("both ways", digest(selection.index)), prepare)


def find_tracklets(videos: Prepared, settings: Settings, both_ways: bool) -> IntArray:
    """(rows,) each detection's tracklet, numbered in the order of birth, or NONE. A tracklet may have gaps."""
    rows = len(videos.confidence)
    successor = _next_rows(kalman_engine(settings).track(videos.forwards), rows)
    if both_ways:
        _cut_unless_mutual(successor, _next_rows(kalman_engine(settings).track(videos.backwards), rows))
    return _tracklets(successor)


@kernel
def _confidences(detections: AnyArray, counts: AnyArray) -> FloatArray:
    confidence = np.empty(len(detections), np.float64)
    find_confidences(detections, counts[0], confidence)
    return confidence


@kernel
def _next_rows(shown: AnyArray, rows: int) -> IntArray:
    """(rows,) the next row of the same track, NONE for its last, or UNUSED."""
    successor = np.full(rows, UNUSED, np.int32)
    latest_of_id = unset(len(shown) + 1)
    for output in shown:
        if latest_of_id[output.id] != NONE:
            successor[latest_of_id[output.id]] = output.detection
        successor[output.detection] = NONE
        latest_of_id[output.id] = output.detection
    return successor


@kernel
def _cut_unless_mutual(successor: IntArray, reverse_successor: IntArray) -> None:
    last_row = len(successor) - 1
    for row, later in enumerate(successor):
        if later >= 0 and reverse_successor[last_row - later] != last_row - row:
            successor[row] = NONE


@kernel
def _tracklets(successor: IntArray) -> IntArray:
    tracklet = unset(len(successor))
    count = 0
    for row, later in enumerate(successor):
        if later != UNUSED and tracklet[row] == NONE:
            tracklet[row] = count
            count += 1
        if later >= 0:
            tracklet[later] = tracklet[row]
    return tracklet
