"""`render`: draws results on their frames, with the errors marked."""

import colorsys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import BoolArray, FloatArray, Image
from tracktune.core.errors import InputError, listing
from tracktune.core.files import replacing
from tracktune.core.overlaps import box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Data, Dataset
from tracktune.pipeline.events import Verdicts, output_rows, verdicts
from tracktune.pipeline.results import find_results, read_results, threshold_folders

CODECS = {".mp4": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
Colour = tuple[int, int, int]
RED, YELLOW, MAGENTA, WHITE = (40, 40, 255), (0, 220, 255), (255, 60, 255), (255, 255, 255)
SAME_BOX = 0.995
"""A result file may round a detection's box."""
SWITCH_FRAMES = 12
"""How long a switch stays marked."""
LARGEST_BLANK = 4096


@dataclass(frozen=True)
class Rendered:
    path: Path
    frames: int


def render(
    data: Data | Path | str,
    results: Path | str,
    output: Path | str,
    *,
    on_frame: Callable[[int, int], None] | None = None,
) -> Rendered:
    """One sequence as a video. Without frames the boxes are drawn on grey; without truth no error is marked."""
    path, dataset = Path(output), Dataset(data)
    if path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: the video's name must end in {listing(CODECS)}.")
    results = next(iter(threshold_folders(dataset, Path(results))), Path(results))
    source, *others = sources = list(find_results(dataset, results))
    if others:
        titles = listing(each.title for each in sources)
        raise InputError(f"A video shows one sequence. Choose with --sequence and --detector from: {titles}.")
    if source.frames and source.frames.path.resolve() == path.resolve():
        raise InputError(f"{path} is the sequence's own video. Name another file.")
    dataset.sources = [source]
    ((sequence, tracks),) = read_results(dataset, results, with_truth=source.truth is not None)
    rows, nothing = output_rows(sequence, tracks), np.zeros(len(tracks.frame), np.bool_)
    made_up = _made_up(rows, sequence, dataset.load(with_truth=False)[0]) if source.detections.is_file() else nothing
    judged = verdicts(sequence, tracks) if sequence.truth else Verdicts(Rows.empty(), nothing, nothing)
    painter, size = _Painter(sequence, rows, made_up, judged), _size(sequence, rows)
    read = sequence.pixels().reader() if sequence.frames else None
    with replacing(path) as temporary:
        codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
        video = cv2.VideoWriter(str(temporary), codec, sequence.rate or 25.0, size)
        if not video.isOpened():
            raise InputError(f"{path}: this OpenCV build cannot write such a video here. Try .avi.")
        for frame in range(sequence.length):
            image = np.full((size[1], size[0], 3), 60, np.uint8)
            if read:
                pixels = read(frame)[: size[1], : size[0]]
                image[: pixels.shape[0], : pixels.shape[1]] = pixels
            video.write(painter.paint(image, frame))
            if on_frame:
                on_frame(frame + 1, sequence.length)
        video.release()
    return Rendered(path, sequence.length)


def _made_up(rows: Rows, sequence: Sequence, detected: Sequence) -> BoolArray:
    """The boxes that are no detection's."""
    detections = detected.detections.shifted(detected.first_number - sequence.first_number)
    twins = box_overlaps(rows.frame, rows.box, detections.frame, detections.box, SAME_BOX)
    return np.asarray(np.diff(twins.starts) == 0)


def _size(sequence: Sequence, rows: Rows) -> tuple[int, int]:
    if sequence.frames or sequence.size:
        return sequence.frames.size if sequence.frames else sequence.image_size()
    boxes = np.concatenate([rows.box, *([sequence.truth.rows.box] if sequence.truth else [])])
    width, height = np.minimum((boxes[:, :2] + boxes[:, 2:]).max(axis=0, initial=360), LARGEST_BLANK)
    return int(width), int(height)


class _Painter:
    def __init__(self, sequence: Sequence, rows: Rows, made_up: BoolArray, judged: Verdicts) -> None:
        self._sequence, self._rows, self._made_up, self._judged = sequence, rows, made_up, judged
        self._starts, self._miss_starts = rows.starts(sequence.length), judged.missed.starts(sequence.length)
        self._switched_at: dict[int, int] = {}

    def paint(self, image: Image, frame: int) -> Image:
        pen = _Pen(image)
        for box in self._judged.missed.box[slice(*self._miss_starts[frame : frame + 2])]:
            pen.box(box, Style(YELLOW, weight=0.5))
        for row in range(*self._starts[frame : frame + 2]):
            identity, box = int(self._rows.identity[row]), self._rows.box[row]
            if self._judged.switched[row]:
                self._switched_at[identity] = frame
            colour, label = _colour(identity), str(identity)
            if self._judged.false_positive[row]:
                colour, label = RED, f"{identity} FP"
            elif frame - self._switched_at.get(identity, -SWITCH_FRAMES) < SWITCH_FRAMES:
                colour, label = MAGENTA, f"{identity} switch"
            if self._rows.mask is not None and (inside := masks.decode(self._rows.mask[row])).shape == image.shape[:2]:
                image[inside] = (image[inside] + np.array(colour)) // 2
            pen.box(box, Style(colour, dashed=bool(self._made_up[row])))
            pen.write(label, (int(box[0]), int(box[1])), colour)
        legend = [(f"frame {frame + self._sequence.first_number}", WHITE), ("dashed: made up", WHITE)]
        legend += [("miss", YELLOW), ("false positive", RED), ("switch", MAGENTA)] if self._sequence.truth else []
        left = 0
        for words, colour in legend:
            left += pen.write(words, (left, image.shape[0] - 1), colour)
        return image


def _colour(identity: int) -> Colour:
    """From green to blue, which leaves the warm colours for errors."""
    red, green, blue = colorsys.hsv_to_rgb(0.27 + 0.38 * (identity % 997 * 0.618 % 1), 0.8 - 0.25 * (identity % 3), 255)
    return int(blue), int(green), int(red)


@dataclass(frozen=True)
class Style:
    colour: Colour
    dashed: bool = False
    weight: float = 1.0


class _Pen:
    def __init__(self, image: Image) -> None:
        self._image, self._scale = image, max(image.shape[1] / 1500, 0.33)

    def box(self, box: FloatArray, style: Style) -> None:
        left, top, right, bottom = np.clip([*box[:2], *(box[:2] + box[2:])], -10, max(self._image.shape) + 10)
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
        lines = list(np.stack([corners[:-1], corners[1:]], axis=1))
        if style.dashed:
            dashes = (
                np.linspace(line[0], line[1], 2 + 2 * int(np.ptp(line, axis=0).max() / (24 * self._scale)))
                for line in lines
            )
            lines = [dash for side in dashes for dash in side.reshape(-1, 2, 2)]
        width = max(1, round(4 * self._scale * style.weight))
        cv2.polylines(self._image, [line.astype(np.int32) for line in lines], False, style.colour, width)

    def write(self, words: str, corner: tuple[int, int], colour: Colour) -> int:
        """On a coloured ground, from its lower left corner. Returns the width."""
        (width, height), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, self._scale, 1)
        left, bottom = max(corner[0], 0), max(corner[1], height + 5)
        cv2.rectangle(self._image, (left, bottom - height - 5), (left + width + 6, bottom), colour, cv2.FILLED)
        cv2.putText(
            self._image, words, (left + 3, bottom - 3), cv2.FONT_HERSHEY_SIMPLEX, self._scale, (0, 0, 0), 1, cv2.LINE_AA
        )
        return width + 8
