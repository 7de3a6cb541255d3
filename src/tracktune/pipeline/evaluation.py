"""`eval`: scores result files, or a config."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.errors import InputError, listing
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.metrics.classes import ClassCounts, metrics_by_class, sum_over_classes
from tracktune.metrics.counts import SEQUENCE_AXIS, Depth
from tracktune.metrics.formulas import MetricValues, compute_metrics, sum_over_sequences
from tracktune.metrics.scorer import Scorer
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.events import Switch, switches
from tracktune.pipeline.results import Output, find_results, is_named_for, read_results, threshold_folders

if TYPE_CHECKING:
    from tracktune.pipeline.config import ConfigLike
    from tracktune.pipeline.second_opinion import SecondOpinion

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """The metrics of one tracker's output: what `evaluate` returns.

    Attributes:
        rules: The rules that it was scored by. `rules.name` is the format, such as `mot17`.
        metrics: Each metric by its name, such as `HOTA` or `IDSW`, from the summed counts of all sequences. Ratios are
            in percent.
        sequences: The same for each sequence, by its name. Where several detectors were scored, the name says which:
            `jumpy/street-1`, not `street-1`. MOT17's suffix stays, unless the result file names no detector.
        outputs: What was scored, as a sequence and its tracks for each entry of `sequences`, in the same order. Under
            the PR metrics, it is the output at the lowest threshold.
        classes: The metrics of each class over all sequences, by its name, or by its number if it has none. Empty
            unless each class is scored on its own. A class that has neither truth nor output is left out.
    """

    rules: Rules
    metrics: MetricValues
    sequences: dict[str, MetricValues]
    outputs: list[Output] = field(repr=False)
    classes: dict[str, MetricValues] = field(default_factory=dict)

    def switches(self) -> list[Switch]:
        """Every identity switch, by sequence, then frame, then truth id."""
        all_switches = []
        for name, (sequence, tracks) in zip(self.sequences, self.outputs, strict=True):
            all_switches += switches(sequence, tracks, name)
        return all_switches

    def second_opinion(self) -> "SecondOpinion | None":
        """Score the same output with py-motmetrics. None under rules that it cannot express."""
        if not self.rules.motmetrics:
            return None
        from tracktune.pipeline.second_opinion import ask_motmetrics  # it imports pandas, which is slow

        return ask_motmetrics(self.outputs, names=list(self.sequences))

    def as_json(self) -> dict[str, Any]:
        """What `eval --json` prints: `format`, `metrics`, `sequences` and `classes`."""
        return {
            "format": self.rules.name,
            "metrics": self.metrics,
            "sequences": self.sequences,
            "classes": self.classes,
        }


class _Scored(NamedTuple):
    sequence: Sequence
    tracks: Tracks
    counts: FloatArray
    """(count, threshold)"""
    class_counts: ClassCounts
    """Each is (count, 1), at the lowest threshold."""
    result_file: Path | None = None


def evaluate(
    data: Data | Path | str,
    results: Path | str | None = None,
    *,
    config: "ConfigLike | None" = None,
    online: bool = False,
    store: Path | str | None = None,
) -> Evaluation:
    """Score result files, or track with a config and score that, by the rules of the data's benchmark.

    Args:
        data: The data with its truth: a folder, or a `Data` that chooses from one.
        results: A folder with a result file for each sequence, as `track` writes it, or one file for one sequence.
            Detectors that have no results there are left out.
        config: Instead of `results`: the path of a config, or a mapping with `tracker` and `params`. No result file is
            written. Unless `data` chooses otherwise, an exported config gets the detector and classes of its search.
        online: With `config`: score only what a live system would see, as if it had `online: true`.
        store: The store whose cache a config's tracker uses. By default `$TRACKTUNE_STORE`, or `tracktune-store`.

    Returns:
        The metrics of all sequences together, of each sequence and of each class.

    Raises:
        InputError: Both or neither of `results` and `config` are given, the data has no truth, or a file is missing or
            wrong.

    Example:
        >>> evaluation = tracktune.evaluate("my-data", "results")
        >>> print(evaluation.metrics["HOTA"], evaluation.sequences["street-1"]["IDSW"])
        >>> evaluation = tracktune.evaluate("my-data", config={"tracker": "iou", "params": {"t_min": 3}})
    """
    if online and config is None:
        raise InputError("--online changes how a config tracks, so it needs --config. Results are scored as they are.")
    if config is not None and results is None:
        dataset, all_scored = _score_config(data, config, online, store)
    elif results is not None and config is None:
        dataset = Dataset(data)
        if dataset.data.second_detections is not None:
            log.warning("The second detections are not used, since results are only scored.")
        all_scored = _score_results(dataset, Path(results))
    else:
        raise InputError("Give either a folder of results or --config, and not both.")
    total = sum_over_sequences(np.stack([scored.counts for scored in all_scored], SEQUENCE_AXIS))
    named = zip(_shown_names(all_scored, dataset), all_scored, strict=True)
    return Evaluation(
        rules=dataset.rules,
        metrics=compute_metrics(total, dataset.rules),
        sequences={name: compute_metrics(scored.counts, dataset.rules) for name, scored in named},
        outputs=[(scored.sequence, scored.tracks) for scored in all_scored],
        classes=metrics_by_class((scored.sequence, scored.class_counts) for scored in all_scored),
    )


def _shown_names(all_scored: list[_Scored], dataset: Dataset) -> list[str]:
    """What the table, the JSON, the switches and motmetrics' summary call each sequence."""
    if len({scored.sequence.detector for scored in all_scored}) > 1:
        return [scored.sequence.title for scored in all_scored]
    names = []
    for sequence, *_, result_file in all_scored:
        # MOT17-02.txt is scored with the data's first detector, but may come from any.
        file_omits_detector = result_file is not None and not is_named_for(sequence.short_title, result_file)
        if file_omits_detector and len(dataset.detectors) > 1:
            names.append(sequence.name)
        else:
            names.append(sequence.short_title)
    return names


