"""`export`: writes a winner as a config, with a second opinion and its provenance."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.api.lookup import choose_objective, choose_studies, open_search
from tracktune.core.errors import InputError, TracktuneError, listing
from tracktune.core.files import write_text
from tracktune.exporters.native import config_document, reachable_tracker
from tracktune.pipeline.documents import to_yaml
from tracktune.pipeline.runner import Runner
from tracktune.results.record import Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store
from tracktune.search.reranking import original_data, winners

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    path: Path
    winner: Winner
    motmetrics: dict[str, Any]
    model_uri: str | None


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
        document["tracker"] = reachable_tracker(result.study_of(winner), path)
        write_text(path, to_yaml(document))
        model_uri = None
        if register is not None:
            from tracktune.mlflow_log.registry import register_config

            model_uri = register_config(archive, result, path, register)
    return Exported(path, winner, motmetrics, model_uri)


def _second_opinion(result: SearchResult, winner: Winner, store: Store) -> dict[str, Any]:
    if not result.rules.motmetrics:
        return {"status": "not applicable", "reason": f"motmetrics cannot express the {result.rules.name} rules"}
    try:
        workload, _ = original_data(result, result.study_of(winner))
        tracker = workload.tracker.load()
        params = tracker.Params.model_validate(winner.config["params"])
        tracker.check(params)
    except InputError as error:
        return {"status": "not run", "reason": str(error)}
    from tracktune.pipeline.second_opinion import ask_motmetrics

    log.info("Scoring the winner again with motmetrics.")
    opinion = ask_motmetrics(
        [(each, Runner(each, store.cache).track(tracker, params)[0]) for each in workload.sequences], briefly=True
    )
    opinion.check(winner.metrics)
    return {"status": "agrees", **opinion.metrics, "tolerance": opinion.tolerance}
