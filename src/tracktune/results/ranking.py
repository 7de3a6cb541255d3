"""Ranks the stored counts by an objective, on all parts of the data and with each fold left out.

A *score* is an objective's value times its sign, so that higher is always better. The *parts* are sequences or blocks
of time; either lie along the sequence axis.
"""

import math
from collections.abc import Iterator

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.metrics.formulas import sum_over_sequences
from tracktune.results.counts_file import BASELINE
from tracktune.spec.folds import Scope
from tracktune.spec.objective import Objective

RESAMPLES = 2000
CONFIDENCE = 95
AFTER_EVERY_POINT = np.iinfo(np.int64).max


def first_best(scores: FloatArray, points: AnyArray) -> int:
    """The place of the highest score; among equals, that of the lowest point."""
    tied = np.flatnonzero(scores == scores.max())
    return int(tied[points[tied].argmin()])


class BestPoint:
    """The best of the points that it has seen."""

    def __init__(self) -> None:
        self.point = BASELINE
        self.counts: FloatArray | None = None
        """(count, sequence, threshold); None until it has seen a point."""
        self._merit = (-math.inf, -math.inf)

    def consider(self, scores: FloatArray, points: AnyArray, counts: FloatArray) -> None:
        """See some points, with their (count, point, sequence, threshold)."""
        # The defaults come last, so they win only by being better.
        order = np.where(points == BASELINE, AFTER_EVERY_POINT, points)
        best = first_best(scores, order)
        merit = (float(scores[best]), -float(order[best]))
        if merit > self._merit:
            self._merit = merit
            self.point = int(points[best])
            self.counts = counts[:, best].copy()


class Ranking:
    """One pass over a study's counts, which finds the winner, and the winner without each fold."""

    def __init__(self, scope: Scope, watched: int = BASELINE) -> None:
        """The counts of the point `watched` are kept in `extras`."""
        self.objective = scope.objective
        self.winner = BestPoint()
        self.extras: dict[int, FloatArray] = {}
        """The counts of the defaults, the references and the watched point, by their point numbers."""
        self._watched = watched
        self._included = scope.included
        place_among_included = np.cumsum(scope.included) - 1
        self._folds = [place_among_included[fold].tolist() for fold in scope.folds]
        self._winner_without = [BestPoint() for _ in scope.folds] if len(scope.folds) > 1 else []
        self._points: list[AnyArray] = [np.empty(0, np.int64)]
        self._values: list[FloatArray] = [np.empty(0)]

    def add(self, points: AnyArray, counts: FloatArray) -> None:
        """See some rows of a counts file. The defaults compete with the points; references do not."""
        for extra in np.flatnonzero((points < 0) | (points == self._watched)):
            self.extras[int(points[extra])] = counts[:, extra].copy()
        competes = points >= BASELINE
        if competes.all():
            self._rank(points, counts)
        elif competes.any():
            self._rank(points[competes], counts[:, competes])

    def _rank(self, points: AnyArray, counts: FloatArray) -> None:
        objective = self.objective
        shares = objective.shares(counts, self._included)
        values = objective.value(sum_over_sequences(shares))
        self._points.append(points[points >= 0])
        self._values.append(values[points >= 0])
        self.winner.consider(objective.sign * values, points, counts)
        for winner, total in zip(self._winner_without, self._totals_without_each_fold(shares), strict=False):
            winner.consider(objective.sign * objective.value(total), points, counts)

    def _totals_without_each_fold(self, shares: FloatArray) -> Iterator[FloatArray]:
        """What comes before a fold plus what comes after it.

        Subtracting the fold from the total would leave rounding errors that depend on it, and these would break ties.
        """
        of_folds = [_sum_of(shares, fold) for fold in self._folds]
        sums_after = [np.zeros_like(of_folds[0])]
        for of_fold in reversed(of_folds[1:]):
            sums_after.append(sums_after[-1] + of_fold)
        sum_before = np.zeros_like(of_folds[0])
        for of_fold in of_folds:
            yield sum_before + sums_after.pop()
            sum_before += of_fold

    def scores(self) -> FloatArray:
        """Of every point, in the order of the table."""
        return self.objective.sign * np.concatenate(self._values)[np.argsort(np.concatenate(self._points))]

    def held_out_counts(self) -> FloatArray | None:
        """Each part's counts under the point that was chosen without its fold; None with only one fold."""
        if not self._winner_without or self.winner.counts is None:
            return None
        counts = np.zeros_like(self.winner.counts)
        for winner, fold in zip(self._winner_without, self._folds, strict=True):
            assert winner.counts is not None
            sequences = np.flatnonzero(self._included)[fold]
            counts[:, sequences] = winner.counts[:, sequences]
        return counts


def _sum_of(shares: FloatArray, sequences: list[int]) -> FloatArray:
    if len(sequences) == 1:
        return shares[..., sequences[0], :]  # a view, where a sum would copy
    return sum_over_sequences(shares[..., sequences, :])


def gain_interval(
    objective: Objective, included: BoolArray, ours: FloatArray, theirs: FloatArray
) -> tuple[float, float] | None:
    """A paired bootstrap over parts of how much better our (count, part, threshold) are than theirs."""
    sequences = int(included.sum())
    if sequences < 2:
        return None
    draws = np.random.default_rng(0).multinomial(sequences, np.full(sequences, 1 / sequences), RESAMPLES)

    def resampled(counts: FloatArray) -> FloatArray:
        # r: resample, s: sequence, c: count, t: threshold
        return objective.value(np.einsum("rs,cst->crt", draws, objective.shares(counts, included)))

    gains = objective.sign * (resampled(ours) - resampled(theirs))
    low, high = np.percentile(gains, [(100 - CONFIDENCE) / 2, (100 + CONFIDENCE) / 2])
    return float(low), float(high)


def pareto_front(scores: FloatArray, limit: int) -> list[int]:
    """Up to `limit` rows of (point, objective) that no other row beats on one objective and equals on the rest.

    The best row under any positive weights is on the front. So each round takes the best remaining row under
    random weights, and rules out all that it dominates.
    """
    spread = np.maximum(np.ptp(scores, axis=0), 1e-12)
    remaining = np.arange(len(scores))
    front = []
    for weights in np.random.default_rng(0).dirichlet(np.ones(scores.shape[1]), limit) / spread:
        if not len(remaining):
            break
        best = int(remaining[(scores[remaining] @ weights).argmax()])
        front.append(best)
        remaining = remaining[(scores[remaining] > scores[best]).any(axis=1)]
    return sorted(front, key=lambda row: -scores[row, 0])
