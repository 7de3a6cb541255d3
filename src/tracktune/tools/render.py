"""`render`: draws results on their frames, with the errors marked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracktune.core.arrays import BoolArray, Image
from tracktune.core.errors import InputError, listing
from tracktune.core.outputs import check_output, is_listed_output, listed_outputs
from tracktune.core.overlaps import box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.format import Source
from tracktune.pipeline.events import Verdicts, output_rows, verdicts
from tracktune.pipeline.results import find_results, read_results, threshold_folders
from tracktune.tools.painting import Painter
from tracktune.tools.video_writer import ENCODERS, write_video

DEFAULT_RATE = 25.0
SAME_BOX = 0.995
"""The IoU from which a result is taken for a detection, since a result file may round the box."""
GREY = 60
SMALLEST_BLANK = 360
LARGEST_BLANK = 4096
"""With the smallest, the limits on the sides of a video whose size only the boxes suggest."""


@dataclass(frozen=True)
class Rendered:
    """The video that `render` wrote.

    Attributes:
        path: Its file.
        frames: How many frames it has, which is the sequence's length.
    """

    path: Path
    frames: int


def render(
    data: Data | Path | str,
    results: Path | str,
    output: Path | str,
    *,
    overwrite: bool = False,
    on_frame: Callable[[int, int], None] | None = None,
) -> Rendered:
    """Draw one sequence's results as a video.

    Misses are yellow, false positives red and identity switches magenta. Boxes that the tracker made up are dashed.
    Without frames the boxes are drawn on grey; without truth no error is marked. The video has the
    sequence's frame rate, and browsers play it if it is an `.mp4` or a `.webm`.

    Args:
        data: A folder with one sequence, or a `Data` that chooses one.
        results: The folder of results, or the sequence's own result file. Of a folder for each score threshold, the
            lowest is drawn.
        output: The video's file, which ends in `.mp4`, `.avi` or `.webm`. An earlier rendering is replaced.
        overwrite: Replace `output` even if `render` did not write it.
        on_frame: Called after each frame with the number of frames done and the number of all.

    Returns:
        The video's path and its number of frames.

    Raises:
        InputError: More than one sequence or detector is left to choose from, the results are missing or wrong, or
            the video cannot be written under that name.

    Example:
        >>> data = tracktune.Data("my-data", sequences=("street-1",))
        >>> video = tracktune.render(data, "results", "street.mp4")
    """
    path = Path(output)
    dataset = Dataset(data, checks_fit=False)  # a video is the way to see a misfit
    if path.suffix.lower() not in ENCODERS:
        raise InputError(f"{path}: the video's name must end in {listing(ENCODERS)}.")
    source, result_file = _only_result(dataset, Path(results))
    if source.frames and source.frames.path.resolve() == path.resolve():
        raise InputError(f"{path} is the sequence's own video. Name another file.")
    check_output(path, "a video that `render` wrote", is_listed_output, overwrite)
    dataset.sources = [source]
    ((sequence, tracks),) = read_results(dataset, {source: result_file}, with_truth=source.truth is not None)
    rows = output_rows(sequence, tracks)
    painter = Painter(sequence, rows, _made_up(rows, sequence, dataset), _errors(sequence, tracks))
    size = _video_size(sequence, rows)
    read = sequence.pixels().reader() if sequence.frames else None

    def painted_images() -> Iterator[Image]:
        for frame in range(sequence.length):
            image = _canvas(read(frame) if read else None, size)
            painter.paint(image, frame)
            yield image
            if on_frame:
                on_frame(frame + 1, sequence.length)

    with listed_outputs(path.parent) as draft:
        write_video(draft / path.name, painted_images(), size, rate=sequence.frame_rate or DEFAULT_RATE)
    return Rendered(path, frames=sequence.length)


def _only_result(dataset: Dataset, results: Path) -> tuple[Source, Path]:
    folders = threshold_folders(dataset, results)
    files = find_results(dataset, folders[0] if folders else results)
    if len(files) > 1:
        titles = listing(source.title for source in files)
        raise InputError(f"A video shows one sequence. Choose with --sequence and --detector from: {titles}.")
    return files.popitem()


def _made_up(rows: Rows, sequence: Sequence, dataset: Dataset) -> BoolArray:
    """(rows,) the boxes that are no detection's; none if the dataset's one sequence has no file of detections."""
    (source,) = dataset.sources
    if not source.detections.is_file():
        return np.zeros(len(rows), np.bool_)
    (with_detections,) = dataset.load(with_truth=False)
    detections = with_detections.detections.shifted(with_detections.first_number - sequence.first_number)
    twins = box_overlaps(rows.frame, rows.box, detections.frame, detections.box, SAME_BOX)
    return np.asarray(np.diff(twins.starts) == 0)


def _errors(sequence: Sequence, tracks: Tracks) -> Verdicts:
    if sequence.truth:
        return verdicts(sequence, tracks)
    no_row = np.zeros(len(tracks.frame), np.bool_)
    return Verdicts(missed=Rows.empty(), false_positive=no_row, switched=no_row)


def _video_size(sequence: Sequence, rows: Rows) -> tuple[int, int]:
    """Width and height: of the frames, or as the data states them, or else enough for all boxes."""
    if sequence.frames:
        return sequence.frames.size
    if sequence.size:
        return sequence.size
    boxes = rows.box
    if sequence.truth:
        boxes = np.concatenate([boxes, sequence.truth.rows.box])
    lower_right_corners = boxes[:, :2] + boxes[:, 2:]
    width, height = np.minimum(lower_right_corners.max(axis=0, initial=SMALLEST_BLANK), LARGEST_BLANK)
    return int(width), int(height)


def _canvas(pixels: Image | None, size: tuple[int, int]) -> Image:
    """A copy of a frame, cut or padded with grey to the video's size."""
    width, height = size
    image = np.full((height, width, 3), GREY, np.uint8)
    if pixels is not None:
        pixels = pixels[:height, :width]
        image[: pixels.shape[0], : pixels.shape[1]] = pixels
    return image
