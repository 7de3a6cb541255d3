"""Turns linked detections into tracks, with the class vote and the limits that the keep stage reads."""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, ints
from tracktune.core.compiled import kernel
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection

SIGMA_H_DOC = "Score that a track's best detection needs. Raise it to drop false tracks."
T_MIN_DOC = "Detections that a track needs. Raise it to drop short, false tracks."


def count_tracks(track: IntArray) -> int:
    """How many tracks, or tracklets, there are, given each row's: counted from 0, or NONE."""
    return int(track.max(initial=NONE)) + 1


def finished(selection: Selection, track: IntArray) -> Tracks:
    """The tracks, each with its class and with the highest `sigma_h` and `t_min` that keep it.

    Args:
        selection: The detections that were linked.
        track: (rows,) each one's track, counted from 0. A detection with NONE is left out.
    """
    columns = (selection.frame, track, selection.index, selection.score, selection.category)
    if track.min(initial=0) == NONE:
        linked = track != NONE
        columns = tuple(column[linked] for column in columns)
    frame, track, source, score, category = columns
    count = count_tracks(track)
    return Tracks(
        frame=frame,
        track=track,
        source=source,
        category=class_vote(track, category, count),
        limits=keep_limits(track, score, count),
    )


def keep_limits(track: IntArray, score: FloatArray, count: int) -> dict[str, FloatArray]:
    """`Tracks.limits` for `count` tracks, from the (rows,) track and score of their detections."""
    best_score, length = _best_score_and_length(track, score, count)
    return {"sigma_h": best_score, "t_min": length}


@kernel
def _best_score_and_length(track: IntArray, score: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    best_score = np.zeros(count, np.float64)
    length = np.zeros(count, np.float64)
    for row, owner in enumerate(track):
        is_first = length[owner] == 0.0  # scores can be negative, so the 0 is nothing to compare with
        best_score[owner] = score[row] if is_first else max(best_score[owner], score[row])
        length[owner] += 1.0
    return best_score, length


def class_vote(track: IntArray, category: IntArray, count: int) -> IntArray:
    """(count,) each track's most frequent class, the lowest on a tie, from the (rows,) track and class of each row."""
    if not len(category):
        return np.full(count, NONE, np.int32)
    lowest = int(category.min())
    classes = int(category.max()) - lowest + 1
    if classes == 1:
        return np.full(count, lowest, np.int32)
    return ints(_most_frequent(track, category - lowest, count, classes) + lowest)


@kernel
def _most_frequent(track: IntArray, category: IntArray, count: int, classes: int) -> IntArray:
    votes = np.zeros((count, classes), np.int32)
    winner = np.zeros(count, np.int32)
    for row, owner in enumerate(track):
        votes[owner, category[row]] += 1
        lead = votes[owner, category[row]] - votes[owner, winner[owner]]
        if lead > 0 or (lead == 0 and category[row] < winner[owner]):
            winner[owner] = category[row]
    return winner
