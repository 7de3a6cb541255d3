"""`track`: runs a config over data and writes result files."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from tracktune.core.arrays import AnyArray, ints
from tracktune.core.cache import Cache, store_cache
from tracktune.core.compiled import stopwatch
from tracktune.core.errors import InputError, listing
from tracktune.core.frames import open_frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.columns import BOX_COLUMNS, MAX_FRAME
from tracktune.datasets.dataset import Data, Dataset
from tracktune.datasets.format import DEFAULT_DETECTOR, Source
from tracktune.pipeline.config import Config, ConfigLike, load_config
from tracktune.pipeline.results import threshold_folder
from tracktune.pipeline.runner import Runner
from tracktune.trackers.params import Role

log = logging.getLogger(__name__)

SIDES = BOX_COLUMNS[2:]
NEEDED_COLUMNS = ("frame", *SIDES, "score")


class Columns(Protocol):
    """A table whose columns are looked up by name, such as a pandas DataFrame or a dict of arrays or lists."""

    def __contains__(self, name: str, /) -> bool: ...

    def __getitem__(self, name: str, /) -> ArrayLike: ...

    def get(self, name: str, /) -> ArrayLike | None:
        """The column, or None if there is none of this name."""


@dataclass(frozen=True)
class Tracked:
    """What `track` did.

    Attributes:
        folder: Where the result files are.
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
        for sequence in sequences:
            sequence.pixels().verify(1, sequence.size, cache)
    rules = sequences[0].rules
    score_floor = tracker.parameter_with(Role.SCORE_FLOOR)
    if rules.thresholds and score_floor and getattr(config.params, score_floor):
        log.warning("The %s protocol sweeps %s, so the config's value is not used.", rules.name, score_floor)


def load_for(config: Config, dataset: Dataset, cache: Cache, with_truth: bool) -> list[Sequence]:
    """The chosen sequences, once it is known that the config can run on them."""
    if config.classes and not dataset.data.classes:
        log.warning("The config was tuned for class %s. Choose the same with --class.", listing(config.classes))
    sequences = dataset.load(with_truth)
    check_runnable(config, sequences, cache)
    return sequences


def warn_if_empty(sequence: Sequence, tracks: Tracks) -> None:
    """Warn if there are detections but no output. The usual cause is a threshold on another scale than the scores."""
    scores = sequence.detections.score
    if len(scores) and not len(tracks.frame):
        span = f"{scores.min():g} to {scores.max():g}"
        log.warning("%s: the config keeps no track. The detections' scores run from %s.", sequence.title, span)


def track(
    config: ConfigLike, data: Data | Path | str, output: Path | str, *, store: Path | str | None = None
) -> Tracked:
    """Track every chosen sequence, and write result files in the benchmark's own format.

    Args:
        config: The path of a config, such as `export` writes, or a mapping with `tracker` and `params`.
        data: A folder of data, or a `Data` that chooses from one. It needs no truth.
        output: The folder for the results. It is made if need be, and files of the same names are replaced. Several
            detectors get a folder each, unless the sequences' names tell them apart. Under the PR metrics there is a
            folder for each score threshold.
        store: The store whose cache the tracker uses. By default `$TRACKTUNE_STORE`, or `tracktune-store`.

    Returns:
        Where the results are, how much was tracked, and how fast.

    Raises:
        InputError: The config or the data is wrong, the tracker needs frames that are not there, or `output` holds
            the data's own files.

    Example:
        >>> tracked = tracktune.track("best.yaml", "my-data", "results")
        >>> evaluation = tracktune.evaluate("my-data", tracked.folder)
    """
    config = load_config(config)
    dataset = Dataset(data)
    output = Path(output)
    cache = store_cache(store)
    sequences = load_for(config, dataset, cache, with_truth=False)
    tracker = config.tracker.load()
    _refuse_to_overwrite_data(dataset, output)
    total_frames = 0
    total_seconds = 0.0
    for source, sequence in zip(dataset.sources, sequences, strict=True):
        with stopwatch() as elapsed:
            tracks_by_threshold = Runner(sequence, cache).track(tracker, config.params)
        seconds = elapsed()
        frames = sequence.length * len(tracks_by_threshold)
        warn_if_empty(sequence, tracks_by_threshold[0])
        for tracks, folder in zip(tracks_by_threshold, _result_folders(dataset, source, output), strict=True):
            rows = tracks.rows(sequence.detections).shifted(sequence.first_number)
            dataset.format.write_results(
                rows, folder, name=source.short_title, length=sequence.length, speed=frames / seconds
            )
        total_frames += frames
        total_seconds += seconds
    return Tracked(folder=output, sequences=len(sequences), frames=total_frames, seconds=total_seconds)


