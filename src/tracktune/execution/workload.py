"""A tracker, and the sequences that it is tried on."""

from dataclasses import dataclass
from functools import cached_property

from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.execution.ledger import Ledger
from tracktune.pipeline.runner import Blocks
from tracktune.trackers.registry import TrackerRef


@dataclass(frozen=True, eq=False)
class Workload:
    """What every trial of a study runs."""

    tracker: TrackerRef
    sequences: list[Sequence]
    timeout: float
    """The seconds that a tracker which may hang gets for one sequence."""
    ledger: Ledger
    """The code behind its counts so far."""
    blocks: Blocks = ()
    """Where there is only one sequence: its blocks of time, which are also counted each on its own."""
    classes: tuple[int, ...] = ()
    """If given, the last axis of counts has these classes apart, in the place of the one score threshold."""

    @cached_property
    def code_version(self) -> str:
        """A digest of the code that tracks and scores, as far as that is known before a trial runs."""
        return self.tracker.code_version()

    @property
    def rules(self) -> Rules:
        """The benchmark's rules, which all its sequences share."""
        return self.sequences[0].rules

    @property
    def last_axis_length(self) -> int:
        """How many thresholds, or classes, its counts have."""
        return len(self.classes) or self.rules.threshold_count

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each sequence's name and title."""
        return [(sequence.name, sequence.title) for sequence in self.sequences]

    @property
    def counted_spans(self) -> int:
        """How many sets of counts a point has: one for each sequence and each block of time."""
        return len(self.sequences) + len(self.blocks)

    def on(self, sequences: list[Sequence]) -> "Workload":
        """The same tracker on other sequences, without blocks."""
        return Workload(self.tracker, sequences, self.timeout, self.ledger)
