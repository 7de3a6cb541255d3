"""What happened to each box: matches, misses, false positives and switches."""

from dataclasses import dataclass, replace

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, IntArray, unrolled
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.scorer import Matches, Scorer


@dataclass(frozen=True)
class Switch:
    """An identity switch: an object is matched to another track than the last one that it was matched to.

    Attributes:
        sequence: The sequence's name, as it is in `Evaluation.sequences`.
        frame: The first frame with the new track, numbered as in the result or detection file.
        truth_id: The object's id in the truth.
        previous_id: The id of the track that it was last matched to.
        new_id: The id of the track that it is matched to now. Both are the ids of the result file; for a config, those
            that `track` would write.
    """

    sequence: str
    frame: int
    truth_id: int
    previous_id: int
    new_id: int


@dataclass(frozen=True)
class Verdicts:
    """The errors of one sequence's output, box by box."""

    missed: Rows
    """The scored truth boxes that nothing matches, in frame order."""
    false_positive: BoolArray
    """(output rows,) scored, and matched to nothing."""
    switched: BoolArray
    """(output rows,) the first box after an identity switch."""


def output_rows(sequence: Sequence, tracks: Tracks) -> Rows:
    """The rows with the ids of their result file, or those that `track` would write."""
    is_result_file = len(sequence.detections) > 0 and sequence.detections.identity[0] != NONE
    if is_result_file:
        return sequence.detections[tracks.source]
    return tracks.rows(sequence.detections)


def switches(sequence: Sequence, tracks: Tracks, name: str) -> list[Switch]:
    """The identity switches by frame and truth id, with `name` as their sequence."""
    id_of_track = np.zeros(tracks.count, np.int64)
    id_of_track[tracks.track] = output_rows(sequence, tracks).identity
    all_switches = []
    scorer = Scorer(sequence)
    for _, _, matches in scorer.matches(tracks):
        frames = (scorer.real_frames(matches.first) + sequence.first_number).tolist()
        truth_ids = matches.truth_id.tolist()
        track_ids = id_of_track[matches.track].tolist()
        partner: dict[int, int] = {}
        for frame, truth_id, track_id, switched in zip(frames, truth_ids, track_ids, matches.switched, strict=True):
            if switched:
                all_switches.append(
                    Switch(name, frame=frame, truth_id=truth_id, previous_id=partner[truth_id], new_id=track_id)
                )
            partner[truth_id] = track_id
    return sorted(all_switches, key=lambda switch: (switch.frame, switch.truth_id))


def verdicts(sequence: Sequence, tracks: Tracks) -> Verdicts:
    """Which boxes CLEAR counts as misses, false positives and switches, in all classes."""
    scorer = Scorer(sequence)

    def box_keys(owner: AnyArray, frame: IntArray) -> AnyArray:
        """One number for each box. A track or an object, the box's owner, has at most one in a frame."""
        return owner.astype(np.int64) * sequence.length + frame

    def scored_box_keys(owner: AnyArray, frame: IntArray) -> AnyArray:
        return box_keys(owner, scorer.real_frames(frame))

    missed = Rows.empty()
    false_positive = np.zeros(len(tracks.frame), np.bool_)
    switched = np.zeros(len(tracks.frame), np.bool_)
    output_keys = box_keys(tracks.track, tracks.frame)
    for truth, scored_output, matches in scorer.matches(tracks):
        run, frame = _matched_frames(matches)

        scored_keys = scored_box_keys(scored_output.track, scored_output.frame)
        matched_keys = scored_box_keys(matches.track[run], frame)
        false_positive |= np.isin(output_keys, np.setdiff1d(scored_keys, matched_keys))

        switch_keys = scored_box_keys(matches.track, matches.first)[matches.switched]
        switched |= np.isin(output_keys, switch_keys)

        object_of_run = np.searchsorted(truth.identities, matches.truth_id)
        truth_keys = box_keys(truth.objects.of_row, truth.rows.frame)
        is_matched = np.isin(truth_keys, box_keys(object_of_run[run], frame))
        is_scored = truth.objects.of_row != NONE
        missed = missed.followed_by(truth.rows[is_scored & ~is_matched])
    missed = replace(missed, frame=scorer.real_frames(missed.frame))
    return Verdicts(missed.by_frame(), false_positive=false_positive, switched=switched)


def _matched_frames(matches: Matches) -> tuple[IntArray, IntArray]:
    """For each frame of each run of matches: the run, and the frame."""
    run, step = unrolled(matches.last - matches.first + 1)
    return run, matches.first[run] + step - 1
