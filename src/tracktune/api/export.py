"""`export`: writes a winner as a config, with a second opinion and its provenance."""

import logging
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from tracktune.api.lookup import choose_objective, choose_studies, open_search
from tracktune.core.errors import InputError, TracktuneError, listing, quoted, suggest
from tracktune.core.outputs import check_output
from tracktune.execution.workload import Workload
from tracktune.exporters import native, roboflow, ultralytics
from tracktune.exporters.deployment import Deployment
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import MetricValues, compute_metrics, sum_over_sequences
from tracktune.metrics.scorer import Scorer
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.config import Config
from tracktune.pipeline.results import Output
from tracktune.pipeline.runner import Runner
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.search_result import SearchResult
from tracktune.results.store import Store
from tracktune.search.recorded_tracker import Trust, recorded_tracker
from tracktune.search.reranking import (
    OTHER_RESULTS,
    may_give_other_results,
    original_data,
    refuse_changed_models,
    same_metrics,
    winners_by,
)
from tracktune.trackers.plugins.answers import PluginError

log = logging.getLogger(__name__)

Target = Literal["tracktune", "ultralytics"]


@dataclass(frozen=True)
class Exported:
    """What `export` returns."""

    path: Path
    """The config that was written."""
    winner: Winner
    """The setting in it."""
    motmetrics: dict[str, Any]
    """The check by py-motmetrics. Its `status` is "agrees", with that evaluator's metrics and the `tolerance` of
    each, or "not applicable" or "not run", with a `reason`."""
    model_uri: str | None
    """What `mlflow.pyfunc.load_model` takes, if the config was registered."""
    call: str | None = None
    """Python source that runs the winner in its own library: the call of `model.track()` for a file for Ultralytics,
    or the import and the constructor call for a tracker of Roboflow's. None for any other."""
    notes: tuple[str, ...] = ()
    """Sentences about what else it takes to get the scored tracks from that library."""


def export(
    name: str,
    output: Path | str,
    *,
    to: Target = "tracktune",
    detector: str | None = None,
    label: str | None = None,
    objective: str | None = None,
    register: str | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
    store: Path | str | None = None,
) -> Exported:
    """Write the best config of the latest search of a name, after scoring it again with py-motmetrics.

    Args:
        name: The search's name. It is looked for in the store, and on the server in MLFLOW_TRACKING_URI.
        output: The YAML file to write.
        to: Whose form the file has. With "ultralytics" it is a tracker file for `model.track()`. tracktune takes both.
        detector: Whose winner to take. It is needed if the search has several detectors.
        label: The tracker whose winner to take. By default, the best one.
        objective: As for `report`. By default, the search's first.
        register: Also add the config to MLflow's model registry, under this name.
        overwrite: Replace `output` even if it is not an earlier export.
        trust_code: Run the plug-in and the models that the search's record names, even if it comes from a server,
            or if the plug-in is not on this machine as it was searched.
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Returns:
        The file, its winner, what came of the check, and the call that runs it in its own library.

    Raises:
        InputError: There is no such search, or it has no such objective, detector or label, or `output` is
            another kind of file. Or the winner's model file has changed since the search. Or `register` needs
            `trust_code`. Or the winner cannot be written for Ultralytics; the message names the best one that can.
        TracktuneError: The two evaluators disagree, or MLflow failed.

    Example:
        >>> exported = tracktune.export("street", "best.yaml", detector="FRCNN")
        >>> tracktune.track(exported.path, "my-data", "results")
        >>> print(tracktune.export("street", "tracker.yaml", to="ultralytics", label="ultralytics-bytetrack").call)
        model.track(source, tracker='tracker.yaml', conf=0.1)
    """
    path = Path(output)
    _check_file(path, to, overwrite)
    opened = Store(store)
    with open_search(name, opened, with_tables=objective is not None) as result:
        studies = choose_studies(result, label, detector)
        trust = Trust.of(result, opened, trust_code)
        winner = _best_winner(result, studies, objective, trust)
        study = result.study_of(winner)
        if to == "ultralytics" and study.tracker not in ultralytics.TRACKERS:
            options = {"--detector": detector, "--objective": objective, "--register": register, "--store": store}
            flags = {"--force": overwrite, "--trust-code": trust_code}
            words = ["-o", str(output), *_as_typed(options, flags)]
            raise _not_for_ultralytics(result, winner, objective, trust, words)
        refuse_changed_models(study, winner.config["params"].values())
        to_register = None if register is None else _config_to_register(result, winner, trust)
        motmetrics = _second_opinion(result, winner, trust)
        deployment = _write(path, to, result, winner, motmetrics)
        model_uri = None
        if register is not None and to_register is not None:
            from tracktune.mlflow_log.registry import register_config

            model_uri = register_config(opened, result, study, to_register, register)
    return Exported(
        path=path,
        winner=winner,
        motmetrics=motmetrics,
        model_uri=model_uri,
        call=deployment.call,
        notes=deployment.notes,
    )


def _check_file(path: Path, to: Target, overwrite: bool) -> None:
    if to not in get_args(Target):
        raise InputError(f"`to` is {quoted(to)}. {suggest(str(to), get_args(Target))}")
    if to == "ultralytics":
        ultralytics.check_file_name(path)
    check_output(path, "a config that `export` wrote", _is_earlier_export, overwrite)


