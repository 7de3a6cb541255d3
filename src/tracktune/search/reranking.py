"""Ranks a finished search by any objective, from its stored counts."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.errors import InputError, TracktuneError, listing
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Dataset
from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store
from tracktune.results.tables import read_rows
from tracktune.results.winners import WinnerFinder
from tracktune.search.study import data_fingerprint, frames_fingerprint
from tracktune.search.study_run import rescorer
from tracktune.spec.objective import Objective
from tracktune.trackers.base import Tracker
from tracktune.trackers.model_files import model_digest
from tracktune.trackers.registry import find_tracker

log = logging.getLogger(__name__)


def winners_by(
    objective: Objective | None, result: SearchResult, studies: list[StudyRecord], store: Store
) -> list[Winner]:
    """The winners of these studies by an objective, old or new. Without one, those by all of the search's own."""
    recorded = [winner for winner in result.best if result.study_of(winner) in studies]
    if objective is None:
        return recorded
    if objective in result.record.objectives:
        return [winner for winner in recorded if winner.objective == objective.title]
    ranked = [_rank_anew(objective, result, study, store) for study in studies if study.points]
    return [winner for winner in ranked if winner]


def _rank_anew(objective: Objective, result: SearchResult, study: StudyRecord, store: Store) -> Winner | None:
    table = read_rows(result.table, study.label, study.detector)
    finder = WinnerFinder(study=study, rules=result.rules, folder=result.folder, table=table, folds=result.record.folds)
    try:
        workload, validation = original_data(result, study)
    except TracktuneError as error:
        log.warning("Metrics that were not stored are left empty: %s", error)
        return finder.winner(objective)
    store.create()
    with store.counts() as counts, Scheduler(counts, store.cache, workers=0) as scheduler:
        validate = rescorer(scheduler, workload.on(validation)) if validation else None
        return replace(finder, rescore=rescorer(scheduler, workload), validate=validate).winner(objective)


def original_data(result: SearchResult, study: StudyRecord) -> tuple[Workload, list[Sequence]]:
    """The study's tracker with its sequences, and its validation sequences.

    Raises:
        InputError: They are not here, or have changed since the search.
    """
    titles = [title for _, title in study.sequences] + study.validation
    data = result.record.dataset.data()
    data = replace(data, format=result.record.rules, detectors=(study.detector,), sequences=tuple(titles))
    loaded = {sequence.title: sequence for sequence in Dataset(data).load()}
    sequences = [loaded[title] for title in titles]
    if data_fingerprint(sequences) != study.fingerprint:
        raise InputError(f"the data in {data.path} has changed since the search ({listing(titles, 3)}).")
    tracker = find_tracker(study.tracker)
    if tracker.files != study.tracker_files:
        raise InputError(f"{tracker.file} has changed since the search.")
    if study.frames and study.frames != frames_fingerprint(sequences):
        raise InputError("the frames have changed since the search.")
    refuse_changed_models(study, study.models)
    _refuse_changed_checks(study, tracker.load())
    tuning_count = len(study.sequences)
    return Workload(tracker, sequences[:tuning_count], study.timeout), sequences[tuning_count:]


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
