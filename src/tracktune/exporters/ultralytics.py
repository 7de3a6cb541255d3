"""A tracker file for Ultralytics' `model.track()`, which is a config of tracktune's too."""

import re
from pathlib import Path
from typing import Any

import yaml

from tracktune.core.errors import InputError, printable
from tracktune.core.files import write_text
from tracktune.core.outputs import head_of
from tracktune.exporters.deployment import Deployment
from tracktune.pipeline.config import TunedFor
from tracktune.pipeline.documents import to_yaml
from tracktune.pipeline.ultralytics_file import NAME_PREFIX, OWN_KEY, TYPE_KEY, file_keys
from tracktune.results.record import StudyRecord, Winner
from tracktune.trackers.online.ultralytics.params import CALL_ARGUMENTS, MATCHED_VERSION, PARAMS, UltralyticsParams

TRACKERS = {NAME_PREFIX + tracker_type: kind for tracker_type, kind in PARAMS.items()}
"""The parameters of each tracker that can be written, by tracktune's name for it."""
SUFFIXES = (".yaml", ".yml")
SCORE_MARGIN = 0.05
"""Detections whose lowest score is this far above `conf` were probably stored with a higher one."""


def check_file_name(path: Path) -> None:
    """Refuse a name that the library would not load."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: Ultralytics loads only files whose names end in .yaml or .yml. Name one.")


def is_exported_tracker_file(path: Path) -> bool:
    """Whether a file has the provenance that `write_tracker_file` gives, which one by hand lacks."""
    pattern = rb"^# provenance:\r?\n(?:#.*\n)*?#   tracktune_version: "
    return re.search(pattern, head_of(path), re.MULTILINE) is not None


def write_tracker_file(path: Path, study: StudyRecord, winner: Winner, document: dict[str, Any]) -> Deployment:
    """Write every key, since the library merges no defaults.

    Args:
        path: The file to write.
        study: That of the winner. Its tracker is one of `TRACKERS`.
        winner: The setting to write.
        document: Its config, as `native.config_document` gives it.
    """
    kind = TRACKERS[study.tracker]
    params = kind.checked(winner.config["params"], "params.", study.tracker)
    deployment = Deployment(call=_call(path, params, study), notes=_notes(params, study))
    keys = {TYPE_KEY: kind.tracker_type} | {key: getattr(params, key) for key in file_keys(kind)}
    heading = [
        f"Tuned by tracktune, to match Ultralytics {MATCHED_VERSION}. Run it with:",
        f"  {deployment.call}",
        *deployment.notes,
    ]
    parts = [
        _comment("\n".join(heading)) + _ascii_yaml(keys),
        _comment("Ultralytics ignores this key. With it, tracktune runs this file as it was tuned.")
        + _ascii_yaml({OWN_KEY: _own_entries(params, document)}),
        _comment(to_yaml({"provenance": document["provenance"]})),
    ]
    write_text(path, "\n".join(parts))
    return deployment


def _call(path: Path, params: UltralyticsParams, study: StudyRecord) -> str:
    arguments = [f"tracker={str(path)!r}", f"conf={params.conf}"]
    if params.max_det != UltralyticsParams.model_fields["max_det"].default:
        arguments.append(f"max_det={params.max_det}")
    classes = list(study.detector_classes)
    if classes and isinstance(classes[0], str):
        arguments.append(f"classes=[number for number, name in model.names.items() if name in {classes}]")
    elif classes:
        arguments.append(f"classes={classes}")
    return f"model.track(source, {', '.join(arguments)})"


def _notes(params: UltralyticsParams, study: StudyRecord) -> tuple[str, ...]:
    notes = ["Add the arguments with which the detections were made, such as iou and imgsz."]
    _, edges = study.score_histogram
    lowest_score = edges[0]
    if lowest_score > params.conf + SCORE_MARGIN:
        notes.append(
            f"No detection of the search scores below {lowest_score:.3g}. If they were made with a higher conf, pass "
            "that one: weaker boxes were not tried."
        )
    return tuple(notes)


def _own_entries(params: UltralyticsParams, document: dict[str, Any]) -> dict[str, Any]:
    entries = {name: getattr(params, name) for name in CALL_ARGUMENTS}
    if document.get("online"):
        entries["online"] = True
    provenance = document["provenance"]
    entries["provenance"] = {key: provenance[key] for key in TunedFor.model_fields if provenance.get(key)}
    return entries


def _ascii_yaml(document: dict[str, Any]) -> str:
    """Other characters are escaped, so that no YAML reader can take one for the end of a line, or drop it."""
    return yaml.safe_dump(document, sort_keys=False, width=120)


def _comment(text: str) -> str:
    """YAML ends a comment at more characters than the newline. `printable` spells those out."""
    return "".join(f"# {line}".rstrip() + "\n" for line in printable(text).splitlines())
