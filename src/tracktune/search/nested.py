"""A sampler's true held-out score: one more search for each fold, which never sees that fold."""

import itertools

import numpy as np

from tracktune.core.arrays import BoolArray, FloatArray
from tracktune.execution.scheduler import Scheduler
from tracktune.metrics.counts import Depth
from tracktune.search.plan import Plan
from tracktune.search.study import Study
from tracktune.search.trial_loop import TrialLoop
from tracktune.spec.folds import fold_members
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Params


class NestedSearches:
    """A grid needs none, since its points do not depend on the scores. Nor does a spec without `folds`."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self._study = study
        self._objectives = plan.objectives
        self._folds = fold_members(len(study.workload.sequences), plan.spec.folds)
        self.loops: list[TrialLoop] = []
        """One for each fold, or none at all."""
        if plan.spec.folds and not study.sampler.is_grid and self._every_fold_leaves_a_sequence():
            self.loops = [TrialLoop(study.without(fold), plan.objectives) for fold in self._folds]

    def held_out_counts(
        self, scheduler: Scheduler, objective_number: int, default_counts: FloatArray | None
    ) -> FloatArray | None:
        """Each sequence's counts under the winner of the search without its fold; None if there are no searches."""
        if not self.loops:
            return None
        workload = self._study.workload
        counts = np.zeros((Depth.HOTA, len(workload.sequences), workload.rules.threshold_count))
        for fold, loop in zip(self._folds, self.loops, strict=True):
            winner = self._winner(loop, fold, objective_number, default_counts)
            (of_fold,) = scheduler.score(workload.on([workload.sequences[number] for number in fold]), [winner])
            if of_fold is None:
                return None
            counts[:, fold] = of_fold
        return counts

    def _winner(
        self, loop: TrialLoop, fold: list[int], objective_number: int, default_counts: FloatArray | None
    ) -> Params:
        """The loop's leader, unless the defaults beat it on the same sequences."""
        objective = self._objectives[objective_number]
        leader = loop.leaders[objective_number]
        if leader is None:
            return self._study.baseline
        if default_counts is None:
            return leader.params
        default_value = objective.of(default_counts, self._included_without(objective, fold))
        return leader.params if objective.sign * (leader.value - default_value) >= 0 else self._study.baseline

    def _every_fold_leaves_a_sequence(self) -> bool:
        pairs = itertools.product(self._objectives, self._folds)
        return all(self._included_without(objective, fold).any() for objective, fold in pairs)

    def _included_without(self, objective: Objective, fold: list[int]) -> BoolArray:
        included = objective.includes(self._study.workload.names)
        included[fold] = False
        return included
