"""Runs one study, with its nested searches, and sums it up."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.sequence import Sequence
from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.results.counts_file import BASELINE, CountsWriter, blocks_file_name, reference_point
from tracktune.results.ranking import pareto_front
from tracktune.results.record import ReferenceResult, Setting, StudyRecord, Winner
from tracktune.results.search_result import STUDY
from tracktune.results.tables import objective_column, params_of
from tracktune.results.winners import Rescore, WinnerFinder
from tracktune.search.curve import score_floor_curve
from tracktune.search.nested import NestedSearches
from tracktune.search.plan import Plan
from tracktune.search.sampler.journal import save_study
from tracktune.search.study import Study, data_fingerprint, frames_fingerprint
from tracktune.search.table_builder import TableBuilder
from tracktune.search.trial_loop import Chunk, TrialLoop
from tracktune.search.winner_classes import winner_classes
from tracktune.spec.objective import Objective
from tracktune.trackers.base import Tracker
from tracktune.trackers.params import Role

KEPT_FAILURES = 100
HISTOGRAM_BINS = 40
PARETO_POINTS = 200


class StudyResult(NamedTuple):
    """What a study adds to its search's files."""

    record: StudyRecord
    winners: list[Winner]
    """One for each objective; none if every trial failed and the defaults too."""
    table: pyarrow.Table


def rescorer(scheduler: Scheduler, workload: Workload) -> Rescore:
    """A function that scores settings with every metric, from the store where it can."""
    kind = workload.tracker.load().Params
    return lambda settings: scheduler.score(workload, [kind.model_validate(values) for values in settings])


