"""A batch of trials on all sequences of a workload: what the store already has of it, and what is still missing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.core.cache import Cache
from tracktune.core.content import digest
from tracktune.core.sequence import Sequence
from tracktune.execution.deaths import Death
from tracktune.execution.worker import Outcome, Task, sequence_key
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.results.count_store import CountStore, Piece, unpack
from tracktune.trackers.params import Params, Stage, Value
from tracktune.trackers.stages.select import needs_image_size


class _SettingKey(NamedTuple):
    """What a trial's linking depends on beside the code and the sequence's fingerprint."""

    digest: str
    """Of its parameters."""
    reads_pixels: bool
    reads_size: bool

    def frames_key(self, sequence: Sequence) -> str:
        """What it takes from the sequence's frames. Only a stated size is part of the fingerprint."""
        if self.reads_pixels:
            return sequence.pixels().digest
        if self.reads_size and sequence.frames and not sequence.size:
            return str(sequence.frames.size)
        return ""


class Batch:
    """Some trials, each with the same keep settings. It is complete when no job of it is open."""

    def __init__(self, workload: Workload, trials: list[Params], keep: KeepSettings, depth: Depth) -> None:
        self.workload = workload
        self.trials = trials
        self.keep = keep
        self.depth = depth
        self._counts = np.zeros((depth, len(trials), len(keep), workload.counted_spans, workload.last_axis_length))
        self.counts = self._counts[..., : len(workload.sequences), :]
        """(count, trial, keep setting, sequence, threshold)"""
        self.block_counts = self._counts[..., len(workload.sequences) :, :]
        """(count, trial, keep setting, block of time, threshold)"""
        self.failures: dict[int, str] = {}
        """The cause for each trial that failed on any sequence."""
        self.open_jobs = 0

    def jobs(self, store: CountStore, size: int) -> list["Job"]:
        """Take what the store has, and return jobs of up to `size` trials for the rest, the longest first."""
        setting_keys = self._setting_keys()
        jobs = []
        for number, sequence in enumerate(self.workload.sequences):
            keys = self._piece_keys(setting_keys, sequence)
            missing = self._load(store, number, keys)
            for keep_rows, trials in _group_by_missing(missing):
                for first in range(0, len(trials), size):
                    chosen = trials[first : first + size]
                    chosen_keys = [keys[trial] for trial in chosen]
                    jobs.append(Job(self, sequence_number=number, trials=chosen, keys=chosen_keys, keep_rows=keep_rows))
        self.open_jobs = len(jobs)
        return sorted(jobs, key=lambda job: -len(job.sequence.detections))

    def fill(self, job: "Job", outcome: Outcome, store: CountStore) -> None:
        """Take a job's outcome, and store its counts."""
        self.workload.ledger.add(outcome.sources)
        keep_key = store.register_keep(job.keep)
        sources_key = store.register_sources(outcome.sources)
        keep_rows = slice(None) if job.keep is self.keep else job.keep_rows
        shape = self._piece_shape(self.depth, len(job.keep_rows))
        pieces = []
        for place, trial in enumerate(job.trials):
            if cause := outcome.failures.get(place):
                # The least cause, so that the message does not depend on which task came back first.
                self.failures[trial] = min(cause, self.failures.get(trial, cause))
                continue
            self._counts_of(trial, job.sequence_number)[:, keep_rows] = unpack(outcome.counts[place], shape)
            pieces.append(
                Piece(
                    trial=job.keys[place],
                    keep=keep_key,
                    sources=sources_key,
                    depth=shape[0],
                    data=outcome.counts[place],
                )
            )
        store.add(pieces)
        self.open_jobs -= 1

    def _counts_of(self, trial: int, sequence: int) -> FloatArray:
        """A view of (count, keep setting, span, threshold). The spans are the sequence and its blocks of time."""
        return self._counts[:, trial, :, sequence : sequence + 1 + len(self.workload.blocks)]

    def _piece_shape(self, depth: int, keep_settings: int) -> tuple[int, ...]:
        return int(depth), keep_settings, 1 + len(self.workload.blocks), self.workload.last_axis_length

    def _setting_keys(self) -> list[_SettingKey]:
        tracker = self.workload.tracker.load()
        return [
            _SettingKey(
                digest=digest(linking_values(params), tracker.check(params)),
                reads_pixels=tracker.needs_frames(params),
                reads_size=tracker.uses_image_size(params) or needs_image_size(params),
            )
            for params in self.trials
        ]

    def _piece_keys(self, setting_keys: list[_SettingKey], sequence: Sequence) -> list[str]:
        """For each trial: its key in the store. With a piece's sources, that is all that its counts depend on."""
        scope = digest(self.workload.code_version, sequence.fingerprint, *self.workload.classes, sequence.frame_rate)
        if self.workload.blocks:
            scope = digest(scope, sequence.first_number, self.workload.blocks)
        return [f"{scope}{setting.frames_key(sequence)}{setting.digest}" for setting in setting_keys]

    def _load(self, store: CountStore, sequence: int, keys: list[str]) -> BoolArray:
        """Copy in the store's counts for one sequence. Returns which (trial, keep setting) it does not have."""
        trials_of_key: dict[str, list[int]] = defaultdict(list)
        for trial, key in enumerate(keys):
            trials_of_key[key].append(trial)
        missing = np.ones((len(keys), len(self.keep)), np.bool_)
        shared_rows: dict[str, tuple[AnyArray, AnyArray]] = {}
        for piece in store.find(keys, self.depth):
            if not self.workload.ledger.add_if_current(store.sources(piece.sources)):
                continue
            stored_keep = store.keep_values(piece.keep)
            if piece.keep not in shared_rows:
                shared_rows[piece.keep] = _common_rows(self.keep.values, stored_keep)
            our_rows, stored_rows = shared_rows[piece.keep]
            stored = unpack(piece.data, self._piece_shape(piece.depth, len(stored_keep)))
            for trial in trials_of_key[piece.trial]:
                self._counts_of(trial, sequence)[:, our_rows] = stored[: self.depth, stored_rows]
                missing[trial, our_rows] = False
        return missing