def _result_folders(dataset: Dataset, source: Source, output: Path) -> list[Path]:
    """Where a sequence's results go: a folder for each score threshold, or one where the benchmark has none."""
    file_omits_detector = source.short_title != source.title
    if file_omits_detector and len(dataset.detectors) > 1:
        output = output / source.detector
    return [threshold_folder(output, threshold) for threshold in dataset.rules.thresholds] or [output]


def track_detections(
    config: ConfigLike, detections: Columns, *, size: tuple[int, int] | None = None, frames: Path | str | None = None
) -> dict[str, AnyArray]:
    """Track one sequence in memory.

    Args:
        config: The path of a config, such as `export` writes, or a mapping with `tracker` and `params`.
        detections: A DataFrame or a dict of arrays, with the columns `frame`, `left`, `top`, `width`, `height`, `score`
            and, optionally, `class`, a number. The rows may be in any order. Boxes of zero or negative size are left
            out.
        size: The image's width and height in pixels, for the settings that need it.
        frames: A folder of images or a video, for the trackers that read pixels. Frame 1 is its first image.

    Returns:
        The columns `frame`, `id`, `left`, `top`, `width`, `height`, `score` and `class`, each an array with a value for
        every output box, in frame order. Frames are numbered as in `detections`, and ids from 1. The class is -1 if
        none was given.

    Raises:
        InputError: The config is wrong, a column is missing, a value is not finite, a frame number is not a whole
            number from 0 to 5,000,000, or the tracker needs `size` or `frames`.

    Example:
        >>> detections = {
        ...     "frame": [1, 2], "left": [10, 12], "top": [5, 5], "width": [20, 20], "height": [40, 40],
        ...     "score": [0.9, 0.8],
        ... }
        >>> tracks = tracktune.track_detections({"tracker": "iou", "params": {"t_min": 1}}, detections)
        >>> tracks["id"].tolist()
        [1, 1]
    """
    config = load_config(config)
    rows = _rows_of(detections)
    first = int(rows.frame.min(initial=1))  # 0 or 1
    if frames and first == 0:
        raise InputError("The detections start at frame 0, but with `frames` they must count from 1.")
    last = int(rows.frame.max(initial=first))
    sequence = Sequence(
        name="detections",
        title="detections",
        detector=DEFAULT_DETECTOR,
        rules=Rules("boxes"),
        length=last - first + 1,
        detections=rows.shifted(-first),
        size=size,
        frames=open_frames(Path(frames)) if frames else None,
        first_number=first,
    )
    check_runnable(config, [sequence], Cache())
    (tracks,) = Runner(sequence, Cache()).track(config.tracker.load(), config.params)
    output = tracks.rows(sequence.detections).shifted(first)
    sides = dict(zip(SIDES, output.box.T, strict=True))
    return {"frame": output.frame, "id": output.identity, **sides, "score": output.score, "class": output.category}


def _rows_of(detections: Columns) -> Rows:
    """The checked detections that have an area, in frame order."""
    for name in NEEDED_COLUMNS:
        if name not in detections:
            raise InputError(f"The detections have no column {name}. They need: {', '.join(NEEDED_COLUMNS)}.")
    columns = {name: np.asarray(detections[name], np.float64) for name in NEEDED_COLUMNS}
    for name, column in columns.items():
        is_finite = np.isfinite(column)
        if not is_finite.all():
            raise InputError(f"The detections' {name} is NaN or infinite in row {is_finite.argmin()}.")
    frame = columns["frame"]
    if (frame != np.floor(frame)).any() or frame.min(initial=0) < 0 or frame.max(initial=0) > MAX_FRAME:
        raise InputError(f"The detections' frames must be whole numbers from 0 to {MAX_FRAME:,}.")
    category = detections.get("class")
    rows = Rows.of(
        frame=frame,
        box=np.column_stack([columns[side] for side in SIDES]),
        score=columns["score"],
        category=None if category is None else ints(category),
    )
    has_area = (columns["width"] > 0) & (columns["height"] > 0)
    return rows[rows.frame_order(has_area)]


def _refuse_to_overwrite_data(dataset: Dataset, output: Path) -> None:
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder for the results.")
    data_files = [path for source in dataset.all_sources for path in (source.truth, source.detections) if path]
    data_folders = {path.parent.resolve() for path in data_files}
    result_folders = [output, *(output / detector for detector in dataset.detectors)]
    if any(folder.resolve() in data_folders for folder in result_folders):
        raise InputError(f"{output} holds the data's own files, which results could overwrite. Name another folder.")