def _score_config(
    data: Data | Path | str, config_like: "ConfigLike", online: bool, store: Path | str | None
) -> tuple[Dataset, list[_Scored]]:
    # Imported here, so that scoring result files does not wait for the trackers to load.
    from tracktune.core.cache import store_cache
    from tracktune.pipeline.config import load_config
    from tracktune.pipeline.runner import Runner
    from tracktune.pipeline.tracking import load_for, warn_if_empty

    config = load_config(config_like, online)
    cache = store_cache(store)
    dataset, sequences = load_for(config, data, cache, with_truth=True)
    _require_one_curve(dataset)
    all_scored = []
    for sequence in sequences:
        runner = Runner(sequence, cache)
        tracks_by_threshold = runner.track(config.tracker.load(), config.params)
        warn_if_empty(sequence, tracks_by_threshold[0])
        by_threshold = [_score(sequence, runner.scorer, tracks) for tracks in tracks_by_threshold]
        counts = np.column_stack([scored.counts for scored in by_threshold])
        _add_detector_curve(counts, runner.scorer)
        all_scored.append(by_threshold[0]._replace(counts=counts))
    return dataset, all_scored


def _score_results(dataset: Dataset, results: Path) -> list[_Scored]:
    folders = threshold_folders(dataset, results)
    if not folders:
        return _score_files(dataset, results)
    _require_one_curve(dataset)
    lowest = _score_files(dataset, folders[0])
    counts_by_sequence = [[scored.counts] for scored in lowest]
    for folder in folders[1:]:
        for counts_by_threshold, scored in zip(counts_by_sequence, _score_files(dataset, folder), strict=True):
            counts_by_threshold.append(scored.counts)
    all_scored = []
    for scored, counts_by_threshold, with_detections in zip(lowest, counts_by_sequence, dataset.load(), strict=True):
        counts = np.column_stack(counts_by_threshold)
        _add_detector_curve(counts, Scorer(with_detections))
        all_scored.append(scored._replace(counts=counts))
    return all_scored


def _score_files(dataset: Dataset, results: Path) -> list[_Scored]:
    """One result file for each sequence, and so one threshold."""
    files = find_results(dataset, results)
    return [
        _score(sequence, Scorer(sequence), tracks)._replace(result_file=path)
        for (sequence, tracks), path in zip(read_results(dataset, files), files.values(), strict=True)
    ]


def _score(sequence: Sequence, scorer: Scorer, tracks: Tracks) -> _Scored:
    """Every count of the tracks as they are."""
    class_counts = scorer.count_by_class(tracks, KeepSettings(), Depth.HOTA)
    counts = sum_over_classes(class_counts, shape=(Depth.HOTA, 1))
    return _Scored(sequence, tracks, counts=counts, class_counts=class_counts)


def _add_detector_curve(counts: FloatArray, scorer: Scorer) -> None:
    """Write the detector's precision-recall curve into `counts`, (count, threshold), if the rules have PR metrics."""
    for index, threshold in enumerate(scorer.rules.thresholds):
        scorer.add_detector_counts(counts[:, index], threshold)


def _require_one_curve(dataset: Dataset) -> None:
    if dataset.rules.thresholds and len(dataset.detectors) > 1:
        raise InputError(
            f"The PR metrics follow one detector's curve, and {dataset.path} has {listing(dataset.detectors)}. "
            "Choose one with --detector."
        )
