"""How a benchmark scores, as data. The defaults are TrackEval's."""

from dataclasses import dataclass, field
from enum import IntEnum

from tracktune.core.arrays import EPSILON


class Matching(IntEnum):
    """How the boxes of a frame that continue no match are paired."""

    GREATEST_OVERLAP = 0
    """The greatest sum of overlaps."""
    MOST_PAIRS = 1
    """The most pairs, and among those the greatest sum."""
    GREEDY = 2
    """The greatest overlap first, then the greatest of those left, and so on."""


@dataclass(frozen=True)
class Rules:
    """Everything in which the benchmarks' official evaluators differ.

    The repr is part of the fingerprint that stored counts are keyed on, so a new field must stay out of it.
    """

    name: str
    """The format's name, as `--format` takes it."""
    new_iou: float = 0.5 - EPSILON
    """The overlap that a new match needs. Smaller overlaps add nothing to MOTP."""
    keep_iou: float = 0.5 - EPSILON
    """The overlap that a running match needs. At least 0.5, give or take rounding."""
    matching: Matching = Matching.GREATEST_OVERLAP
    """How new matches are chosen."""
    skip_empty_frames: bool = True
    """Whether matches run on across a frame that has no truth or no output."""
    switch_after_gap: bool = True
    """Whether a new partner counts as a switch on the first frame after a gap in the truth."""
    per_class: bool = False
    """Whether each class is scored on its own, and the counts added."""
    skip_absent_classes: bool = False
    """Whether output of a class that has no truth in the sequence goes unscored."""
    frames_per_class: bool = False
    """Whether FAR divides by each class's last truth frame, summed, and not by the sequence's length."""
    partly_tracked_needs_output: bool = False
    """Whether an object is partly tracked only if the output's last frame number reaches its box count."""
    masks: bool = False
    """Whether overlaps are those of masks, and not of boxes."""
    thresholds: tuple[float, ...] = ()
    """The score thresholds that the PR metrics sweep; none where the benchmark has no PR metrics."""
    motmetrics: bool = False
    """Whether py-motmetrics can express these rules."""
    headline: str = "MOTA"
    """The metric that the benchmark ranks by."""
    trims_ignored_ends: bool = field(default=False, repr=False)
    """Whether an object's truth begins and ends with boxes outside the ignored regions."""
    class_vote: bool = field(default=False, repr=False)
    """Whether trackers link across the classes that are scored apart, and a track takes its most frequent one."""
    distractors_per_class: bool = field(default=False, repr=False)
    """Whether a distractor takes only output of its own class, and not of every class."""
    excused_height: float | None = field(default=None, repr=False)
    """Output that matches no truth is left out if it is at most this many pixels high."""

    @property
    def keeps_classes_apart(self) -> bool:
        """Whether every box is scored in the class of its own detection."""
        return self.per_class and not self.class_vote

    @property
    def threshold_count(self) -> int:
        """The length of the threshold axis of counts."""
        return max(1, len(self.thresholds))
