"""A tracker, and the sequences that it is tried on."""

from dataclasses import dataclass
from functools import cached_property

from tracktune.core.sequence import Sequence
from tracktune.trackers.registry import TrackerRef


@dataclass(frozen=True, eq=False)
class Workload:
    """A tracker, and the sequences that it is tried on."""

    __test__ = False
    tracker: TrackerRef
    sequences: list[Sequence]
    timeout: float

    @cached_property
    def code_version(self) -> str:
        return self.tracker.code_version()

    @property
    def names(self) -> list[tuple[str, str]]:
        return [(sequence.name, sequence.title) for sequence in self.sequences]

    def on(self, sequences: list[Sequence]) -> "Workload":
        return Workload(self.tracker, sequences, self.timeout)
