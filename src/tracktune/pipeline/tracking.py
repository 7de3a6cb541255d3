"""`track`: runs a config over data and writes result files."""

import logging
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.core.cache import Cache, store_cache
from tracktune.core.compiled import stopwatch
from tracktune.core.errors import InputError, listing
from tracktune.core.outputs import check_output, is_listed_output, listed_outputs
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.format import Source
from tracktune.datasets.writers import Results
from tracktune.pipeline.config import Config, ConfigLike, load_config
from tracktune.pipeline.results import threshold_folder
from tracktune.pipeline.runner import Runner
from tracktune.pipeline.tracker_inputs import require_frames, unknown_size_remark, unread_second_set_remark, warn_of
from tracktune.pipeline.tuned_data import load_as_tuned
from tracktune.trackers.params import Role

log = logging.getLogger(__name__)

SLIVER = 1e-30
"""Written for a width or height of zero. It is too small to overlap anything."""


@dataclass(frozen=True)
class Tracked:
    """What `track` did.

    Attributes:
        folder: The folder or the zip that has the result files.
        sequences: How many were tracked. A video counts once for each of its detectors.
        frames: How many were tracked. Under the PR metrics, a frame counts once for each score threshold.
        seconds: The time spent tracking, without loading compiled code, or reading and writing files.
    """

    folder: Path
    sequences: int
    frames: int
    seconds: float

    @property
    def frames_per_second(self) -> float:
        """The tracker's own speed: `frames` over `seconds`."""
        return self.frames / max(self.seconds, 1e-9)


def check_runnable(config: Config, sequences: list[Sequence], cache: Cache) -> None:
    """Refuse now what would stop the run halfway."""
    tracker = config.tracker.load()
    tracker.check(config.params)
    if tracker.needs_frames(config.params):
        require_frames(tracker, sequences)
        for sequence in sequences:
            sequence.pixels().verify(1, sequence.size, cache)
    if tracker.uses_image_size(config.params):
        warn_of(unknown_size_remark(sequences))
    warn_of(unread_second_set_remark([tracker], sequences))
    if config.had_second_detections and sequences[0].second_detections is None and tracker.uses_second_detections:
        log.warning("The config was tuned with --second-detections, and gives other tracks without them.")
    rules = sequences[0].rules
    score_floor = tracker.parameter_with(Role.SCORE_FLOOR)
    if rules.thresholds and score_floor and getattr(config.params, score_floor):
        log.warning("The %s protocol sweeps %s, so the config's value is not used.", rules.name, score_floor)


def load_for(config: Config, data: Data | Path | str, cache: Cache, with_truth: bool) -> tuple[Dataset, list[Sequence]]:
    """The data that the config was tuned for, and its sequences, once it is known that the config can run on them."""
    dataset, sequences = load_as_tuned(config, data if isinstance(data, Data) else Data(data), with_truth)
    check_runnable(config, sequences, cache)
    return dataset, sequences


def warn_if_empty(sequence: Sequence, tracks: Tracks) -> None:
    """Warn if there are detections but no output. The usual cause is a threshold on another scale than the scores."""
    scores = sequence.detections.score
    if len(scores) and not len(tracks.frame):
        span = f"{scores.min():g} to {scores.max():g}"
        log.warning("%s: the config keeps no track. The detections' scores run from %s.", sequence.title, span)


def track(
    config: ConfigLike,
    data: Data | Path | str,
    output: Path | str,
    *,
    online: bool = False,
    overwrite: bool = False,
    store: Path | str | None = None,
) -> Tracked:
    """Track every chosen sequence, and write result files in the benchmark's own format.

    Args:
        config: The path of a config, such as `export` writes, or a mapping with `tracker` and `params`.
        data: A folder of data, or a `Data` that chooses from one. It needs no truth. Unless it chooses otherwise,
            an exported config gets the detector and the classes that it was tuned for.
        output: The folder for the results. It is made if need be, and earlier results in it are replaced. Several
            detectors get a folder each, unless the sequences' names tell them apart. Under the PR metrics there is a
            folder for each score threshold. A name that ends in `.zip` gets the same files as one zip, for a server.
        online: Give only what a live system would see, as if the config had `online: true`.
        overwrite: Also replace files that `track` did not write, or that have been changed since.
        store: The store whose cache the tracker uses. By default `$TRACKTUNE_STORE`, or `tracktune-store`.

    Returns:
        Where the results are, how much was tracked, and how fast.

    Raises:
        InputError: The config or the data is wrong, the tracker needs frames that are not there, or `output` holds
            the data's own files or others that would be lost.

    Example:
        >>> tracked = tracktune.track("best.yaml", "my-data", "results")
        >>> evaluation = tracktune.evaluate("my-data", tracked.folder)
    """
    config = load_config(config, online)
    output = Path(output)
    cache = store_cache(store)
    dataset, sequences = load_for(config, data, cache, with_truth=False)
    if output.suffix.lower() != ".zip":
        _refuse_to_overwrite_data(dataset, output)
        _check_result_files(dataset, output, overwrite)
        return _write_results(config, dataset, sequences, cache, output, listed_outputs)

    if output.resolve() in {path.resolve() for path in _data_files(dataset)}:
        raise InputError(f"{output} is one of the data's own files. Name another zip.")
    check_output(output, "a zip that `track` wrote", is_listed_output, overwrite)
    _warn_of_missing_detectors(dataset, output)
    with listed_outputs(output.parent) as draft, tempfile.TemporaryDirectory(dir=draft) as unpacked:
        tracked = _write_results(config, dataset, sequences, cache, Path(unpacked), _new_folder)
        _pack(Path(unpacked), draft / output.name)
    return replace(tracked, folder=output)


