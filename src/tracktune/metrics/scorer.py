"""Scores any number of linkings of one sequence, on overlaps that are computed once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import EPSILON, NONE, AnyArray, BoolArray, FloatArray, IntArray, ints, ranks
from tracktune.core.compiled import kernel
from tracktune.core.errors import InputError
from tracktune.core.indexing import unset
from tracktune.core.overlaps import ANY_OVERLAP, Graph, box_overlaps, stack
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.core.tracks import Tracks
from tracktune.metrics.clear import DECLINED, SWITCHED, clear_rules, count_clear
from tracktune.metrics.counts import DETECTION_HITS, DETECTIONS, FRAMES, Depth
from tracktune.metrics.hota import count_hota
from tracktune.metrics.identity import IDENTITY_IOU, count_identity
from tracktune.metrics.sweep.distractors import remove_distracted
from tracktune.metrics.sweep.lanes import KeepSettings, Lanes
from tracktune.metrics.sweep.offers import Thresholds, find_offers
from tracktune.metrics.sweep.output import Objects, Output, gather
from tracktune.metrics.sweep.pairs import find_pairs

STRONG_OVERLAP = 0.5 - EPSILON
"""Only HOTA looks at smaller overlaps."""


class Matches(NamedTuple):
    """CLEAR's matches, as runs of frames."""

    first: IntArray
    last: IntArray
    truth_id: AnyArray
    track: IntArray
    switched: BoolArray
    """Whether the run begins with an identity switch."""


class ClassTruth:
    """The truth of one class, or of all where classes are not told apart, with its overlaps with the detections."""

    def __init__(self, sequence: Sequence, truth: Truth, category: int | None) -> None:
        self.sequence, self.category = sequence, category
        wanted = truth.scored | truth.distractor.any()
        if category is not None:
            wanted &= truth.rows.category == category
        self.rows, scored = truth.rows[wanted], truth.scored[wanted]
        self.identities, numbers = np.unique(self.rows.identity[scored], return_inverse=True)
        of_row = np.full(len(self.rows), NONE, np.int32)
        of_row[scored] = numbers
        in_frame = np.zeros(sequence.length, np.bool_)
        in_frame[self.rows.frame[scored]] = True
        boxes = ints(np.bincount(numbers))
        self.objects = Objects(of_row, truth.distractor[wanted], self._may_switch(), boxes, in_frame)
        self.has_distractors = bool(self.objects.distractor.any())
        self._known: dict[float, Graph] = {}

    def _may_switch(self) -> BoolArray:
        if self.sequence.rules.switch_after_gap:
            return np.ones(len(self.rows), np.bool_)
        place = ranks(self.rows.identity).astype(np.int64) * (self.sequence.length + 1) + self.rows.frame
        return np.isin(place - 1, place)

    def overlaps(self, made: Rows, floor: float) -> Graph:
        """The overlaps of the detections, followed by those of the made rows."""
        if floor not in self._known:
            self._known[floor] = self._measure(self.sequence.detections, floor)
        return stack(self._known[floor], self._measure(made, floor)) if len(made) else self._known[floor]

    def _measure(self, rows: Rows, floor: float) -> Graph:
        if floor >= STRONG_OVERLAP:
            return self._between(rows, self.rows, floor)
        index, scored = self._scored
        graph = self._between(rows, scored, floor)
        return graph._replace(column=index[graph.column])

    @cached_property
    def _scored(self) -> tuple[IntArray, Rows]:
        index = ints(np.flatnonzero(self.objects.of_row != NONE))
        return index, self.rows[index]

    def _between(self, rows: Rows, truth: Rows, floor: float) -> Graph:
        if self.sequence.rules.masks:
            from tracktune.core.masks import mask_overlaps

            return mask_overlaps(rows, truth, floor)
        return box_overlaps(rows.frame, rows.box, truth.frame, truth.box, floor)


