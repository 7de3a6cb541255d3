"""A sampler's true held-out score: one more search for each fold, which never sees that fold."""

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.execution.scheduler import Scheduler
from tracktune.metrics.counts import Depth
from tracktune.search.plan import Plan
from tracktune.search.study import Study
from tracktune.search.trial_loop import TrialLoop
from tracktune.trackers.params import Params


class NestedSearches:
    """A grid needs none, since its points do not depend on the scores. Nor does a spec without `folds`."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self._study = study
        self._scopes = [study.splits.scope(objective, study.workload.names) for objective in plan.objectives]
        self._folds: list[list[int]] = []
        if plan.spec.folds and not study.sampler.is_grid and len(study.splits.folds) > 1:
            counted = np.any([scope.included for scope in self._scopes], axis=0)
            self._folds = [list(fold) for fold in study.splits.folds if counted[list(fold)].any()]
        self.loops = [TrialLoop(study.without(fold), plan.objectives) for fold in self._folds]
        """One for each fold that some objective counts, or none at all."""

    def held_out_counts(
        self, scheduler: Scheduler, objective_number: int, default_counts: FloatArray | None
    ) -> FloatArray | None:
        """Each part's counts under the winner of the search without its fold.

        These and `default_counts` are (count, part, threshold). None if there are no searches, or a winner fails.
        """
        if not self.loops:
            return None
        parts = len(self._scopes[objective_number].included)
        counts = np.zeros((Depth.HOTA, parts, self._study.workload.rules.threshold_count))
        for fold, loop in zip(self._folds, self.loops, strict=True):
            winner = self._winner(loop, fold, objective_number, default_counts)
            of_fold = self._score(scheduler, winner, fold)
            if of_fold is None:
                return None
            counts[:, fold] = of_fold
        return counts

    def _score(self, scheduler: Scheduler, params: Params, fold: list[int]) -> FloatArray | None:
        workload = self._study.workload
        if workload.blocks:
            (counts,) = scheduler.score_settings(workload, [params]).block_counts
            return None if counts is None else counts[:, fold]
        (counts,) = scheduler.score(workload.on([workload.sequences[number] for number in fold]), [params])
        return counts

    def _winner(
        self, loop: TrialLoop, fold: list[int], objective_number: int, default_counts: FloatArray | None
    ) -> Params:
        """The loop's leader, unless the defaults beat it on the same parts."""
        objective, included, _ = self._scopes[objective_number]
        leader = loop.leaders[objective_number]
        if leader is None:
            return self._study.baseline
        if default_counts is None:
            return leader.params
        seen = included.copy()
        seen[fold] = False
        default_value = objective.of(default_counts, seen)
        return leader.params if objective.sign * (leader.value - default_value) >= 0 else self._study.baseline
