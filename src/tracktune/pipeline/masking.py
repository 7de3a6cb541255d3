"""Gives every output row a mask, and settles overlapping masks in favour of the lower bottom edge."""

import functools
from dataclasses import replace

import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import NONE, BoolArray, ints
from tracktune.core.overlaps import ANY_OVERLAP, edge_rows
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks

REMEMBERED_MASKS = 100_000
Code = tuple[int, int, bytes]


def _code(mask: masks.Mask) -> Code:
    return (*mask["size"], mask["counts"])


def _mask(code: Code) -> masks.Mask:
    return {"size": list(code[:2]), "counts": code[2]}


@functools.lru_cache(REMEMBERED_MASKS)
def _moved(mask: Code, right: int, down: int) -> masks.Mask | None:
    return masks.moved(_mask(mask), right, down) if right or down else _mask(mask)


@functools.lru_cache(REMEMBERED_MASKS)
def _trimmed(mask: Code, in_front: frozenset[Code]) -> masks.Mask | None:
    return masks.without(_mask(mask), map(_mask, in_front))


class Masker:
    def __init__(self, detections: Rows) -> None:
        self.detections = detections
        self._detections_overlap = bool(masks.overlapping_frames(detections))

    def may_overlap(self, tracks: Tracks) -> bool:
        return self._detections_overlap or len(tracks.made) > 0

    def dressed(self, tracks: Tracks) -> Tracks:
        """A box of the tracker's own gets the mask of its nearest detection, moved to its centre."""
        if not len(tracks.made) or self.detections.mask is None:
            return tracks
        origin, made = self.detections[np.maximum(tracks.made_from, 0)], tracks.made
        shifts = np.rint(made.box[:, :2] - origin.box[:, :2] + (made.box[:, 2:] - origin.box[:, 2:]) / 2).astype(int)
        found = masks.mask_array(
            None if detection == NONE else _moved(_code(self.detections.mask[detection]), right, down)
            for detection, (right, down) in zip(tracks.made_from, shifts.tolist(), strict=True)
        )
        rows = self.detections.followed_by(replace(made, mask=found))[tracks.source]
        return self._with_geometry(tracks, rows, tracks.source >= len(self.detections))

    def settled(self, tracks: Tracks) -> Tracks:
        """Each pixel goes to the lowest bottom edge; on a tie, to the higher score, then the earlier row."""
        if not self.may_overlap(tracks):
            return tracks
        rows = self.detections.followed_by(tracks.made)[tracks.source]
        assert rows.mask is not None
        depth = np.empty(len(rows), int)
        depth[np.lexsort((-rows.score, -rows.bottom))] = np.arange(len(rows))
        overlaps = masks.mask_overlaps(rows, rows, ANY_OVERLAP)
        behind, front = edge_rows(overlaps), overlaps.column
        behind, front = behind[depth[front] < depth[behind]], front[depth[front] < depth[behind]]
        hidden, starts = np.unique(behind, return_index=True)
        found, own = rows.mask.copy(), tracks.source >= len(self.detections)
        for row, others in zip(hidden, np.split(front, starts[1:]), strict=False):
            found[row], own[row] = _trimmed(_code(rows.mask[row]), frozenset(map(_code, rows.mask[others]))), True
        return self._with_geometry(tracks, replace(rows, mask=found), own)

    def _with_geometry(self, tracks: Tracks, rows: Rows, own: BoolArray) -> Tracks:
        """Tracks whose `own` rows have the masks of `rows`, without those that have none left."""
        assert rows.mask is not None
        visible = np.fromiter((mask is not None for mask in rows.mask), np.bool_, len(rows))
        made = rows[own & visible]
        assert made.mask is not None
        made = replace(made, box=masks.bounding_boxes(made.mask))
        source = np.where(own, len(self.detections) + np.cumsum(own & visible) - 1, tracks.source)
        return replace(tracks, source=ints(source), made=made, made_from=np.full(len(made), NONE, np.int32)).only_rows(
            visible
        )
