"""Ignored rectangles, with the pixel arithmetic of the UA-DETRAC and VisDrone toolkits."""

from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import BoolArray, FloatArray, IntArray, floats, ints, round_half_away, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.content import digest
from tracktune.core.rows import Rows

IGNORED_SHARE = 0.5


@dataclass(frozen=True)
class IgnoredRegions:
    edges: FloatArray
    """(n, 4) first column, first row, last column, last row; whole pixels, counted from 1."""
    frame: IntArray | None
    """(n,) rising; None if the rectangles hold on every frame."""
    size: tuple[int, int]
    raise_to_one: bool
    """Whether the four numbers of a tested box are raised to at least 1."""

    def cover(self, rows: Rows) -> BoolArray:
        """Which boxes lie in the rectangles by half or more."""
        box = round_half_away(rows.box)
        if self.raise_to_one:
            box = np.maximum(box, 1.0)
        limit = np.tile(self.size, 2)
        # From here on a rectangle is the pixels after its first edge, up to and including its second.
        tested = np.clip(np.hstack([box[:, :2], box[:, :2] + box[:, 2:]]), 1, limit)
        marked = np.clip(self.edges - (1, 1, 0, 0), 0, limit)
        if self.frame is None:
            first, end = np.zeros(len(rows), int), np.full(len(rows), len(marked))
        else:
            first, end = np.searchsorted(self.frame, rows.frame), np.searchsorted(self.frame, rows.frame, "right")
        area = box[:, 2] * box[:, 3]
        covered = _covered_pixels(floats(tested), floats(marked), ints(first), ints(end))
        return (area > 0) & (covered >= IGNORED_SHARE * area)

    def digest(self) -> str:
        return digest(self.edges, self.frame, self.size, self.raise_to_one)


@inner
def _union_area(pieces: FloatArray, count: int) -> float:
    """Sweep strips between neighbouring vertical edges. The pieces are sorted by their top."""
    area, left = 0.0, 0.0
    while True:
        right, height, reached = np.inf, 0.0, 0.0
        for piece in range(count):
            if pieces[piece, 0] > left:
                right = min(right, pieces[piece, 0])
            elif pieces[piece, 2] > left:
                right = min(right, pieces[piece, 2])
                height += max(0.0, pieces[piece, 3] - max(pieces[piece, 1], reached))
                reached = max(reached, pieces[piece, 3])
        if right == np.inf:
            return area
        area += height * (right - left)
        left = right


@kernel
def _covered_pixels(tested: FloatArray, marked: FloatArray, first: IntArray, end: IntArray) -> FloatArray:
    covered = np.zeros(len(tested), np.float64)
    pieces = np.empty((len(marked), 4), np.float64)
    for row in range(len(tested)):
        count = wide(0)
        for region in range(first[row], end[row]):
            left, top = max(tested[row, 0], marked[region, 0]), max(tested[row, 1], marked[region, 1])
            right, bottom = min(tested[row, 2], marked[region, 2]), min(tested[row, 3], marked[region, 3])
            if left < right and top < bottom:
                at = count
                while at > 0 and pieces[at - 1, 1] > top:
                    for side in range(4):
                        pieces[at, side] = pieces[at - 1, side]
                    at -= 1
                pieces[at, 0], pieces[at, 1], pieces[at, 2], pieces[at, 3] = left, top, right, bottom
                count += 1
        covered[row] = _union_area(pieces, count)
    return covered
