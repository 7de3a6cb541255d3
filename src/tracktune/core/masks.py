"""Run-length masks, through pycocotools."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pycocotools import mask as coco

from tracktune.core.arrays import EPSILON, NONE, AnyArray, BoolArray, FloatArray, floats, ints
from tracktune.core.compiled import kernel
from tracktune.core.overlaps import Graph
from tracktune.core.rows import Rows

Mask = dict[str, Any]


def mask_array(masks: Iterable[Mask | None]) -> AnyArray:
    return np.fromiter(masks, dtype=object)


def bounding_boxes(masks: AnyArray) -> FloatArray:
    return floats(coco.toBbox(list(masks))) if len(masks) else np.empty((0, 4))


def decode(mask: Mask) -> BoolArray:
    with warnings.catch_warnings():
        # pycocotools predates the `copy` argument of numpy 2.
        warnings.simplefilter("ignore", DeprecationWarning)
        pixels: BoolArray = coco.decode(mask).view(np.bool_)
    return pixels


def encode(pixels: BoolArray) -> Mask | None:
    """None for a mask without pixels."""
    mask: Mask = coco.encode(np.asfortranarray(pixels).view(np.uint8))
    return mask if coco.area(mask) else None


def union(masks: Iterable[Mask]) -> Mask:
    merged: Mask = coco.merge(list(masks))
    return merged


def without(mask: Mask, others: Iterable[Mask]) -> Mask | None:
    return encode(decode(mask) & ~decode(union(others)))


def moved(mask: Mask, right: int, down: int) -> Mask | None:
    pixels = decode(mask)
    height, width = pixels.shape
    if abs(right) >= width or abs(down) >= height:
        return None
    result = np.zeros_like(pixels)
    source = pixels[max(0, -down) : height - max(0, down), max(0, -right) : width - max(0, right)]
    result[max(0, down) : height - max(0, -down), max(0, right) : width - max(0, -right)] = source
    return encode(result)


def _frame_overlaps(rows: Rows, others: Rows, of_own_area: bool) -> Iterator[tuple[int, int, FloatArray]]:
    """For each frame that has both: its first row, its first other row and the dense overlaps."""
    if rows.mask is None or others.mask is None:
        return
    frames = np.intersect1d(rows.frame, others.frame)
    spans = (np.searchsorted(side.frame, frames, edge) for side in (rows, others) for edge in ("left", "right"))
    for first, end, other, other_end in zip(*spans, strict=True):
        crowd = [of_own_area] * (other_end - other)
        yield first, other, coco.iou(list(rows.mask[first:end]), list(others.mask[other:other_end]), crowd)


def mask_overlaps(rows: Rows, others: Rows, floor: float) -> Graph:
    """For each mask, the other masks of the same frame that it overlaps by `floor` or more."""
    row_parts, columns, values = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for first, other, dense in _frame_overlaps(rows, others, of_own_area=False):
        row, column = np.nonzero(dense >= floor)
        row_parts.append(row + first)
        columns.append(column + other)
        values.append(dense[row, column])
    starts = np.searchsorted(np.concatenate(row_parts), np.arange(len(rows) + 1))
    return Graph(ints(starts), ints(np.concatenate(columns)), floats(np.concatenate(values)))


def mostly_inside(rows: Rows, regions: Rows) -> BoolArray:
    """Which masks have more than half of their pixels in the regions of their frame."""
    inside = np.zeros(len(rows), np.bool_)
    for first, _, dense in _frame_overlaps(rows, regions, of_own_area=True):
        inside[first : first + len(dense)] = dense.sum(axis=1) > 0.5 + EPSILON
    return inside


def overlapping_frames(rows: Rows) -> list[int]:
    """The frames in which two masks share a pixel."""
    if rows.mask is None or not len(rows):
        return []
    frames, starts = np.unique(rows.frame, return_index=True)
    groups = (list(group) for group in np.split(rows.mask, starts[1:]))
    return [
        int(frame)
        for frame, masks in zip(frames, groups, strict=True)
        if len(masks) > 1 and sum(int(coco.area(mask)) for mask in masks) != coco.area(union(masks))
    ]


def is_sound(mask: Mask) -> bool:
    """Whether the runs fill the image exactly. pycocotools can loop forever on masks that do not."""
    height, width = mask["size"]
    return bool(_run_total(np.frombuffer(mask["counts"], np.uint8)) == height * width)


@kernel
def _run_total(code: AnyArray) -> int:
    """Runs are stored five bits to a character, and from the fourth on as differences from the run two before."""
    total = runs = value = shift = last = before_last = 0
    for character in code:
        bits = int(character) - 48
        if not 0 <= bits < 64 or shift > 30:
            return NONE
        value |= (bits & 31) << shift
        shift += 5
        if bits < 32:
            run = value - ((bits >> 4) << shift) + (before_last if runs > 2 else 0)
            if run < 0:
                return NONE
            total, runs, value, shift, last, before_last = total + run, runs + 1, 0, 0, run, last
    return NONE if shift else total
