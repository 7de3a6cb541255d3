"""`init`: describes a folder of data, and writes a spec that fits it."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tracktune.core.cache import Cache
from tracktune.core.compiled import stopwatch
from tracktune.core.errors import listing, printable
from tracktune.core.files import write_text
from tracktune.core.outputs import check_output
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets.data import Data, paths_among
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.truth_classes import classes_in, describe_classes
from tracktune.metrics.counts import Depth
from tracktune.pipeline.runner import Runner
from tracktune.pipeline.tracker_inputs import require_frames, unknown_size_remark, unread_second_set_remark
from tracktune.spec.entries import SAMPLE_DEFAULT_SPACE_ABOVE
from tracktune.spec.ranges import SpaceSpec, distinct_scores
from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Space
from tracktune.trackers.base import Tracker
from tracktune.trackers.params import Params
from tracktune.trackers.registry import TrackerRef, find_tracker

TARGET_SECONDS = 60.0
FEWEST_TRIALS = 10
MOST_TRIALS = 200
TIMED_FRAMES = 200
WARM_UP_SECONDS = 1.0
"""A first trial that is quicker than this may consist mostly of work that later ones do not repeat."""


@dataclass(frozen=True)
class Starter:
    """What `init_spec` returns."""

    path: Path
    """The spec that was written."""
    findings: list[str]
    """A line each on the data's format, sequences, truth, classes, detectors and frames, and then any remarks."""


def init_spec(data: Data | Path | str, output: Path | str, *, tracker: str = "iou", overwrite: bool = False) -> Starter:
    """Write a commented spec that fits the data, and whose search takes about a minute on this machine.

    Args:
        data: A folder of truth and detections, or a `Data` that chooses among them.
        output: The YAML file to write.
        tracker: A built-in tracker, package.module:Name or file.py:Name.
        overwrite: Replace the file if it exists.

    Returns:
        The file, and what was found in the data.

    Raises:
        InputError: The data cannot be read or does not suit the tracker, or the file exists.

    Example:
        >>> starter = tracktune.init_spec("my-data", "street.yaml", tracker="motion")
        >>> tracktune.run_search(starter.path)
    """
    path = Path(output)
    dataset = Dataset(data)
    reference = find_tracker(tracker)
    # Even a spec that `init` wrote is not replaced unasked, since it is there to be edited.
    check_output(path, "empty", lambda _: False, overwrite)
    sequences = dataset.load()
    loaded = reference.load()
    ranges = loaded.starting_space(sequences)
    space = SpaceSpec(loaded, tracker, ranges, place=tracker, folder=Path()).resolve(distinct_scores(sequences))
    if loaded.needs_frames(space.baseline()):
        require_frames(loaded, sequences)
    findings = [*_findings(dataset, sequences), *_remarks(loaded, space, sequences)]
    lines = [
        *(_comment(finding) for finding in findings),
        f"name: {_inline(path.stem)}",
        *_dataset_lines(dataset, path),
        *_tracker_lines(reference, ranges, path),
        "objectives:  # also HOTA, IDF1, or {metric: MOTA, over: mean}; the first one steers a sampler",
        f"  - {dataset.rules.headline}",
        *_sampler_lines(space, _trial_seconds(loaded, space, sequences)),
    ]
    write_text(path, "\n".join(lines) + "\n")
    return Starter(path, findings)


def _findings(dataset: Dataset, sequences: list[Sequence]) -> Iterator[str]:
    videos = list({sequence.name: sequence for sequence in sequences}.values())
    truths = [video.truth for video in videos if video.truth]
    yield f"Format: {dataset.rules.name}"
    length = sum(video.length for video in videos)
    yield f"Sequences: {len(videos)} ({listing(video.name for video in videos)}), {length:,} frames"
    yield f"Truth: {sum(int(truth.scored.sum()) for truth in truths):,} boxes to score"
    yield _classes_finding(truths, videos[0])
    for detector in dataset.detectors:
        scores = np.concatenate([sequence.detections.score for sequence in sequences if sequence.detector == detector])
        span = f", scores {scores.min():g} to {scores.max():g}" if len(scores) else ""
        yield f"Detector {detector}: {len(scores):,} detections{span}"
    second_sets = [sequence.second_detections for sequence in sequences if sequence.second_detections is not None]
    if second_sets:
        yield f"Second detections: {sum(map(len, second_sets)):,}"
    with_frames = {sequence.name for sequence in sequences if sequence.has_all_frames}
    yield f"Frames (images or video): for {len(with_frames)} of {len(videos)} sequences"


