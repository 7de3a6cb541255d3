"""Ignored rectangles, with the pixel arithmetic of the UA-DETRAC and VisDrone toolkits.

The toolkits paint the rectangles into an image, and count the painted pixels under a box with an integral image. The
same number is the area of the union of the rectangles, each cut to the box, and that needs no image. All edges are
whole pixels, so the area is exact.
"""

from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import BoolArray, FloatArray, IntArray, floats, ints, ranks, round_half_away, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.content import digest
from tracktune.core.rows import Rows

IGNORED_SHARE = 0.5
LEFT, TOP, RIGHT, BOTTOM = range(4)


@dataclass(frozen=True)
class IgnoredRegions:
    """The parts of a sequence's images in which boxes are not scored."""

    edges: FloatArray
    """(n, 4) first column, first row, last column, last row; whole pixels, counted from 1."""
    frame: IntArray | None
    """(n,) rising; None if the rectangles hold on every frame."""
    size: tuple[int, int]
    """The images' width and height."""
    raise_to_one: bool
    """Whether the four numbers of a tested box are raised to at least 1."""

    def cover(self, rows: Rows) -> BoolArray:
        """(rows,) which boxes lie in the rectangles by half or more."""
        box = round_half_away(rows.box)
        if self.raise_to_one:
            box = np.maximum(box, 1.0)
        limit = np.tile(self.size, 2)
        # From here on a rectangle is the pixels after its first edge, up to and including its second.
        tested = np.clip(np.hstack([box[:, :2], box[:, :2] + box[:, 2:]]), 1, limit)
        regions = np.clip(self.edges - (1, 1, 0, 0), 0, limit)
        if self.frame is None:
            first = np.zeros(len(rows), int)
            end = np.full(len(rows), len(regions))
        else:
            first = np.searchsorted(self.frame, rows.frame, "left")
            end = np.searchsorted(self.frame, rows.frame, "right")
        area = box[:, 2] * box[:, 3]
        covered = _covered_pixels(floats(tested), floats(regions), ints(first), ints(end))
        return (area > 0) & (covered >= IGNORED_SHARE * area)

    def between_visible_ends(self, rows: Rows) -> BoolArray:
        """(rows,) the truth that UA-DETRAC keeps: it trims a track's ignored ends, but not ignored boxes in between."""
        visible = ~self.cover(rows)
        track = ranks(rows.identity)
        first = np.full(len(rows), np.inf)
        last = np.full(len(rows), -np.inf)
        np.minimum.at(first, track[visible], rows.frame[visible].astype(np.float64))
        np.maximum.at(last, track[visible], rows.frame[visible].astype(np.float64))
        return (rows.frame >= first[track]) & (rows.frame <= last[track])

    def digest(self) -> str:
        """Part of the fingerprint that stored counts are keyed on."""
        return digest(self.edges, self.frame, self.size, self.raise_to_one)


@kernel
def _covered_pixels(tested: FloatArray, regions: FloatArray, first: IntArray, end: IntArray) -> FloatArray:
    """For each tested rectangle r, its pixels that lie in any of regions[first[r]:end[r]]."""
    covered = np.zeros(len(tested), np.float64)
    pieces = np.empty((len(regions), 4), np.float64)
    for row in range(len(tested)):
        count = wide(0)
        for region in range(first[row], end[row]):
            left = max(tested[row, LEFT], regions[region, LEFT])
            top = max(tested[row, TOP], regions[region, TOP])
            right = min(tested[row, RIGHT], regions[region, RIGHT])
            bottom = min(tested[row, BOTTOM], regions[region, BOTTOM])
            if left < right and top < bottom:
                # Insert the piece so that the pieces stay sorted by their top.
                place = count
                while place > 0 and pieces[place - 1, TOP] > top:
                    for side in range(4):
                        pieces[place, side] = pieces[place - 1, side]
                    place -= 1
                pieces[place, LEFT] = left
                pieces[place, TOP] = top
                pieces[place, RIGHT] = right
                pieces[place, BOTTOM] = bottom
                count += 1
        covered[row] = _union_area(pieces, count)
    return covered


@inner
def _union_area(pieces: FloatArray, count: int) -> float:
    """The area that the first `count` pieces cover, by a sweep from left to right. They are sorted by their top.

    Between two neighbouring vertical edges, each piece spans the whole strip or none of it. Going down the strip, a
    piece adds only the height that lies below all the pieces before it.
    """
    area = 0.0
    strip_left = 0.0
    while True:
        strip_right = np.inf
        height = 0.0
        lowest = 0.0
        for piece in range(count):
            if pieces[piece, LEFT] > strip_left:
                strip_right = min(strip_right, pieces[piece, LEFT])
            elif pieces[piece, RIGHT] > strip_left:
                strip_right = min(strip_right, pieces[piece, RIGHT])
                height += max(0.0, pieces[piece, BOTTOM] - max(pieces[piece, TOP], lowest))
                lowest = max(lowest, pieces[piece, BOTTOM])
        if strip_right == np.inf:
            return area
        area += height * (strip_right - strip_left)
        strip_left = strip_right
