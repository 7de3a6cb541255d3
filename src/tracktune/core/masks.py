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
"""COCO's form: "size" is [height, width], and "counts" the run-length code, as bytes."""

# The characters of a run-length code; see `_run_total`.
FIRST_CHARACTER = ord("0")
GROUP_BITS = 0b011111
SIGN_BIT = 0b010000
MORE_BIT = 0b100000


def mask_array(masks: Iterable[Mask | None]) -> AnyArray:
    """(n,) objects, as `Rows.mask` holds them."""
    return np.fromiter(masks, dtype=object)


def bounding_boxes(masks: AnyArray) -> FloatArray:
    """(n, 4) left, top, width and height of the tightest box round each mask."""
    return floats(coco.toBbox(list(masks))) if len(masks) else np.empty((0, 4))


def decode(mask: Mask) -> BoolArray:
    """(height, width) which pixels are the object's."""
    with warnings.catch_warnings():
        # pycocotools predates the `copy` argument of numpy 2.
        warnings.simplefilter("ignore", DeprecationWarning)
        pixels: BoolArray = coco.decode(mask).view(np.bool_)
    return pixels


def encode(pixels: BoolArray) -> Mask | None:
    """The mask of (height, width) pixels, or None if none of them is set."""
    mask: Mask = coco.encode(np.asfortranarray(pixels).view(np.uint8))
    return mask if coco.area(mask) else None


def union(masks: Iterable[Mask]) -> Mask:
    """The pixels that are in any of the masks, which all have one size."""
    merged: Mask = coco.merge(list(masks))
    return merged


def without(mask: Mask, others: Iterable[Mask]) -> Mask | None:
    """The mask less the pixels of the others, or None if nothing is left."""
    return encode(decode(mask) & ~decode(union(others)))


def moved(mask: Mask, right: int, down: int) -> Mask | None:
    """The mask shifted by whole pixels and cut at the image's border, or None if nothing is left."""
    pixels = decode(mask)
    height, width = pixels.shape
    if abs(right) >= width or abs(down) >= height:
        return None
    shifted = np.zeros_like(pixels)
    shifted[_landing(down, height), _landing(right, width)] = pixels[_landing(-down, height), _landing(-right, width)]
    return encode(shifted)


def _landing(shift: int, size: int) -> slice:
    """Where the pixels of an axis land that a shift leaves in the image."""
    return slice(max(0, shift), size + min(0, shift))


def _frame_overlaps(rows: Rows, others: Rows, of_own_area: bool) -> Iterator[tuple[int, int, FloatArray]]:
    """For each frame that has both: its first row, its first other row and the dense overlaps.

    An overlap is the IoU, or with `of_own_area` the share of the row's own pixels, as COCO measures it for crowds.
    """
    if rows.mask is None or others.mask is None:
        return
    frames = np.intersect1d(rows.frame, others.frame)
    for span, other_span in zip(_spans(rows, frames), _spans(others, frames), strict=True):
        other_masks = list(others.mask[other_span])
        is_crowd = [of_own_area] * len(other_masks)
        yield span.start, other_span.start, coco.iou(list(rows.mask[span]), other_masks, is_crowd)


def _spans(rows: Rows, frames: AnyArray) -> Iterator[slice]:
    """The rows of each of these frames."""
    return map(slice, np.searchsorted(rows.frame, frames, "left"), np.searchsorted(rows.frame, frames, "right"))


def mask_overlaps(rows: Rows, others: Rows, floor: float) -> Graph:
    """For each mask, the other masks of the same frame that it overlaps by `floor` or more."""
    row_parts = [np.empty(0, int)]
    column_parts = [np.empty(0, int)]
    value_parts = [np.empty(0)]
    for first, other_first, dense in _frame_overlaps(rows, others, of_own_area=False):
        row, column = np.nonzero(dense >= floor)
        row_parts.append(row + first)
        column_parts.append(column + other_first)
        value_parts.append(dense[row, column])
    starts = np.searchsorted(np.concatenate(row_parts), np.arange(len(rows) + 1))
    return Graph(ints(starts), ints(np.concatenate(column_parts)), floats(np.concatenate(value_parts)))


def mostly_inside(rows: Rows, regions: Rows) -> BoolArray:
    """(rows,) which masks have more than half of their pixels in the regions of their frame."""
    inside = np.zeros(len(rows), np.bool_)
    for first, _, dense in _frame_overlaps(rows, regions, of_own_area=True):
        inside[first : first + len(dense)] = dense.sum(axis=1) > 0.5 + EPSILON
    return inside


def overlapping_frames(rows: Rows) -> list[int]:
    """The frames in which two masks share a pixel."""
    if rows.mask is None or not len(rows):
        return []
    frames, starts = np.unique(rows.frame, return_index=True)
    masks_by_frame = np.split(rows.mask, starts[1:])
    return [int(frame) for frame, masks in zip(frames, masks_by_frame, strict=True) if _share_a_pixel(masks)]


def _share_a_pixel(masks: AnyArray) -> bool:
    if len(masks) < 2:
        return False
    return bool(sum(int(coco.area(mask)) for mask in masks) != coco.area(union(masks)))


def is_sound(mask: Mask) -> bool:
    """Whether the runs fill the image exactly. pycocotools can loop forever on masks that do not."""
    height, width = mask["size"]
    return bool(_run_total(np.frombuffer(mask["counts"], np.uint8)) == height * width)


@kernel
def _run_total(code: AnyArray) -> int:
    """The pixels that a run-length code accounts for, or NONE if it is malformed.

    The code is that of COCO's mask API. It lists the lengths of alternate runs of background and object. From the
    fourth on, the number stored is the difference from the run two before, so it may be negative. A number is cut into
    groups of five bits, lowest first. A character is "0" plus a group, plus 32 if another group follows. The top bit of
    the last group is the sign, in two's complement.
    """
    total = 0
    runs = 0
    last_run = 0
    run_before_last = 0
    number = 0
    bits_read = 0
    for character in code:
        bits = int(character) - FIRST_CHARACTER
        if not 0 <= bits < 64 or bits_read > 30:
            return NONE
        number |= (bits & GROUP_BITS) << bits_read
        bits_read += 5
        if bits & MORE_BIT:
            continue
        if bits & SIGN_BIT:
            number -= 1 << bits_read
        run = number + run_before_last if runs > 2 else number
        if run < 0:
            return NONE
        total += run
        runs += 1
        run_before_last = last_run
        last_run = run
        number = 0
        bits_read = 0
    ends_inside_a_number = bits_read > 0
    return NONE if ends_inside_a_number else total
