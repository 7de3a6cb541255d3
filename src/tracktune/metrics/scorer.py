"""Scores any number of linkings of one sequence, on overlaps that are computed once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, ints
from tracktune.core.class_split import ClassSplit
from tracktune.core.compiled import kernel
from tracktune.core.errors import InputError
from tracktune.core.excerpt import labelled_excerpt
from tracktune.core.indexing import unset
from tracktune.core.overlaps import ANY_OVERLAP, Graph
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.class_truth import ClassTruth
from tracktune.metrics.classes import ClassCounts, sum_over_classes
from tracktune.metrics.clear import DECLINED, SWITCHED, clear_rules, count_clear
from tracktune.metrics.counts import DETECTION_HITS, DETECTIONS, FRAMES, Depth
from tracktune.metrics.hota import count_hota
from tracktune.metrics.identity import IDENTITY_IOU, count_identity
from tracktune.metrics.sweep.distractors import remove_distracted
from tracktune.metrics.sweep.lanes import KeepSettings, Lanes
from tracktune.metrics.sweep.offers import Thresholds, find_offers
from tracktune.metrics.sweep.output import Output, gather
from tracktune.metrics.sweep.pairs import find_pairs


class Matches(NamedTuple):
    """CLEAR's matches, as runs of frames. Each array is (runs,)."""

    first: IntArray
    """The run's first frame, counted from 0."""
    last: IntArray
    """Its last frame."""
    truth_id: AnyArray
    """The object's id in the truth file."""
    track: IntArray
    switched: BoolArray
    """Whether the run begins with an identity switch."""


