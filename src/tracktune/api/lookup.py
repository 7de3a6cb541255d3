"""Finds a finished search, in the store or on the tracking server."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracktune.core.errors import InputError, suggest
from tracktune.pipeline.documents import parse_yaml
from tracktune.results.record import StudyRecord
from tracktune.results.search_result import SearchResult, stored_searches
from tracktune.results.store import Store
from tracktune.spec.objective import Objective
from tracktune.spec.schema import checked

log = logging.getLogger(__name__)


@contextmanager
def open_search(name: str, store: Store, with_tables: bool = True) -> Iterator[SearchResult]:
    """The latest search of this name, in the store or on the tracking server."""
    local = next(reversed(stored_searches(store, name)), None)
    with tempfile.TemporaryDirectory(prefix="tracktune-") as folder:
        found = local
        if os.environ.get("MLFLOW_TRACKING_URI"):
            from tracktune.mlflow_log.client import MlflowLog, Unreachable
            from tracktune.mlflow_log.live import sync

            try:
                sync(store.folder)
                newer_than = local.record.finished if local else 0.0
                found = MlflowLog(store).download(name, Path(folder), newer_than, with_tables) or local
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
