"""What runs the scheduler's jobs, and the simplest such thing: this process."""

from collections import deque
from typing import Protocol

from tracktune.core.cache import Cache
from tracktune.execution.batch import Job
from tracktune.execution.deaths import Death
from tracktune.execution.worker import Outcome, Worker


class Pool(Protocol):
    """Runs jobs, in any order."""

    @property
    def workers(self) -> int:
        """How many jobs it can run at once, just now."""

    @property
    def capacity(self) -> int:
        """How many jobs it should hold, so that no worker waits for its next one."""

    def submit(self, job: Job) -> None:
        """Queue a job."""

    def finished(self) -> list[tuple[Job, Outcome | Death]]:
        """Wait briefly, and return the jobs that have ended."""

    def lost_nodes(self) -> set[str]:
        """The ids of the nodes that have died or left."""


class ThisProcess:
    """Runs each job when it is asked for a finished one."""

    workers = 1
    capacity = 1

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._worker = Worker()
        self._queue: deque[Job] = deque()

    def submit(self, job: Job) -> None:
        """Queue a job."""
        self._queue.append(job)

    def finished(self) -> list[tuple[Job, Outcome | Death]]:
        """Run the oldest job."""
        job = self._queue.popleft()
        return [(job, self._worker.run(job.task(self._cache), lambda: job.sequence))]

    def lost_nodes(self) -> set[str]:
        """None: there is only this one."""
        return set()
