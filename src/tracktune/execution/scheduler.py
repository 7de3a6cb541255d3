"""Keeps the workers fed: takes batches from their sources, runs what the store lacks, and hands them back."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import Cache
from tracktune.core.errors import TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Batch, Job
from tracktune.execution.pool import Pool, ThisProcess, usable_cores
from tracktune.execution.ray.pool import ray_pool
from tracktune.execution.sizing import OPEN_VALUES, BatchSizer
from tracktune.execution.sources import BatchSource, GivenSettings
from tracktune.execution.worker import Outcome
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.results.count_store import CountStore
from tracktune.trackers.params import Params

TRIAL_SECONDS_BEFORE_DECIDING = 1.0
"""Work runs in this process for this long, to learn whether the rest is worth starting Ray for."""
RAY_START_SECONDS = 5.0
FRAMES_WORTH_RAY = 1000
"""For a tracker whose trials link together, so that one job is too long to try out here first."""
CRASHES_OF_FAILED_TRIAL = 2
MOST_CRASHES = 8


class Scheduler(ExitStack):
    """Use it as a context manager, since it may start Ray."""

    def __init__(
        self,
        counts: CountStore,
        cache: Cache,
        *,
        workers: int | None = None,
        ray_address: str | None = None,
        with_frames: Iterable[Sequence] = (),
    ) -> None:
        """Without `workers` or a `ray_address`, work starts in this process and moves to a local Ray once that pays.

        Args:
            counts: Where counts are looked up and added.
            cache: For what is computed from pixels.
            workers: 0 keeps all work in this process. Otherwise the size of a local Ray, or the most of a cluster.
            ray_address: A running cluster.
            with_frames: Sequences whose frames every worker must see.
        """
        super().__init__()
        self.on_tick: Callable[[], None] = lambda: None
        """Called after every step of the work, and several times a second while it waits for Ray."""
        self._counts = counts
        self._cache = cache
        self._workers = workers
        self._ray_address = ray_address
        self._with_frames = list(with_frames)
        self._pool: Pool = ThisProcess(cache)
        self._sizer = BatchSizer()
        self._source_of: dict[Batch, BatchSource] = {}
        """The batches that are not complete."""
        self._waiting: deque[Job] = deque()
        self._running = 0
        self._seconds_worked = 0.0

    def run(self, sources: Iterable[BatchSource]) -> None:
        """Run until no source has anything left. They take turns, so all make progress together."""
        turns = deque(sources)
        while self._find_work(turns) or self._running:
            if self._should_move_to_ray(turns):
                self._move_to_ray()
            while self._waiting and self._running < self._pool.capacity:
                self._pool.submit(self._waiting.popleft())
                self._running += 1
            for job, outcome in self._pool.finished():
                self._running -= 1
                if outcome is None:
                    self._after_crash(job)
                else:
                    self._take(job, outcome)
            self._counts.commit_if_due()
            self.on_tick()
        self._counts.commit()

    def score(self, workload: Workload, settings: list[Params], depth: Depth = Depth.HOTA) -> list[FloatArray | None]:
        """For each setting, (count, sequence, threshold), or None if it failed."""
        source = GivenSettings(workload, settings, depth)
        self.run([source])
        return source.counts

    def _find_work(self, turns: deque[BatchSource]) -> bool:
        """Ask the sources in turn until there are enough jobs, or none has any. Returns whether a job is waiting."""
        idle_turns = 0
        while idle_turns < len(turns) and self._wants_jobs():
            source = turns[0]
            turns.rotate(-1)
            idle_turns = 0 if self._open_batches_of(source) else idle_turns + 1
            self.on_tick()
        return bool(self._waiting)

    def _wants_jobs(self) -> bool:
        if len(self._waiting) + self._running >= self._pool.capacity:
            return False
        return sum(batch.counts.size for batch in self._source_of) < OPEN_VALUES

    def _open_batches_of(self, source: BatchSource) -> bool:
        """Take a source's next batches, and queue their jobs. Returns whether it had any."""
        has_open_batch = any(batch.workload is source.workload for batch in self._source_of)
        size = self._sizer.size(source, self._pool, has_open_batch)
        batches = source.next_batches(size)
        for batch in batches:
            self._source_of[batch] = source
            self._waiting += batch.jobs(self._counts, size)
            self._sizer.note_batch(source.workload, min(size, len(batch.trials)))
            self._hand_back_if_complete(batch)
        return bool(batches)

    def _take(self, job: Job, outcome: Outcome) -> None:
        self._sizer.note_outcome(job, outcome)
        self._seconds_worked += outcome.seconds
        job.batch.fill(job, outcome, self._counts)
        self._hand_back_if_complete(job.batch)

    def _hand_back_if_complete(self, batch: Batch) -> None:
        if not batch.open_jobs:
            self._source_of.pop(batch).take_back(batch)

    def _after_crash(self, job: Job) -> None:
        """Run the job again. If its tracker may be the cause, each trial runs alone, and fails if it keeps crashing."""
        job.crashes += 1
        may_crash = job.batch.workload.tracker.load().may_crash
        if may_crash and len(job.trials) == 1 and job.crashes >= CRASHES_OF_FAILED_TRIAL:
            cause = f"{job.sequence.title}: its process died, or hung past the timeout, twice."
            self._take(job, Outcome(counts=[b""], failures={0: cause}, seconds=0.0))
        elif job.crashes >= MOST_CRASHES:
            raise TracktuneError(f"Workers died {job.crashes} times on {job.sequence.title}. Are they short of memory?")
        else:
            self._waiting.extendleft(job.split() if may_crash else [job])

    def _should_move_to_ray(self, sources: Iterable[BatchSource]) -> bool:
        if not isinstance(self._pool, ThisProcess) or self._workers == 0 or not self._waiting:
            return False
        return bool(self._workers or self._ray_address) or self._ray_pays(sources)

    def _ray_pays(self, sources: Iterable[BatchSource]) -> bool:
        batch = self._waiting[0].batch
        tracker = batch.workload.tracker.load()
        if tracker.may_crash:
            return True  # where it cannot take the search down with it
        cores = usable_cores()
        if cores == 1:
            return False
        if tracker.links_together and len(batch.trials) > 1:
            videos = {job.sequence.name for job in self._waiting}
            return len(videos) > 1 and sum(job.sequence.length for job in self._waiting) > FRAMES_WORTH_RAY
        if self._seconds_worked < TRIAL_SECONDS_BEFORE_DECIDING:
            return False
        seconds_left = sum(self._sizer.seconds_left(source) for source in sources)
        return seconds_left - seconds_left / cores > RAY_START_SECONDS

    def _move_to_ray(self) -> None:
        workers = self._workers or (0 if self._ray_address else usable_cores())
        self._pool = self.enter_context(ray_pool(self._cache, workers, self._ray_address, self._with_frames))
