"""tracktune's own config file, which `track` and `eval` read."""

import datetime
import logging
import re
from pathlib import Path
from typing import Any

from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.core.outputs import head_of
from tracktune.datasets.class_names import COCO_WORDS, read_class_names
from tracktune.datasets.presets import FORMATS
from tracktune.exporters.roboflow import with_frame_rate
from tracktune.pipeline.documents import to_yaml
from tracktune.results.record import Record, StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.spec.schema import DatasetSpec
from tracktune.trackers.registry import TrackerRef

log = logging.getLogger(__name__)


def config_document(result: SearchResult, winner: Winner, motmetrics: dict[str, Any]) -> dict[str, Any]:
    """The winner's config with its provenance. `motmetrics` is what came of that evaluator's check."""
    record = result.record
    study = result.study_of(winner)
    provenance = {
        "search": record.name,
        **winner.model_dump(include={"label", "detector", "objective", "value", "held_out", "held_out_kind"}),
        **_blocks_of_time(winner),
        "defaults_value": winner.baseline.value,
        "rules": record.rules,
        "classes": _tuned_classes(record, winner),
        **_class_options(record.dataset),
        **_detector_numbers(study),
        "sequences": [title for _, title in study.sequences],
        **record.dataset.model_dump(include={"frame_range"}, exclude_none=True),
        **({"had_second_detections": True} if record.dataset.second_detections else {}),
        "data_fingerprint": study.fingerprint,
        "tracktune_version": record.version,
        "finished": datetime.datetime.fromtimestamp(record.finished, datetime.UTC).isoformat(timespec="seconds"),
        "mlflow_run": record.mlflow_run,
        "metrics": winner.metrics,
        "class_metrics": winner.classes,
        "motmetrics": motmetrics,
    }
    return {**winner.config, "params": with_frame_rate(study, winner.config["params"]), "provenance": provenance}


def _tuned_classes(record: Record, winner: Winner) -> list[str]:
    """The classes that were chosen, or else those of the user's labels: a model may know many more."""
    has_own_classes = not FORMATS[record.rules].is_benchmark and len(winner.classes) > 1
    return list(record.dataset.classes or (winner.classes if has_own_classes else ()))


def _class_options(dataset: DatasetSpec) -> dict[str, Any]:
    """The other class options that the search had, for `track` to apply."""
    options = {
        "class_names": _portable_names(dataset.class_names),
        "class_map": list(dataset.class_map),
        "merge_classes": dataset.merge_classes,
    }
    return {name: value for name, value in options.items() if value}


def _detector_numbers(study: StudyRecord) -> dict[str, Any]:
    """A live frame has only numbers, whereas the search may have chosen by the names in its files."""
    numbers = [category for category in study.detector_classes if isinstance(category, int)]
    return {"detector_classes": numbers} if numbers else {}


def _blocks_of_time(winner: Winner) -> dict[str, Any]:
    if not winner.held_out_blocks:
        return {}
    return winner.model_dump(mode="json", include={"held_out_over", "held_out_blocks"})


def _portable_names(names: str | dict[int, str] | None) -> str | dict[int, str] | None:
    """The names themselves in the place of their file, which the config's next machine may not have."""
    if names is None or names in COCO_WORDS:
        return names
    try:
        return read_class_names(names)
    except InputError as error:
        log.warning("The config names the file of class names, and does not hold them: %s", error)
        return names


def is_exported_config(path: Path) -> bool:
    """Whether a file has the provenance that `config_document` gives, which a spec or a config by hand lacks."""
    return re.search(rb"^provenance:\r?\n(?: .*\n)*?  tracktune_version: ", head_of(path), re.MULTILINE) is not None


def write_config(path: Path, result: SearchResult, winner: Winner, motmetrics: dict[str, Any]) -> None:
    """Write `config_document` as YAML, naming a tracker that can be loaded from there."""
    document = config_document(result, winner, motmetrics)
    document["tracker"] = _reachable_tracker(result.study_of(winner), path)
    write_text(path, to_yaml(document))


def _reachable_tracker(study: StudyRecord, config: Path) -> str:
    """If the plug-in file that was searched is not here, or has changed, that version is written beside the config."""
    tracker = TrackerRef(study.tracker, study.tracker_files)
    if tracker.file is None or not tracker.changed_files():
        return study.tracker
    folder = config.with_name(f"{tracker.file.stem}_{digest(tracker.files)[:8]}")
    copy = tracker.copy_to(folder)
    log.warning("Wrote the plug-in, as it was searched, to %s.", folder)
    return copy.removeprefix(f"{folder.parent}/")
