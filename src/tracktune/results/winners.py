"""Finds a study's winner for an objective from its stored counts, and says how far it can be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow

from tracktune.core.arrays import FloatArray
from tracktune.core.errors import InputError
from tracktune.core.rules import Rules
from tracktune.core.sequence import without_detector_folder
from tracktune.metrics.counts import FP, TP, Depth
from tracktune.metrics.formulas import compute_metrics, sum_over_sequences
from tracktune.pipeline.config import written_config
from tracktune.results.counts_file import BASELINE, blocks_file_name, read_counts, reference_point
from tracktune.results.ranking import Ranking, gain_interval
from tracktune.results.record import HeldOutKind, ReferenceResult, Setting, StudyRecord, Validation, Winner
from tracktune.results.tables import params_of
from tracktune.results.warnings import NO_OUTPUT, edge_warnings, range_warnings, transfer_warnings
from tracktune.spec.folds import TOO_SHORT, Scope, Splits, deal_sequences
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Values

Rescore = Callable[[list[Values]], list[FloatArray | None]]
"""Gives every count of each of these settings, as (count, sequence, threshold), or None where the tracker fails."""


class Gain(NamedTuple):
    """How much better a setting is than the defaults."""

    value: float | None = None
    interval: tuple[float, float] | None = None

    def moved_to(self, value: float | None) -> "Gain":
        """Another value, with this interval moved to lie round it."""
        if value is None or self.value is None or self.interval is None:
            return Gain(value)
        shift = value - self.value
        low, high = self.interval
        return Gain(value, interval=(low + shift, high + shift))


class _PartCounts(NamedTuple):
    """Counts on the parts that the folds are made of, each (count, part, threshold)."""

    winner: FloatArray
    defaults: FloatArray | None
    held_out: FloatArray | None


@dataclass(frozen=True, kw_only=True)
class WinnerFinder:
    """Ranks one study, just after its search or any time later."""

    study: StudyRecord
    rules: Rules
    folder: Path
    """Where the study's counts file is."""
    table: pyarrow.Table
    """The study's rows."""
    folds: int | str | None
    rescore: Rescore | None = None
    """Scores on the study's sequences. None without the data; metrics that were not stored are then None."""
    validate: Rescore | None = None
    """Scores on its validation sequences."""

    def winner(self, objective: Objective, nested: FloatArray | None = None) -> Winner | None:
        """The winner, or None if every trial failed and the defaults too.

        Args:
            objective: What to rank by.
            nested: The counts of each sequence or block of time under the winner of a search that never saw it.
        """
        study = self.study
        splits = study.splits or deal_sequences(study.sequences, self.folds, [objective])
        scope = splits.scope(objective, study.sequences)
        ranking = self._rank_sequences(objective, scope)
        if ranking.winner.counts is None:
            return None
        defaults_won = ranking.winner.point == BASELINE
        params = study.baseline if defaults_won else params_of(self.table, ranking.winner.point, study)
        best = self._setting(params, ranking.winner.counts, objective)
        assert best.value is not None
        default_counts = ranking.extras.get(BASELINE)
        parts = self._part_counts(scope, ranking)
        held_out = parts.held_out if nested is None else nested
        gain = _gain(scope, parts.winner, parts.defaults)
        held_out_gain = _gain(scope, held_out, parts.defaults)
        held_out_value = _value_on_parts(scope, held_out)
        if study.blocks and held_out_value is not None:
            held_out_value = self._held_out_on_whole_video(held_out_value, scope, parts, ranking)
            gain = gain.moved_to(self._gain_over(default_counts, best.value, objective))
            held_out_gain = held_out_gain.moved_to(self._gain_over(default_counts, held_out_value, objective))
        has_output = bool(ranking.winner.counts[[TP, FP]].any())
        if not has_output:
            # A MOTA of 0 beats any negative one, but nobody gains by a tracker that is switched off.
            gain = Gain()
            held_out_gain = Gain()
        scores = ranking.scores()
        winner = Winner(
            label=study.label,
            detector=study.detector,
            objective=objective.title,
            metric=objective.metric,
            value=best.value,
            config=written_config(study.tracker, best.params, online=study.online),
            metrics=best.metrics,
            sequences=best.sequences,
            is_default=params == study.baseline,
            baseline=self._setting(study.baseline, default_counts, objective),
            gain=gain.value,
            gain_interval=gain.interval,
            held_out=held_out_value,
            held_out_kind=None if held_out is None else self._held_out_kind(is_nested=nested is not None),
            held_out_gain=held_out_gain.value,
            held_out_interval=held_out_gain.interval,
            validation=self._validation(params, objective),
            references=self._references(ranking, scores),
        )
        if held_out is not None:
            winner.held_out_over = "blocks of time" if study.blocks else "sequences"
            winner.held_out_blocks = study.blocks
        folds = self._fold_warnings(winner, objective, splits)
        edges = () if defaults_won else edge_warnings(study, self.table, scores == scores.max())
        winner.warnings = [*folds, *transfer_warnings(winner), *edges, *self._range_warnings]
        if not has_output:
            winner.warnings.insert(0, NO_OUTPUT)
        return winner

    def describe(self, params: Values, counts: FloatArray, objective: Objective) -> Setting:
        """A setting with the metrics that its (count, sequence, threshold) give."""
        return Setting(
            params=self.study.written(params),
            value=self._value(objective, counts),
            metrics=compute_metrics(sum_over_sequences(counts), self.rules),
            sequences={
                without_detector_folder(title): compute_metrics(counts[:, sequence], self.rules)
                for sequence, (_, title) in enumerate(self.study.sequences)
            },
        )

    def _rank_sequences(self, objective: Objective, scope: Scope) -> Ranking:
        study = self.study
        if objective.depth > study.depth:
            raise InputError(
                f"{objective.metric} was not counted at every point of this search. "
                f"Add `metrics: [{objective.depth.name.lower()}]` to the spec and run it again."
            )
        included = objective.includes(study.sequences)
        if not included.any():
            raise InputError(f"The objective {objective.title} excludes every sequence.")
        ranking = Ranking(Scope(objective, included, folds=[]) if study.blocks else scope)
        path = self.folder / study.counts_file
        if path.exists():
            depth = objective.depth if self.rescore else Depth(study.depth)
            for points, counts in read_counts(path, len(study.sequences), self.rules.threshold_count, depth):
                ranking.add(points, counts)
        return ranking

    def _part_counts(self, scope: Scope, of_sequences: Ranking) -> _PartCounts:
        winner = of_sequences.winner
        if not self.study.blocks:
            assert winner.counts is not None
            return _PartCounts(winner.counts, of_sequences.extras.get(BASELINE), of_sequences.held_out_counts())
        ranking = Ranking(scope, watched=winner.point)
        path = self.folder / blocks_file_name(self.study.counts_file)
        depth = scope.objective.depth
        for points, counts in read_counts(path, len(self.study.blocks), self.rules.threshold_count, depth):
            ranking.add(points, counts)
        return _PartCounts(ranking.extras[winner.point], ranking.extras.get(BASELINE), ranking.held_out_counts())

    def _value(self, objective: Objective, counts: FloatArray) -> float:
        return float(objective.of(counts, objective.includes(self.study.sequences)))

    def _setting(self, params: Values, counts: FloatArray | None, objective: Objective) -> Setting:
        """With every metric, if the data is at hand."""
        if counts is None:
            return Setting(params=self.study.written(params))
        complete = self.rescore([params])[0] if self.rescore else None
        return self.describe(params, counts if complete is None else complete, objective)

    def _held_out_on_whole_video(self, on_blocks: float, scope: Scope, parts: _PartCounts, ranking: Ranking) -> float:
        """The defaults' score on the whole video plus the gain that held out on its blocks, at most the winner's.

        Identities need only last for a block, so a score on blocks is on another scale than one on the whole video.
        Only differences carry over. If the defaults failed, the difference is taken from the winner.
        """
        objective = scope.objective
        assert ranking.winner.counts is not None
        in_sample = self._value(objective, ranking.winner.counts)
        if parts.defaults is None:
            anchor = in_sample
            anchor_on_blocks = objective.of(parts.winner, scope.included)
        else:
            anchor = self._value(objective, ranking.extras[BASELINE])
            anchor_on_blocks = objective.of(parts.defaults, scope.included)
        estimate = anchor + (on_blocks - float(anchor_on_blocks))
        return min(estimate, in_sample, key=lambda value: objective.sign * value)

    def _gain_over(self, defaults: FloatArray | None, value: float, objective: Objective) -> float | None:
        if defaults is None:
            return None
        return objective.sign * (value - self._value(objective, defaults)) + 0.0  # the sum turns -0.0 into 0.0

    def _fold_warnings(self, winner: Winner, objective: Objective, splits: Splits) -> Iterator[str]:
        """Why there is no held-out score, and what became of the spec's `folds`."""
        study = self.study
        if winner.held_out is None:
            if len(study.sequences) > 1:
                cause = "the sequences that the objective counts are all in one fold"
            elif study.splits is None:
                cause = "this search counted no blocks of time in its only video. Run it again"
            else:
                cause = TOO_SHORT
            yield f"The result is in-sample only, with no held-out score: {cause}."
            return
        yield from splits.remarks(self.folds, objective, study.sequences)
        if self.folds and winner.held_out_kind == "optimistic":
            yield (
                "The held-out score is optimistic in spite of `folds`: nested searches serve only the spec's own "
                "objectives, and only if no fold's winner fails on that fold."
            )

    def _held_out_kind(self, is_nested: bool) -> HeldOutKind:
        if is_nested:
            return "nested"
        return "exact" if self.study.sampler == "grid" else "optimistic"

    def _references(self, ranking: Ranking, scores: FloatArray) -> list[ReferenceResult]:
        objective = ranking.objective
        references = []
        for number, reference in enumerate(self.study.references):
            if reference.published.objective in (None, objective.title):
                setting = self._setting(reference.params, ranking.extras.get(reference_point(number)), objective)
                rank = None if setting.value is None else 1 + int((scores > objective.sign * setting.value).sum())
                references.append(ReferenceResult(**dict(setting), published=reference.published, rank=rank))
        return references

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


def _value_on_parts(scope: Scope, counts: FloatArray | None) -> float | None:
    return None if counts is None else float(scope.objective.of(counts, scope.included))


def _gain(scope: Scope, ours: FloatArray | None, defaults: FloatArray | None) -> Gain:
    if ours is None or defaults is None:
        return Gain()
    objective, included, _ = scope
    gain = objective.sign * float(objective.of(ours, included) - objective.of(defaults, included))
    return Gain(gain + 0.0, gain_interval(objective, included, ours, defaults))  # the sum turns -0.0 into 0.0
