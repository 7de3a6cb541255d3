"""Refuses files that fit their truth far better when read in another usual way, and says what settles it.

A tracker that is simply bad has no better reading, so it gets its score.
"""

import logging
from typing import NamedTuple

from tracktune.core.errors import InputError
from tracktune.core.sequence import Sequence
from tracktune.datasets.fit import boxes
from tracktune.datasets.fit.agreement import FAR_BETTER, Agreement, Framed, Sample, Timing, sample, shared_frames
from tracktune.datasets.fit.coverage import Coverage
from tracktune.datasets.fit.refusals import Refusals
from tracktune.datasets.fit.timings import TimingSearch
from tracktune.datasets.frame_range import HALF_TRAIN, HALF_VAL, FrameRange
from tracktune.datasets.numbering import Files, Span
from tracktune.datasets.readers.annotations import Purpose

log = logging.getLogger(__name__)

POOR_FIT = 0.3
"""Boxes at another scale fit worse than this."""
TIE = 0.05
"""Fits that differ by less are as good as equal."""
HALF_TOLERANCE = 3
"""Rows that begin or end this near to the middle of a sequence cover one half of it."""
SHORTEST_HALF = 10


class Given(NamedTuple):
    """What the rows were read as, and the user's `--frame-offset` and `--frame-range`."""

    purpose: Purpose
    frame_offset: int | None
    frame_range: str | None
    applied_offset: int
    """What has been added to the rows' frames: the user's offset, or one that the formats make evident."""


class _Reading(NamedTuple):
    """Another way to read the files, and the refusal if it is the right one."""

    agreement: Agreement
    refusal: str | None
    """None where the user has settled it."""
    lead_over_moving: float | None = None
    """What its fit must exceed that of simply moving the boxes by, if that is another explanation."""


def check_fit(sequences: list[Sequence], all_files: list[Files], given: Given) -> None:
    """Raise an InputError for the first sequence whose detections or results do not fit its truth.

    Args:
        sequences: As they would be scored.
        all_files: What each was read from.
        given: What the user has said about frames, which is not questioned.
    """
    checks = [
        _Check(sequence, files, given)
        for sequence, files in zip(sequences, all_files, strict=True)
        if sequence.truth and sequence.truth.rows and sequence.detections
    ]
    for check in checks:
        check.refuse_other_readings()
    if FrameRange.parse(given.frame_range).is_window:
        # Only a warning, since no option could then say that the window's frames are all meant.
        for check in checks:
            if finding := check.unlabelled_frames():
                log.warning("%s", finding)
    if given.frame_range is not None:
        return
    # One sequence may have output on just one half by chance, but a split shows in most.
    halves = [check.only_covered_half() for check in checks]
    for half in (HALF_TRAIN, HALF_VAL):
        if 2 * halves.count(half) > len(halves):
            raise InputError(checks[halves.index(half)].refusals.one_half(half))
    for check in checks:
        if finding := check.unlabelled_frames():
            raise InputError(finding)


