"""Opens a finished search, from the store or from MLflow, and ranks it by any objective."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tracktune.core.errors import InputError, TracktuneError, listing, suggest
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Dataset
from tracktune.pipeline.documents import parse_yaml
from tracktune.search.objective import Objective
from tracktune.search.record import RECORD, SearchResult, StudyRecord, Winner
from tracktune.search.scheduler import Scheduler
from tracktune.search.spec import checked
from tracktune.search.store import Store
from tracktune.search.study import data_fingerprint, frames_fingerprint, rescorer
from tracktune.search.tables import read_rows
from tracktune.search.task import Testbed
from tracktune.search.winners import Judge
from tracktune.trackers.registry import find_tracker

log = logging.getLogger(__name__)


def stored_searches(store: Store, name: str | None = None) -> list[SearchResult]:
    """Oldest first."""
    found = (SearchResult.load(folder) for folder in store.search_folders(name) if (folder / RECORD).is_file())
    return sorted((each for each in found if name in (None, each.record.name)), key=lambda each: each.record.finished)


@contextmanager
def open_search(name: str, store: Store, with_tables: bool = True) -> Iterator[SearchResult]:
    """The latest search of this name, in the store or on the tracking server."""
    local = next(reversed(stored_searches(store, name)), None)
    with tempfile.TemporaryDirectory(prefix="tracktune-") as folder:
        found = local
        if os.environ.get("MLFLOW_TRACKING_URI"):
            from tracktune.search.logbook.client import Logbook, Unreachable
            from tracktune.search.logbook.live import sync

            try:
                sync(store.folder)
                newer_than = local.record.finished if local else 0.0
                found = Logbook(store).download(name, Path(folder), newer_than, with_tables) or local
            except Unreachable as error:
                if local is None:
                    raise
                log.warning("%s Using the store's own copy.", error)
        if found is None:
            names = dict.fromkeys(each.record.name for each in stored_searches(store))
            hint = suggest(name, names) if names else "Name its store with --store, or set MLFLOW_TRACKING_URI."
            raise InputError(f"There is no finished search called {name} in {store.folder}. {hint}")
        yield found


def choose_objective(result: SearchResult, text: str) -> Objective:
    """By name, as a metric, or as the spec's mapping written inline."""
    for objective in result.record.objectives:
        if objective.title == text:
            return objective
    objective = checked(Objective, parse_yaml(text, "--objective") if ":" in text else text, "--objective")
    if objective in result.record.objectives:
        return objective
    objective.check(result.rules)
    names = dict.fromkeys(name for study in result.record.studies for pair in study.sequences for name in pair)
    for name in set(objective.exclude) - names.keys():
        raise InputError(f"--objective excludes {name}, which is not a sequence of this search. {suggest(name, names)}")
    return objective


def choose_studies(result: SearchResult, label: str | None, detector: str | None) -> list[StudyRecord]:
    studies = result.record.studies
    for kind, wanted in (("label", label), ("detector", detector)):
        known = dict.fromkeys(getattr(study, kind) for study in studies)
        if wanted is not None and wanted not in known:
            raise InputError(f"The search {result.record.name} has no {kind} {wanted}. {suggest(wanted, known)}")
        studies = [study for study in studies if wanted in (None, getattr(study, kind))]
    return studies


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
    judge = Judge(study, result.rules, result.folder, table, result.record.folds)
    with ExitStack() as stack:
        try:
            testbed, validation = original_data(result, study)
        except TracktuneError as error:
            log.warning("Metrics that were not stored are left empty: %s", error)
        else:
            store.create()
            scheduler = stack.enter_context(Scheduler(stack.enter_context(store.counts()), store.cache, workers=0))
            validate = rescorer(scheduler, testbed.on(validation)) if validation else None
            judge = replace(judge, rescore=rescorer(scheduler, testbed), validate=validate)
        return judge.winner(objective)


def original_data(result: SearchResult, study: StudyRecord) -> tuple[Testbed, list[Sequence]]:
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
    return Testbed(tracker, sequences[: len(study.sequences)], study.timeout), sequences[len(study.sequences) :]
