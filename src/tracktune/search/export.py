"""`export`: writes a winner as a config, with a second opinion and its provenance."""

import datetime
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.core.errors import InputError, TracktuneError, listing
from tracktune.core.files import write_text
from tracktune.pipeline.documents import to_yaml
from tracktune.pipeline.runner import Runner
from tracktune.search.finished import choose_objective, choose_studies, open_search, original_data, winners
from tracktune.search.record import SearchResult, StudyRecord, Winner
from tracktune.search.store import Store
from tracktune.trackers.registry import TrackerRef

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    path: Path
    winner: Winner
    motmetrics: dict[str, Any]
    model_uri: str | None


def config_document(result: SearchResult, winner: Winner, motmetrics: dict[str, Any]) -> dict[str, Any]:
    record, study = result.record, result.study_of(winner)
    provenance = {
        "search": record.name,
        **winner.model_dump(include={"label", "detector", "objective", "value", "held_out", "held_out_kind"}),
        "defaults_value": winner.baseline.value,
        "rules": record.rules,
        "classes": list(record.dataset.classes),
        "sequences": [title for _, title in study.sequences],
        "data_fingerprint": study.fingerprint,
        "tracktune_version": record.version,
        "finished": datetime.datetime.fromtimestamp(record.finished, datetime.UTC).isoformat(timespec="seconds"),
        "mlflow_run": record.mlflow_run,
        "metrics": winner.metrics,
        "motmetrics": motmetrics,
    }
    return {**winner.config, "provenance": provenance}


def export(
    name: str,
    output: Path | str,
    *,
    detector: str | None = None,
    label: str | None = None,
    objective: str | None = None,
    register: str | None = None,
    store: Path | str | None = None,
) -> Exported:
    """Write the best config of the latest search called `name`. Without a `label`, the best tracker's."""
    archive, path = Store(store), Path(output)
    with open_search(name, archive, with_tables=objective is not None) as result:
        studies = choose_studies(result, label, detector)
        if len(detectors := dict.fromkeys(study.detector for study in studies)) > 1:
            raise InputError(f"{name} has a winner for each of {listing(detectors)}. Choose one with --detector.")
        chosen = choose_objective(result, objective) if objective else result.record.objectives[0]
        candidates = winners(result, studies, chosen, archive)
        if not candidates:
            raise TracktuneError(f"Every trial of {listing(study.title for study in studies)} failed.")
        winner = max(candidates, key=lambda each: chosen.sign * each.value)
        motmetrics = _second_opinion(result, winner, archive)
        document = config_document(result, winner, motmetrics)
        document["tracker"] = _reachable_tracker(result.study_of(winner), path)
        write_text(path, to_yaml(document))
        model_uri = None
        if register is not None:
            from tracktune.search.logbook.registry import register_config

            model_uri = register_config(archive, result, path, register)
    return Exported(path, winner, motmetrics, model_uri)


def _second_opinion(result: SearchResult, winner: Winner, store: Store) -> dict[str, Any]:
    if not result.rules.motmetrics:
        return {"status": "not applicable", "reason": f"motmetrics cannot express the {result.rules.name} rules"}
    try:
        testbed, _ = original_data(result, result.study_of(winner))
        tracker = testbed.tracker.load()
        params = tracker.Params.model_validate(winner.config["params"])
        tracker.check(params)
    except InputError as error:
        return {"status": "not run", "reason": str(error)}
    from tracktune.pipeline.second_opinion import ask_motmetrics

    log.info("Scoring the winner again with motmetrics.")
    opinion = ask_motmetrics(
        [(each, Runner(each, store.cache).track(tracker, params)[0]) for each in testbed.sequences], briefly=True
    )
    opinion.check(winner.metrics)
    return {"status": "agrees", **opinion.metrics, "tolerance": opinion.tolerance}


def _reachable_tracker(study: StudyRecord, config: Path) -> str:
    """If the plug-in file that was searched is not here, or has changed, that version is written beside the config."""
    tracker = TrackerRef(study.tracker, study.tracker_files)
    if tracker.file is None or tracker.is_unchanged():
        return study.tracker
    folder = config.with_name(f"{tracker.file.stem}_{study.code_version[:8]}")
    log.warning("Wrote the plug-in, as it was searched, to %s.", folder)
    return tracker.copy_to(folder).removeprefix(f"{folder.parent}/")
