"""Turns linked detections into tracks, with the class vote and the limits that the keep stage reads."""

from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, IntArray, ints
from tracktune.core.compiled import inner, kernel
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection

SIGMA_H_DOC = "Score that a track's best detection needs. Raise it to drop false tracks."
T_MIN_DOC = "Detections that a track needs. Raise it to drop short, false tracks."
LONGEST_ABSENCE = 1000
"""Online, a track that is away for more frames must reach `sigma_h` and `t_min` anew. This bounds a stream's memory."""


def count_tracks(track: IntArray) -> int:
    """How many tracks, or tracklets, there are, given each row's: counted from 0, or NONE."""
    return int(track.max(initial=NONE)) + 1


def finished(selection: Selection, track: IntArray, online: bool = False) -> Tracks:
    """The tracks, each with its class and with the highest `sigma_h` and `t_min` that keep it.

    Args:
        selection: The detections that were linked.
        track: (rows,) each one's track, counted from 0. A detection with NONE is left out.
        online: Whether each box has its detection's class, and the limits that its track has reached by then.
    """
    columns = (selection.frame, track, selection.index, selection.score, selection.category)
    if track.min(initial=0) == NONE:
        linked = track != NONE
        columns = tuple(column[linked] for column in columns)
    frame, track, source, score, category = columns
    count = count_tracks(track)
    tracks = Tracks(frame=frame, track=track, source=source, category=class_vote(track, category, count))
    if not online:
        return replace(tracks, limits=keep_limits(track, score, count))
    tracks = replace(tracks, row_limits=running_limits(frame, track, score, np.ones(len(track), np.bool_)))
    return tracks.in_classes(category) if selection.sequence.rules.per_class else tracks


def keep_limits(track: IntArray, score: FloatArray, count: int) -> dict[str, FloatArray]:
    """`Tracks.limits` for `count` tracks, from the (rows,) track and score of their detections."""
    best_score, length = _best_score_and_length(track, score, count)
    return {"sigma_h": best_score, "t_min": length}


def running_limits(frame: IntArray, track: IntArray, score: FloatArray, detected: BoolArray) -> dict[str, FloatArray]:
    """`Tracks.row_limits`, from (rows,) columns in frame order. Only the rows that are `detected` count."""
    best_score, length = _running_best_score_and_length(frame, track, score, detected, count_tracks(track))
    return {"sigma_h": best_score, "t_min": length}


class Confirmation:
    """The keep stage for one frame after another. It shows the rows that reach the thresholds in `running_limits`."""

    def __init__(self, sigma_h: float = -np.inf, t_min: float = 0) -> None:
        self._sigma_h = sigma_h
        self._t_min = t_min
        self._progress: dict[int, tuple[int, float, int]] = {}
        """For each id: its latest frame, its best score and its length."""

    def shown(self, frame: int, ids: list[int], scores: list[float | None]) -> list[bool]:
        """Whether each of a frame's boxes is shown. A box that has no detection has the score None."""
        if frame % LONGEST_ABSENCE == 0:
            self._progress = {
                key: known for key, known in self._progress.items() if frame - known[0] <= LONGEST_ABSENCE
            }
        shown = []
        for identity, score in zip(ids, scores, strict=True):
            latest_frame, best_score, length = self._progress.get(identity, (frame, 0.0, 0))
            if frame - latest_frame > LONGEST_ABSENCE:
                best_score = 0.0
                length = 0
            if score is not None:
                if length == 0 or score > best_score:
                    best_score = score
                length += 1
            self._progress[identity] = (frame, best_score, length)
            shown.append(best_score >= self._sigma_h and length >= self._t_min)
        return shown


@inner
def _add_detection(track: int, score: float, best_score: FloatArray, length: FloatArray) -> None:
    is_first = length[track] == 0.0  # scores can be negative, so the 0 is nothing to compare with
    best_score[track] = score if is_first else max(best_score[track], score)
    length[track] += 1.0


@kernel
def _running_best_score_and_length(
    frame: IntArray, track: IntArray, score: FloatArray, detected: BoolArray, count: int
) -> tuple[FloatArray, FloatArray]:
    best_score = np.zeros(count, np.float64)
    length = np.zeros(count, np.float64)
    latest_frame = np.zeros(count, np.int32)
    row_best_score = np.empty(len(track), np.float64)
    row_length = np.empty(len(track), np.float64)
    for row, owner in enumerate(track):
        if frame[row] - latest_frame[owner] > LONGEST_ABSENCE:
            best_score[owner] = 0.0
            length[owner] = 0.0
        latest_frame[owner] = frame[row]
        if detected[row]:
            _add_detection(owner, score[row], best_score, length)
        row_best_score[row] = best_score[owner]
        row_length[row] = length[owner]
    return row_best_score, row_length


@kernel
def _best_score_and_length(track: IntArray, score: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    best_score = np.zeros(count, np.float64)
    length = np.zeros(count, np.float64)
    for row, owner in enumerate(track):
        _add_detection(owner, score[row], best_score, length)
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
