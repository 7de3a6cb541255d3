"""Keeps the workers fed. The sizes of batches adapt to the machine; results never depend on them."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Protocol

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import Cache
from tracktune.core.errors import TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Batch, Job
from tracktune.execution.worker import Outcome, Worker
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.pipeline.runner import keep_settings
from tracktune.results.store import CountStore
from tracktune.trackers.params import Params, Stage

log = logging.getLogger(__name__)

TASK_SECONDS = 0.5
DRIVER_SECONDS_PER_TASK = 0.005
"""On a large cluster tasks are made longer, so that the driver has this long for each."""
GROWTH = 8
BATCH_VALUES = 6_000_000
"""The most counts in one batch, at 8 bytes each."""
OPEN_VALUES = 60_000_000
TRIAL_SECONDS_BEFORE_DECIDING = 1.0
RAY_START_SECONDS = 5.0
MOST_CRASHES = 8


class BatchSource(Protocol):
    """A source of batches."""

    workload: Workload
    depth: Depth

    @property
    def points_per_trial(self) -> int: ...

    @property
    def trials_left(self) -> float: ...

    def next_batches(self, size: int) -> list[Batch]:
        """About `size` trials; none if there are no more, or none until open ones are back."""

    def absorb(self, batch: Batch) -> None: ...


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, job: Job) -> None: ...

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        """Wait briefly. The outcome is None if the job's worker or node died."""


