"""Tells from the truth whether a file for a part of a video keeps the video's frame numbers, or begins them again."""

from enum import Enum, auto

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.overlaps import box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence

LEAST_OVERLAP = 0.5
CLOSER_BY = 0.1
"""How much more a box must overlap the truth under one reading than under the other to speak for it."""
CLEAR_MAJORITY = 2
LEAST_SHARE = 0.01
"""Of the boxes, or of the truth's if those are fewer. So few can match the truth by chance."""


class Reading(Enum):
    """Which reading of a file's frame numbers the truth speaks for."""

    AS_NUMBERED = auto()
    RENUMBERED = auto()
    EITHER = auto()
    """Both fit the truth about as well."""
    UNKNOWN = auto()
    """Neither fits it, or there is none."""


def better_reading(sequence: Sequence, shift: int) -> Reading:
    """Compare the sequence's `detections` as they are with the same rows `shift` frames later.

    Each box votes for the reading under which it lies closer to the truth. Objects that stand still fit under both, so
    their boxes abstain, however many they are.
    """
    if sequence.truth is None:
        return Reading.UNKNOWN
    rows = sequence.detections
    truth = sequence.truth.rows
    as_numbered = _best_overlaps(rows, truth)
    renumbered = _best_overlaps(rows.shifted(shift), truth)
    by_chance = LEAST_SHARE * min(len(rows), len(truth))
    if np.count_nonzero(as_numbered + renumbered) <= by_chance:
        return Reading.UNKNOWN
    for_as_numbered = int(np.sum(as_numbered > renumbered + CLOSER_BY))
    for_renumbered = int(np.sum(renumbered > as_numbered + CLOSER_BY))
    if for_renumbered > max(CLEAR_MAJORITY * for_as_numbered, by_chance):
        return Reading.RENUMBERED
    if for_as_numbered > max(CLEAR_MAJORITY * for_renumbered, by_chance):
        return Reading.AS_NUMBERED
    return Reading.EITHER


def _best_overlaps(rows: Rows, truth: Rows) -> FloatArray:
    """(rows,) each box's greatest overlap with the truth of its frame; 0 below `LEAST_OVERLAP`."""
    overlaps = box_overlaps(rows.frame, rows.box, truth.frame, truth.box, LEAST_OVERLAP)
    best = np.zeros(len(rows))
    np.maximum.at(best, np.repeat(np.arange(len(rows)), np.diff(overlaps.starts)), overlaps.value)
    return best
