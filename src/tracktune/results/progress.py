"""What a running search tells its listeners."""

from dataclasses import dataclass

from tracktune.trackers.params import Values


@dataclass(frozen=True)
class BestSoFar:
    """The leading point of one tracker on one detector."""

    label: str
    """The spec's name for the tracker."""
    detector: str
    objective: str
    """The name of the spec's first objective."""
    value: float
    """Of that objective, in-sample."""
    params: Values
    """The ones that are searched."""


@dataclass(frozen=True)
class Progress:
    """How far a search is. `run_search` passes it to `on_progress`."""

    points: int
    """How many are done, with those that failed and those of nested searches."""
    total: int
    """How many there are at most."""
    share: float
    """Of the whole search, from 0 to 1, by points or by its time budget."""
    best: list[BestSoFar]
    """One for each study that has a point yet."""
