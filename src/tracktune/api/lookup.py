"""Finds what a command names: a finished search, and its studies and objectives."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracktune.core.errors import InputError, TracktuneError, suggest
from tracktune.pipeline.documents import parse_yaml
from tracktune.results.record import StudyRecord
from tracktune.results.search_result import SearchResult, stored_searches
from tracktune.results.store import Store
from tracktune.spec.objective import Objective

log = logging.getLogger(__name__)


@contextmanager
def open_search(name: str, store: Store, with_tables: bool = True) -> Iterator[SearchResult]:
    """The latest search of this name, in the store or on the tracking server. Neither of them is written to.

    Without `with_tables`, only the record is fetched from a server.
    """
    stored = stored_searches(store, name)
    latest = stored[-1] if stored else None
    with tempfile.TemporaryDirectory(prefix="tracktune-") as folder:
        if os.environ.get("MLFLOW_TRACKING_URI"):
            latest = _download_if_newer(name, store, latest, Path(folder), with_tables)
        if latest is None:
            raise no_such_search(name, store)
        if with_tables:
            latest.check_tables()
        yield latest


def no_such_search(name: str, store: Store) -> InputError:
    """The error to raise, which points to the names that the store has."""
    names = dict.fromkeys(result.record.name for result in stored_searches(store))
    hint = suggest(name, names) if names else "Name its store with --store, or set MLFLOW_TRACKING_URI."
    return InputError(f"There is no finished search called {name} in {store.folder}. {hint}")


def _download_if_newer(
    name: str, store: Store, stored: SearchResult | None, folder: Path, with_tables: bool
) -> SearchResult | None:
    newer_than = stored.record.finished if stored else 0.0
    try:
        from tracktune.mlflow_log.client import MlflowLog

        return MlflowLog(store).download(name, folder, newer_than, with_tables) or stored
    except TracktuneError as error:
        if stored is None:
            raise
        log.warning("%s Using the store's own copy.", error)
        return stored


def choose_objective(result: SearchResult, text: str) -> Objective:
    """The objective that `--objective` gives: by name, as a metric, or as the spec's mapping written inline."""
    record = result.record
    for objective in record.objectives:
        if objective.title == text:
            return objective
    objective = Objective.checked(parse_yaml(text, "--objective") if ":" in text else text, "--objective")
    if objective in record.objectives:
        return objective
    objective.check(result.rules)
    known = dict.fromkeys(alias for study in record.studies for aliases in study.sequences for alias in aliases)
    for name in objective.exclude:
        if name not in known:
            raise InputError(
                f"--objective excludes {name}, which is not a sequence of this search. {suggest(name, known)}"
            )
    return objective


def choose_studies(result: SearchResult, label: str | None, detector: str | None) -> list[StudyRecord]:
    """The studies with this label and detector. None stands for any."""
    studies = result.record.studies
    for key, wanted in (("label", label), ("detector", detector)):
        if wanted is None:
            continue
        known = dict.fromkeys(getattr(study, key) for study in studies)
        if wanted not in known:
            raise InputError(f"The search {result.record.name} has no {key} {wanted}. {suggest(wanted, known)}")
        studies = [study for study in studies if getattr(study, key) == wanted]
    return studies