class Scorer:
    def __init__(self, sequence: Sequence) -> None:
        if sequence.truth is None:
            raise InputError(f"{sequence.title} has no truth, so it cannot be scored.")
        self.sequence, self.truth, self.rules = sequence, sequence.truth, sequence.rules
        categories = self.truth.classes if self.rules.per_class else (None,)
        self.classes = [ClassTruth(sequence, self.truth, category) for category in categories]
        if self.rules.skip_absent_classes:
            self.classes = [each for each in self.classes if len(each.rows)]
        self.frames = sum(
            each.rows.frame[-1] + 1 if self.rules.frames_per_class else sequence.length for each in self.classes
        )
        self._ignored_detections = self.ignored(sequence.detections)
        self._clear_rules = clear_rules(self.rules)
        self._thresholds = Thresholds(self.rules.new_iou, self.rules.keep_iou)

    def count(self, tracks: Tracks, keep: KeepSettings, depth: Depth) -> FloatArray:
        """(count, keep setting)"""
        lanes = keep.lanes(tracks)
        counts = np.zeros((len(lanes.keeps), depth))
        counts[:, FRAMES] = self.frames
        ignored = self._ignored_sources(tracks)
        for truth in self.classes:
            output, strong = self._output(tracks, lanes, truth, ignored)
            objects = truth.objects
            offers = find_offers(output, strong, objects, self._thresholds)
            count_clear(offers, output, objects, self._clear_rules, counts)
            if depth >= Depth.IDENTITY:
                count_identity(find_pairs(output, strong, objects, IDENTITY_IOU), output.present, objects, counts)
            if depth >= Depth.HOTA:
                every = truth.overlaps(tracks.made, ANY_OVERLAP)
                count_hota(find_pairs(output, every, objects, ANY_OVERLAP), output.present, objects, counts)
        return counts[lanes.lane].T

    def matches(self, tracks: Tracks) -> list[tuple[ClassTruth, Output, Matches]]:
        """For each class: its truth, the output that is scored against it, and their matches."""
        lanes, ignored, found = KeepSettings().lanes(tracks), self._ignored_sources(tracks), []
        for truth in self.classes:
            output, strong = self._output(tracks, lanes, truth, ignored)
            offers = find_offers(output, strong, truth.objects, self._thresholds)
            outcome = count_clear(offers, output, truth.objects, self._clear_rules, np.zeros((1, Depth.CLEAR)))
            taken, switched = offers[outcome != DECLINED], outcome[outcome != DECLINED] == SWITCHED
            runs = Matches(taken["frame"], taken["until"], truth.identities[taken["object"]], taken["track"], switched)
            found.append((truth, output, runs))
        return found

    def add_detector_counts(self, counts: FloatArray, threshold: float) -> None:
        """Write the detector's own point on its precision-recall curve, which weighs the PR metrics."""
        kept = self.sequence.detections.score >= threshold
        counts[DETECTIONS] = kept.sum()
        counts[DETECTION_HITS] = (kept & self._detection_hits).sum()

    @cached_property
    def _detection_hits(self) -> BoolArray:
        (truth,) = self.classes
        order = ints(np.argsort(-self.sequence.detections.score, kind="stable"))
        return _claim_truth(order, truth.overlaps(Rows.empty(), STRONG_OVERLAP), len(truth.rows), self.rules.new_iou)

    def ignored(self, rows: Rows) -> BoolArray:
        """The rows that the rules leave out whatever they match."""
        ignored = np.zeros(len(rows), np.bool_)
        if self.truth.regions:
            ignored |= self.truth.regions.cover(rows)
        if self.truth.ignored_masks:
            from tracktune.core.masks import mostly_inside

            # TrackEval spares matched masks, but truth and regions are disjoint, so none lies mostly inside.
            ignored |= mostly_inside(rows, self.truth.ignored_masks)
        if self.truth.last_frame is not None:
            ignored |= rows.frame > self.truth.last_frame
        return ignored

    def _ignored_sources(self, tracks: Tracks) -> BoolArray:
        if not len(tracks.made):
            return self._ignored_detections
        return np.concatenate([self._ignored_detections, self.ignored(tracks.made)])

    def _output(self, tracks: Tracks, lanes: Lanes, truth: ClassTruth, ignored: BoolArray) -> tuple[Output, Graph]:
        unit = lanes.cell
        if truth.category is not None:
            unit = np.where(tracks.category == truth.category, unit, np.int32(NONE))
        linked = Output(tracks.frame, tracks.track, tracks.source, tracks.track, lanes.keeps, tracks.count)
        output, strong = gather(linked, unit, ignored), truth.overlaps(tracks.made, STRONG_OVERLAP)
        return (remove_distracted(output, strong, truth.objects) if truth.has_distractors else output), strong


@kernel
def _claim_truth(order: IntArray, overlaps: Graph, truth_rows: int, floor: float) -> BoolArray:
    """Let each detection in turn claim the free truth box that it overlaps most."""
    hit, owner = np.zeros(len(order), np.bool_), unset(truth_rows)
    for detection in order:
        best, best_iou = NONE, 0.0
        for edge in range(overlaps.starts[detection], overlaps.starts[detection + 1]):
            if overlaps.value[edge] > best_iou and owner[overlaps.column[edge]] == NONE:
                best, best_iou = overlaps.column[edge], overlaps.value[edge]
        if best_iou >= floor:
            hit[detection], owner[best] = True, detection
    return hit
