"""Reads one of Ultralytics' tracker files as a config."""

import logging
from pathlib import Path
from typing import Any

from tracktune.core.errors import InputError, listing, quoted, suggest
from tracktune.trackers.online.ultralytics.params import (
    CALL_ARGUMENTS,
    MATCHED_VERSION,
    PARAMS,
    TrackTrackParams,
    UltralyticsParams,
)

log = logging.getLogger(__name__)

TYPE_KEY = "tracker_type"
OWN_KEY = "tracktune"
"""The library ignores keys that it does not know. So under this one a file can hold the rest of a config."""
OWN_ENTRIES = (*CALL_ARGUMENTS, "online", "provenance")
NAME_PREFIX = "ultralytics-"
"""With a `tracker_type` after it, this is tracktune's name for that tracker."""
OPTIONAL_KEYS = ("model", "delta_t", "inertia", "use_byte")
"""The library runs without these, and fails without any other. But TrackTrack needs only `TRACKTRACK_NEEDS`."""
TRACKTRACK_NEEDS = ("track_high_thresh", "track_low_thresh", "track_buffer", "with_reid")


def file_keys(kind: type[UltralyticsParams]) -> list[str]:
    """The parameters that are keys of the library's file, in their order."""
    return [name for name in kind.model_fields if name not in CALL_ARGUMENTS]


def refuse_shipped_name(path: Path) -> None:
    """Ultralytics takes a name such as bytetrack.yaml for a file of its own, which is not here."""
    if path.stem in PARAMS and path == Path(f"{path.stem}.yaml") and not path.exists():
        raise InputError(
            f"{path}: no such file. Copy it from Ultralytics, or for its defaults write a file with the line "
            f"`tracker: {NAME_PREFIX}{path.stem}`."
        )


def as_config_document(document: dict[str, Any], place: object) -> dict[str, Any]:
    """A mapping that has `tracker_type`, rewritten with `tracker` and `params` as tracktune's own configs are.

    Files of other versions lack some keys and have others. Those that are missing take their defaults, and those that
    the library ignores are ignored, each with a warning.

    Raises:
        InputError: tracktune does not reproduce the tracker or a value, or a key is misspelt.
    """
    for key in ("tracker", "params"):
        if key in document:
            raise InputError(
                f"{place} has `{TYPE_KEY}`, as Ultralytics' files do, and `{key}`, as tracktune's do. Keep one form."
            )
    kind = _params_class(document[TYPE_KEY], place)
    name = NAME_PREFIX + kind.tracker_type
    own = _own_entries(document, place)
    arguments = {key: own.pop(key) for key in CALL_ARGUMENTS if key in own}
    kind.checked(arguments, f"{place}: {OWN_KEY}.", name)
    values = arguments | {key: value for key, value in document.items() if key in kind.model_fields}
    kind.checked(values, f"{place}: ", name)
    notes: dict[str, Any] = {key: document[key] for key in ("online", "published") if key in document}
    _check_unknown_keys([key for key in document if key not in (TYPE_KEY, OWN_KEY, *notes)], kind, place)
    _warn_of_missing_keys(document, kind, place)
    _warn_of_call_arguments(document, place)
    return {"tracker": name, "params": values, **own, **notes}


def _params_class(tracker_type: object, place: object) -> type[UltralyticsParams]:
    if not isinstance(tracker_type, str) or tracker_type not in PARAMS:
        raise InputError(
            f"{place}: {TYPE_KEY} is {quoted(tracker_type)}, which tracktune does not reproduce. "
            f"Choose from: {listing(PARAMS)}."
        )
    return PARAMS[tracker_type]


def _own_entries(document: dict[str, Any], place: object) -> dict[str, Any]:
    entries = document.get(OWN_KEY) or {}
    if not isinstance(entries, dict):
        raise InputError(f"{place}: {OWN_KEY} must have keys and values, such as `conf: 0.25`.")
    for key in entries:
        if key not in OWN_ENTRIES:
            raise InputError(f"{place}: {OWN_KEY}.{key} is not a key. {suggest(str(key), OWN_ENTRIES)}")
    return dict(entries)


def _check_unknown_keys(keys: list[str], kind: type[UltralyticsParams], place: object) -> None:
    """One that resembles a missing key is misspelt: the user's value would give way to the default."""
    missing = [key for key in file_keys(kind) if key not in keys]
    unknown = [str(key) for key in keys if key not in kind.model_fields]
    for key in unknown:
        hint = suggest(key, missing)
        if hint.startswith("Did you mean"):
            raise InputError(f"{place}: {key} is not a key of Ultralytics' {kind.tracker_type}. {hint}")
    if unknown:
        log.warning(
            "%s: ignoring %s, as %s does in Ultralytics %s.",
            place,
            listing(unknown),
            kind.tracker_type,
            MATCHED_VERSION,
        )


def _warn_of_missing_keys(document: dict[str, Any], kind: type[UltralyticsParams], place: object) -> None:
    needed = [key for key in file_keys(kind) if key not in OPTIONAL_KEYS]
    if kind is TrackTrackParams:
        needed = list(TRACKTRACK_NEEDS)
    defaults = [f"{key}: {kind.model_fields[key].default}" for key in needed if key not in document]
    if defaults:
        log.warning(
            "%s lacks keys without which Ultralytics %s does not run. Using the defaults: %s.",
            place,
            MATCHED_VERSION,
            listing(defaults, limit=len(defaults)),
        )


def _warn_of_call_arguments(document: dict[str, Any], place: object) -> None:
    arguments = [f"{key}={document[key]}" for key in CALL_ARGUMENTS if key in document]
    if arguments:
        log.warning(
            "%s: Ultralytics does not read %s from this file. Pass that to model.track() to get the same tracks.",
            place,
            listing(arguments),
        )
