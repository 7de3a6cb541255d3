"""Why a job can end without an outcome, and when it is not run again."""

from dataclasses import dataclass
from enum import Enum

MOST_DEATHS = 8
"""A job is given up after this many deaths on nodes that are still there."""


class Reason(Enum):
    """What ended a job, in the words of a message."""

    NODE_LOST = "its node was lost"
    PROCESS_ENDED = "its process died"
    """Nobody saw why: the tracker may have crashed, or the process was killed from outside."""
    OUT_OF_MEMORY = "its node ran out of memory"
    RAY_FAILED = "Ray could not run it"
    """As when a disk is full, an object is lost, or no worker starts. It is never the tracker's doing."""

    @property
    def may_be_the_tracker(self) -> bool:
        """Whether a tracker's own code can bring this about."""
        return self in (Reason.PROCESS_ENDED, Reason.OUT_OF_MEMORY)


@dataclass(frozen=True)
class Death:
    """One run of a job that gave no outcome."""

    reason: Reason
    detail: str = ""
    """What Ray, or the process's exit status, says of it."""
    node: str | None = None
    """The id of the node that it ran on, if that is known."""

    def __str__(self) -> str:
        return f"{self.reason.value} ({self.detail})" if self.detail else self.reason.value


def is_hopeless(deaths: tuple[Death, ...], lost_nodes: set[str]) -> bool:
    """Whether a job has died so often that the cause will not go away.

    A node that shuts down kills its workers before Ray knows that it is going. So the deaths on a node stop counting
    once it is among the `lost_nodes`.
    """
    return sum(death.node not in lost_nodes for death in deaths) >= MOST_DEATHS
