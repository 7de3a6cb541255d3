"""What happened to each box: matches, misses, false positives and switches."""

from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, IntArray, unrolled
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.scorer import Matches, Scorer


@dataclass(frozen=True)
class Switch:
    sequence: str
    frame: int
    truth_id: int
    previous_id: int
    new_id: int


@dataclass(frozen=True)
class Verdicts:
    missed: Rows
    false_positive: BoolArray
    """(output rows,)"""
    switched: BoolArray


def output_rows(sequence: Sequence, tracks: Tracks) -> Rows:
    """The rows with the ids of their result file, or those that `track` would write."""
    has_ids = len(sequence.detections) and sequence.detections.identity[0] != NONE
    return sequence.detections[tracks.source] if has_ids else tracks.rows(sequence.detections)


def switches(sequence: Sequence, tracks: Tracks) -> list[Switch]:
    identity = np.zeros(tracks.count, np.int64)
    identity[tracks.track] = output_rows(sequence, tracks).identity
    found = []
    for _, _, matches in Scorer(sequence).matches(tracks):
        partner: dict[int, int] = {}
        columns = (matches.first + sequence.first_number, matches.truth_id, identity[matches.track], matches.switched)
        for frame, truth_id, new_id, switched in zip(*(column.tolist() for column in columns), strict=True):
            if switched:
                found.append(Switch(sequence.title, frame, truth_id, partner[truth_id], new_id))
            partner[truth_id] = new_id
    return sorted(found, key=lambda switch: (switch.frame, switch.truth_id))


def verdicts(sequence: Sequence, tracks: Tracks) -> Verdicts:
    missed, false_positive, switched = (
        Rows.empty(),
        np.zeros(len(tracks.frame), bool),
        np.zeros(len(tracks.frame), bool),
    )

    def place(owner: AnyArray, frame: IntArray) -> AnyArray:
        return owner.astype(np.int64) * sequence.length + frame

    rows = place(tracks.track, tracks.frame)
    for truth, output, matches in Scorer(sequence).matches(tracks):
        run, frame = _matched_frames(matches)
        counted = place(output.track, output.frame)
        false_positive |= np.isin(rows, np.setdiff1d(counted, place(matches.track[run], frame)))
        switched |= np.isin(rows, place(matches.track, matches.first)[matches.switched])
        found = place(np.searchsorted(truth.identities, matches.truth_id)[run], frame)
        unfound = (truth.objects.of_row != NONE) & ~np.isin(place(truth.objects.of_row, truth.rows.frame), found)
        missed = missed.followed_by(truth.rows[unfound])
    return Verdicts(missed.by_frame(), false_positive, switched)


def _matched_frames(matches: Matches) -> tuple[IntArray, IntArray]:
    run, step = unrolled(matches.last - matches.first + 1)
    return run, matches.first[run] + step - 1
