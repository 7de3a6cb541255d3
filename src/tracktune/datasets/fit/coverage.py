"""Finds frames that have no truth because nobody labelled them, and not because nothing is there."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.datasets.fit.agreement import Framed, Sample, sample

FEWEST_FRAMES = 5
SMALLEST_SHARE = 0.1
"""Of the sequence's frames. Fewer unlabelled ones than this change a score little."""
LINGERING_FRAMES = 10
"""Boxes may outlast their objects by so many frames. That is no sign of missing truth, unless the clip is short."""
AS_BUSY = 0.4
"""Frames look unlabelled if they have this share of the confident boxes that labelled frames have matched."""
GO_ON = 0.6
"""The share of the boxes next to a stretch without truth that must go on into it."""


class Stretch(NamedTuple):
    """Frames without truth, counted from 0 and with both ends included."""

    first: int
    last: int

    @property
    def length(self) -> int:
        """In frames."""
        return self.last - self.first + 1


class Coverage:
    """Compares the frames that have truth with those that have none, by what the detector or tracker saw in them.

    Args:
        truth: Of all classes, scored or not.
        rows: Detections or results.
        plain: A sample of the frames that both have.
        length: Of the sequence.
    """

    def __init__(self, truth: Framed, rows: Framed, plain: Sample, length: int) -> None:
        self._truth = truth
        self._rows = rows
        self._plain = plain
        self._length = length

    def labelling_step(self) -> int | None:
        """The usual distance between labelled frames, if only single frames here and there are labelled."""
        frames = self._truth.frames
        steps = np.diff(frames)
        if len(steps) < 2 or np.mean(steps > 1) < 0.8:
            return None
        between = np.setdiff1d(np.arange(frames[0], frames[-1]), frames)
        if len(between) < FEWEST_FRAMES or not self._is_busy(between):
            return None
        return int(np.median(steps))

    def unlabelled_stretches(self) -> list[Stretch]:
        """Stretches that are as busy as the labelled frames, and at whose edge the truth breaks off in mid-track."""
        edges = np.concatenate([[-1], self._truth.frames, [self._length]])
        gaps = np.flatnonzero(np.diff(edges) > FEWEST_FRAMES)
        stretches = [Stretch(first=int(edges[gap]) + 1, last=int(edges[gap + 1]) - 1) for gap in gaps]
        if not self._matter(stretches):
            return []
        unlabelled = [
            stretch
            for stretch in stretches
            if self._breaks_off(stretch) and self._is_busy(np.arange(stretch.first, stretch.last + 1))
        ]
        return unlabelled if self._matter(unlabelled) else []

    def _matter(self, stretches: list[Stretch]) -> bool:
        frames = sum(stretch.length for stretch in stretches)
        return frames >= max(SMALLEST_SHARE * self._length, min(LINGERING_FRAMES, self._length / 3))

    def _is_busy(self, frames: AnyArray) -> bool:
        _, overlaps = self._plain.best_overlaps()
        matched_scores = self._plain.rows.score[overlaps > 0]
        if not len(matched_scores):
            return False
        confident = np.quantile(matched_scores, 0.25)
        usual = np.count_nonzero(matched_scores >= confident) / (self._plain.rows.frame[-1] + 1)
        rows = self._rows.rows
        seen = np.count_nonzero((rows.score >= confident) & np.isin(rows.frame, frames))
        return bool(seen / len(frames) >= AS_BUSY * usual)

    def _breaks_off(self, stretch: Stretch) -> bool:
        """Whether the objects on each labelled side of the stretch are still seen inside it."""
        sides = []
        if stretch.first > 0:
            sides.append(self._goes_on(edge=stretch.first - 1, direction=1))
        if stretch.last < self._length - 1:
            sides.append(self._goes_on(edge=stretch.last + 1, direction=-1))
        return all(sides)

    def _goes_on(self, edge: int, direction: int) -> bool:
        """Whether the truth of a frame matches the boxes of the next frame about as well as those of the one before."""
        return self._matches(edge, edge + direction) >= max(1.0, GO_ON * self._matches(edge, edge - direction))

    def _matches(self, truth_frame: int, row_frame: int) -> int:
        if row_frame not in self._rows.frames:
            return 0
        frames = (np.array([truth_frame], np.int32), np.array([row_frame], np.int32))
        return sample(self._truth, self._rows, frames).agreement().matches