@dataclass(eq=False)
class Job:
    """The part of a batch that one task computes."""

    batch: Batch
    sequence_number: int
    trials: list[int]
    """By their places in the batch."""
    keys: list[str]
    """For each of those, its key in the store."""
    keep_rows: AnyArray
    """Which of the batch's keep settings are needed."""
    deaths: tuple[Death, ...] = ()
    """Its earlier runs, but for those that ended with their node."""
    is_supervised: bool = False
    """Whether it runs in a process of its own, to see if its one trial is what ends the process."""

    @property
    def sequence(self) -> Sequence:
        """The one that it runs on."""
        return self.batch.workload.sequences[self.sequence_number]

    @property
    def keep(self) -> KeepSettings:
        """The keep settings that it scores."""
        keep = self.batch.keep
        return keep if len(self.keep_rows) == len(keep) else KeepSettings(keep.names, keep.values[self.keep_rows])

    @property
    def reads_frames(self) -> bool:
        """Whether any of its trials needs pixels, or what is cached of them."""
        tracker = self.batch.workload.tracker.load()
        return any(tracker.needs_frames(self.batch.trials[trial]) for trial in self.trials)

    def task(self, cache: Cache) -> Task:
        """What is sent to a worker."""
        batch = self.batch
        return Task(
            tracker=batch.workload.tracker,
            sequence_key=sequence_key(self.sequence),
            trials=[vars(batch.trials[trial]) for trial in self.trials],
            keep=self.keep,
            depth=batch.depth,
            timeout=batch.workload.timeout,
            cache=cache,
            blocks=batch.workload.blocks,
            classes=batch.workload.classes,
        )

    def split(self) -> list["Job"]:
        """A job for each of its trials, which take its place in the batch."""
        self.batch.open_jobs += len(self.trials) - 1
        return [replace(self, trials=[trial], keys=[key]) for trial, key in zip(self.trials, self.keys, strict=True)]


def linking_values(params: Params) -> tuple[tuple[str, Value], ...]:
    """The parameters that a linking depends on: all but those of the keep stage."""
    keep_names = params.names(Stage.KEEP)
    return tuple((name, value) for name, value in params if name not in keep_names)


def _group_by_missing(missing: BoolArray) -> Iterator[tuple[AnyArray, list[int]]]:
    """Each set of keep settings that some trials lack, with those trials."""
    groups: dict[bytes, list[int]] = defaultdict(list)
    for trial in np.flatnonzero(missing.any(axis=1)).tolist():
        groups[missing[trial].tobytes()].append(trial)
    for trials in groups.values():
        yield np.flatnonzero(missing[trials[0]]), trials


def _common_rows(ours: FloatArray, theirs: FloatArray) -> tuple[AnyArray, AnyArray]:
    """The rows that both tables have: their places in ours, and in theirs."""
    their_place = {tuple(row): place for place, row in enumerate(theirs.tolist())}
    pairs = [(place, their_place[row]) for place, row in enumerate(map(tuple, ours.tolist())) if row in their_place]
    our_places, their_places = np.array(pairs, np.int64).reshape(-1, 2).T
    return our_places, their_places
