"""What a tracker makes of a sequence's detections."""

from dataclasses import dataclass, field, replace

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, ints, ranks
from tracktune.core.rows import Rows


@dataclass(frozen=True)
class Tracks:
    """Output rows in frame order. Each points at its geometry, so that a detection's overlaps serve every trial."""

    frame: IntArray
    """(rows,) counted from 0."""
    track: IntArray
    """(rows,) counted from 0."""
    source: IntArray
    """(rows,) an index into the sequence's detections followed by `made`."""
    category: IntArray
    """(tracks,) the class of each track."""
    limits: dict[str, FloatArray] = field(default_factory=dict)
    """For each keep parameter, (tracks,): the highest value at which the track is kept."""
    row_limits: dict[str, FloatArray] = field(default_factory=dict)
    """Online, in the place of `limits`: (rows,) the highest value that the row's track has reached by its frame."""
    made: Rows = field(default_factory=Rows.empty)
    """Geometry that is no detection's: visual, interpolated, smoothed or trimmed. In frame order."""
    made_from: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    """(made rows,) the nearest detection of its track, or NONE."""
    part_of: IntArray | None = None
    """(tracks,) after `split_by_class`, the track that each was cut from, whose id it keeps."""
    ids: AnyArray | None = None
    """(tracks,) the id that each has in the output, if the tracker gives its own."""

    @classmethod
    def of_results(cls, rows: Rows, per_class: bool) -> "Tracks":
        """The tracks of a result file. Where classes are scored apart, an id is one track in each of its classes."""
        track = ranks(rows.identity)
        if per_class and len(rows):
            track = _track_in_class(track, rows.category)
        classes = np.zeros(track.max(initial=-1) + 1, np.int32)
        classes[track] = rows.category
        return cls(frame=rows.frame, track=track, source=ints(np.arange(len(rows))), category=classes)

    @property
    def count(self) -> int:
        """The number of tracks, with those that have no rows left."""
        return len(self.category)

    def only_rows(self, wanted: BoolArray) -> "Tracks":
        """Without the rows that are not wanted. The tracks keep their numbers."""
        return replace(
            self,
            frame=self.frame[wanted],
            track=self.track[wanted],
            source=self.source[wanted],
            row_limits=self.limits_of_rows(wanted),
        )

    def limits_of_rows(self, index: AnyArray) -> dict[str, FloatArray]:
        """The `row_limits` of the rows that an array of indices, or of (rows,) booleans, picks."""
        return {name: limit[index] for name, limit in self.row_limits.items()}

    def kept(self, thresholds: dict[str, float]) -> "Tracks":
        """The keep stage: the rows whose limits, or whose track's, reach every threshold."""
        keep = np.ones(len(self.frame), np.bool_)
        for name, threshold in thresholds.items():
            if self.row_limits:
                keep &= self.row_limits[name] >= threshold
            else:
                keep &= (self.limits[name] >= threshold)[self.track]
        return self.only_rows(keep)

    def numbered_as_shown(self) -> "Tracks":
        """With ids from 1, in the order of the tracks' first rows: by frame, and then by source."""
        whole_of_track = np.arange(self.count) if self.part_of is None else self.part_of
        whole_track = whole_of_track[self.track[np.lexsort((self.source, self.frame))]]
        shown, first_row = np.unique(ints(whole_track), return_index=True)
        ids = np.zeros(self.count, np.int64)
        ids[shown] = ranks(first_row) + 1
        return replace(self, ids=ids[whole_of_track])

    def split_by_class(self, detections: Rows) -> "Tracks":
        """With every box in the class of its detection: a track that has several classes becomes one for each."""
        detection = np.concatenate([np.arange(len(detections), dtype=np.int32), self.made_from])[self.source]
        has_detection = detection != NONE
        category = self.category[self.track]
        category[has_detection] = detections.category[detection[has_detection]]
        return self.in_classes(category)

    def in_classes(self, category: IntArray) -> "Tracks":
        """With each row in its one of these (rows,) classes: a track that has several becomes one for each."""
        if np.array_equal(category, self.category[self.track]):
            return self
        track = _track_in_class(self.track, category)
        part_of = np.empty(track.max() + 1, np.int32)
        part_of[track] = self.track
        classes = np.empty_like(part_of)
        classes[track] = category
        limits = {name: limit[part_of] for name, limit in self.limits.items()}
        ids = None if self.ids is None else self.ids[part_of]
        return replace(self, track=track, category=classes, limits=limits, part_of=ranks(part_of), ids=ids)

    def rows(self, detections: Rows) -> Rows:
        """The output as a result file has it."""
        rows = detections.followed_by(self.made)[self.source]
        return replace(rows, identity=self._row_ids(), category=self.category[self.track])

    def _row_ids(self) -> AnyArray:
        """The tracker's own ids, or else 1, 2, 3, ... in the order of the tracks."""
        if self.ids is not None:
            return self.ids[self.track]
        whole_track = self.track if self.part_of is None else self.part_of[self.track]
        used = np.zeros(self.count, np.bool_)
        used[whole_track] = True
        return np.cumsum(used)[whole_track]


def _track_in_class(track: IntArray, category: IntArray) -> IntArray:
    """(rows,) a number for each pair of track and class, counted from 0 in the order of the tracks."""
    category = ranks(category)
    return ranks(track.astype(np.int64) * (category.max() + 1) + category)
