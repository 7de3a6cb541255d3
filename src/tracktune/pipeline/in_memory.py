"""`track_detections`: runs a config over one sequence that is in memory."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from tracktune.core.arrays import AnyArray, ints
from tracktune.core.cache import Cache
from tracktune.core.errors import InputError
from tracktune.core.frame_sources import open_frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.datasets.format import DEFAULT_DETECTOR
from tracktune.datasets.readers.columns import BOX_COLUMNS, MAX_COORDINATE, MAX_FRAME
from tracktune.pipeline.config import ConfigLike, load_config
from tracktune.pipeline.footage import checked_rate, checked_size
from tracktune.pipeline.runner import Runner
from tracktune.pipeline.tracker_inputs import lack_of_frames
from tracktune.pipeline.tracking import check_runnable

SIDES = BOX_COLUMNS[2:]
NEEDED_COLUMNS = ("frame", *SIDES, "score")


class Columns(Protocol):
    """A table whose columns are looked up by name, such as a pandas DataFrame or a dict of arrays or lists."""

    def __contains__(self, name: str, /) -> bool: ...

    def __getitem__(self, name: str, /) -> ArrayLike: ...

    def get(self, name: str, /) -> ArrayLike | None:
        """The column, or None if there is none of this name."""


def track_detections(
    config: ConfigLike,
    detections: Columns,
    *,
    size: tuple[int, int] | None = None,
    rate: float | None = None,
    frames: Path | str | None = None,
    second_detections: Columns | None = None,
) -> dict[str, AnyArray]:
    """Track one sequence in memory.

    Args:
        config: The path of a config, such as `export` writes, or a mapping with `tracker` and `params`.
        detections: A DataFrame or a dict of arrays, with the columns `frame`, `left`, `top`, `width`, `height`, `score`
            and, optionally, `class`, a number or a name. The rows may be in any order. Boxes of zero or negative size
            are left out.
        size: The image's width and height in pixels, for the settings that need it. Ultralytics' trackers clip their
            boxes to it.
        rate: Frames per second, for the trackers that follow the video's. By default that of a video in `frames`.
        frames: A folder of images or a video, for the trackers that read pixels. Frame 1 is its first image.
        second_detections: The same detector's output with a looser non-maximum suppression, with the same columns.
            `ultralytics-tracktrack` takes from it the boxes that the suppression removed.

    Returns:
        The columns `frame`, `id`, `left`, `top`, `width`, `height`, `score` and `class`, each an array with a value for
        every output box, in frame order. Frames are numbered as in `detections`, and ids from 1. The class is -1 if
        none was given. Each box keeps its detection's class, and `iou`, `viou`, `motion` and `tpm` link within a class.
        But if the config was tuned on merged classes or on VisDrone, they link across, and a track takes its most
        frequent class, unless the config has `online: true`. The trackers of Ultralytics and Roboflow always link
        across classes, and never vote.

    Raises:
        InputError: The config is wrong, a column is missing, a value is not finite, a box is past 10,000,000 pixels,
            a frame number is not a whole number from 0 to 5,000,000, `size` or `rate` is not positive, or the tracker
            needs `size` or `frames`.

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
    tracker = config.tracker.load()
    if not frames and tracker.needs_frames(config.params):
        message = "This setting reads pixels, but has no frames. Give `frames`, a folder of images or a video."
        raise lack_of_frames(tracker, message)
    class_labels = _class_labels(detections, second_detections)
    rows = _rows_of(detections, "detections", class_labels)
    first = int(rows.frame.min(initial=1))  # 0 or 1
    if frames and first == 0:
        raise InputError("The detections start at frame 0, but with `frames` they must count from 1.")
    last = int(rows.frame.max(initial=first))
    sequence = Sequence(
        name="detections",
        title="detections",
        detector=DEFAULT_DETECTOR,
        rules=Rules("boxes", per_class=True, class_vote=config.links_across_classes),
        length=last - first + 1,
        detections=rows.shifted(-first),
        size=None if size is None else checked_size(size),
        rate=None if rate is None else checked_rate(rate),
        frames=open_frames(Path(frames)) if frames else None,
        first_number=first,
        second_detections=_second_rows(second_detections, class_labels, first=first, last=last),
    )
    check_runnable(config, [sequence], Cache())
    (tracks,) = Runner(sequence, Cache()).track(tracker, config.params)
    output = tracks.rows(sequence.detections).shifted(first)
    sides = dict(zip(SIDES, output.box.T, strict=True))
    category = output.category if class_labels is None else class_labels[output.category]
    return {"frame": output.frame, "id": output.identity, **sides, "score": output.score, "class": category}


def _class_labels(detections: Columns, second_detections: Columns | None) -> AnyArray | None:
    """The names of the classes, sorted; None if there are only numbers, or no classes."""
    columns = [table.get("class") for table in (detections, second_detections) if table is not None]
    given = [column for column in columns if column is not None]
    if 0 < len(given) < len(columns):
        raise InputError("Only one of `detections` and `second_detections` has the column class. Give it to both.")
    try:
        for column in given:
            ints(column)
    except (TypeError, ValueError):
        return np.unique(np.concatenate([np.asarray(column, str) for column in given]))
    return None


def _second_rows(detections: Columns | None, class_labels: AnyArray | None, first: int, last: int) -> Rows | None:
    """Counted from 0. Rows after the last detection are left out, since no box was kept that could remove them."""
    if detections is None:
        return None
    rows = _rows_of(detections, "second detections", class_labels)
    if rows.frame.min(initial=first) < first:
        raise InputError("The second detections start at frame 0, but the detections count from 1. Number both alike.")
    return rows[rows.frame <= last].shifted(-first)


def _rows_of(detections: Columns, noun: str, class_labels: AnyArray | None) -> Rows:
    """The checked detections that have an area, in frame order. Messages call them `noun`."""
    for name in NEEDED_COLUMNS:
        if name not in detections:
            raise InputError(f"The {noun} have no column {name}. They need: {', '.join(NEEDED_COLUMNS)}.")
    columns = {name: np.asarray(detections[name], np.float64) for name in NEEDED_COLUMNS}
    for name, column in columns.items():
        is_finite = np.isfinite(column)
        if not is_finite.all():
            raise InputError(f"The {noun}' {name} is NaN or infinite in row {is_finite.argmin()}.")
    for side in SIDES:
        is_too_far = np.abs(columns[side]) > MAX_COORDINATE
        if is_too_far.any():
            raise InputError(f"The {noun}' {side} is past {MAX_COORDINATE:,.0f} pixels in row {is_too_far.argmax()}.")
    frame = columns["frame"]
    if (frame != np.floor(frame)).any() or frame.min(initial=0) < 0 or frame.max(initial=0) > MAX_FRAME:
        raise InputError(f"The {noun}' frames must be whole numbers from 0 to {MAX_FRAME:,}.")
    category = detections.get("class")
    if class_labels is not None:
        category = np.searchsorted(class_labels, np.asarray(category, str))
    rows = Rows.of(
        frame=frame,
        box=np.column_stack([columns[side] for side in SIDES]),
        score=columns["score"],
        category=None if category is None else ints(category),
    )
    has_area = (columns["width"] > 0) & (columns["height"] > 0)
    return rows[rows.frame_order(has_area)]