def _is_earlier_export(path: Path) -> bool:
    return native.is_exported_config(path) or ultralytics.is_exported_tracker_file(path)


def _write(path: Path, to: Target, result: SearchResult, winner: Winner, motmetrics: dict[str, Any]) -> Deployment:
    study = result.study_of(winner)
    if to == "ultralytics":
        return ultralytics.write_tracker_file(path, study, winner, native.config_document(result, winner, motmetrics))
    native.write_config(path, result, winner, motmetrics)
    if study.tracker in roboflow.TRACKERS:
        return roboflow.constructor_call(study, winner)
    if study.tracker in ultralytics.TRACKERS:
        return Deployment(notes=("For a file that model.track() loads, export with --to ultralytics.",))
    return Deployment()


def _not_for_ultralytics(
    result: SearchResult, winner: Winner, objective: str | None, trust: Trust, words: list[str]
) -> InputError:
    """The refusal, with the best winner that can be written. `words` are the options that its command keeps."""
    name = result.record.name
    refusal = f"{_described(winner)} cannot be written for Ultralytics, which does not have that tracker."
    studies = choose_studies(result, label=None, detector=winner.detector)
    studies = [study for study in studies if study.tracker in ultralytics.TRACKERS and study.points]
    if not studies:
        return InputError(
            f"{refusal} {name} has no winner that can. Add one of these to its spec's trackers, and search again: "
            f"{listing(ultralytics.TRACKERS)}."
        )
    best = _best_winner(result, studies, objective, trust)
    command = shlex.join(["tracktune", "export", name, "--to", "ultralytics", "--label", best.label, *words])
    return InputError(f"{refusal} The best that can is {_described(best)}: {command}")


def _described(winner: Winner) -> str:
    return f"{winner.label} ({winner.objective} {winner.value:.2f})"


def _as_typed(options: dict[str, Path | str | None], flags: dict[str, bool]) -> list[str]:
    words = []
    for option, value in options.items():
        if value is not None:
            words += [option, str(value)]
    return words + [flag for flag, is_given in flags.items() if is_given]


def _best_winner(result: SearchResult, studies: list[StudyRecord], objective: str | None, trust: Trust) -> Winner:
    detectors = dict.fromkeys(study.detector for study in studies)
    if len(detectors) > 1:
        raise InputError(
            f"{result.record.name} has a winner for each of {listing(detectors)}. Choose one with --detector."
        )
    chosen = choose_objective(result, objective) if objective else result.record.objectives[0]
    winners = winners_by(chosen, result, studies, trust)
    if not winners:
        raise TracktuneError(f"Every trial of {listing(study.title for study in studies)} failed.")
    return max(winners, key=lambda winner: chosen.sign * winner.value)


def _config_to_register(result: SearchResult, winner: Winner, trust: Trust) -> Config:
    """Registering loads the tracker, and uploads the files that its parameters name."""
    study = result.study_of(winner)
    try:
        reference = recorded_tracker(study, trust)
        trust.check_setting(reference.load(), winner.config["params"])
    except InputError as error:
        raise InputError(f"--register: {error}") from None
    params = reference.load().Params.checked(winner.config["params"], "--register: params.", study.tracker)
    record = result.record
    return Config(tracker=reference, params=params, rules=record.rules, merge_classes=record.dataset.merge_classes)


def _second_opinion(result: SearchResult, winner: Winner, trust: Trust) -> dict[str, Any]:
    if not result.rules.motmetrics:
        return {"status": "not applicable", "reason": f"motmetrics cannot express the {result.rules.name} rules"}
    study = result.study_of(winner)
    try:
        workload, _ = original_data(result, study, trust)
        outputs = _track_again(workload, winner, trust)
    except (InputError, PluginError) as error:
        return {"status": "not run", "reason": str(error)}
    if may_give_other_results(workload, study) and not same_metrics(_our_metrics(outputs, result), winner.metrics):
        return {"status": "not run", "reason": OTHER_RESULTS.format(study.tracker)}
    from tracktune.pipeline.second_opinion import ask_motmetrics

    log.info("Scoring the winner again with motmetrics.")
    opinion = ask_motmetrics(outputs, briefly=True)
    opinion.check(winner.metrics)
    return {"status": "agrees", **opinion.metrics, "tolerance": opinion.tolerance}


def _track_again(workload: Workload, winner: Winner, trust: Trust) -> list[Output]:
    tracker = workload.tracker.load()
    trust.check_setting(tracker, winner.config["params"])
    params = tracker.Params.checked(winner.config["params"], "params.", workload.tracker.name)
    tracker.check(params)
    cache = trust.store.cache
    return [(sequence, Runner(sequence, cache).track(tracker, params)[0]) for sequence in workload.sequences]


def _our_metrics(outputs: list[Output], result: SearchResult) -> MetricValues:
    counts = [Scorer(sequence).count(tracks, KeepSettings(), Depth.IDENTITY) for sequence, tracks in outputs]
    return compute_metrics(sum_over_sequences(np.stack(counts, axis=1)), result.rules)
