"""Opens a finished search, from the store or from MLflow, and ranks it by any objective."""

import logging
from contextlib import ExitStack
from dataclasses import replace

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
from tracktune.search.study import data_fingerprint, frames_fingerprint, rescorer
from tracktune.spec.objective import Objective
from tracktune.trackers.registry import find_tracker

log = logging.getLogger(__name__)


def winners(
    result: SearchResult, studies: list[StudyRecord], objective: Objective | None, store: Store
) -> list[Winner]:
    """The recorded winners, or those of a new objective, from the stored counts."""
    if objective is None or objective in result.record.objectives:
        return [
            winner
            for winner in result.best
            if result.study_of(winner) in studies and (objective is None or winner.objective == objective.title)
        ]
    found = (_rank_anew(result, study, objective, store) for study in studies)
    return [winner for winner in found if winner]


def _rank_anew(result: SearchResult, study: StudyRecord, objective: Objective, store: Store) -> Winner | None:
    if not study.points:
        return None
    table = read_rows(result.table, study.label, study.detector)
    finder = WinnerFinder(study, result.rules, result.folder, table, result.record.folds)
    with ExitStack() as stack:
        try:
            workload, validation = original_data(result, study)
        except TracktuneError as error:
            log.warning("Metrics that were not stored are left empty: %s", error)
        else:
            store.create()
            scheduler = stack.enter_context(Scheduler(stack.enter_context(store.counts()), store.cache, workers=0))
            validate = rescorer(scheduler, workload.on(validation)) if validation else None
            finder = replace(finder, rescore=rescorer(scheduler, workload), validate=validate)
        return finder.winner(objective)


def original_data(result: SearchResult, study: StudyRecord) -> tuple[Workload, list[Sequence]]:
    """The study's tracker, sequences and validation sequences, if they are here and unchanged."""
    titles = [*(title for _, title in study.sequences), *study.validation]
    data = replace(
        result.record.dataset.data(), format=result.record.rules, detectors=(study.detector,), sequences=tuple(titles)
    )
    loaded = {sequence.title: sequence for sequence in Dataset(data).load()}
    sequences = [loaded[title] for title in titles]
    if data_fingerprint(sequences) != study.fingerprint:
        raise InputError(f"the data in {data.path} has changed since the search ({listing(titles, 3)}).")
    tracker = find_tracker(study.tracker)
    if tracker.files != study.tracker_files:
        raise InputError(f"{tracker.file} has changed since the search.")
    if study.frames and study.frames != frames_fingerprint(sequences):
        raise InputError("the frames have changed since the search.")
    return Workload(tracker, sequences[: len(study.sequences)], study.timeout), sequences[len(study.sequences) :]
