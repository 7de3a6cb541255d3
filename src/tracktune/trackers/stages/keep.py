"""Turns linked detections into tracks, with the class vote and the limits that the keep stage reads."""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, ints
from tracktune.core.compiled import kernel
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection

SIGMA_H_DOC = "Score that a track's best detection needs. Raise it to drop false tracks."
T_MIN_DOC = "Detections that a track needs. Raise it to drop short, false tracks."


def finished(selection: Selection, track: IntArray) -> Tracks:
    """`track` has each selected detection's track, counted from 0, or NONE."""
    rows = (selection.frame, track, selection.index, selection.score, selection.category)
    if track.min(initial=0) == NONE:
        rows = tuple(column[track != NONE] for column in rows)
    frame, track, source, score, category = rows
    count = int(track.max(initial=NONE)) + 1
    best, length = best_and_length(track, score, count)
    return Tracks(frame, track, source, class_vote(track, category, count), {"sigma_h": best, "t_min": length})


@kernel
def best_and_length(track: IntArray, score: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    best, length = np.zeros(count, np.float64), np.zeros(count, np.float64)
    for row, owner in enumerate(track):
        best[owner] = max(best[owner], score[row]) if length[owner] else score[row]
        length[owner] += 1.0
    return best, length


def class_vote(track: IntArray, category: IntArray, count: int) -> IntArray:
    """Each track's most frequent class, the lowest on a tie."""
    if not len(category) or category.min() == category.max():
        return np.full(count, category[0] if len(category) else NONE, np.int32)
    lowest = int(category.min())
    return ints(_most_frequent(track, category - lowest, count, int(category.max()) - lowest + 1) + lowest)


@kernel
def _most_frequent(track: IntArray, category: IntArray, count: int, classes: int) -> IntArray:
    votes, winner = np.zeros((count, classes), np.int32), np.zeros(count, np.int32)
    for row, owner in enumerate(track):
        votes[owner, category[row]] += 1
        lead = votes[owner, category[row]] - votes[owner, winner[owner]]
        if lead > 0 or (lead == 0 and category[row] < winner[owner]):
            winner[owner] = category[row]
    return winner
