"""Turns the keyframes of a labelling tool into a box for each frame."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray, IntArray, ints, unrolled
from tracktune.core.errors import InputError
from tracktune.datasets.readers.input_file import InputFile

log = logging.getLogger(__name__)

MAX_BOXES = 20_000_000
"""Of one file, once interpolated: about what a text file of the largest size holds."""


class Boxes(NamedTuple):
    """A box for each frame of each track."""

    keyframe: IntArray
    """(boxes,) the keyframe at or before the box."""
    frame: IntArray
    """(boxes,)"""
    values: FloatArray
    """(boxes, columns) as `Keyframes.values`."""


@dataclass(frozen=True, kw_only=True)
class Keyframes:
    """The keyframes of one video, sorted by track and then by frame."""

    track: AnyArray
    """(keyframes,)"""
    frame: AnyArray
    """(keyframes,)"""
    values: FloatArray
    """(keyframes, columns) what changes evenly from one keyframe to the next. The last column is the rotation."""
    step: int = 1
    """Only every so many frames have a box."""

    def spans(self, continues: BoolArray, last_frame: int) -> AnyArray:
        """(keyframes,) how many boxes each stands for, its own included.

        One that `continues` reaches to the next keyframe of its track or, if there is none, to `last_frame`.
        """
        end = np.where(self._has_next(), np.roll(self.frame, -1), last_frame + 1)
        reach = np.ceil((end - self.frame) / self.step).astype(np.int64)
        return np.where(continues, np.maximum(reach, 1), 1)

    def interpolate(self, spans: AnyArray) -> Boxes:
        """The boxes that the keyframes stand for. After a track's last keyframe, its box stays as it is."""
        keyframe, place = unrolled(ints(spans))
        frames_after = (place - 1) * self.step
        values = self.values[keyframe]
        if frames_after.any():
            following = np.arange(len(self.frame)) + np.where(self._has_next(), 1, 0)
            change = self.values[following] - self.values
            change[:, -1] = (change[:, -1] + 180) % 360 - 180  # a box turns the shorter way round
            distance = np.maximum(self.frame[following] - self.frame, 1)
            progress = frames_after / distance[keyframe]
            for column in range(values.shape[1]):
                values[:, column] += change[keyframe, column] * progress
        return Boxes(keyframe=keyframe, frame=ints(self.frame[keyframe] + frames_after), values=values)

    def _has_next(self) -> BoolArray:
        has_next = np.zeros(len(self.track), np.bool_)
        has_next[:-1] = self.track[1:] == self.track[:-1]
        return has_next


def refuse_too_many(file: InputFile, count: int) -> None:
    """Refuse a file whose keyframes stand for `count` boxes, if those would not fit in memory."""
    if count > MAX_BOXES:
        raise InputError(
            f"{file}: its keyframes stand for {count:,} boxes; the limit is {MAX_BOXES:,}. "
            "Check the frame numbers, and end each track where its object leaves."
        )


def upright(file: InputFile, box: FloatArray, degrees: FloatArray, pivot: float) -> FloatArray:
    """(boxes, 4) with each rotated box replaced by the upright one around it, which is what a detector gives.

    Args:
        file: For the warning.
        box: (boxes, 4) left, top, width and height in pixels, before rotating.
        degrees: (boxes,) clockwise.
        pivot: What a box turns about: 0 is its top left corner, and 0.5 its centre.
    """
    rotated = np.flatnonzero((degrees % 360 != 0) & (box[:, 2:] > 0).all(axis=1))
    if not len(rotated):
        return box
    log.warning("%s: rotated boxes are taken as the upright box around them (%s).", file, f"{len(rotated):,}")
    left, top, width, height = box[rotated].T
    cos = np.cos(np.radians(degrees[rotated]))
    sin = np.sin(np.radians(degrees[rotated]))
    centre_x = left + pivot * width + (0.5 - pivot) * (width * cos - height * sin)
    centre_y = top + pivot * height + (0.5 - pivot) * (width * sin + height * cos)
    outer_width = width * np.abs(cos) + height * np.abs(sin)
    outer_height = width * np.abs(sin) + height * np.abs(cos)
    box = box.copy()
    box[rotated] = np.column_stack([centre_x - outer_width / 2, centre_y - outer_height / 2, outer_width, outer_height])
    return box