def _remarks(tracker: Tracker, space: Space, sequences: list[Sequence]) -> list[str]:
    remarks: list[str | None] = [*tracker.remarks(sequences), unread_second_set_remark([tracker], sequences)]
    if tracker.uses_image_size(space.baseline()):
        remarks.append(unknown_size_remark(sequences))
    return [remark for remark in remarks if remark]


def _classes_finding(truths: list[Truth], sequence: Sequence) -> str:
    classes = classes_in(np.concatenate([truth.rows.category for truth in truths]))
    if not classes:
        return "Classes: none, so everything is scored"
    scored = classes_in(np.concatenate([truth.rows.category[truth.scored] for truth in truths]))
    names = sequence.class_names
    manner = ""
    if len(scored) > 1:
        manner = ", each on its own" if sequence.rules.per_class else ", as one"
    chosen = "all" if scored == classes else describe_classes(scored, names)
    return f"Classes: {describe_classes(classes, names)}; scored: {chosen}{manner}"


def _comment(text: str) -> str:
    return "# " + printable(text).replace("\n", " ")


def _inline(value: Any) -> str:
    """A value as YAML on one line."""
    listed = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)
    return listed.removeprefix("[").removesuffix("]\n")


def _relative(place: Path | str, spec: Path) -> str:
    return os.path.relpath(Path(place).expanduser().resolve(), spec.resolve().parent)


def _dataset_lines(dataset: Dataset, spec: Path) -> Iterator[str]:
    keys = asdict(dataset.data) | {"format": dataset.rules.name}
    keys |= {key: _relative(path, spec) for key, path in paths_among(keys).items()}
    yield "dataset:  # paths are relative to this file"
    for key, value in keys.items():
        if value is not False and value not in (None, ()):
            yield f"  {key}: {_inline(value)}"


def _tracker_lines(tracker: TrackerRef, ranges: dict[str, Any], spec: Path) -> Iterator[str]:
    yield "trackers:"
    yield f"  - tracker: {_inline(_relative(tracker.name, spec) if tracker.file else tracker.name)}"
    yield f"    space:{'' if ranges else ' {}'}  # a list, {{low, high, step}}, or quantiles of each detector's scores"
    for name, written in ranges.items():
        if doc := tracker.load().Params.model_fields[name].description:
            yield "      # " + re.sub(r"\s+", " ", doc.replace("`", ""))
        yield f"      {name}: {_inline(written)}"


def _trial_seconds(tracker: Tracker, space: Space, sequences: list[Sequence]) -> float | None:
    """Estimated from the start of the largest sequence. None for a tracker that cannot run without pixels.

    What is computed from pixels is cached, so it adds to a search's time once, and not for each trial.
    """
    params = space.baseline()
    if tracker.without_frames:
        params = tracker.Params.model_validate(dict(params) | tracker.without_frames)
    largest = max(sequences, key=lambda sequence: len(sequence.detections))
    detections = largest.detections
    if tracker.needs_frames(params) or not len(detections):
        return None
    end = detections.frame[0] + TIMED_FRAMES
    second = largest.second_detections
    sample = replace(
        largest,
        detections=detections[detections.frame < end],
        second_detections=second[second.frame < end] if second else second,
    )
    runner = Runner(sample, Cache())
    seconds = _sweep_seconds(runner, tracker, space, params)
    if seconds < WARM_UP_SECONDS:
        seconds = _sweep_seconds(runner, tracker, space, params)
    return seconds * sum(len(sequence.detections) for sequence in sequences) / len(sample.detections)


def _sweep_seconds(runner: Runner, tracker: Tracker, space: Space, params: Params) -> float:
    with stopwatch() as seconds:
        runner.sweep(tracker, [params], space.keep_settings(params), Depth.CLEAR)
    return seconds()


def _sampler_lines(space: Space, trial_seconds: float | None) -> list[str]:
    affordable = max(TARGET_SECONDS / trial_seconds if trial_seconds else MOST_TRIALS, FEWEST_TRIALS)
    if space.trials <= min(affordable, SAMPLE_DEFAULT_SPACE_ABOVE):
        return [f"sampler: grid  # {space.trials * space.points_per_trial:,.0f} points for each detector"]
    trials = int(min(affordable, MOST_TRIALS))
    return [
        f"sampler: {{name: {SamplerSpec().name}, trials: {trials}, seed: 0}}  # more trials find more",
        "# folds: leave-one-out  # a true held-out score, at the price of one more search for each fold",
    ]
