"""Finds a study's winner for an objective from its stored counts, and says how far it can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow

from tracktune.core.arrays import BoolArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.rules import Rules
from tracktune.core.sequence import without_detector_folder
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import compute_metrics, sum_over_sequences
from tracktune.results.ranking import Ranking, fold_members, gain_interval
from tracktune.results.record import HeldOutKind, ReferenceResult, Setting, StudyRecord, Validation, Winner
from tracktune.results.tables import BASELINE, params_of, read_counts
from tracktune.results.warnings import edge_warnings, range_warnings, transfer_warnings
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Values

Rescore = Callable[[list[Values]], list[FloatArray | None]]
"""Every count of these settings, as (count, sequence, threshold)."""


@dataclass(frozen=True)
class WinnerFinder:
    study: StudyRecord
    rules: Rules
    folder: Path
    table: pyarrow.Table
    folds: int | str | None
    rescore: Rescore | None = None
    """None without the data; metrics that were not stored are then null."""
    validate: Rescore | None = None

    def winner(self, objective: Objective, nested: FloatArray | None = None) -> Winner | None:
        """`nested` holds each sequence's counts under the winner of a search that never saw it."""
        study, included = self.study, objective.includes(self.study.sequences)
        ranking = self._rank(objective, included)
        if ranking is None or (counts := ranking.winner.counts) is None:
            return None
        point, defaults = ranking.winner.point, ranking.extras.get(BASELINE)
        params = study.baseline if point == BASELINE else params_of(self.table, point, study)
        held_out = ranking.held_out_counts() if nested is None else nested
        kind: HeldOutKind = "nested" if nested is not None else "exact" if study.sampler == "grid" else "optimistic"
        best, baseline = self.setting(params, counts, objective), self.setting(study.baseline, defaults, objective)
        assert best.value is not None
        gain, interval = _gain(objective, included, counts, defaults)
        held_out_gain, held_out_interval = _gain(objective, included, held_out, defaults)
        scores = objective.sign * ranking.values()
        winner = Winner(
            label=study.label,
            detector=study.detector,
            objective=objective.title,
            metric=objective.metric,
            value=best.value,
            config={"tracker": study.tracker, "params": best.params},
            metrics=best.metrics,
            sequences=best.sequences,
            is_default=params == study.baseline,
            baseline=baseline,
            gain=gain,
            gain_interval=interval,
            held_out=None if held_out is None else float(objective.of(held_out, included)),
            held_out_kind=None if held_out is None else kind,
            held_out_gain=held_out_gain,
            held_out_interval=held_out_interval,
            validation=self._validation(params, objective),
            references=self._references(ranking, scores),
        )
        edges = () if point == BASELINE else edge_warnings(study, self.table, scores == scores.max())
        winner.warnings = [*transfer_warnings(winner), *edges, *self._range_warnings]
        return winner

    def _rank(self, objective: Objective, included: BoolArray) -> Ranking | None:
        study, path = self.study, self.folder / self.study.counts_file
        if objective.depth > study.depth:
            raise InputError(
                f"{objective.metric} was not counted at every point of this search. "
                f"Add `metrics: [{objective.depth.name.lower()}]` to the spec and run it again."
            )
        if not included.any():
            raise InputError(f"The objective {objective.title} excludes every sequence.")
        if not path.exists():
            return None
        depth = objective.depth if self.rescore else Depth(study.depth)
        blocks = read_counts(path, len(study.sequences), max(1, len(self.rules.thresholds)), depth)
        return Ranking(objective, included, fold_members(int(included.sum()), self.folds)).read(blocks)

    def setting(self, params: Values, counts: FloatArray | None, objective: Objective) -> Setting:
        """With every metric, if the data is at hand."""
        written = self.study.written(params)
        if counts is None:
            return Setting(params=written)
        complete = self.rescore([params])[0] if self.rescore else None
        return self.describe(params, counts if complete is None else complete, objective)

    def describe(self, params: Values, counts: FloatArray, objective: Objective) -> Setting:
        return Setting(
            params=self.study.written(params),
            value=float(objective.of(counts, objective.includes(self.study.sequences))),
            metrics=compute_metrics(sum_over_sequences(counts), self.rules),
            sequences={
                without_detector_folder(title): compute_metrics(counts[:, at], self.rules)
                for at, (_, title) in enumerate(self.study.sequences)
            },
        )

    def _references(self, ranking: Ranking, scores: FloatArray) -> list[ReferenceResult]:
        objective, found = ranking.objective, []
        for number, reference in enumerate(self.study.references):
            if reference.published.objective in (None, objective.title):
                setting = self.setting(reference.params, ranking.extras.get(BASELINE - 1 - number), objective)
                rank = None if setting.value is None else 1 + int((scores > objective.sign * setting.value).sum())
                found.append(ReferenceResult(**dict(setting), published=reference.published, rank=rank))
        return found

    def _validation(self, params: Values, objective: Objective) -> Validation | None:
        if not self.study.validation or self.validate is None:
            return None
        everything = np.ones(len(self.study.validation), np.bool_)
        value, baseline = (
            None if counts is None else float(objective.of(counts, everything))
            for counts in self.validate([params, self.study.baseline])
        )
        return Validation(sequences=self.study.validation, value=value, baseline=baseline)

    @cached_property
    def _range_warnings(self) -> list[str]:
        return list(range_warnings(self.study, self.table))


def _gain(
    objective: Objective, included: BoolArray, ours: FloatArray | None, defaults: FloatArray | None
) -> tuple[float | None, tuple[float, float] | None]:
    if ours is None or defaults is None:
        return None, None
    gain = objective.sign * float(objective.of(ours, included) - objective.of(defaults, included))
    return gain + 0.0, gain_interval(objective, included, ours, defaults)
