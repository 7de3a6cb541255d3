"""`track`: runs a config over data and writes result files."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.core.cache import Cache, store_cache
from tracktune.core.compiled import stopwatch
from tracktune.core.errors import InputError, listing
from tracktune.core.frames import open_frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.columns import BOX_COLUMNS, MAX_FRAME, frame_order
from tracktune.datasets.dataset import Data, Dataset
from tracktune.pipeline.config import Config, ConfigLike, load_config
from tracktune.pipeline.runner import Runner
from tracktune.trackers.params import Role

log = logging.getLogger(__name__)

SIDES = BOX_COLUMNS[2:]


@dataclass(frozen=True)
class Tracked:
    folder: Path
    sequences: int
    frames: int
    seconds: float
    """Spent tracking, without loading compiled code, or reading and writing files."""

    @property
    def frames_per_second(self) -> float:
        return self.frames / max(self.seconds, 1e-9)


def check_runnable(config: Config, sequences: list[Sequence], cache: Cache) -> None:
    """Refuse now what would stop the run halfway."""
    tracker = config.tracker.load()
    tracker.check(config.params)
    if tracker.needs_frames(config.params):
        for sequence in sequences:
            sequence.pixels().verify(1, sequence.size, cache)
    rules = sequences[0].rules
    score_floor = tracker.parameter_with(Role.SCORE_FLOOR)
    if rules.thresholds and score_floor and getattr(config.params, score_floor):
        log.warning("The %s protocol sweeps %s, so the config's value is not used.", rules.name, score_floor)


def load_for(config: Config, dataset: Dataset, cache: Cache, with_truth: bool) -> list[Sequence]:
    if config.classes and not dataset.data.classes:
        log.warning("The config was tuned for class %s. Choose the same with --class.", listing(config.classes))
    sequences = dataset.load(with_truth)
    check_runnable(config, sequences, cache)
    return sequences


def note_if_empty(sequence: Sequence, tracks: Tracks) -> None:
    if len(scores := sequence.detections.score) and not len(tracks.frame):
        span = f"{scores.min():g} to {scores.max():g}"
        log.warning("%s: the config keeps no track. The detections' scores run from %s.", sequence.title, span)


def track(
    config: ConfigLike, data: Data | Path | str, output: Path | str, *, store: Path | str | None = None
) -> Tracked:
    """Write result files in the benchmark's own format. The data needs no truth."""
    config, dataset, output = load_config(config), Dataset(data), Path(output)
    sequences, tracker = load_for(config, dataset, store_cache(store), with_truth=False), config.tracker.load()
    _refuse_to_overwrite_data(dataset, output)
    frames, seconds = 0, 0.0
    for source, sequence in zip(dataset.sources, sequences, strict=True):
        with stopwatch() as elapsed:
            outputs = Runner(sequence, store_cache(store)).track(tracker, config.params)
        spent = elapsed()
        note_if_empty(sequence, outputs[0])
        frames, seconds = frames + sequence.length * len(outputs), seconds + spent
        name = dataset.format.result_name(source)
        folder = output / source.detector if name != source.title and len(dataset.detectors) > 1 else output
        for tracks, threshold in zip(outputs, sequence.rules.thresholds or [None], strict=True):
            rows: Rows = tracks.rows(sequence.detections).shifted(sequence.first_number)
            place = folder if threshold is None else folder / f"{threshold:.1f}"
            dataset.format.write_results(rows, place, name, sequence.length, sequence.length * len(outputs) / spent)
    return Tracked(output, len(sequences), frames, seconds)


def track_detections(
    config: ConfigLike, detections: Any, *, size: tuple[int, int] | None = None, frames: Path | str | None = None
) -> dict[str, AnyArray]:
    """Track one sequence in memory.

    `detections` is a DataFrame or a dict of arrays with frame, left, top, width, height, score and, if there are any,
    class. The result has the same columns and id. With `frames`, frame 1 is the first image.
    """
    config = load_config(config)
    rows = _rows_of(detections)
    first = 1 if frames else int(rows.frame.min(initial=1))
    if rows.frame.min(initial=first) < first:
        raise InputError("The detections start at frame 0, but with `frames` they must count from 1.")
    pixels = open_frames(Path(frames)) if frames else None
    length = int(rows.frame.max(initial=first)) - first + 1
    sequence = Sequence(
        "detections",
        "detections",
        "default",
        Rules("boxes"),
        length,
        rows.shifted(-first),
        size=size,
        frames=pixels,
        first_number=first,
    )
    check_runnable(config, [sequence], Cache())
    (tracks,) = Runner(sequence, Cache()).track(config.tracker.load(), config.params)
    found = tracks.rows(sequence.detections).shifted(first)
    sides = dict(zip(SIDES, found.box.T, strict=True))
    return {"frame": found.frame, "id": found.identity, **sides, "score": found.score, "class": found.category}


def _rows_of(detections: Any) -> Rows:
    needed = ("frame", *SIDES, "score")
    for name in (name for name in needed if name not in detections):
        raise InputError(f"The detections have no column {name}. They need: {', '.join(needed)}.")
    frame, *sides, score = columns = [np.asarray(detections[name], np.float64) for name in needed]
    for name, column in zip(needed, columns, strict=True):
        if not np.isfinite(column).all():
            raise InputError(f"The detections' {name} is NaN or infinite in row {np.isfinite(column).argmin()}.")
    if (frame != np.floor(frame)).any() or frame.min(initial=0) < 0 or frame.max(initial=0) > MAX_FRAME:
        raise InputError(f"The detections' frames must be whole numbers from 0 to {MAX_FRAME:,}.")
    rows = Rows.of(frame, np.column_stack(sides), score, detections.get("class"))
    return rows[frame_order(rows, (sides[2] > 0) & (sides[3] > 0))]


def _refuse_to_overwrite_data(dataset: Dataset, output: Path) -> None:
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder for the results.")
    inputs = {
        path.parent.resolve() for source in dataset.all_sources for path in (source.truth, source.detections) if path
    }
    if {output.resolve(), *((output / detector).resolve() for detector in dataset.detectors)} & inputs:
        raise InputError(f"{output} holds the data's own files, which results could overwrite. Name another folder.")
