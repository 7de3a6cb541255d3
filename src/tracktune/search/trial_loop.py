"""One study in progress: asks for trials, and tells Optuna what came of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracktune.core import clock
from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.execution.batch import Batch
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.results.ranking import first_best
from tracktune.search.plan import Study
from tracktune.search.sampler import Proposal, Proposer
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Params, Stage, Values


@dataclass(frozen=True)
class Block:
    """Scored points: each of these trials with every keep setting."""

    trials: list[Params]
    points: AnyArray
    """(trials * keep settings,) their numbers, which give the order of the table."""
    counts: FloatArray
    """(count, point, sequence, threshold)"""
    values: list[FloatArray]
    """For each objective, (point,)."""


@dataclass(frozen=True)
class Leader:
    value: float
    point: int
    params: Params


class TrialLoop:
    def __init__(
        self, study: Study, objectives: tuple[Objective, ...], on_block: Callable[[Block], None] | None = None
    ) -> None:
        self.study, self.workload, self.depth, self.space = study, study.workload, study.depth, study.space
        self.objectives, self._on_block = objectives, on_block
        self.leaders: list[Leader | None] = [None] * len(objectives)
        self.failures: dict[int, tuple[Values, str]] = {}
        self.scored: dict[int, tuple[Values, float]] = {}
        """By trial: its values with the best keep setting, and that point's value."""
        self._is_grid = study.sampler.name == "grid"
        self._proposer = Proposer(self.space, study.sampler, objectives[0].sign)
        self._included = [objective.includes(self.workload.names) for objective in objectives]
        self._keep_offsets = (
            self.space.grid_offsets(self.space.keep_points) if self._is_grid else np.arange(self.points_per_trial)
        )
        self._sampled_keep = [name for name in self.space.kind.names(Stage.KEEP) if name in self.space.trial_axes]
        self._keep: KeepSettings | None = None
        self._open: dict[Batch, list[Proposal]] = {}
        self._untold: list[Proposal] = []
        self._deadline = clock.now() + (study.sampler.seconds or math.inf)

    @property
    def points_per_trial(self) -> int:
        return self.space.points_per_trial

    @property
    def trials(self) -> int:
        return self._proposer.total

    @property
    def trials_done(self) -> int:
        return len(self.scored) + len(self.failures)

    @property
    def trials_left(self) -> float:
        out_of_time = self._proposer.asked and clock.now() > self._deadline
        return 0 if out_of_time else self.trials - self._proposer.asked

    def next_batches(self, size: int) -> list[Batch]:
        if not self._is_grid:
            # Rounds of a fixed size, told in order: a seed then means the same on any number of workers.
            size = 0 if self._open else self.study.sampler.batch
        groups: dict[tuple[object, ...], list[tuple[Proposal, Params]]] = {}
        while size and self.trials_left and not groups:
            for proposal in [self._proposer.ask() for _ in range(min(size, int(self.trials_left)))]:
                self._untold.append(proposal)
                try:
                    params = self.space.kind.checked(self.space.pinned | proposal.values, "", self.study.label)
                except InputError as error:  # a plug-in may forbid combinations
                    self.failures[proposal.number] = (proposal.values, str(error))
                    continue
                groups.setdefault(tuple(proposal.values[name] for name in self._sampled_keep), []).append(
                    (proposal, params)
                )
        return [self._open_batch(members) for members in groups.values()]

    def _open_batch(self, members: list[tuple[Proposal, Params]]) -> Batch:
        if self._keep is None or self._sampled_keep:
            self._keep = self.space.keep_settings(members[0][1])
        batch = Batch(self.workload, [params for _, params in members], self._keep, self.depth)
        self._open[batch] = [proposal for proposal, _ in members]
        return batch

    def absorb(self, batch: Batch) -> None:
        proposals = self._open.pop(batch)
        for trial, cause in batch.failures.items():
            self.failures[proposals[trial].number] = (proposals[trial].values, cause)
        sound = [trial for trial in range(len(proposals)) if trial not in batch.failures]
        if sound:
            counts = batch.counts()[:, sound] if batch.failures else batch.counts()
            self._record([proposals[trial] for trial in sound], [batch.trials[trial] for trial in sound], counts)
        if not self._open:
            for proposal in self._untold:
                self._proposer.tell(
                    proposal, self.scored[proposal.number][1] if proposal.number in self.scored else None
                )
            self._untold = []

    def _record(self, proposals: list[Proposal], trials: list[Params], counts: FloatArray) -> None:
        per_trial = self.points_per_trial
        counts = counts.reshape(len(counts), -1, *counts.shape[-2:])
        if self._is_grid:
            offsets = self.space.grid_offsets([proposal.values for proposal in proposals])
        else:
            offsets = per_trial * np.array([proposal.number for proposal in proposals])
        points = (offsets[:, None] + self._keep_offsets).ravel()
        values = [
            objective.of(counts, included) for objective, included in zip(self.objectives, self._included, strict=True)
        ]

        steering = values[0].reshape(-1, per_trial)
        for proposal, row, best in zip(
            proposals, steering, (self.objectives[0].sign * steering).argmax(axis=1), strict=True
        ):
            self.scored[proposal.number] = (proposal.values | self.space.keep_points[best], float(row[best]))
        for number, (objective, leader) in enumerate(zip(self.objectives, self.leaders, strict=True)):
            at = first_best(objective.sign * values[number], points)
            value, point = float(values[number][at]), int(points[at])
            if leader is None or (objective.sign * value, -point) > (objective.sign * leader.value, -leader.point):
                params = trials[at // per_trial].model_copy(update=self.space.keep_points[at % per_trial])
                self.leaders[number] = Leader(value, point, params)
        if self._on_block:
            self._on_block(Block(trials, points, counts, values))
