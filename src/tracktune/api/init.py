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
from tracktune.core.errors import InputError, listing, printable
from tracktune.core.files import write_text
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Data, Dataset
from tracktune.metrics.counts import Depth
from tracktune.pipeline.runner import Runner
from tracktune.search.plan import distinct_scores
from tracktune.spec.entries import SAMPLE_DEFAULT_SPACE_ABOVE
from tracktune.spec.space import Space, SpaceSpec, default_ranges
from tracktune.trackers.base import Tracker
from tracktune.trackers.registry import TrackerRef, find_tracker

TARGET_SECONDS = 60.0
FEWEST_TRIALS, MOST_TRIALS = 10, 200
TIMED_FRAMES = 200


@dataclass(frozen=True)
class Starter:
    path: Path
    findings: list[str]


def init_spec(data: Data | Path | str, output: Path | str, *, tracker: str = "iou", overwrite: bool = False) -> Starter:
    """Write a commented spec whose search takes about a minute on this machine."""
    path, dataset, reference = Path(output), Dataset(data), find_tracker(tracker)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Name another file, or replace it with --force.")
    sequences, loaded = dataset.load(), reference.load()
    ranges = default_ranges(loaded.Params, dataset.rules)
    has_frames = all(map(_has_frames, sequences))
    if "embedder" in loaded.Params.model_fields and not has_frames:
        ranges["embedder"] = "none"
    if "th_l" in ranges and not all(sequence.size or sequence.frames for sequence in sequences):
        # The middle of the frame is not known, so the detections' own extent stands in for it.
        ranges["y_h"] = round(max(each.detections.bottom.max(initial=0) for each in sequences) / 2)
    space = SpaceSpec(loaded.Params, tracker, ranges, tracker, Path()).resolve(distinct_scores(sequences))
    for sequence in sequences if loaded.needs_frames(space.baseline()) else ():
        sequence.pixels()
    findings = list(_findings(dataset, sequences))
    lines = [f"# {printable(line).replace(chr(10), ' ')}" for line in findings]
    lines += _body(path, dataset, reference, ranges, space)
    lines += _sampler(space, _trial_seconds(loaded, space, sequences))
    write_text(path, "\n".join(lines) + "\n")
    return Starter(path, findings)


def _has_frames(sequence: Sequence) -> bool:
    return sequence.frames is not None and sequence.frames.count >= sequence.length


def _findings(dataset: Dataset, sequences: list[Sequence]) -> Iterator[str]:
    videos = list({sequence.name: sequence for sequence in sequences}.values())
    truths = [each.truth for each in videos if each.truth]
    found = np.unique(np.concatenate([truth.rows.category for truth in truths]))
    yield f"Format: {dataset.rules.name}"
    length = sum(each.length for each in videos)
    yield f"Sequences: {len(videos)} ({listing(each.name for each in videos)}), {length:,} frames"
    yield f"Truth: {sum(int(truth.scored.sum()) for truth in truths):,} boxes to score"
    classes = f"{listing(found[found >= 0], 20)}; scored: {listing(dataset.format.classes) or 'all'}"
    yield f"Classes: {classes if (found >= 0).any() else 'none, so everything is scored'}"
    for detector in dataset.detectors:
        scores = np.concatenate([each.detections.score for each in sequences if each.detector == detector])
        span = f", scores {scores.min():g} to {scores.max():g}" if len(scores) else ""
        yield f"Detector {detector}: {len(scores):,} detections{span}"
    with_frames = {sequence.name for sequence in sequences if _has_frames(sequence)}
    yield f"Frames (images or video): for {len(with_frames)} of {len(videos)} sequences"


def _inline(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)[1:-2]


def _body(path: Path, dataset: Dataset, tracker: TrackerRef, ranges: dict[str, Any], space: Space) -> Iterator[str]:
    def relative(place: Path | str) -> str:
        return os.path.relpath(Path(place).expanduser().resolve(), path.resolve().parent)

    data = asdict(dataset.data) | {"path": relative(dataset.path), "format": dataset.rules.name}
    data["frames"] = data["frames"] and relative(data["frames"])
    yield from (f"name: {_inline(path.stem)}", "dataset:  # paths are relative to this file")
    yield from (f"  {key}: {_inline(value)}" for key, value in data.items() if value not in (None, ()))
    yield from ("trackers:", f"  - tracker: {_inline(relative(tracker.name) if tracker.file else tracker.name)}")
    yield f"    space:{'' if ranges else ' {}'}  # a list, {{low, high, step}}, or quantiles of each detector's scores"
    for name, each in ranges.items():
        if doc := space.kind.model_fields[name].description:
            yield "      # " + re.sub(r"\s+", " ", doc.replace("`", ""))
        yield f"      {name}: {_inline(each)}"
    yield "objectives:  # also HOTA, IDF1, or {metric: MOTA, over: mean}; the first one steers a sampler"
    yield f"  - {dataset.rules.headline}"


def _trial_seconds(tracker: Tracker, space: Space, sequences: list[Sequence]) -> float | None:
    """Estimated from the start of the largest sequence. None where trials share the cost of reading pixels."""
    params, largest = space.baseline(), max(sequences, key=lambda sequence: len(sequence.detections))
    if tracker.needs_frames(params) or not len(rows := largest.detections):
        return None
    sample = replace(largest, detections=rows[rows.frame < rows.frame[0] + TIMED_FRAMES])
    with stopwatch() as seconds:
        Runner(sample, Cache()).sweep(tracker, [params], space.keep_settings(params), Depth.CLEAR)
    return seconds() * sum(len(sequence.detections) for sequence in sequences) / len(sample.detections)


def _sampler(space: Space, trial_seconds: float | None) -> list[str]:
    affordable = TARGET_SECONDS / trial_seconds if trial_seconds else MOST_TRIALS
    if space.trials <= min(max(affordable, FEWEST_TRIALS), SAMPLE_DEFAULT_SPACE_ABOVE):
        return [f"sampler: grid  # {space.trials * space.points_per_trial:,.0f} points for each detector"]
    trials = int(min(max(affordable, FEWEST_TRIALS), MOST_TRIALS))
    return [
        f"sampler: {{name: tpe, trials: {trials}, seed: 0}}  # more trials find more",
        "# folds: leave-one-out  # a true held-out score, at the price of one more search for each sequence",
    ]
