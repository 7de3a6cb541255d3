"""How a benchmark scores, as data. The defaults are TrackEval's."""

from dataclasses import dataclass
from enum import IntEnum

from tracktune.core.arrays import EPSILON


class Matching(IntEnum):
    """How the boxes of a frame that continue no match are paired."""

    GREATEST_OVERLAP = 0
    MOST_PAIRS = 1
    GREEDY = 2


@dataclass(frozen=True)
class Rules:
    name: str
    new_iou: float = 0.5 - EPSILON
    """The overlap that a new match needs. Smaller overlaps add nothing to MOTP."""
    keep_iou: float = 0.5 - EPSILON
    """The overlap that a running match needs. At least 0.5, give or take rounding."""
    matching: Matching = Matching.GREATEST_OVERLAP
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
    thresholds: tuple[float, ...] = ()
    """The score thresholds that the PR metrics sweep; none where the benchmark has no PR metrics."""
    motmetrics: bool = False
    """Whether py-motmetrics can express these rules."""
    headline: str = "MOTA"
    """The metric that the benchmark ranks by."""

    @property
    def threshold_count(self) -> int:
        """The length of the threshold axis of counts."""
        return max(1, len(self.thresholds))
