"""`eval`: scores result files, or a config."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.errors import InputError, listing
from tracktune.core.rules import Rules
from tracktune.core.sequence import without_detector_folder
from tracktune.datasets.dataset import Data, Dataset
from tracktune.metrics.counts import SEQUENCE_AXIS, Depth
from tracktune.metrics.formulas import MetricValues, compute_metrics, sum_over_sequences
from tracktune.metrics.scorer import Scorer
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.events import Switch, switches
from tracktune.pipeline.results import Output, read_results, threshold_folders

if TYPE_CHECKING:
    from tracktune.pipeline.config import ConfigLike
    from tracktune.pipeline.second_opinion import SecondOpinion


@dataclass(frozen=True)
class Evaluation:
    rules: Rules
    metrics: MetricValues
    sequences: dict[str, MetricValues]
    outputs: list[Output] = field(repr=False)
    """What was scored; under the PR metrics, at the lowest threshold."""

    def switches(self) -> list[Switch]:
        """Every identity switch."""
        return [switch for sequence, tracks in self.outputs for switch in switches(sequence, tracks)]

    def second_opinion(self) -> "SecondOpinion | None":
        """The figures of py-motmetrics, or None under rules that it cannot express."""
        from tracktune.pipeline.second_opinion import ask_motmetrics

        return ask_motmetrics(self.outputs) if self.rules.motmetrics else None

    def as_json(self) -> dict[str, Any]:
        return {"format": self.rules.name, "metrics": self.metrics, "sequences": self.sequences}


def evaluate(
    data: Data | Path | str,
    results: Path | str | None = None,
    *,
    config: "ConfigLike | None" = None,
    store: Path | str | None = None,
) -> Evaluation:
    """Score a folder of result files, or track with a config and score that."""
    if (results is None) == (config is None):
        raise InputError("Give either a folder of results or --config, and not both.")
    dataset = Dataset(data)
    if config is not None:
        scored = list(_score_config(dataset, config, store))
    else:
        scored = list(_score_results(dataset, Path(str(results))))
    total = sum_over_sequences(np.stack([counts for _, counts in scored], SEQUENCE_AXIS))
    several = len({sequence.detector for (sequence, _), _ in scored}) > 1
    sequences = {
        sequence.title if several else without_detector_folder(sequence.title): compute_metrics(counts, dataset.rules)
        for (sequence, _), counts in scored
    }
    return Evaluation(dataset.rules, compute_metrics(total, dataset.rules), sequences, [output for output, _ in scored])


def _score_config(
    dataset: Dataset, source: "ConfigLike", store: Path | str | None
) -> Iterator[tuple[Output, FloatArray]]:
    from tracktune.core.cache import store_cache
    from tracktune.pipeline.config import load_config
    from tracktune.pipeline.runner import Runner
    from tracktune.pipeline.tracking import load_for, note_if_empty

    config = load_config(source)
    _require_one_curve(dataset)
    for sequence in load_for(config, dataset, store_cache(store), with_truth=True):
        runner = Runner(sequence, store_cache(store))
        outputs = runner.track(config.tracker.load(), config.params)
        note_if_empty(sequence, outputs[0])
        counts = [runner.scorer.count(tracks, KeepSettings(), Depth.HOTA)[:, 0] for tracks in outputs]
        yield (sequence, outputs[0]), _with_curve(counts, runner.scorer)


def _score_results(dataset: Dataset, results: Path) -> Iterator[tuple[Output, FloatArray]]:
    folders = threshold_folders(dataset, results)
    if not folders:
        for output in read_results(dataset, results):
            yield output, _count(output)[:, None]
        return
    _require_one_curve(dataset)
    outputs = read_results(dataset, folders[0])
    counts = [list(map(_count, outputs)), *(list(map(_count, read_results(dataset, folder))) for folder in folders[1:])]
    for output, sequence, *of_sequence in zip(outputs, dataset.load(), *counts, strict=True):
        yield output, _with_curve(of_sequence, Scorer(sequence))


def _count(output: Output) -> FloatArray:
    counts: FloatArray = Scorer(output[0]).count(output[1], KeepSettings(), Depth.HOTA)[:, 0]
    return counts


def _with_curve(counts: list[FloatArray], scorer: Scorer) -> FloatArray:
    for each, threshold in zip(counts, scorer.rules.thresholds, strict=False):
        scorer.add_detector_counts(each, threshold)
    return np.stack(counts, axis=-1)


def _require_one_curve(dataset: Dataset) -> None:
    if dataset.rules.thresholds and len(dataset.detectors) > 1:
        raise InputError(
            f"The PR metrics follow one detector's curve, and {dataset.path} has {listing(dataset.detectors)}. "
            "Choose one with --detector."
        )
