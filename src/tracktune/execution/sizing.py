"""How many trials go in a batch. The sizes adapt to the machine; results never depend on them."""

import math
import statistics
from collections import defaultdict

from tracktune.execution.batch import Job
from tracktune.execution.pool import Pool
from tracktune.execution.sources import BatchSource
from tracktune.execution.worker import Outcome
from tracktune.execution.workload import Workload

TASK_SECONDS = 0.5
DRIVER_SECONDS_PER_TASK = 0.005
"""On a large cluster tasks are made longer, so that the driver has this long for each."""
GROWTH = 8
"""A batch has at most this many times the trials of the largest one before it."""
BATCH_VALUES = 6_000_000
"""The most counts in one batch, at 8 bytes each."""
OPEN_VALUES = 60_000_000
"""The most counts in all batches that are not complete."""


class BatchSizer:
    """Learns what a trial of each workload costs, and sizes its batches by that."""

    def __init__(self) -> None:
        self._trial_seconds: dict[Workload, dict[int, float]] = defaultdict(dict)
        """For each sequence of a workload, from its latest task."""
        self._first_reading_seconds: dict[Workload, dict[int, float]] = defaultdict(dict)
        """For each sequence whose first task read frames, how long that took. What it computed is then cached."""
        self._repeated: dict[Workload, set[int]] = defaultdict(set)
        """The sequences that have had more than one task."""
        self._largest: dict[Workload, int] = defaultdict(int)

    def note_batch(self, workload: Workload, trials: int) -> None:
        """Learn that a batch of this size was made."""
        self._largest[workload] = max(self._largest[workload], trials)

    def note_outcome(self, job: Job, outcome: Outcome) -> None:
        """Learn how long a job took."""
        workload = job.batch.workload
        if job.sequence_number in self._trial_seconds[workload]:
            self._repeated[workload].add(job.sequence_number)
        elif job.reads_frames:
            self._first_reading_seconds[workload][job.sequence_number] = outcome.seconds
        self._trial_seconds[workload][job.sequence_number] = outcome.seconds / len(job.trials)

    def seconds_left(self, source: BatchSource) -> float:
        """How long one worker would take for the rest of a source's trials, as far as that is known.

        The first reading of a sequence's frames says nothing of later trials, only of the sequences yet to be read.
        """
        workload = source.workload
        trial_seconds = self._trial_seconds[workload]
        readings = self._first_reading_seconds[workload]
        only_read = readings.keys() - self._repeated[workload]
        seconds = source.trials_left * sum(trial_seconds[number] for number in trial_seconds.keys() - only_read)
        if readings:
            unread = len(workload.sequences) - len(trial_seconds)
            seconds += unread * statistics.mean(readings.values())
        return seconds

    def jobs_at_once(self, source: BatchSource, pool: Pool) -> int:
        """How many workers a source can keep busy, with jobs of the present size."""
        size = self.size(source, pool, has_open_batch=False)
        return len(source.workload.sequences) * math.ceil(source.trials_at_once / size)

    def size(self, source: BatchSource, pool: Pool, has_open_batch: bool) -> int:
        """The trials for a source's next batch. `has_open_batch` is whether its workload is being run already."""
        workload = source.workload
        values_per_trial = source.points_per_trial * source.depth * workload.rules.threshold_count
        spans_per_job = 1 + len(workload.blocks)
        most = (
            min(BATCH_VALUES // workload.counted_spans, OPEN_VALUES // pool.capacity // spans_per_job)
            // values_per_trial
        )
        if workload.tracker.load().links_together:
            return max(1, most)
        size: float = GROWTH * self._largest[workload]
        if slowest := max(self._trial_seconds[workload].values(), default=0.0):
            task_seconds = max(TASK_SECONDS, pool.workers * DRIVER_SECONDS_PER_TASK)
            size = min(size, task_seconds / slowest)
        elif has_open_batch:
            size = 1  # nothing is known yet about the cost of a trial
        if pool.workers > 1:
            # Batches shrink towards the end, so that all workers finish together.
            size = min(size, math.ceil(source.trials_left * math.sqrt(len(workload.sequences)) / (2 * pool.workers)))
        return max(1, min(int(size), most))