def _write_results(
    config: Config,
    dataset: Dataset,
    sequences: list[Sequence],
    cache: Cache,
    output: Path,
    writing_to: Callable[[Path], AbstractContextManager[Path]],
) -> Tracked:
    """`writing_to` gives the folder in which to write the files that belong in a folder."""
    tracker = config.tracker.load()
    total_frames = 0
    total_seconds = 0.0
    for source, sequence in zip(dataset.sources, sequences, strict=True):
        with stopwatch() as elapsed:
            tracks_by_threshold = Runner(sequence, cache).track(tracker, config.params)
        seconds = elapsed()
        frames = sequence.length * len(tracks_by_threshold)
        warn_if_empty(sequence, tracks_by_threshold[0])
        for tracks, folder in zip(tracks_by_threshold, _result_folders(dataset, source, output), strict=True):
            results = Results(
                rows=_with_area(tracks.rows(sequence.detections)).shifted(sequence.first_number),
                name=source.short_title,
                length=sequence.length,
                speed=frames / seconds,
                classes=dataset.result_classes[source.title],
            )
            with writing_to(folder) as draft:
                dataset.format.write_results(results, draft)
        total_frames += frames
        total_seconds += seconds
    return Tracked(folder=output, sequences=len(sequences), frames=total_frames, seconds=total_seconds)


def _with_area(rows: Rows) -> Rows:
    """Readers leave out a box that was clipped to nothing, yet the tracker reports it, and it is a false positive."""
    is_empty = rows.box[:, 2:] <= 0
    if not is_empty.any():
        return rows
    box = rows.box.copy()
    box[:, 2:][is_empty] = SLIVER
    return replace(rows, box=box)


def _new_folder(folder: Path) -> AbstractContextManager[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return nullcontext(folder)


def _pack(folder: Path, path: Path) -> None:
    """Servers take a zip of the files alone, without a folder around them."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*.txt")):
            archive.write(file, file.relative_to(folder))


def _warn_of_missing_detectors(dataset: Dataset, output: Path) -> None:
    """MOT17 has each video three times, and names a sequence after its detector."""
    suffixed = [source for source in dataset.all_sources if source.short_title != source.name]
    missing = sorted({source.detector for source in suffixed} - set(dataset.detectors))
    if missing:
        log.warning(
            "%s has no results for %s, but MOT17's server wants every detector's. Name each with --detector.",
            output,
            listing(missing),
        )


def _data_files(dataset: Dataset) -> list[Path]:
    paths = [path for source in dataset.all_sources for path in (source.truth, source.detections)]
    paths += [source.second_detections for source in dataset.sources]
    return [path for path in paths if path]


def _result_folders(dataset: Dataset, source: Source, output: Path) -> list[Path]:
    """Where a sequence's results go: a folder for each score threshold, or one where the benchmark has none."""
    file_omits_detector = source.short_title != source.title
    if file_omits_detector and len(dataset.detectors) > 1:
        output = output / source.detector
    return [threshold_folder(output, threshold) for threshold in dataset.rules.thresholds] or [output]


def _refuse_to_overwrite_data(dataset: Dataset, output: Path) -> None:
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder for the results, or a .zip.")
    data_folders = {path.parent.resolve() for path in _data_files(dataset)}
    result_folders = [output, *(output / detector for detector in dataset.detectors)]
    if any(folder.resolve() in data_folders for folder in result_folders):
        raise InputError(f"{output} holds the data's own files, which results could overwrite. Name another folder.")


def _check_result_files(dataset: Dataset, output: Path, overwrite: bool) -> None:
    for source in dataset.sources:
        for folder in _result_folders(dataset, source, output):
            for name in dataset.format.result_files(source.short_title):
                check_output(folder / name, "a result that `track` wrote", is_listed_output, overwrite)
