"""What a running search tells its listeners."""

from dataclasses import dataclass

from tracktune.trackers.params import Values


@dataclass(frozen=True)
class BestSoFar:
    label: str
    detector: str
    objective: str
    value: float
    params: Values
    """The ones that are searched."""


@dataclass(frozen=True)
class Progress:
    points: int
    total: int
    share: float
    """Of the whole search, by points or by its time budget."""
    best: list[BestSoFar]