class StudyRun:
    """Give its `loops` to a scheduler, and `conclude` it when they have run."""

    def __init__(self, study: Study, plan: Plan, counts_path: Path) -> None:
        self.study = study
        self.loop = TrialLoop(study, plan.objectives, self._add)
        self._plan = plan
        # Taken now, since a model may be retrained while the search runs.
        self._models = study.model_digests()
        self._checks = study.checks()
        self._nested = NestedSearches(study, plan)
        self._counts_path = counts_path
        titles = [sequence.title for sequence in study.workload.sequences]
        self._counts = CountsWriter(counts_path, titles, plan.rules, study.depth)
        spans = [f"{first}:{last}" for first, last in study.splits.blocks]
        blocks_path = counts_path.with_name(blocks_file_name(counts_path.name))
        self._block_counts = CountsWriter(blocks_path, spans, plan.rules, study.depth)
        self._table = TableBuilder(study, plan.objectives)

    @property
    def loops(self) -> list[TrialLoop]:
        """Its own, and those of its nested searches."""
        return [self.loop, *self._nested.loops]

    def abandon(self) -> None:
        """Let go of its files, finished or not."""
        self._counts.abandon()
        self._block_counts.abandon()

    def conclude(self, scheduler: Scheduler) -> StudyResult:
        """Finish the counts file, find the winners, and work out what the report shows."""
        study = self.study
        objectives = self._plan.objectives
        default_counts = self._score_defaults_and_references(scheduler)
        self._counts.close()
        self._block_counts.close()
        table = self._table.build()
        record = self._record(points=len(table))
        rescore = rescorer(scheduler, study.workload)
        finder = WinnerFinder(
            study=record,
            rules=self._plan.rules,
            folder=self._counts_path.parent,
            table=table,
            folds=self._plan.spec.folds,
            rescore=rescore,
            validate=rescorer(scheduler, study.workload.on(study.validation)) if study.validation else None,
        )
        if len(table):
            # First, since the winner is among them and is then not linked again.
            record.leaders = self._leaders(finder, rescore)
        winners = []
        for number, objective in enumerate(objectives):
            nested = self._nested.held_out_counts(scheduler, number, default_counts)
            if winner := finder.winner(objective, nested):
                winner.classes = winner_classes(winner, scheduler, study.workload)
                winners.append(winner)
        if len(table):
            best = study.space.kind.model_validate(winners[0].config["params"])
            record.curve = score_floor_curve(study, best, scheduler, self.loop.trials)
            record.pareto = _pareto_points(record, table, objectives)
        # Last, since scoring on the validation sequences may have loaded more.
        record.tracker_files = study.workload.ledger.files
        record.tracker_sources = study.workload.ledger.sources
        trials = [self.loop.scored[number] for number in sorted(self.loop.scored)]
        save_study(self._counts_path.with_name(STUDY), record.title, study.space, objectives[0].sign, trials)
        return StudyResult(record, winners, table)

    def _add(self, chunk: Chunk) -> None:
        self._write(chunk.points, chunk.counts, chunk.block_counts)
        self._table.add(chunk)

    def _write(self, points: AnyArray, counts: FloatArray, block_counts: FloatArray) -> None:
        self._counts.add(points, counts)
        if self.study.splits.blocks:
            self._block_counts.add(points, block_counts)

    def _score_defaults_and_references(self, scheduler: Scheduler) -> FloatArray | None:
        """Add them to the counts file. Returns the counts of the defaults on the parts that folds are made of."""
        references = self.study.references
        settings = [self.study.baseline, *(reference.params for reference in references)]
        points = [BASELINE, *(reference_point(number) for number in range(len(references)))]
        scored = scheduler.score_settings(self.study.workload, settings)
        for point, counts, block_counts in zip(points, scored.counts, scored.block_counts, strict=True):
            if counts is not None and block_counts is not None:
                self._write(np.array([point]), counts[:, np.newaxis], block_counts[:, np.newaxis])
        return scored.block_counts[0] if self.study.splits.blocks else scored.counts[0]

    def _record(self, points: int) -> StudyRecord:
        study = self.study
        workload = study.workload
        failures = self.loop.failures
        scores = np.concatenate([sequence.detections.score for sequence in workload.sequences])
        heights, edges = np.histogram(scores, HISTOGRAM_BINS)
        record = StudyRecord(
            label=study.label,
            detector=study.detector,
            tracker=workload.tracker.name,
            tracker_files=workload.tracker.files,
            online=workload.tracker.online,
            code_version=workload.code_version,
            timeout=workload.timeout,
            sequences=workload.names,
            splits=study.splits,
            validation=[sequence.title for sequence in study.validation],
            sizes=[_size_of(sequence) for sequence in workload.sequences],
            rates=[sequence.frame_rate for sequence in workload.sequences],
            detector_classes=study.detector_classes,
            fingerprint=data_fingerprint(study.all_sequences),
            frames=frames_fingerprint(study.all_sequences) if study.needs_frames else None,
            models=self._models,
            checks=self._checks,
            sampler=study.sampler.name,
            depth=study.depth,
            space=study.space.written(),
            defaults={name: field.default for name, field in study.space.kind.model_fields.items()},
            baseline=dict(study.baseline),
            floors={name: _useful_limits(study.tracker, name, scores) for name in study.space.ranges},
            references=[
                ReferenceResult(params=dict(reference.params), published=reference.published)
                for reference in study.references
            ],
            counts_file=self._counts_path.name,
            points=points,
            failed=len(failures) * study.space.points_per_trial,
            failures=[failures[number] for number in sorted(failures)[:KEPT_FAILURES]],
            score_histogram=(heights.tolist(), edges.tolist()),
        )
        if score_floor := study.tracker.parameter_with(Role.SCORE_FLOOR):
            record.curve_parameter = score_floor
        return record

    def _leaders(self, finder: WinnerFinder, rescore: Rescore) -> list[Setting]:
        """The best points by the first objective, with every metric but without those of each sequence."""
        objective = self._plan.objectives[0]
        table = finder.table
        best_first = np.argsort(-objective.sign * table[objective_column(objective)].to_numpy(), kind="stable")
        points = table["point"].to_numpy()[best_first[: self._plan.spec.log_top]]
        settings = [params_of(table, point, finder.study) for point in points.tolist()]
        return [
            finder.describe(params, counts, objective).model_copy(update={"sequences": {}})
            for params, counts in zip(settings, rescore(settings), strict=True)
            if counts is not None
        ]


def _size_of(sequence: Sequence) -> tuple[int, int] | None:
    try:
        return sequence.image_size()
    except InputError:
        return None


def _useful_limits(tracker: Tracker, name: str, scores: FloatArray) -> tuple[float | None, float | None]:
    """The lowest and highest values of a parameter that are worth trying, where there are such."""
    if tracker.roles.get(name) in (Role.SCORE_FLOOR, Role.SCORE_THRESHOLD) and len(scores):
        return float(scores.min()), float(scores.max())
    constraints = tracker.Params.model_fields[name].metadata
    lowest = next((constraint.ge for constraint in constraints if hasattr(constraint, "ge")), None)
    highest = next((constraint.le for constraint in constraints if hasattr(constraint, "le")), None)
    return lowest, highest


def _pareto_points(
    record: StudyRecord, table: pyarrow.Table, objectives: tuple[Objective, ...]
) -> list[dict[str, Any]]:
    if len(objectives) < 2:
        return []
    values = np.column_stack([table[objective_column(objective)].to_numpy() for objective in objectives])
    signs = [objective.sign for objective in objectives]
    titles = [objective.title for objective in objectives]
    points = table["point"].to_numpy()
    return [
        {
            "params": record.written(params_of(table, int(points[row]), record)),
            "values": dict(zip(titles, values[row].tolist(), strict=True)),
        }
        for row in pareto_front(values * signs, PARETO_POINTS)
    ]
