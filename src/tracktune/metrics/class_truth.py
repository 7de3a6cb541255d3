"""The truth of one class as the kernels take it, and its overlaps with the detections."""

from functools import cached_property

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, IntArray, ints, ranks
from tracktune.core.overlaps import ANY_OVERLAP, Graph, IndexedBoxes, indexed, overlaps_with
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.core.tracks import Tracks
from tracktune.metrics.crowds import in_crowd
from tracktune.metrics.sweep.output import Objects
from tracktune.metrics.truth_overlaps import STRONG_OVERLAP, TruthOverlaps, select_overlaps


class ClassTruth:
    """The truth of one class, or of all where classes are not told apart.

    Attributes:
        category: The class, or None for all.
        rows: The truth rows, which are the columns of the overlaps.
        identities: (objects,) the id that each object has in the truth file, rising.
        objects: What the kernels need to know of the rows.
        leaves_out_by_matching: Whether any output can be left out for what it matches, or for matching nothing.
    """

    def __init__(self, sequence: Sequence, truth: Truth, category: int | None) -> None:
        self.sequence = sequence
        self.category = category
        every_row = np.ones(len(truth.rows), np.bool_)
        of_class = every_row if category is None else truth.rows.category == category
        # Rows that are not scored matter only as rivals of the distractors.
        if not truth.distractor.any():
            wanted = truth.scored & of_class
        else:
            wanted = of_class if sequence.rules.distractors_per_class else every_row
        self.rows = truth.rows[wanted]

        scored = (truth.scored & of_class)[wanted]
        self.identities, object_numbers = np.unique(self.rows.identity[scored], return_inverse=True)
        of_row = np.full(len(self.rows), NONE, np.int32)
        of_row[scored] = object_numbers
        in_frame = np.zeros(sequence.length, np.bool_)
        in_frame[self.rows.frame[scored]] = True
        self.objects = Objects(
            of_row=of_row,
            distractor=truth.distractor[wanted],
            may_switch=self._may_switch(),
            boxes=ints(np.bincount(object_numbers)),
            in_frame=in_frame,
        )
        self._crowds = truth.crowds
        if truth.crowds and category is not None:
            self._crowds = truth.crowds[np.isin(truth.crowds.category, (category, NONE))]
        excuses = bool(self._crowds) or sequence.rules.excused_height is not None
        self.leaves_out_by_matching = excuses or bool(self.objects.distractor.any())
        self._detection_overlaps: dict[bool, TruthOverlaps] = {}

    @cached_property
    def scored_objects(self) -> Objects:
        """As `objects`, for the scored rows alone, which are the columns of `TruthOverlaps.scored`."""
        objects = self.objects
        scored = objects.of_row != NONE
        return objects._replace(
            of_row=objects.of_row[scored], distractor=objects.distractor[scored], may_switch=objects.may_switch[scored]
        )

    def overlaps(self, tracks: Tracks, for_hota: bool) -> TruthOverlaps:
        """The overlaps of the sources that these tracks use: the detections, and then the made rows."""
        if not len(tracks.made):
            return self.detection_overlaps(for_hota)
        of_made = self._measure(tracks.made, for_hota)
        detections = len(self.sequence.detections)
        if tracks.source.min(initial=detections) >= detections:
            return of_made.after_unused(detections)
        return self.detection_overlaps(for_hota).followed_by(of_made)

    def detection_overlaps(self, for_hota: bool) -> TruthOverlaps:
        """Those of the detections, which are measured once."""
        if for_hota not in self._detection_overlaps:
            self._detection_overlaps[for_hota] = self._measure(self.sequence.detections, for_hota)
        return self._detection_overlaps[for_hota]

    def excused(self, made: Rows) -> BoolArray:
        """For each detection and then each made row, whether it is left out if it matches no truth."""
        if not len(made):
            return self._excused_detections
        return np.concatenate([self._excused_detections, self._excused(made)])

    @cached_property
    def _excused_detections(self) -> BoolArray:
        return self._excused(self.sequence.detections)

    def _excused(self, rows: Rows) -> BoolArray:
        excused = np.zeros(len(rows), np.bool_)
        height = self.sequence.rules.excused_height
        if height is not None:
            excused |= rows.bottom - rows.box[:, 1] <= height  # from the edges, as a result file has them
        if self._crowds:
            excused |= in_crowd(rows.frame, rows.box, self._crowds.starts(self.sequence.length), self._crowds.box)
        return excused

    def _may_switch(self) -> BoolArray:
        if self.sequence.rules.switch_after_gap:
            return np.ones(len(self.rows), np.bool_)
        # One number for object and frame, so that the same object on the frame before is one less.
        key = ranks(self.rows.identity).astype(np.int64) * (self.sequence.length + 1) + self.rows.frame
        return np.isin(key - 1, key)

    def _measure(self, rows: Rows, for_hota: bool) -> TruthOverlaps:
        if for_hota:
            return select_overlaps(self._overlaps_from(rows, ANY_OVERLAP), self._scored_number)
        return TruthOverlaps(strong=self._overlaps_from(rows, STRONG_OVERLAP), scored=None)

    def _overlaps_from(self, rows: Rows, floor: float) -> Graph:
        if self.sequence.rules.masks:
            from tracktune.core.masks import mask_overlaps  # boxes need not wait for pycocotools

            return mask_overlaps(rows, self.rows, floor)
        return overlaps_with(rows.frame, rows.box, self._indexed_boxes, floor)

    @cached_property
    def _indexed_boxes(self) -> IndexedBoxes:
        return indexed(self.rows.frame, self.rows.box)

    @cached_property
    def _scored_number(self) -> IntArray:
        scored = self.objects.of_row != NONE
        return ints(np.where(scored, np.cumsum(scored) - 1, NONE))
