"""Runs one study, with its nested searches, and sums it up."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.sequence import Sequence
from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import compute_metrics, sum_over_sequences
from tracktune.results.ranking import fold_members, pareto_front
from tracktune.results.record import CurvePoint, Failure, ReferenceResult, StudyRecord, Winner
from tracktune.results.search_result import STUDY
from tracktune.results.tables import BASELINE, objective_column, params_of
from tracktune.results.winners import Rescore, WinnerFinder
from tracktune.search.plan import Plan, Study, distinct_scores
from tracktune.search.sampler import save_study
from tracktune.search.study_writer import StudyWriter
from tracktune.search.trial_loop import TrialLoop
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Params, Values

KEPT_FAILURES = 100
CURVE_POINTS = 12
HISTOGRAM_BINS = 40
PARETO_POINTS = 200
SCORE_PARAMETERS = ("sigma_l", "sigma_h", "th_l", "th_h", "th_init", "th_tracklet")


def data_fingerprint(sequences: list[Sequence]) -> str:
    return digest([sequence.fingerprint for sequence in sequences])


def frames_fingerprint(sequences: list[Sequence]) -> str:
    return digest([sequence.pixels().digest for sequence in sequences])


def rescorer(scheduler: Scheduler, workload: Workload) -> Rescore:
    kind = workload.tracker.load().Params
    return lambda settings: scheduler.score(workload, [kind.model_validate(values) for values in settings])


class StudyRun:
    def __init__(self, study: Study, plan: Plan, folder: Path, number: int) -> None:
        self.study, self._plan, self._folder, self._counts_file = study, plan, folder, f"counts-{number}.parquet"
        self.writer = StudyWriter(study, plan.objectives, folder / self._counts_file)
        self.campaign = TrialLoop(study, plan.objectives, self.writer.add)
        included = np.flatnonzero(plan.objectives[0].includes(study.workload.names))
        self._nested: list[tuple[list[int], TrialLoop]] = []
        if plan.spec.folds and study.sampler.name != "grid" and len(included) > 1:
            for fold in fold_members(len(study.workload.sequences), plan.spec.folds):
                inner = study.without(fold)
                if all(objective.includes(inner.workload.names).any() for objective in plan.objectives):
                    self._nested.append((fold, TrialLoop(inner, plan.objectives)))
        self._all_folds_ran = len(self._nested) == len(fold_members(len(study.workload.sequences), plan.spec.folds))

    @property
    def campaigns(self) -> list[TrialLoop]:
        return [self.campaign, *(campaign for _, campaign in self._nested)]

    def conclude(self, scheduler: Scheduler) -> tuple[StudyRecord, list[Winner], pyarrow.Table]:
        study, plan, campaign = self.study, self._plan, self.campaign
        extras = scheduler.score(study.workload, [study.space.baseline(), *(each.params for each in study.references)])
        for number, counts in enumerate(extras):
            if counts is not None:
                self.writer.add_counts(np.array([BASELINE - number]), counts[:, None])
        self.writer.close()
        table = self.writer.table()
        record = self._record(len(table))
        validate = rescorer(scheduler, study.workload.on(study.validation)) if study.validation else None
        finder = WinnerFinder(
            record, plan.rules, self._folder, table, plan.spec.folds, rescorer(scheduler, study.workload), validate
        )
        if len(table):
            self._add_leaders(finder)  # first, since the winner is among them and is then not linked again
        found = (
            finder.winner(each, self._nested_counts(scheduler, at, extras[0]))
            for at, each in enumerate(plan.objectives)
        )
        winners = [winner for winner in found if winner]
        if len(table):
            record.pareto = _pareto(record, table, plan.objectives) if len(plan.objectives) > 1 else []
            record.curve = self._curve(scheduler, study.space.kind.model_validate(winners[0].config["params"]))
        trials = [campaign.scored[number] for number in sorted(campaign.scored)]
        save_study(self._folder / STUDY, record.title, study.space, plan.objectives[0].sign, trials)
        return record, winners, table

    def _record(self, points: int) -> StudyRecord:
        study, failures = self.study, self.campaign.failures
        scores = np.concatenate([sequence.detections.score for sequence in study.workload.sequences])
        heights, edges = np.histogram(scores, HISTOGRAM_BINS)
        return StudyRecord(
            label=study.label,
            detector=study.detector,
            tracker=study.workload.tracker.name,
            tracker_files=study.workload.tracker.files,
            code_version=study.workload.code_version,
            timeout=study.workload.timeout,
            sequences=study.workload.names,
            validation=[sequence.title for sequence in study.validation],
            fingerprint=data_fingerprint([*study.workload.sequences, *study.validation]),
            frames=frames_fingerprint([*study.workload.sequences, *study.validation]) if study.needs_frames else None,
            sampler=study.sampler.name,
            depth=study.depth,
            space=study.space.written(),
            defaults={name: field.default for name, field in study.space.kind.model_fields.items()},
            baseline=dict(study.space.baseline()),
            floors={name: _bounds(study.space.kind, name, scores) for name in study.space.ranges},
            references=[
                ReferenceResult(params=dict(each.params), published=each.published) for each in study.references
            ],
            counts_file=self._counts_file,
            points=points,
            failed=len(failures) * study.space.points_per_trial,
            failures=[
                Failure(params=failures[at][0], cause=failures[at][1]) for at in sorted(failures)[:KEPT_FAILURES]
            ],
            score_histogram=(heights.tolist(), edges.tolist()),
        )

    def _nested_counts(self, scheduler: Scheduler, number: int, defaults: FloatArray | None) -> FloatArray | None:
        """Each sequence's counts under the winner of the search that ran without its fold."""
        if not self._nested or not self._all_folds_ran:
            return None
        objective, workload = self._plan.objectives[number], self.study.workload
        counts = np.zeros((Depth.HOTA, len(workload.sequences), max(1, len(self._plan.rules.thresholds))))
        for fold, campaign in self._nested:
            leader, params = campaign.leaders[number], self.study.space.baseline()
            others = objective.includes(workload.names) & ~np.isin(np.arange(len(workload.sequences)), fold)
            if leader and (defaults is None or objective.sign * (leader.value - objective.of(defaults, others)) >= 0):
                params = leader.params
            (found,) = scheduler.score(workload.on([workload.sequences[at] for at in fold]), [params])
            if found is None:
                return None
            counts[:, fold] = found
        return counts

    def _add_leaders(self, finder: WinnerFinder) -> None:
        objective, table, record = self._plan.objectives[0], finder.table, finder.study
        order = np.argsort(-objective.sign * table[objective_column(objective)].to_numpy(), kind="stable")
        points = table["point"].to_numpy()[order[: self._plan.spec.log_top]]
        settings = [params_of(table, point, record) for point in points.tolist()]
        assert finder.rescore is not None
        for params, counts in zip(settings, finder.rescore(settings), strict=True):
            if counts is not None:
                record.leaders.append(finder.describe(params, counts, objective).model_copy(update={"sequences": {}}))

    def _curve(self, scheduler: Scheduler, winner: Params) -> list[CurvePoint]:
        """The paper's Figure 2: the winner's results as sigma_l alone changes."""
        workload, rules = self.study.workload, self._plan.rules
        if rules.thresholds:
            (counts,) = scheduler.score(workload, [winner])
            found = [None if counts is None else counts[:, :, at : at + 1] for at in range(len(rules.thresholds))]
            values = list(rules.thresholds)
        else:
            values = self._curve_values(winner)
            found = scheduler.score(
                workload, [winner.model_copy(update={"sigma_l": value}) for value in values], Depth.CLEAR
            )
        return [
            CurvePoint(threshold=value, metrics=compute_metrics(sum_over_sequences(counts), rules))
            for value, counts in zip(values, found, strict=True)
            if counts is not None
        ]

    def _curve_values(self, winner: Params) -> list[float]:
        listed, tracker = self.study.space.trial_axes.get("sigma_l"), self.study.workload.tracker
        if isinstance(listed, tuple):
            values = np.sort([value for value in listed if value is not None])
        elif "sigma_l" in type(winner).model_fields and not tracker.is_plugin and not tracker.load().links_together:
            values = distinct_scores(self.study.workload.sequences)
        else:
            return []  # other values would read frames or run a user's code, only for a chart
        count = min(CURVE_POINTS, len(values), self.campaign.trials)  # a chart may not cost more than its search
        chosen = np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))
        return [float(value) for value in values[chosen]]


def _bounds(kind: type[Params], name: str, scores: FloatArray) -> tuple[float | None, float | None]:
    if name in SCORE_PARAMETERS and len(scores):
        return float(scores.min()), float(scores.max())
    limits = {
        key: getattr(item, key)
        for item in kind.model_fields[name].metadata
        for key in ("ge", "le")
        if hasattr(item, key)
    }
    return limits.get("ge"), limits.get("le")


def _pareto(record: StudyRecord, table: pyarrow.Table, objectives: tuple[Objective, ...]) -> list[dict[str, Any]]:
    values = np.column_stack([table[objective_column(objective)].to_numpy() for objective in objectives])
    points, titles = table["point"].to_numpy(), [objective.title for objective in objectives]

    def entry(row: int) -> dict[str, Values]:
        params = record.written(params_of(table, int(points[row]), record))
        return {"params": params, "values": dict(zip(titles, values[row].tolist(), strict=True))}

    return [entry(row) for row in pareto_front(values * [objective.sign for objective in objectives], PARETO_POINTS)]
