"""A batch of trials on all sequences of a workload: what the store already has of it, and what is still missing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.cache import Cache
from tracktune.core.content import digest
from tracktune.core.sequence import Sequence
from tracktune.execution.worker import Outcome, Task, sequence_key, unpack
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.results.store import CountStore, Piece
from tracktune.trackers.params import Params, Stage


@dataclass(eq=False)
class Batch:
    workload: Workload
    trials: list[Params]
    keep: KeepSettings
    depth: Depth
    failures: dict[int, str] = field(default_factory=dict)
    open_jobs: int = 0

    def __post_init__(self) -> None:
        thresholds = max(1, len(self.workload.sequences[0].rules.thresholds))
        self._counts = np.zeros(
            (len(self.workload.sequences), len(self.trials), self.depth, len(self.keep), thresholds)
        )

    @property
    def size(self) -> int:
        return self._counts.size

    def counts(self) -> FloatArray:
        """(count, trial, keep setting, sequence, threshold)"""
        return self._counts.transpose(2, 1, 3, 0, 4)

    def jobs(self, store: CountStore, size: int) -> list["Job"]:
        """Take what the store has, and return jobs of up to `size` trials for the rest."""
        settings, jobs = self._setting_keys(), []
        for at, sequence in enumerate(self.workload.sequences):
            scope = digest(self.workload.code_version, sequence.fingerprint)
            keys = [f"{scope}{sequence.pixels().digest if pixels else ''}{key}" for key, pixels in settings]
            for columns, trials in self._load(store, at, keys):
                for first in range(0, len(trials), size):
                    chosen = trials[first : first + size]
                    jobs.append(Job(self, at, chosen, [keys[trial] for trial in chosen], columns))
        self.open_jobs = len(jobs)
        return sorted(jobs, key=lambda job: -len(job.sequence.detections))

    def _setting_keys(self) -> list[tuple[str, bool]]:
        """For each trial: a digest of all that its linking depends on, and whether that includes pixels."""
        tracker = self.workload.tracker.load()
        keep = tracker.Params.names(Stage.KEEP)
        return [
            (
                digest([item for item in params if item[0] not in keep], tracker.check(params)),
                tracker.needs_frames(params),
            )
            for params in self.trials
        ]

    def _load(self, store: CountStore, sequence: int, keys: list[str]) -> Iterator[tuple[AnyArray, list[int]]]:
        """Yield the keep settings that are missing, with the trials that lack just those."""
        trials_of: dict[str, list[int]] = defaultdict(list)
        for trial, key in enumerate(keys):
            trials_of[key].append(trial)
        missing, shared = np.ones((len(keys), len(self.keep)), np.bool_), dict[str, tuple[AnyArray, AnyArray]]()
        for piece in store.find(keys, self.depth):
            stored = store.keep_values(piece.keep)
            if piece.keep not in shared:
                shared[piece.keep] = _common_rows(self.keep.values, stored)
            ours, theirs = shared[piece.keep]
            counts = unpack(piece.data, (piece.depth, len(stored), self._counts.shape[-1]))[: self.depth, theirs]
            for trial in trials_of[piece.trial]:
                self._counts[sequence, trial][:, ours], missing[trial, ours] = counts, False
        lacking: dict[bytes, list[int]] = defaultdict(list)
        for trial in np.flatnonzero(missing.any(axis=1)).tolist():
            lacking[missing[trial].tobytes()].append(trial)
        return ((np.flatnonzero(missing[trials[0]]), trials) for trials in lacking.values())

    def fill(self, job: "Job", outcome: Outcome, store: CountStore) -> None:
        keep, pieces = store.register(job.keep), []
        columns = slice(None) if job.keep is self.keep else job.columns
        for at, (trial, key, data) in enumerate(zip(job.trials, job.keys, outcome.counts, strict=True)):
            if at in outcome.failures:
                # The least cause, so that the message does not depend on which task came back first.
                self.failures[trial] = min(outcome.failures[at], self.failures.get(trial, outcome.failures[at]))
                continue
            shape = (int(self.depth), len(job.columns), self._counts.shape[-1])
            self._counts[job.sequence_number, trial][:, columns] = unpack(data, shape)
            pieces.append(Piece(key, keep, int(self.depth), data))
        store.add(pieces)
        self.open_jobs -= 1


def _common_rows(ours: FloatArray, theirs: FloatArray) -> tuple[AnyArray, AnyArray]:
    place = {tuple(row): at for at, row in enumerate(theirs.tolist())}
    pairs = [(at, place[tuple(row)]) for at, row in enumerate(ours.tolist()) if tuple(row) in place]
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T
    return first, second


@dataclass(eq=False)
class Job:
    """The part of a batch that one task computes."""

    batch: Batch
    sequence_number: int
    trials: list[int]
    keys: list[str]
    columns: AnyArray
    crashes: int = 0

    @property
    def sequence(self) -> Sequence:
        return self.batch.workload.sequences[self.sequence_number]

    @property
    def keep(self) -> KeepSettings:
        keep = self.batch.keep
        return keep if len(self.columns) == len(keep) else KeepSettings(keep.names, keep.values[self.columns])

    def task(self, cache: Cache) -> Task:
        batch, workload = self.batch, self.batch.workload
        trials = [vars(batch.trials[trial]) for trial in self.trials]
        return Task(
            workload.tracker, sequence_key(self.sequence), trials, self.keep, batch.depth, workload.timeout, cache
        )

    def split(self) -> list["Job"]:
        self.batch.open_jobs += len(self.trials) - 1
        return [replace(self, trials=[trial], keys=[key]) for trial, key in zip(self.trials, self.keys, strict=True)]
