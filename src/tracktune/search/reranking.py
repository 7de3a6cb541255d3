"""Ranks a finished search by any objective, from its stored counts."""

import logging
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.errors import InputError, TracktuneError, listing
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Dataset
from tracktune.execution.ledger import Ledger
from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.metrics.formulas import MetricValues
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.tables import read_rows
from tracktune.results.winners import Rescore, WinnerFinder
from tracktune.search.recorded_tracker import Trust, recorded_tracker, refuse_changed_code
from tracktune.search.study import data_fingerprint, frames_fingerprint
from tracktune.search.study_run import rescorer
from tracktune.search.winner_classes import winner_classes
from tracktune.spec.objective import Objective
from tracktune.trackers.base import Tracker
from tracktune.trackers.model_files import model_digest
from tracktune.trackers.params import Values
from tracktune.trackers.plugins.imports import CodeRefused

log = logging.getLogger(__name__)

LEFT_EMPTY = "Metrics that were not stored are left empty: %s"
OTHER_RESULTS = "{} gives other results now than in the search: its code or its files have changed, or it is random."


def winners_by(
    objective: Objective | None, result: SearchResult, studies: list[StudyRecord], trust: Trust
) -> list[Winner]:
    """The winners of these studies by an objective, old or new. Without one, those by all of the search's own."""
    recorded = [winner for winner in result.best if result.study_of(winner) in studies]
    if objective is None:
        return recorded
    if objective in result.record.objectives:
        return [winner for winner in recorded if winner.objective == objective.title]
    ranked = [_rank_anew(objective, result, study, trust) for study in studies if study.points]
    return [winner for winner in ranked if winner]


def _rank_anew(objective: Objective, result: SearchResult, study: StudyRecord, trust: Trust) -> Winner | None:
    """From the stored counts. The metrics that those lack are added if the search's data and code are at hand."""
    table = read_rows(result.table, study.label, study.detector)
    finder = WinnerFinder(study=study, rules=result.rules, folder=result.folder, table=table, folds=result.record.folds)
    try:
        workload, validation = original_data(result, study, trust)
    except TracktuneError as error:
        log.warning(LEFT_EMPTY, error)
        return finder.winner(objective)
    with trust.store.counts() as counts, Scheduler(counts, trust.store.cache, workers=0) as scheduler:
        rescore = _checked_rescorer(scheduler, workload, trust)
        validate = _checked_rescorer(scheduler, workload.on(validation), trust) if validation else None
        try:
            complete = replace(finder, rescore=rescore, validate=validate).winner(objective)
            if complete:
                complete.classes = winner_classes(complete, scheduler, workload)
        except CodeRefused as error:
            log.warning(LEFT_EMPTY, error)
            return finder.winner(objective)
    if not may_give_other_results(workload, study):
        return complete
    stored = finder.winner(objective)
    if complete and stored and not _agree(complete, stored):
        log.warning(LEFT_EMPTY, OTHER_RESULTS.format(study.tracker))
        return stored
    return complete


def _checked_rescorer(scheduler: Scheduler, workload: Workload, trust: Trust) -> Rescore:
    rescore = rescorer(scheduler, workload)

    def check_and_rescore(settings: list[Values]) -> list[FloatArray | None]:
        for values in settings:
            trust.check_setting(workload.tracker.load(), values)
        return rescore(settings)

    return check_and_rescore


def _agree(complete: Winner, stored: Winner) -> bool:
    settings = zip([complete.baseline, *complete.references], [stored.baseline, *stored.references], strict=True)
    pairs = [(complete.metrics, stored.metrics), *((new.metrics, old.metrics) for new, old in settings)]
    return all(same_metrics(new, old) for new, old in pairs)


def may_give_other_results(workload: Workload, study: StudyRecord) -> bool:
    """Whether tracktune has changed since the search, or the tracker may depend on more than the record knows."""
    return workload.tracker.is_plugin or workload.code_version != study.code_version


def same_metrics(metrics: MetricValues, stored: MetricValues) -> bool:
    """Whether every metric that both have is the same, but for rounding."""
    pairs = [(metrics.get(name), value) for name, value in stored.items()]
    return all(math.isclose(new, old, abs_tol=1e-9) for new, old in pairs if new is not None and old is not None)


def original_data(result: SearchResult, study: StudyRecord, trust: Trust) -> tuple[Workload, list[Sequence]]:
    """The study's tracker with its sequences, and its validation sequences.

    Raises:
        InputError: They are not here, or have changed since the search, or the tracker is not trusted.
    """
    titles = [title for _, title in study.sequences] + study.validation
    data = result.record.dataset.data()
    data = replace(data, format=result.record.rules, detectors=(study.detector,), sequences=tuple(titles))
    dataset = Dataset(data, checks_fit=False)  # the fingerprint shows that it is what was searched
    loaded = {sequence.title: sequence for sequence in dataset.load()}
    sequences = [loaded[title] for title in titles]
    if data_fingerprint(sequences) != study.fingerprint:
        raise InputError(f"the data in {data.path} has changed since the search ({listing(titles, 3)}).")
    tracker = recorded_tracker(study, trust)
    refuse_changed_code(study, tracker)
    if study.frames and study.frames != frames_fingerprint(sequences):
        raise InputError("the frames have changed since the search.")
    for values in study.checks.values():
        trust.check_setting(tracker.load(), values)
    refuse_changed_models(study, study.models)
    _refuse_changed_checks(study, tracker.load())
    ledger = Ledger(tracker, recorded=[source for source in study.tracker_sources if source.kind != "tracktune"])
    tuning_count = len(study.sequences)
    workload = Workload(tracker, sequences[:tuning_count], study.timeout, ledger, study.blocks)
    return workload, sequences[tuning_count:]


def refuse_changed_models(study: StudyRecord, values: Collection[object]) -> None:
    """Raise an InputError if one of these parameter values names a model that is here, but is not the one searched."""
    for path, searched in study.models.items():
        if path in values and Path(path).is_file() and model_digest(Path(path)) != searched:
            raise InputError(
                f"{path} or its weights have changed since the search. Run the search again, or put the old model back."
            )


def _refuse_changed_checks(study: StudyRecord, tracker: Tracker) -> None:
    for searched, values in study.checks.items():
        # Not validated: the values were never meant to fit together, only to need what the study needs.
        if digest(tracker.check(tracker.Params.model_construct(None, **values))) != searched:
            raise InputError(f"a model or a library that {study.tracker} uses has changed since the search.")
