"""Runs the unit of work, some trials on one sequence, in whichever process it is sent to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracktune.core.cache import Cache
from tracktune.core.compiled import stopwatch
from tracktune.core.sequence import Sequence
from tracktune.execution.time_limit import time_limit
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.runner import Blocks, Runner
from tracktune.results.count_store import pack
from tracktune.trackers.params import Values
from tracktune.trackers.plugins.sources import Sources
from tracktune.trackers.registry import TrackerRef

REMEMBERED_ROWS = 4_000_000
"""A process keeps the overlaps of its latest sequences, up to about this many detections and truth boxes."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """All that a worker needs but the sequence itself, which is large and which it may have already."""

    tracker: TrackerRef
    sequence_key: str
    trials: list[Values]
    keep: KeepSettings
    depth: Depth
    timeout: float
    cache: Cache
    blocks: Blocks = ()
    """The blocks of time to count too, as in `Workload`."""
    classes: tuple[int, ...] = ()
    """Those to count apart, as in `Workload`."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What came of a task."""

    counts: list[bytes]
    """For each trial, (count, keep setting, threshold) as `Runner.sweep` gives them, packed."""
    failures: dict[int, str]
    """The cause for each trial that failed, by its place in the task."""
    seconds: float
    """How long it took, without compiling."""
    sources: Sources = frozenset()
    """The code that a plug-in had loaded by the end."""

    @classmethod
    def of_failed_trial(cls, cause: str) -> "Outcome":
        """For a task of one trial, whose process did not live to report on it."""
        return cls(counts=[b""], failures={0: cause}, seconds=0.0)


def sequence_key(sequence: Sequence) -> str:
    """Equal for sequences that a worker need not tell apart."""
    return f"{sequence.fingerprint} {sequence.title} {sequence.first_number} {sequence.frames and sequence.frames.path}"


class Worker:
    """Runs tasks, and keeps what it has worked out about their sequences for the next ones."""

    def __init__(self, may_exit: bool = False) -> None:
        """A worker that `may_exit` ends its own process if a plug-in hangs where no signal reaches it."""
        self._runners: dict[str, Runner] = {}
        self._may_exit = may_exit

    def run(self, task: Task, load_sequence: Callable[[], Sequence]) -> Outcome:
        """`load_sequence` is called only if this worker does not have the task's sequence."""
        runner = self._runner(task, load_sequence)
        tracker = task.tracker.load()
        trials = [tracker.Params.model_construct(**values) for values in task.trials]  # type: ignore[arg-type]
        guard = partial(time_limit, task.timeout, runner.sequence.title, self._may_exit)
        with stopwatch() as seconds:
            if task.classes:
                by_class, failures = runner.sweep_by_class(tracker, trials, task.keep, task.depth, guard)
                unscored = np.zeros((task.depth, len(trials), len(task.keep)))
                counts = np.stack([by_class.get(category, unscored) for category in task.classes], axis=-1)
            else:
                counts, failures = runner.sweep(tracker, trials, task.keep, task.depth, guard, task.blocks)
        packed = [pack(counts[:, trial]) for trial in range(len(trials))]
        return Outcome(counts=packed, failures=failures, seconds=seconds(), sources=task.tracker.sources())

    def _runner(self, task: Task, load_sequence: Callable[[], Sequence]) -> Runner:
        runner = self._runners.pop(task.sequence_key, None) or Runner(load_sequence(), task.cache)
        while sum(_row_count(other.sequence) for other in self._runners.values()) > REMEMBERED_ROWS:
            # Sequences come round in turn, so dropping the oldest would always drop the one that is needed next.
            self._runners.popitem()
        self._runners[task.sequence_key] = runner
        return runner


def _row_count(sequence: Sequence) -> int:
    return len(sequence.detections) + (len(sequence.truth.rows) if sequence.truth else 0)
