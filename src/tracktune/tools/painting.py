"""Draws a frame's tracks and errors on its image."""

import colorsys
import itertools

import cv2
import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import BoolArray, FloatArray, Image
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.pipeline.events import Verdicts

Colour = tuple[int, int, int]
"""Blue, green, red."""
RED = (40, 40, 255)
YELLOW = (0, 220, 255)
MAGENTA = (255, 60, 255)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
FONT = cv2.FONT_HERSHEY_SIMPLEX
SWITCH_FRAMES = 12
"""How long a switch stays marked."""


class Painter:
    """Paints one sequence. It must be given the frames in order, since a switch stays marked for a while.

    Args:
        sequence: The sequence that the output is of.
        rows: The output, in frame order.
        made_up: (rows,) the boxes that are no detection's.
        verdicts: The errors to mark.
    """

    def __init__(self, sequence: Sequence, rows: Rows, made_up: BoolArray, verdicts: Verdicts) -> None:
        self._sequence = sequence
        self._rows = rows
        self._made_up = made_up
        self._verdicts = verdicts
        self._starts = rows.starts(sequence.length)
        self._miss_starts = verdicts.missed.starts(sequence.length)
        self._marked_until: dict[int, int] = {}
        """For each id that has switched, the first frame in which that is no longer shown."""

    def paint(self, image: Image, frame: int) -> None:
        """Draw on `image`, (height, width, 3), what belongs to `frame`, counted from 0."""
        pen = _Pen(image)
        for miss in range(self._miss_starts[frame], self._miss_starts[frame + 1]):
            pen.box(self._verdicts.missed.box[miss], YELLOW, weight=0.5)
        for row in range(self._starts[frame], self._starts[frame + 1]):
            self._paint_row(pen, row, frame)
        self._write_legend(pen, frame, bottom=image.shape[0] - 1)

    def _paint_row(self, pen: "_Pen", row: int, frame: int) -> None:
        identity = int(self._rows.identity[row])
        if self._verdicts.switched[row]:
            self._marked_until[identity] = frame + SWITCH_FRAMES
        if self._verdicts.false_positive[row]:
            colour = RED
            label = f"{identity} FP"
        elif frame < self._marked_until.get(identity, 0):
            colour = MAGENTA
            label = f"{identity} switch"
        else:
            colour = _track_colour(identity)
            label = str(identity)
        if self._rows.mask is not None:
            pen.tint(masks.decode(self._rows.mask[row]), colour)
        box = self._rows.box[row]
        pen.box(box, colour, dashed=bool(self._made_up[row]))
        pen.write(label, colour, left=int(box[0]), bottom=int(box[1]))

    def _write_legend(self, pen: "_Pen", frame: int, bottom: int) -> None:
        legend = [(f"frame {frame + self._sequence.first_number}", WHITE), ("dashed: made up", WHITE)]
        if self._sequence.truth:
            legend += [("miss", YELLOW), ("false positive", RED), ("switch", MAGENTA)]
        left = 0
        for words, colour in legend:
            left += pen.write(words, colour, left=left, bottom=bottom)


def _track_colour(identity: int) -> Colour:
    """From green to blue, which leaves the warm colours for errors."""
    share = identity % 997 * 0.618 % 1  # steps of the golden ratio keep neighbouring ids far apart
    hue = 0.27 + 0.38 * share
    saturation = 0.8 - 0.25 * (identity % 3)
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, 255)
    return int(blue), int(green), int(red)


class _Pen:
    """Draws on one image, with lines and letters that grow with its width."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._scale = max(image.shape[1] / 1500, 0.33)

    def tint(self, inside: BoolArray, colour: Colour) -> None:
        """Mix the colour into the pixels of a mask, (height, width), unless that is of another size."""
        if inside.shape == self._image.shape[:2]:
            self._image[inside] = (self._image[inside] + np.array(colour)) // 2

    def box(self, box: FloatArray, colour: Colour, dashed: bool = False, weight: float = 1.0) -> None:
        """The outline of left, top, width and height."""
        edges = np.concatenate([box[:2], box[:2] + box[2:]])
        # A box may reach far outside the image, and need not have dashes there.
        left, top, right, bottom = np.clip(edges, -10, max(self._image.shape) + 10)
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        lines = [np.array(ends) for ends in itertools.pairwise(corners)]
        if dashed:
            lines = [dash for line in lines for dash in self._dashes(line)]
        thickness = max(1, round(4 * self._scale * weight))
        points = [line.astype(np.int32) for line in lines]
        cv2.polylines(self._image, points, isClosed=False, color=colour, thickness=thickness)

    def _dashes(self, line: FloatArray) -> FloatArray:
        """(dashes, 2 ends, x and y) along a level or upright line, (2 ends, x and y)."""
        start, end = line
        length = np.abs(end - start).max()
        count = 1 + int(length / (24 * self._scale))
        return np.linspace(start, end, 2 * count).reshape(count, 2, 2)

    def write(self, words: str, colour: Colour, left: int, bottom: int) -> int:
        """On a coloured ground, from its lower left corner. Returns the width that it took, with a gap after it."""
        (width, height), _ = cv2.getTextSize(words, FONT, self._scale, thickness=1)
        left = max(left, 0)
        bottom = max(bottom, height + 5)
        cv2.rectangle(self._image, (left, bottom - height - 5), (left + width + 6, bottom), colour, cv2.FILLED)
        origin = (left + 3, bottom - 3)
        cv2.putText(self._image, words, origin, FONT, self._scale, BLACK, thickness=1, lineType=cv2.LINE_AA)
        return width + 8