class Scorer:
    """Counts for one sequence, under its benchmark's rules. Keep it for as long as there are linkings to score.

    Where only some frames are labelled, its `sequence` is the excerpt of those, and `matches` counts frames in that.

    Raises:
        InputError: The sequence has no truth.
    """

    def __init__(self, sequence: Sequence) -> None:
        self._split = ClassSplit.of(sequence)
        self.excerpt = labelled_excerpt(sequence)
        if self.excerpt:
            sequence = self.excerpt.sequence
        if sequence.truth is None:
            raise InputError(f"{sequence.title} has no truth, so it cannot be scored.")
        self.sequence = sequence
        self.truth = sequence.truth
        self.rules = sequence.rules
        self._clear_rules = clear_rules(self.rules)
        self._thresholds = Thresholds(new=self.rules.new_iou, keep=self.rules.keep_iou)

    @cached_property
    def classes(self) -> list[ClassTruth]:
        """The truth of each class that is scored."""
        categories = self.truth.classes if self.rules.per_class else (None,)
        classes = [ClassTruth(self.sequence, self.truth, category) for category in categories]
        if self.rules.skip_absent_classes:
            return [truth for truth in classes if len(truth.rows)]
        return classes

    @cached_property
    def _class_scorers(self) -> dict[int, "Scorer"]:
        assert self._split is not None
        return {category: Scorer(self._split.sequences[category]) for category in self.truth.classes}

    def count(self, tracks: Tracks, keep: KeepSettings, depth: Depth) -> FloatArray:
        """(count, keep setting) the counts of one linking, summed over the classes."""
        return sum_over_classes(self.count_by_class(tracks, keep, depth), shape=(depth, len(keep)))

    def count_by_class(self, tracks: Tracks, keep: KeepSettings, depth: Depth) -> ClassCounts:
        """For each class that is scored, the (count, keep setting) counts of one linking."""
        if self._split:
            parts = self._split.divide(tracks)
            scorers = self._class_scorers.items()
            return {category: scorer.count(parts[category], keep, depth) for category, scorer in scorers}
        tracks = self._on_labelled_frames(tracks)
        lanes = keep.lanes(tracks)
        ignored = self._ignored_sources(tracks)
        by_class = {}
        for truth in self.classes:
            counts = np.zeros((len(lanes.keeps), depth))
            counts[:, FRAMES] = truth.rows.frame[-1] + 1 if self.rules.frames_per_class else self.sequence.length
            strong, scored = truth.overlaps(tracks, for_hota=depth >= Depth.HOTA)
            output = self._output(tracks, lanes, truth, strong, ignored)
            objects = truth.objects
            offers = find_offers(output, strong, objects, self._thresholds)
            count_clear(offers, output, objects, self._clear_rules, counts)
            if depth >= Depth.IDENTITY:
                pairs = find_pairs(output, strong, objects, IDENTITY_IOU)
                count_identity(pairs, output.present, objects, counts)
            if scored is not None:
                pairs = find_pairs(output, scored, truth.scored_objects, ANY_OVERLAP)
                count_hota(pairs, output.present, truth.scored_objects, counts)
            by_class[NONE if truth.category is None else truth.category] = counts[lanes.lane].T
        return by_class

    def matches(self, tracks: Tracks) -> list[tuple[ClassTruth, Output, Matches]]:
        """For each class: its truth, the output that is scored against it, and their matches."""
        tracks = self._on_labelled_frames(tracks)
        lanes = KeepSettings().lanes(tracks)
        ignored = self._ignored_sources(tracks)
        by_class = []
        for truth in self.classes:
            strong = truth.overlaps(tracks, for_hota=False).strong
            output = self._output(tracks, lanes, truth, strong, ignored)
            offers = find_offers(output, strong, truth.objects, self._thresholds)
            outcome = count_clear(offers, output, truth.objects, self._clear_rules, np.zeros((1, Depth.CLEAR)))
            is_taken = outcome != DECLINED
            taken = offers[is_taken]
            matches = Matches(
                first=taken["frame"],
                last=taken["until"],
                truth_id=truth.identities[taken["object"]],
                track=taken["track"],
                switched=outcome[is_taken] == SWITCHED,
            )
            by_class.append((truth, output, matches))
        return by_class

    def add_detector_counts(self, counts: FloatArray, threshold: float) -> None:
        """Write into (count, ...) `counts` the detector's own precision and recall, which weigh the PR metrics."""
        kept = self.sequence.detections.score >= threshold
        counts[DETECTIONS] = kept.sum()
        counts[DETECTION_HITS] = (kept & self._detection_hits).sum()

    @cached_property
    def _detection_hits(self) -> BoolArray:
        (truth,) = self.classes
        order = ints(np.argsort(-self.sequence.detections.score, kind="stable"))
        strong = truth.detection_overlaps(for_hota=False).strong
        return _claim_truth(order, strong, len(truth.rows), self.rules.new_iou)

    def ignored(self, rows: Rows) -> BoolArray:
        """(rows,) which rows the rules leave out whatever they match."""
        ignored = np.zeros(len(rows), np.bool_)
        if self.truth.regions:
            ignored |= self.truth.regions.cover(rows)
        if self.truth.ignored_masks:
            from tracktune.core.masks import mostly_inside  # boxes need not wait for pycocotools

            # TrackEval spares matched masks, but truth and regions are disjoint, so none lies mostly inside.
            ignored |= mostly_inside(rows, self.truth.ignored_masks)
        if self.truth.last_frame is not None:
            ignored |= rows.frame > self.truth.last_frame
        return ignored

    def real_frames(self, frames: IntArray) -> IntArray:
        """Frames of its `sequence`, as those of the sequence that it was made with."""
        return self.excerpt.frames[frames] if self.excerpt else frames

    def _on_labelled_frames(self, tracks: Tracks) -> Tracks:
        return self.excerpt.cut_tracks(tracks) if self.excerpt else tracks

    @cached_property
    def _ignored_detections(self) -> BoolArray:
        return self.ignored(self.sequence.detections)

    def _ignored_sources(self, tracks: Tracks) -> BoolArray:
        if not len(tracks.made):
            return self._ignored_detections
        return np.concatenate([self._ignored_detections, self.ignored(tracks.made)])

    def _output(self, tracks: Tracks, lanes: Lanes, truth: ClassTruth, strong: Graph, ignored: BoolArray) -> Output:
        """The rows that are scored against one class. `strong` has the strong overlaps with its truth."""
        unit = lanes.cell_of_row(tracks)
        if self._split or self.rules.class_vote:  # otherwise there is only one class
            unit = np.where((tracks.category == truth.category).take(tracks.track), unit, np.int32(NONE))
        linked = Output(
            frame=tracks.frame,
            track=tracks.track,
            source=tracks.source,
            unit=unit,
            present=lanes.keeps,
            track_count=tracks.count,
        )
        output = gather(linked, ignored)
        if truth.leaves_out_by_matching:
            output = remove_distracted(output, strong, truth.objects, truth.excused(tracks.made))
        return output


@kernel
def _claim_truth(order: IntArray, overlaps: Graph, truth_rows: int, floor: float) -> BoolArray:
    """Let each detection in turn claim the free truth box that it overlaps most. Returns which of them got one."""
    hit = np.zeros(len(order), np.bool_)
    owner = unset(truth_rows)
    for detection in order:
        best = NONE
        best_iou = 0.0
        for edge in range(overlaps.starts[detection], overlaps.starts[detection + 1]):
            if overlaps.value[edge] > best_iou and owner[overlaps.column[edge]] == NONE:
                best = overlaps.column[edge]
                best_iou = overlaps.value[edge]
        if best_iou >= floor:
            hit[detection] = True
            owner[best] = detection
    return hit
