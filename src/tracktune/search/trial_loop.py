"""The trial loop of one study: asks Optuna for trials, hands them out in batches, and tells it what came of them."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracktune.core import clock
from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.execution.batch import Batch
from tracktune.metrics.counts import SEQUENCE_AXIS
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.results.ranking import first_best
from tracktune.results.record import Failure
from tracktune.search.sampler.journal import ScoredTrial
from tracktune.search.sampler.proposer import Proposal, Proposer
from tracktune.search.study import Study
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Params, Stage, Value


class Trial(NamedTuple):
    """A proposal, with the full setting that it stands for."""

    proposal: Proposal
    params: Params


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """Scored points: each of these trials with every keep setting."""

    trials: list[Params]
    points: AnyArray
    """(point,) their numbers, which give the order of the table."""
    counts: FloatArray
    """(count, point, sequence, threshold)"""
    block_counts: FloatArray
    """(count, point, block of time, threshold)"""
    values: list[FloatArray]
    """For each objective, (point,)."""


@dataclass(frozen=True)
class Leader:
    """The best point so far by one objective."""

    value: float
    point: int
    params: Params


class TrialLoop:
    """A `BatchSource` whose trials come from a study's sampler."""

    def __init__(
        self, study: Study, objectives: tuple[Objective, ...], on_chunk: Callable[[Chunk], None] | None = None
    ) -> None:
        """The first objective steers the sampler. `on_chunk` is given every point that is scored."""
        self.workload = study.workload
        self.depth = study.depth
        self.points_per_trial = study.space.points_per_trial
        self.leaders: list[Leader | None] = [None] * len(objectives)
        """For each objective."""
        self.scored: dict[int, ScoredTrial] = {}
        """By the trial's number."""
        self.failures: dict[int, Failure] = {}
        """By the trial's number."""
        self._study = study
        self._space = study.space
        self._objectives = objectives
        self._on_chunk = on_chunk
        self._proposer = Proposer(study.space, study.sampler, objectives[0].sign)
        self._round_size = study.sampler.batch
        self._sampled_keep = [name for name in study.space.kind.names(Stage.KEEP) if name in study.space.trial_axes]
        """The keep parameters with a continuous range, which each trial sets."""
        self._open: dict[Batch, list[Trial]] = {}
        self._untold: list[Proposal] = []
        self._deadline = clock.now() + (study.sampler.seconds or math.inf)

    @property
    def trials(self) -> int:
        """How many there are at most."""
        return self._proposer.total

    @property
    def trials_done(self) -> int:
        """How many are scored, or have failed."""
        return len(self.scored) + len(self.failures)

    @property
    def trials_left(self) -> int:
        """How many may still be proposed. However short the budget in seconds, there is one trial."""
        if self._proposer.asked and clock.now() > self._deadline:
            return 0
        return self.trials - self._proposer.asked

    @property
    def trials_at_once(self) -> int:
        """All of a grid, or one round of a sampler."""
        return self.trials if self._study.sampler.is_grid else self._round_size

    def next_batches(self, size: int) -> list[Batch]:
        """A grid gives `size` trials. A sampler gives one round, and no more until all of that is back."""
        is_grid = self._study.sampler.is_grid
        # Rounds of the sampler's own size, told in order: a seed then means the same on any number of workers.
        if self._open and not is_grid:
            return []
        trials: list[Trial] = []
        while not trials and (trials_left := self.trials_left):
            if not is_grid:
                self._tell_sampler()  # of a round in which no trial was valid
                self._round_size = self._proposer.start_round()
            trials = self._propose(min(size if is_grid else self._round_size, trials_left))
        with_same_keep: dict[tuple[Value, ...], list[Trial]] = defaultdict(list)
        for trial in trials:
            with_same_keep[tuple(trial.proposal.values[name] for name in self._sampled_keep)].append(trial)
        return [self._open_batch(members) for members in with_same_keep.values()]

    def take_back(self, batch: Batch) -> None:
        """Note a complete batch's points and failures."""
        trials = self._open.pop(batch)
        for place, cause in batch.failures.items():
            self._fail(trials[place].proposal, cause)
        sound = [place for place in range(len(trials)) if place not in batch.failures]
        if sound:
            rows = sound if batch.failures else slice(None)
            self._note_points([trials[place] for place in sound], batch.counts[:, rows], batch.block_counts[:, rows])
        if not self._open:
            self._tell_sampler()

    def _propose(self, count: int) -> list[Trial]:
        """The valid ones among this many new trials."""
        trials = []
        for _ in range(count):
            proposal = self._proposer.ask()
            self._untold.append(proposal)
            try:
                params = self._space.kind.checked(self._space.pinned | proposal.values, "", self._study.label)
            except InputError as error:  # a plug-in may forbid combinations
                self._fail(proposal, str(error))
            else:
                trials.append(Trial(proposal, params))
        return trials

    def _fail(self, proposal: Proposal, cause: str) -> None:
        self.failures[proposal.number] = Failure(params=proposal.values, cause=cause)

    def _open_batch(self, trials: list[Trial]) -> Batch:
        keep = self._space.keep_settings(trials[0].params) if self._sampled_keep else self._common_keep
        batch = Batch(self.workload, [trial.params for trial in trials], keep, self.depth)
        self._open[batch] = trials
        return batch

    @cached_property
    def _common_keep(self) -> KeepSettings:
        """The keep settings of every trial, where no trial sets a keep parameter."""
        return self._space.keep_settings(self._study.baseline.model_copy(update=self._space.pinned))

    def _tell_sampler(self) -> None:
        for proposal in self._untold:
            scored = self.scored.get(proposal.number)
            self._proposer.tell(proposal, scored.value if scored else None)
        self._untold = []

    def _note_points(self, trials: list[Trial], counts: FloatArray, block_counts: FloatArray) -> None:
        """The counts are (count, trial, keep setting, sequence or block of time, threshold)."""
        counts = _by_point(counts)
        block_counts = _by_point(block_counts)
        chunk = Chunk(
            trials=[trial.params for trial in trials],
            points=self._point_numbers([trial.proposal for trial in trials]),
            counts=counts,
            block_counts=block_counts,
            values=[self._values(objective, counts, block_counts) for objective in self._objectives],
        )
        self._score_trials(trials, chunk.values[0])
        for number in range(len(self._objectives)):
            self._update_leader(number, chunk)
        if self._on_chunk:
            self._on_chunk(chunk)

    def _values(self, objective: Objective, counts: FloatArray, block_counts: FloatArray) -> FloatArray:
        """(point,) the objective on the study's sequences, or on the blocks of time that it may see."""
        study = self._study
        if not study.hidden_blocks:
            return objective.of(counts, objective.includes(study.workload.names))
        objective, included, _ = study.splits.scope(objective, study.workload.names)
        included[list(study.hidden_blocks)] = False
        return objective.of(block_counts, included)

    def _point_numbers(self, proposals: list[Proposal]) -> AnyArray:
        """A grid's points are numbered in grid order, and a sampler's in the order of their trials."""
        if self._study.sampler.is_grid:
            trial_offsets = self._space.grid_offsets([proposal.values for proposal in proposals])
        else:
            trial_offsets = self.points_per_trial * np.array([proposal.number for proposal in proposals])
        return np.add.outer(trial_offsets, self._keep_offsets).ravel()

    @cached_property
    def _keep_offsets(self) -> AnyArray:
        if self._study.sampler.is_grid:
            return self._space.grid_offsets(self._space.keep_points)
        return np.arange(self.points_per_trial)

    def _score_trials(self, trials: list[Trial], values: FloatArray) -> None:
        """A trial is worth what its best keep setting is."""
        by_trial = values.reshape(len(trials), self.points_per_trial)
        best_keep = (self._objectives[0].sign * by_trial).argmax(axis=1)
        for trial, of_trial, keep in zip(trials, by_trial, best_keep, strict=True):
            values_at_best = trial.proposal.values | self._space.keep_points[keep]
            self.scored[trial.proposal.number] = ScoredTrial(values_at_best, float(of_trial[keep]))

    def _update_leader(self, objective_number: int, chunk: Chunk) -> None:
        sign = self._objectives[objective_number].sign
        values = chunk.values[objective_number]
        best = first_best(sign * values, chunk.points)
        value = float(values[best])
        point = int(chunk.points[best])
        leader = self.leaders[objective_number]
        if leader is None or (sign * value, -point) > (sign * leader.value, -leader.point):
            trial, keep = divmod(best, self.points_per_trial)
            params = chunk.trials[trial].model_copy(update=self._space.keep_points[keep])
            self.leaders[objective_number] = Leader(value, point, params)


def _by_point(counts: FloatArray) -> FloatArray:
    """With the axes of trials and keep settings as one."""
    depth, trials, keep_settings = counts.shape[:3]
    return counts.reshape(depth, trials * keep_settings, *counts.shape[SEQUENCE_AXIS:])