class _Check:
    def __init__(self, sequence: Sequence, files: Files, given: Given) -> None:
        assert sequence.truth is not None
        self.refusals = Refusals(files, given.purpose)
        self._sequence = sequence
        self._given = given
        self._truth = Framed.of(sequence.truth.rows)
        self._rows = Framed.of(sequence.detections)
        self._sample = sample(self._truth, self._rows, shared_frames(self._truth, self._rows, Timing()))
        self._plain = self._sample.agreement()
        self._half = sequence.length // 2 + 1

    def refuse_other_readings(self) -> None:
        self._refuse_fractions()
        self._refuse_corners_on_both_sides()
        if self._plain.fit * FAR_BETTER < 1:
            self._refuse_better_reading()

    def _refuse_fractions(self) -> None:
        truth_has_fractions = boxes.are_fractions(self._truth.rows)
        if truth_has_fractions == boxes.are_fractions(self._rows.rows):
            return  # overlaps do not depend on the unit, if both sides have the same
        if truth_has_fractions:
            notation = boxes.notation_of_fractions(Sample(truth=self._sample.rows, rows=self._sample.truth))
            raise InputError(self.refusals.fractions(self.refusals.truth, notation))
        raise InputError(self.refusals.fractions(self.refusals.rows, boxes.notation_of_fractions(self._sample)))

    def _refuse_corners_on_both_sides(self) -> None:
        """Read as sizes, corners make huge boxes that match each other well."""
        if self.refusals.truth.states_boxes or self.refusals.rows.states_boxes:
            return
        if all(boxes.can_only_be_corners(side.rows, self._sequence.size) for side in (self._truth, self._rows)):
            raise InputError(self.refusals.corners_on_both_sides())

    def _refuse_better_reading(self) -> None:
        readings = [*self._other_notations(), *self._other_scale(), *self._other_timing()]
        convincing = [reading for reading in readings if self._is_convincing(reading)]
        if convincing:
            best = max(convincing, key=lambda reading: reading.agreement.fit)
            if best.refusal:
                raise InputError(best.refusal)

    def _is_convincing(self, reading: _Reading) -> bool:
        if not reading.agreement.is_far_better_than(self._plain):
            return False
        if reading.lead_over_moving is None:
            return True
        return reading.agreement.fit > boxes.fit_if_moved(self._sample) + reading.lead_over_moving

    def _other_notations(self) -> list[_Reading]:
        plain = self._sample
        refusals = self.refusals
        readings = []
        for notation in (boxes.CORNERS, boxes.CENTRES):
            if not refusals.rows.states_boxes:
                agreement = plain.with_boxes(rows=notation.as_sizes(plain.rows.box)).agreement()
                readings.append(_Reading(agreement, refusals.notation(refusals.rows, notation)))
            if not refusals.truth.states_boxes:
                agreement = plain.with_boxes(truth=notation.as_sizes(plain.truth.box)).agreement()
                readings.append(_Reading(agreement, refusals.notation(refusals.truth, notation)))
        return readings

    def _other_scale(self) -> list[_Reading]:
        if self._plain.fit >= POOR_FIT:
            return []
        scale, agreement = boxes.best_scale(self._sample)
        return [_Reading(agreement, self.refusals.scale(*scale), lead_over_moving=0.0)]

    def _other_timing(self) -> list[_Reading]:
        if self._given.frame_offset is not None:
            return []
        search = TimingSearch(self._truth, self._rows, self._sequence.length)
        timing, agreement = search.best(self._plain)
        if not agreement.is_far_better_than(self._plain):
            return []
        # Objects that all move alike fit as well at another time as at another place. Then the ends decide.
        lead = TIE if search.runs_over(timing) else -TIE
        refusal: str | None
        if timing.stride != 1:
            refusal = self.refusals.stride(timing)
        elif self._is_second_half(timing, agreement, search):
            refusal = self.refusals.renumbered_half() if self._given.frame_range is None else None
        elif offset := search.exact_offset(timing):
            refusal = self.refusals.shift(offset + self._given.applied_offset, unchanged=self._given.applied_offset)
        else:
            return []
        return [_Reading(agreement, refusal, lead_over_moving=lead)]

    def _is_second_half(self, timing: Timing, agreement: Agreement, search: TimingSearch) -> bool:
        half = Timing(offset=self._half)
        if abs(timing.offset - half.offset) > HALF_TOLERANCE or search.runs_over(half):
            return False
        return search.agreement(half).fit >= agreement.fit - TIE

    def only_covered_half(self) -> str | None:
        """The half that has all the rows, with the frame numbers of the whole sequence, as mmtracking writes them."""
        half = self._half
        # A few tracks may lie in one half by chance. A split has rows on most of its frames, for many of its objects.
        is_dense = len(self._rows.frames) >= 0.75 * half and self._plain.matches > 0.25 * len(self._sample.truth)
        if half < SHORTEST_HALF or not is_dense:
            return None
        first, last = self._rows.frames[[0, -1]]
        truth_first, truth_last = self._truth.frames[[0, -1]]
        if 0 <= first - half <= HALF_TOLERANCE and truth_first < half / 2:
            return HALF_VAL
        if 0 <= half - 1 - last <= HALF_TOLERANCE and truth_last > 1.5 * half:
            return HALF_TRAIN
        return None

    def unlabelled_frames(self) -> str | None:
        """What to tell the user, if frames that nobody labelled would be scored."""
        assert self._sequence.truth is not None
        if self._sequence.truth.labelled is not None:
            return None
        coverage = Coverage(self._truth, self._rows, self._sample, self._sequence.length)
        if step := coverage.labelling_step():
            return self.refusals.sparse_truth(step)
        if stretches := coverage.unlabelled_stretches():
            number = self._sequence.first_number + self._given.applied_offset
            unlabelled = [Span(stretch.first + number, stretch.last + number) for stretch in stretches]
            labelled = Span(int(self._truth.frames[0]) + number, int(self._truth.frames[-1]) + number)
            return self.refusals.partial_truth(unlabelled, labelled)
        return None