class ThisProcess:
    workers = 1

    def __init__(self, cache: Cache) -> None:
        self._cache, self._worker, self._queue = cache, Worker(), deque[Job]()

    def submit(self, job: Job) -> None:
        self._queue.append(job)

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        job = self._queue.popleft()
        return [(job, self._worker.run(job.task(self._cache), lambda: job.sequence))]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scheduler(ExitStack):
    """Without `workers` or an `address`, work starts in this process and moves to a local Ray once that pays."""

    def __init__(
        self, counts: CountStore, cache: Cache, workers: int | None = None, address: str | None = None
    ) -> None:
        super().__init__()
        self._counts, self._cache, self._workers, self._address = counts, cache, workers, address
        self._pool: Pool = ThisProcess(cache)
        self._waiting, self._running = deque[Job](), 0
        self._owners: dict[Batch, BatchSource] = {}
        self._trial_seconds: dict[Workload, dict[int, float]] = {}
        self._sizes: dict[Workload, int] = {}
        self._seconds_here = 0.0
        self.on_tick: Callable[[], None] = lambda: None
        self.with_frames: list[Sequence] = []
        """Sequences whose frames every worker must see."""

    def run(self, campaigns: Iterable[BatchSource]) -> None:
        turns = deque(campaigns)
        while self._find_work(turns) or self._running:
            self._choose_pool(turns)
            while self._waiting and self._running < self._window():
                self._pool.submit(self._waiting.popleft())
                self._running += 1
            for job, outcome in self._pool.finished():
                self._running -= 1
                self._take(job, outcome)
            self._counts.commit_if_due()
            self.on_tick()
        self._counts.commit()

    def score(self, workload: Workload, settings: list[Params], depth: Depth = Depth.HOTA) -> list[FloatArray | None]:
        """For each setting, (count, sequence, threshold), or None if it failed."""
        listed = _Listed(workload, settings, depth)
        self.run([listed])
        return listed.counts

    def _window(self) -> int:
        return 1 if isinstance(self._pool, ThisProcess) else 2 * self._pool.workers + 1

    def _find_work(self, turns: deque[BatchSource]) -> bool:
        idle = 0
        while idle < len(turns) and len(self._waiting) + self._running < self._window() and self._has_memory():
            campaign = turns[0]
            turns.rotate(-1)
            size = self._batch_size(campaign)
            batches = campaign.next_batches(size)
            idle = 0 if batches else idle + 1
            for batch in batches:
                self._owners[batch] = campaign
                self._waiting += batch.jobs(self._counts, size)
                self._sizes[campaign.workload] = max(
                    self._sizes.get(campaign.workload, 0), min(size, len(batch.trials))
                )
                self._deliver_if_complete(batch)
            self.on_tick()
        return bool(self._waiting)

    def _has_memory(self) -> bool:
        return sum(batch.size for batch in self._owners) < OPEN_VALUES

    def _batch_size(self, campaign: BatchSource) -> int:
        workload, workers = campaign.workload, self._pool.workers
        values = campaign.points_per_trial * campaign.depth * max(1, len(workload.sequences[0].rules.thresholds))
        most = min(BATCH_VALUES // len(workload.sequences), OPEN_VALUES // self._window()) // values
        if workload.tracker.load().links_together:
            return max(1, most)
        size: float = GROWTH * self._sizes.get(workload, 0)
        if slowest := max(self._trial_seconds.get(workload, {}).values(), default=0.0):
            size = min(size, max(TASK_SECONDS, workers * DRIVER_SECONDS_PER_TASK) / slowest)
        elif any(batch.workload is workload for batch in self._owners):
            size = 1  # nothing is known yet about the cost of a trial
        if workers > 1:
            # Batches shrink towards the end, so that all workers finish together.
            size = min(size, math.ceil(campaign.trials_left * math.sqrt(len(workload.sequences)) / (2 * workers)))
        return max(1, min(int(size), most))

    def _take(self, job: Job, outcome: Outcome | None) -> None:
        outcome = outcome or self._after_crash(job)
        if outcome is not None:
            self._trial_seconds.setdefault(job.batch.workload, {})[job.sequence_number] = outcome.seconds / len(
                job.trials
            )
            self._seconds_here += outcome.seconds
            job.batch.fill(job, outcome, self._counts)
            self._deliver_if_complete(job.batch)

    def _after_crash(self, job: Job) -> Outcome | None:
        """Run the job again. A plug-in's trial that keeps ending its worker has failed."""
        job.crashes += 1
        is_plugin = job.batch.workload.tracker.is_plugin
        if is_plugin and len(job.trials) == 1 and job.crashes >= 2:
            return Outcome([b""], {0: f"{job.sequence.title}: its process died, or hung past the timeout, twice."}, 0.0)
        if job.crashes >= MOST_CRASHES:
            raise TracktuneError(f"Workers died {job.crashes} times on {job.sequence.title}. Are they short of memory?")
        self._waiting.extendleft(job.split() if is_plugin else [job])
        return None

    def _deliver_if_complete(self, batch: Batch) -> None:
        if not batch.open_jobs:
            self._owners.pop(batch).absorb(batch)

    def _choose_pool(self, campaigns: Iterable[BatchSource]) -> None:
        if not isinstance(self._pool, ThisProcess) or self._workers == 0 or not self._waiting:
            return
        if self._workers or self._address or self._ray_pays(campaigns):
            from tracktune.execution.ray.pool import ray_pool

            workers = self._workers or (0 if self._address else usable_cores())
            self._pool = self.enter_context(ray_pool(self._cache, workers, self._address, self.with_frames))

    def _ray_pays(self, campaigns: Iterable[BatchSource]) -> bool:
        batch = self._waiting[0].batch
        tracker = batch.workload.tracker
        if tracker.is_plugin:
            return True  # where it cannot take the search down with it
        if usable_cores() == 1:
            return False
        if tracker.load().links_together and len(batch.trials) > 1:
            # One such job is too long to try out here first.
            return (
                len({job.sequence.name for job in self._waiting}) > 1
                and sum(job.sequence.length for job in self._waiting) > 1000
            )
        if self._seconds_here < TRIAL_SECONDS_BEFORE_DECIDING:
            return False
        left = sum(each.trials_left * sum(self._trial_seconds.get(each.workload, {}).values()) for each in campaigns)
        return left * (1 - 1 / usable_cores()) > RAY_START_SECONDS


class _Listed:
    """A campaign of given settings. Those that differ only in their keep parameters are linked once."""

    points_per_trial = 1

    def __init__(self, workload: Workload, settings: list[Params], depth: Depth) -> None:
        self.workload, self.depth = workload, depth
        groups: dict[tuple[object, ...], list[int]] = {}
        for number, params in enumerate(settings):
            keep = params.names(Stage.KEEP)
            groups.setdefault(tuple(value for name, value in params if name not in keep), []).append(number)
        self._members = {
            Batch(workload, [settings[numbers[0]]], keep_settings(*(settings[at] for at in numbers)), depth): numbers
            for numbers in groups.values()
        }
        self._unsent = deque(self._members)
        self.counts: list[FloatArray | None] = [None] * len(settings)

    @property
    def trials_left(self) -> float:
        return len(self._unsent)

    def next_batches(self, size: int) -> list[Batch]:
        return [self._unsent.popleft()] if self._unsent else []

    def absorb(self, batch: Batch) -> None:
        for column, number in enumerate(() if batch.failures else self._members[batch]):
            self.counts[number] = batch.counts()[:, 0, column]
