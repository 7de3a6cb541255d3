"""Measures, on a sample of frames, how well boxes agree with the truth."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray, IntArray, floats, ints
from tracktune.core.overlaps import box_overlaps, edge_rows
from tracktune.core.rows import Rows

SAMPLED_FRAMES = 40
MATCH_IOU = 0.5
FAR_BETTER = 1.3
"""The factor by which another reading must raise the fit."""
MANY_MATCHES = 40
FEWEST_MATCHES = 3


@dataclass(frozen=True)
class Framed:
    """Rows that are sorted by frame, with an index of the frames that have any."""

    rows: Rows
    frames: IntArray
    """(frames with rows,) rising."""
    starts: IntArray
    """(frames with rows + 1,) where the rows of each begin."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Index rows, of which there is at least one."""
        starts = np.concatenate([[0], np.flatnonzero(np.diff(rows.frame)) + 1, [len(rows)]])
        return cls(rows=rows, frames=rows.frame[starts[:-1]], starts=ints(starts))

    def pick(self, frames: AnyArray) -> Rows:
        """The rows of some of its frames, which are renumbered 0, 1, 2, ... in the given order."""
        places = np.searchsorted(self.frames, frames)
        counts = self.starts[places + 1] - self.starts[places]
        new_frame = np.repeat(np.arange(len(frames)), counts)
        new_starts = np.cumsum(counts) - counts
        index = self.starts[places][new_frame] + np.arange(len(new_frame)) - new_starts[new_frame]
        return replace(self.rows[index], frame=ints(new_frame))


class Timing(NamedTuple):
    """A way to read frame numbers: a file's frame f is the truth's `stride * f + offset`, both counted from 0."""

    offset: float = 0
    stride: float = 1


class Agreement(NamedTuple):
    """How well the boxes of some frames agree with the truth's."""

    fit: float = 0.0
    """From 0 to 1. A match earns 0 at an IoU of 0.5 and 1 at an IoU of 1; the fit is the mean of the possible ones."""
    matches: int = 0

    def is_far_better_than(self, plain: "Agreement") -> bool:
        """Whether chance cannot explain the lead. The fewer the matches, the clearer it must be."""
        if self.matches >= MANY_MATCHES:
            return self.fit >= max(FAR_BETTER * plain.fit, plain.fit + 0.1, 0.2)
        return self.matches >= FEWEST_MATCHES and self.fit >= plain.fit + 0.55


class Sample(NamedTuple):
    """The boxes of some frames that both sides have. Rows of the same `frame` belong together."""

    truth: Rows
    rows: Rows

    def with_boxes(self, *, truth: FloatArray | None = None, rows: FloatArray | None = None) -> "Sample":
        """The sample with other (n, 4) boxes on one side or both."""
        return Sample(
            truth=self.truth if truth is None else replace(self.truth, box=floats(truth)),
            rows=self.rows if rows is None else replace(self.rows, box=floats(rows)),
        )

    def best_overlaps(self) -> tuple[FloatArray, FloatArray]:
        """The IoU of the best match of each truth box, and of each row; 0 where there is none."""
        overlaps = box_overlaps(self.truth.frame, self.truth.box, self.rows.frame, self.rows.box, MATCH_IOU)
        of_truth = np.zeros(len(self.truth))
        of_rows = np.zeros(len(self.rows))
        np.maximum.at(of_truth, edge_rows(overlaps), overlaps.value)
        np.maximum.at(of_rows, overlaps.column, overlaps.value)
        return of_truth, of_rows

    def agreement(self) -> Agreement:
        """Boxes that one side has more than the other cost nothing, so that a low score threshold does not matter."""
        if not self.rows:
            return Agreement()
        of_truth, of_rows = self.best_overlaps()
        possible = np.minimum(np.bincount(self.truth.frame), np.bincount(self.rows.frame)).sum()
        return Agreement(
            fit=float(min(credit(of_truth).sum(), credit(of_rows).sum()) / possible),
            matches=int(min(np.count_nonzero(of_truth), np.count_nonzero(of_rows))),
        )


def credit(overlaps: FloatArray) -> FloatArray:
    """What matches with these IoUs earn."""
    return np.maximum(overlaps - MATCH_IOU, 0.0) / (1.0 - MATCH_IOU)


def spread(count: int, limit: int) -> IntArray:
    """At most `limit` indices below `count`, evenly spread."""
    return ints(np.linspace(0, count - 1, min(count, limit)).round())


def shared_frames(truth: Framed, rows: Framed, timing: Timing) -> tuple[IntArray, IntArray]:
    """The frames on which both sides have boxes under a timing: in the truth's numbers, and in those of the rows."""
    exact = timing.stride * rows.frames + timing.offset
    nearest = np.rint(exact).astype(np.int64)
    is_shared = np.isin(nearest, truth.frames) & (np.abs(exact - nearest) <= timing.stride / 2)
    return ints(nearest[is_shared]), rows.frames[is_shared]


def sample(truth: Framed, rows: Framed, frames: tuple[IntArray, IntArray], limit: int = SAMPLED_FRAMES) -> Sample:
    """The boxes of a few of these pairs of frames: the truth's, and those of the rows."""
    truth_frames, row_frames = frames
    chosen = spread(len(row_frames), limit)
    return Sample(truth=truth.pick(truth_frames[chosen]), rows=rows.pick(row_frames[chosen]))
