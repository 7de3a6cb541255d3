"""A sequence as one sequence for each class, so that a class costs only its own rows and sees no others."""

from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, IntArray, ints
from tracktune.core.indexing import grouped
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks


class ClassSplit:
    """Divides a sequence and its tracks by class, and puts tracks together again.

    Attributes:
        sequences: For each class that is detected or scored, the sequence with only that class's detections. Its truth
            scores only that class.
    """

    def __init__(self, sequence: Sequence, classes: IntArray) -> None:
        self._classes = classes
        self._detection_count = len(sequence.detections)
        self._detections = self._members(sequence.detections.category)
        self._place_in_class = _places(self._detections, self._detection_count)
        self.sequences: dict[int, Sequence] = {}
        second = sequence.second_detections
        for category, index in self._detections.items():
            truth = sequence.truth and replace(sequence.truth, classes=(category,))
            self.sequences[category] = replace(
                sequence,
                detections=sequence.detections[index],
                truth=truth,
                second_detections=second[second.category == category] if second else second,
            )

    @classmethod
    def of(cls, sequence: Sequence) -> "ClassSplit | None":
        """None if the sequence has only one class, or if its rules let a track hold boxes of several."""
        if not sequence.rules.keeps_classes_apart:
            return None
        scored = sequence.truth.classes if sequence.truth else ()
        classes = ints(np.union1d(sequence.detections.category, ints(scored)))
        return cls(sequence, classes) if len(classes) > 1 else None

    def divide(self, tracks: Tracks) -> dict[int, Tracks]:
        """The tracks of each class, as tracks of its own sequence. A track's detections must all have its class."""
        tracks_of = self._members(tracks.category)
        track_in_class = _places(tracks_of, tracks.count)
        parts = {}
        for category, rows in self._members(tracks.category[tracks.track]).items():
            source = tracks.source[rows]
            is_made = source >= self._detection_count
            made, place_in_made = np.unique(source[is_made] - self._detection_count, return_inverse=True)
            source[~is_made] = self._place_in_class[source[~is_made]]
            source[is_made] = len(self._detections[category]) + place_in_made
            parts[category] = Tracks(
                frame=tracks.frame[rows],
                track=track_in_class[tracks.track[rows]],
                source=source,
                category=tracks.category[tracks_of[category]],
                limits={name: limit[tracks_of[category]] for name, limit in tracks.limits.items()},
                row_limits=tracks.limits_of_rows(rows),
                made=tracks.made[made],
                made_from=_looked_up(self._place_in_class, tracks.made_from[made]),
            )
        return parts

    def join(self, parts: dict[int, Tracks]) -> Tracks:
        """The kept tracks of these classes' sequences, as tracks of the whole. Each class must have a detection."""
        # In the order of their first detections, so that ids do not depend on how classes are numbered.
        classes = sorted(parts, key=lambda category: self._detections[category][0])
        made = Rows.empty()
        track_count = 0
        track = []
        source = []
        made_from = []
        for category in classes:
            part = parts[category]
            detections = self._detections[category]
            made_sources = self._detection_count + len(made) + np.arange(len(part.made))
            source.append(np.concatenate([detections, made_sources])[part.source])
            track.append(part.track + track_count)
            made_from.append(_looked_up(detections, part.made_from))
            made = made.followed_by(part.made)
            track_count += part.count

        made_order = made.frame_order()
        renumbered = np.concatenate([np.arange(self._detection_count), self._detection_count + np.argsort(made_order)])
        frame = np.concatenate([parts[category].frame for category in classes])
        order = np.argsort(frame, kind="stable")
        return Tracks(
            frame=frame[order],
            track=np.concatenate(track)[order],
            source=ints(renumbered[np.concatenate(source)[order]]),
            category=np.concatenate([parts[category].category for category in classes]),
            made=made[made_order],
            made_from=np.concatenate(made_from)[made_order],
        )

    def _members(self, category: IntArray) -> dict[int, IntArray]:
        """For each class, the rising indices of the items that have it."""
        order, starts = grouped(ints(np.searchsorted(self._classes, category)), len(self._classes))
        return dict(zip(self._classes.tolist(), np.split(order, starts[1:-1]), strict=True))


def _places(members: dict[int, IntArray], count: int) -> IntArray:
    """(count,) each item's place among those of its class."""
    place = np.empty(count, np.int32)
    for index in members.values():
        place[index] = np.arange(len(index))
    return place


def _looked_up(table: IntArray, index: IntArray) -> IntArray:
    """`table[index]`, with NONE for NONE."""
    values = np.full(len(index), NONE, np.int32)
    is_known = index != NONE
    values[is_known] = table[index[is_known]]
    return values
