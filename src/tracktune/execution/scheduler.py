"""Keeps the workers fed: takes batches from their sources, runs what the store lacks, and hands them back."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import Cache
from tracktune.core.errors import TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Batch, Job
from tracktune.execution.deaths import MOST_DEATHS, Death, Reason, is_hopeless
from tracktune.execution.limits import usable_cores
from tracktune.execution.pool import Pool, ThisProcess
from tracktune.execution.ray.local import LocalRayError
from tracktune.execution.ray.pool import ray_pool
from tracktune.execution.sizing import OPEN_VALUES, BatchSizer
from tracktune.execution.sources import BatchSource, GivenSettings
from tracktune.execution.worker import Outcome
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.results.count_store import CountStore
from tracktune.trackers.params import Params

log = logging.getLogger(__name__)

TRIAL_SECONDS_BEFORE_DECIDING = 1.0
"""Work runs in this process for this long, to learn whether the rest is worth starting Ray for."""
RAY_START_SECONDS = 5.0
RAY_TASK_SECONDS = 0.005
"""What Ray adds to each task, over all its processes. That is much for a sampler's few trials of a quick tracker."""
FRAMES_WORTH_RAY = 1000
"""For a tracker whose trials link together, so that one job is too long to try out here first."""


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
        self._tasks_done = 0
        self._reasons_shown: set[Reason] = set()
        self._ray_error: LocalRayError | None = None
        """Why the local Ray did not start. It is not tried twice."""

    def run(self, sources: Iterable[BatchSource]) -> None:
        """Run until no source has anything left. They take turns, so all make progress together."""
        turns = deque(sources)
        while self._find_work(turns) or self._running:
            if self._should_move_to_ray(turns):
                self._move_to_ray(turns)
            while self._waiting and self._running < self._pool.capacity:
                self._pool.submit(self._waiting.popleft())
                self._running += 1
            for job, outcome in self._pool.finished():
                self._running -= 1
                if isinstance(outcome, Death):
                    self._after_death(job, outcome)
                else:
                    self._take(job, outcome)
            self._counts.commit_if_due()
            self.on_tick()
        self._counts.commit()

    def score(self, workload: Workload, settings: list[Params], depth: Depth = Depth.HOTA) -> list[FloatArray | None]:
        """For each setting, (count, sequence, threshold), or None if it failed."""
        return self.score_settings(workload, settings, depth).counts

    def score_settings(self, workload: Workload, settings: list[Params], depth: Depth = Depth.HOTA) -> GivenSettings:
        """Score the settings, and return them with their counts on the sequences and on any blocks of time."""
        source = GivenSettings(workload, settings, depth)
        self.run([source])
        return source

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
        return sum(batch.counts.size + batch.block_counts.size for batch in self._source_of) < OPEN_VALUES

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
        self._tasks_done += 1
        job.batch.fill(job, outcome, self._counts)
        self._hand_back_if_complete(job.batch)

    def _hand_back_if_complete(self, batch: Batch) -> None:
        if not batch.open_jobs:
            self._source_of.pop(batch).take_back(batch)

    def _after_death(self, job: Job, death: Death) -> None:
        """Run the job again, unless that is hopeless. If a plug-in may be the cause, find out which trial it is."""
        self._warn_once(job, death)
        if death.reason is Reason.NODE_LOST:
            self._waiting.appendleft(job)
            return
        suspects_plugin = death.reason.may_be_the_tracker and job.batch.workload.tracker.load().may_crash
        if suspects_plugin and len(job.trials) > 1:
            job.deaths = ()  # they say nothing about any one trial
            self._waiting.extendleft(job.split())
            return
        job.deaths += (death,)
        if not is_hopeless(job.deaths, self._pool.lost_nodes()):
            job.is_supervised |= suspects_plugin
            self._waiting.appendleft(job)
            return
        cause = f"{job.sequence.title}: given up after {MOST_DEATHS} tries. The last time, {death}."
        if suspects_plugin:
            self._take(job, Outcome.of_failed_trial(cause))
            return
        way_out = "If memory is short, use fewer --workers. " if death.reason.may_be_the_tracker else ""
        raise TracktuneError(f"{cause} {way_out}The same command resumes the search.")

    def _warn_once(self, job: Job, death: Death) -> None:
        if death.reason not in self._reasons_shown:
            self._reasons_shown.add(death.reason)
            log.warning("A task on %s runs again, because %s.", job.sequence.title, death)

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
        tasks_left = self._tasks_done * seconds_left / self._seconds_worked
        busy_cores = min(cores, sum(self._sizer.jobs_at_once(source, self._pool) for source in sources))
        return RAY_START_SECONDS + (seconds_left + tasks_left * RAY_TASK_SECONDS) / busy_cores < seconds_left

    def _move_to_ray(self, sources: Iterable[BatchSource]) -> None:
        """If a local Ray cannot start, built-in trackers stay in this process."""
        is_first_try = self._ray_error is None
        if is_first_try:
            workers = self._workers or (0 if self._ray_address else usable_cores())
            try:
                self._pool = self.enter_context(ray_pool(self._cache, workers, self._ray_address, self._with_frames))
                return
            except LocalRayError as error:
                self._ray_error = error
        if any(source.workload.tracker.load().may_crash for source in sources):
            raise TracktuneError(
                f"{self._ray_error} A plug-in runs on Ray so that its crash cannot end the search. "
                "`--workers 0` runs it in this process, without that isolation."
            )
        if is_first_try:
            log.warning("%s The search goes on in this process, on one core.", self._ray_error)
