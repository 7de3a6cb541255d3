"""Boxes and masks in frames: the one shape of truth, detections and results."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, floats, ints
from tracktune.core.content import digest
from tracktune.core.indexing import grouped


@dataclass(frozen=True)
class Rows:
    """A table with a row for each box, held as one array for each column."""

    frame: IntArray
    """(n,) counted from 0; rising, except while a file is being read."""
    box: FloatArray
    """(n, 4) left, top, width, height."""
    score: FloatArray
    """(n,) the detector's confidence; 1 where the file has none."""
    category: IntArray
    """(n,) the class number; NONE where the file has no classes."""
    identity: AnyArray
    """(n,) int64; NONE for detections."""
    mask: AnyArray | None = None
    """(n,) objects: COCO run-length dictionaries."""

    @classmethod
    def of(
        cls,
        frame: AnyArray,
        box: AnyArray,
        score: AnyArray | None = None,
        category: AnyArray | None = None,
        identity: AnyArray | None = None,
        mask: AnyArray | None = None,
    ) -> Self:
        """Rows from columns of any numeric type. Those left out mean: score 1, no class, no id and no mask."""
        count = len(frame)
        return cls(
            frame=ints(frame),
            box=floats(box).reshape(count, 4),
            score=np.ones(count) if score is None else floats(score),
            category=np.full(count, NONE, np.int32) if category is None else ints(category),
            identity=np.full(count, NONE, np.int64) if identity is None else np.ascontiguousarray(identity, np.int64),
            mask=mask,
        )

    @classmethod
    def empty(cls) -> Self:
        """No rows, with columns of the usual types."""
        return cls.of(np.empty(0), np.empty((0, 4)))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, index: AnyArray) -> "Rows":
        """The rows that an array of indices, or of (n,) booleans, picks."""
        if index.dtype == np.bool_:
            index = np.flatnonzero(index)
        return Rows(
            frame=self.frame.take(index),
            box=self.box.take(index, axis=0),
            score=self.score.take(index),
            category=self.category.take(index),
            identity=self.identity.take(index),
            mask=None if self.mask is None else self.mask[index],
        )

    def followed_by(self, other: "Rows") -> "Rows":
        """These rows and then the others, not sorted again. Masks are kept only if both have them."""
        if not len(other):
            return self
        return Rows(
            frame=np.concatenate([self.frame, other.frame]),
            box=np.concatenate([self.box, other.box]),
            score=np.concatenate([self.score, other.score]),
            category=np.concatenate([self.category, other.category]),
            identity=np.concatenate([self.identity, other.identity]),
            mask=None if self.mask is None or other.mask is None else np.concatenate([self.mask, other.mask]),
        )

    def frame_order(self, wanted: BoolArray | None = None) -> AnyArray:
        """The indices of the wanted rows, or of all: by frame, and within a frame in the present order."""
        index = np.arange(len(self)) if wanted is None else np.flatnonzero(wanted)
        order, _ = grouped(self.frame[index], int(self.frame.max(initial=0)) + 1)
        return index[order]

    def by_frame(self) -> "Rows":
        """Sorted by frame, and within a frame in the present order."""
        return self[self.frame_order()]

    def shifted(self, frames: int) -> "Rows":
        """The same rows, so many frames later."""
        return replace(self, frame=ints(self.frame + frames))

    def starts(self, length: int) -> IntArray:
        """(length + 1,) the rows of frame f are starts[f]:starts[f + 1]."""
        return ints(np.searchsorted(self.frame, np.arange(length + 1, dtype=np.int32)))

    @property
    def bottom(self) -> FloatArray:
        """(n,) the y of each box's lower edge."""
        return self.box[:, 1] + self.box[:, 3]

    def digest(self) -> str:
        """Part of the fingerprint that stored counts are keyed on."""
        masks = b"" if self.mask is None else b" ".join(mask["counts"] for mask in self.mask)
        return digest(self.frame, self.box, self.score, self.category, self.identity, masks)
