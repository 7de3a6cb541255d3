"""`track`: runs a config over data and writes result files."""

import logging
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.core.cache import Cache
from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Data, Dataset
from tracktune.pipeline.config import Config, ConfigLike, load_config
from tracktune.pipeline.runner import Runner

log = logging.getLogger(__name__)

STORE_VARIABLE = "TRACKTUNE_STORE"
WARM_UP_ROWS = 50


@dataclass(frozen=True)
class Tracked:
    folder: Path
    sequences: int
    frames: int
    seconds: float
    """Spent tracking, without reading and writing files."""

    @property
    def frames_per_second(self) -> float:
        return self.frames / max(self.seconds, 1e-9)


def store_folder(store: Path | str | None) -> Path:
    return Path(store or os.environ.get(STORE_VARIABLE) or "tracktune-store").expanduser().absolute()


def store_cache(store: Path | str | None) -> Cache:
    return Cache(store_folder(store) / "cache")


def check_runnable(config: Config, sequences: list[Sequence]) -> None:
    """Refuse now what would stop the run halfway."""
    tracker = config.tracker.load()
    tracker.check(config.params)
    if tracker.needs_frames(config.params):
        for sequence in sequences:
            sequence.pixels()
    if sequences[0].rules.thresholds and getattr(config.params, "sigma_l", None):
        log.warning("The %s protocol sweeps sigma_l, so the config's value is not used.", sequences[0].rules.name)


def track(config: ConfigLike, data: Data | Path | str, output: Path | str, *, store: Path | str | None = None) -> Tracked:
    """Write result files in the benchmark's own format. The data needs no truth."""
    config, dataset, output = load_config(config), Dataset(data), Path(output)
    sequences, tracker = dataset.load(with_truth=False), config.tracker.load()
    check_runnable(config, sequences)
    _refuse_to_overwrite_data(dataset, output)
    if not config.tracker.is_plugin and not tracker.needs_frames(config.params):
        # Loading compiled code is not tracking, and would swamp the speed that is reported.
        first_rows = sequences[0].detections[sequences[0].detections.frame.argsort(kind="stable")[:WARM_UP_ROWS]]
        Runner(replace(sequences[0], detections=first_rows), Cache()).track(tracker, config.params)
    frames, seconds = 0, 0.0
    for source, sequence in zip(dataset.sources, sequences, strict=True):
        started = time.perf_counter()
        outputs = Runner(sequence, store_cache(store)).track(tracker, config.params)
        spent = time.perf_counter() - started
        frames, seconds = frames + sequence.length * len(outputs), seconds + spent
        name = dataset.format.result_name(source)
        folder = output / source.detector if name != source.title and len(dataset.detectors) > 1 else output
        for tracks, threshold in zip(outputs, sequence.rules.thresholds or [None], strict=True):
            rows: Rows = tracks.rows(sequence.detections).shifted(sequence.first_number)
            place = folder if threshold is None else folder / f"{threshold:.1f}"
            dataset.format.write_results(rows, place, name, sequence.length, sequence.length * len(outputs) / spent)
    return Tracked(output, len(sequences), frames, seconds)


def _refuse_to_overwrite_data(dataset: Dataset, output: Path) -> None:
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder for the results.")
    inputs = {path.parent.resolve() for source in dataset.all_sources for path in (source.truth, source.detections) if path}
    if {output.resolve(), *((output / detector).resolve() for detector in dataset.detectors)} & inputs:
        raise InputError(f"{output} holds the data's own files, which results could overwrite. Name another folder.")
