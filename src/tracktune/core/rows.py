"""Boxes and masks in frames: the one shape of truth, detections and results."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, floats, ints
from tracktune.core.content import digest


@dataclass(frozen=True)
class Rows:
    frame: IntArray
    """(n,) counted from 0; rising, except while a file is being read."""
    box: FloatArray
    """(n, 4) left, top, width, height."""
    score: FloatArray
    category: IntArray
    """NONE where the file has no classes."""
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
        count = len(frame)
        return cls(
            ints(frame),
            floats(box).reshape(count, 4),
            np.ones(count) if score is None else floats(score),
            np.full(count, NONE, np.int32) if category is None else ints(category),
            np.full(count, NONE, np.int64) if identity is None else np.ascontiguousarray(identity, np.int64),
            mask,
        )

    @classmethod
    def empty(cls) -> Self:
        return cls.of(np.empty(0), np.empty((0, 4)))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, index: AnyArray) -> "Rows":
        if index.dtype == np.bool_:
            index = np.flatnonzero(index)
        columns: tuple[AnyArray, ...] = (self.frame, self.box, self.score, self.category, self.identity)
        frame, box, score, category, identity = (column.take(index, axis=0) for column in columns)
        return Rows(frame, box, score, category, identity, None if self.mask is None else self.mask[index])

    def followed_by(self, other: "Rows") -> "Rows":
        if not len(other):
            return self
        return Rows(
            np.concatenate([self.frame, other.frame]),
            np.concatenate([self.box, other.box]),
            np.concatenate([self.score, other.score]),
            np.concatenate([self.category, other.category]),
            np.concatenate([self.identity, other.identity]),
            None if self.mask is None or other.mask is None else np.concatenate([self.mask, other.mask]),
        )

    def by_frame(self) -> "Rows":
        """Sorted by frame, and within a frame in the present order."""
        return self[np.argsort(self.frame, kind="stable")]

    def shifted(self, frames: int) -> "Rows":
        return replace(self, frame=ints(self.frame + frames))

    def starts(self, length: int) -> IntArray:
        """(length + 1,) the rows of frame f are starts[f]:starts[f + 1]."""
        return ints(np.searchsorted(self.frame, np.arange(length + 1, dtype=np.int32)))

    @property
    def bottom(self) -> FloatArray:
        return self.box[:, 1] + self.box[:, 3]

    def digest(self) -> str:
        masks = b"" if self.mask is None else b" ".join(mask["counts"] for mask in self.mask)
        return digest(self.frame, self.box, self.score, self.category, self.identity, masks)
