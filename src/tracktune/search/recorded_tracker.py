"""Loads the tracker that a record names, if that is safe and if it is still the code that was searched.

Anyone who can write to a tracking server, or who hands over a store, decides what a record says.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.results.record import StudyRecord
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store
from tracktune.trackers.base import Tracker
from tracktune.trackers.params import Role, Values
from tracktune.trackers.plugins.imports import CodeRefused
from tracktune.trackers.plugins.loading import files_of, is_at_hand
from tracktune.trackers.plugins.sources import Source, file_version
from tracktune.trackers.registry import TrackerRef, find_tracker


@dataclass(frozen=True, kw_only=True)
class Trust:
    """How far a record is trusted."""

    store: Store
    is_from_store: bool
    """False for a record from a tracking server."""
    is_given: bool
    """Whether the user has said that its code may run."""

    @classmethod
    def of(cls, result: SearchResult, store: Store, trust_code: bool) -> "Trust":
        """For a search that was opened with this store."""
        return cls(store=store, is_from_store=result.folder.parent == store.searches_folder, is_given=trust_code)

    def check_setting(self, tracker: Tracker, values: Values) -> None:
        """Raise CodeRefused if a server's setting names a model, which would be downloaded, read and run."""
        if self.is_from_store or self.is_given:
            return
        for name, role in tracker.roles.items():
            default = tracker.Params.model_fields[name].default
            if role is Role.MODEL_FILE and values.get(name) not in (None, default):
                raise CodeRefused(f"the search comes from the tracking server, and names the model {values[name]}.")


def recorded_tracker(study: StudyRecord, trust: Trust) -> TrackerRef:
    """The study's tracker, loaded. A plug-in's files run as the record has them.

    Raises:
        CodeRefused: Its code needs the user's say. None of it has run.
        InputError: It cannot be loaded.
    """
    tracker = TrackerRef(study.tracker, study.tracker_files)
    if ":" not in tracker.name:
        tracker = find_tracker(tracker.name)
    elif not trust.is_given:
        if not trust.is_from_store:
            raise CodeRefused(f"the search comes from the tracking server, and names the plug-in {tracker.name}.")
        tracker = _verified(tracker, study, trust.store)
    tracker.load()
    return tracker.as_online(study.title) if study.online else tracker


def refuse_changed_code(study: StudyRecord, tracker: TrackerRef) -> None:
    """Raise an InputError if a loaded plug-in would not run the code that it ran in the search."""
    if not tracker.is_plugin:
        return
    # Changes to tracktune itself seldom change a result, so they are judged by the results.
    for source in study.tracker_sources:
        if source.kind in ("file", "distribution", "missing") and not tracker.plugin.has(source):
            raise InputError(f"{source.title} has changed since the search.")


def _verified(tracker: TrackerRef, study: StudyRecord, store: Store) -> TrackerRef:
    """The same plug-in, held to the files that were searched, once all are found unchanged and outside the store."""
    files = [source for source in study.tracker_sources if source.kind == "file"]
    if tracker.file is None:
        _check_module_is_listed(tracker.name.rpartition(":")[0], files)
    if changed := tracker.changed_files():
        raise _changed(changed[0])
    folder = tracker.file.parent if tracker.file else None
    paths = [folder / name for name, _ in tracker.files if folder]
    for source in files:
        if folder:  # its search path is not known until it has run, and `allowed` covers where that leads
            source = source.model_copy(update={"name": ""})
        if not is_at_hand(source, folder, texts={}):
            raise _changed(files_of(source, folder)[-1])
        paths += files_of(source, folder)
    for path in paths:
        if path.resolve().is_relative_to(store.folder.resolve()):
            raise CodeRefused(f"{path} is inside the store, so it may have come with the record.")
    versions = {digest(text) for _, text in tracker.files} | {source.version for source in files}
    return replace(tracker, allowed=frozenset(versions))


def _check_module_is_listed(module: str, files: list[Source]) -> None:
    is_users = module.partition(".")[0] not in {"tracktune", *sys.stdlib_module_names}
    if not is_users or all(source.name != module for source in files):
        raise CodeRefused(f"the record does not say which version of {module} was searched.")


def _changed(path: Path) -> CodeRefused:
    what = "has changed since the search" if file_version(path) else "is not on this machine"
    return CodeRefused(f"{path} {what}.")
