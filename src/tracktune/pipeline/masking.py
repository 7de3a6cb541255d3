"""Gives every output row a mask, and settles overlapping masks in favour of the lower bottom edge."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import NONE, AnyArray, BoolArray, ints
from tracktune.core.overlaps import ANY_OVERLAP, edge_rows
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks

REMEMBERED_MASKS = 100_000
"""The trials of a search move and trim the same masks again and again."""
Code = tuple[int, int, bytes]
"""A mask in a form that can be hashed: height, width and run-length code."""


def _code(mask: masks.Mask) -> Code:
    return (*mask["size"], mask["counts"])


def _mask(code: Code) -> masks.Mask:
    height, width, counts = code
    return {"size": [height, width], "counts": counts}


@functools.lru_cache(REMEMBERED_MASKS)
def _moved(mask: Code, right: int, down: int) -> masks.Mask | None:
    return masks.moved(_mask(mask), right, down) if right or down else _mask(mask)


@functools.lru_cache(REMEMBERED_MASKS)
def _trimmed(mask: Code, in_front: frozenset[Code]) -> masks.Mask | None:
    return masks.without(_mask(mask), map(_mask, in_front))


class Masker:
    """Turns a tracker's output on one sequence into masks that share no pixel, as the MOTS formats require."""

    def __init__(self, detections: Rows) -> None:
        self.detections = detections
        self._detections_overlap = bool(masks.overlapping_frames(detections))

    def may_overlap(self, tracks: Tracks) -> bool:
        """False only if the tracks have nothing but detections, and no two of those overlap."""
        return self._detections_overlap or len(tracks.made) > 0

    def with_masks(self, tracks: Tracks) -> Tracks:
        """A box of the tracker's own gets the mask of its nearest detection, moved to its centre."""
        if not len(tracks.made) or self.detections.mask is None:
            return tracks
        box = tracks.made.box
        origin = self.detections.box[np.maximum(tracks.made_from, 0)]
        centre_shifts = box[:, :2] - origin[:, :2] + (box[:, 2:] - origin[:, 2:]) / 2
        shifts = np.rint(centre_shifts).astype(int).tolist()
        moved = masks.mask_array(
            None if detection == NONE else _moved(_code(self.detections.mask[detection]), right, down)
            for detection, (right, down) in zip(tracks.made_from, shifts, strict=True)
        )
        rows = self.detections.followed_by(replace(tracks.made, mask=moved))[tracks.source]
        return self._with_geometry(tracks, rows, is_made=tracks.source >= len(self.detections))

    def without_overlaps(self, tracks: Tracks) -> Tracks:
        """Each pixel goes to the lowest bottom edge; on a tie, to the higher score, then the earlier row."""
        if not self.may_overlap(tracks):
            return tracks
        rows = self.detections.followed_by(tracks.made)[tracks.source]
        assert rows.mask is not None
        trimmed = rows.mask.copy()
        is_made = tracks.source >= len(self.detections)
        for row, in_front in _hidden_rows(rows):
            trimmed[row] = _trimmed(_code(rows.mask[row]), frozenset(map(_code, rows.mask[in_front])))
            is_made[row] = True
        return self._with_geometry(tracks, replace(rows, mask=trimmed), is_made)

    def _with_geometry(self, tracks: Tracks, rows: Rows, is_made: BoolArray) -> Tracks:
        """Give the output rows that are made the masks of `rows`, and leave out those that have none left."""
        assert rows.mask is not None
        visible = np.fromiter((mask is not None for mask in rows.mask), np.bool_, len(rows))
        made = rows[is_made & visible]
        assert made.mask is not None
        index_in_made = np.cumsum(is_made & visible) - 1
        tracks = replace(
            tracks,
            source=ints(np.where(is_made, len(self.detections) + index_in_made, tracks.source)),
            made=replace(made, box=masks.bounding_boxes(made.mask)),
            made_from=np.full(len(made), NONE, np.int32),
        )
        return tracks.only_rows(visible)


def _hidden_rows(rows: Rows) -> Iterator[tuple[int, AnyArray]]:
    """Each row whose mask others cover in part, with those others."""
    depth = np.empty(len(rows), int)
    depth[np.lexsort((-rows.score, -rows.bottom))] = np.arange(len(rows))
    overlaps = masks.mask_overlaps(rows, rows, ANY_OVERLAP)
    row_of_edge = edge_rows(overlaps)
    other_is_in_front = depth[overlaps.column] < depth[row_of_edge]
    hidden, starts = np.unique(row_of_edge[other_is_in_front], return_index=True)
    in_front = np.split(overlaps.column[other_is_in_front], starts[1:])
    return zip(hidden.tolist(), in_front, strict=False)  # `split` makes one empty part of nothing
