"""Ranks the stored counts by an objective, on all sequences and with each fold left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.metrics.formulas import sum_over_sequences
from tracktune.results.tables import BASELINE
from tracktune.spec.objective import Objective
from tracktune.spec.schema import LEAVE_ONE_OUT

RESAMPLES = 2000
CONFIDENCE = 95


@dataclass
class Choice:
    """The best point so far, with its (count, sequence, threshold)."""

    key: tuple[float, float] = (-math.inf, -math.inf)
    point: int = BASELINE
    counts: FloatArray | None = None

    def offer(self, scores: FloatArray, points: AnyArray, counts: FloatArray) -> None:
        # The defaults come after every point of the grid, so they win only by being better.
        order = np.where(points == BASELINE, np.iinfo(np.int64).max, points)
        at = first_best(scores, order)
        if (key := (float(scores[at]), -float(order[at]))) > self.key:
            self.key, self.point, self.counts = key, int(points[at]), counts[:, at].copy()


@dataclass
class Ranking:
    objective: Objective
    included: BoolArray
    folds: list[list[int]]
    """Of the included sequences, by their place among those."""
    winner: Choice = field(default_factory=Choice)
    extras: dict[int, FloatArray] = field(default_factory=dict)
    """The counts of the defaults and the references."""

    def __post_init__(self) -> None:
        self._without = [Choice() for _ in self.folds] if len(self.folds) > 1 else []
        self._points: list[AnyArray] = [np.empty(0, np.int64)]
        self._values: list[FloatArray] = [np.empty(0)]

    def read(self, blocks: Iterable[tuple[AnyArray, FloatArray]]) -> "Ranking":
        for points, counts in blocks:
            self.extras |= {int(points[at]): counts[:, at].copy() for at in np.flatnonzero(points < 0)}
            if (points < BASELINE).any():
                points, counts = points[points >= BASELINE], counts[:, points >= BASELINE]
            if len(points):
                self._offer(points, counts)
        return self

    def _offer(self, points: AnyArray, counts: FloatArray) -> None:
        objective = self.objective
        parts = objective.parts(counts, self.included)
        values = objective.value(sum_over_sequences(parts))
        self._points.append(points[points >= 0])
        self._values.append(values[points >= 0])
        self.winner.offer(objective.sign * values, points, counts)
        if not self._without:
            return
        # What comes before a fold plus what comes after it. Subtracting from the total would leave rounding
        # errors that depend on the fold, and these would break ties.
        shares = [
            parts[:, :, fold[0]] if len(fold) == 1 else sum_over_sequences(parts[:, :, fold]) for fold in self.folds
        ]
        after = [np.zeros_like(shares[0])]
        for share in shares[:0:-1]:
            after.append(after[-1] + share)
        before = np.zeros_like(shares[0])
        for choice, share in zip(self._without, shares, strict=True):
            choice.offer(objective.sign * objective.value(before + after.pop()), points, counts)
            before += share

    def values(self) -> FloatArray:
        """Of every point, in the order of the table."""
        return np.concatenate(self._values)[np.argsort(np.concatenate(self._points))]

    def held_out_counts(self) -> FloatArray | None:
        """Each sequence's counts under the point that was chosen without its fold."""
        if not self._without or self.winner.counts is None:
            return None
        counts, places = np.zeros_like(self.winner.counts), np.flatnonzero(self.included)
        for choice, fold in zip(self._without, self.folds, strict=True):
            assert choice.counts is not None
            counts[:, places[fold]] = choice.counts[:, places[fold]]
        return counts


def gain_interval(
    objective: Objective, included: BoolArray, ours: FloatArray, theirs: FloatArray
) -> tuple[float, float] | None:
    """A paired bootstrap over sequences of how much better our counts are than theirs."""
    sequences = int(included.sum())
    if sequences < 2:
        return None
    weights = np.random.default_rng(0).multinomial(sequences, np.full(sequences, 1 / sequences), RESAMPLES)
    first, second = (
        objective.value(np.einsum("rs,cst->crt", weights, objective.parts(each, included))) for each in (ours, theirs)
    )
    low, high = np.percentile(objective.sign * (first - second), [(100 - CONFIDENCE) / 2, (100 + CONFIDENCE) / 2])
    return float(low), float(high)


def pareto_front(scores: FloatArray, limit: int) -> list[int]:
    """Up to `limit` rows of (points, objectives) that no other row beats on one objective and equals on the rest."""
    left, front = np.arange(len(scores)), list[int]()
    spread = np.maximum(np.ptp(scores, axis=0), 1e-12)
    # The best row under any positive weights is on the front, and rules out all that it dominates.
    weights = np.random.default_rng(0).dirichlet(np.ones(scores.shape[1]), limit) / spread
    while len(left) and len(front) < limit:
        front.append(int(left[(scores[left] @ weights[len(front)]).argmax()]))
        left = left[(scores[left] > scores[front[-1]]).any(axis=1)]
    return sorted(front, key=lambda row: -scores[row, 0])


def fold_members(sequences: int, folds: int | str | None) -> list[list[int]]:
    count = sequences if folds in (None, LEAVE_ONE_OUT) else min(int(str(folds)), sequences)
    return [list(range(fold, sequences, count)) for fold in range(count)]


def first_best(scores: FloatArray, points: AnyArray) -> int:
    """The place of the highest score; among equals, that of the lowest point."""
    tied = np.flatnonzero(scores == scores.max())
    return int(tied[points[tied].argmin()])
