"""What runs the scheduler's jobs, and the simplest such thing: this process."""

import os
from collections import deque
from typing import Protocol

from tracktune.core.cache import Cache
from tracktune.execution.batch import Job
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

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        """Wait briefly, and return the jobs that have ended. The outcome is None if a job's worker or node died."""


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

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        """Run the oldest job."""
        job = self._queue.popleft()
        return [(job, self._worker.run(job.task(self._cache), lambda: job.sequence))]


def usable_cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
