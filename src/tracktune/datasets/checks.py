"""What is left out of a file, or refused, whichever format it has."""

import logging
from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, IntArray, ranks
from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.readers.columns import MAX_FRAME, refuse_repeated_ids

log = logging.getLogger(__name__)


def leave_out(annotations: Annotations, unwanted: BoolArray, what: str) -> BoolArray:
    """Say how many rows are left out, and return the others, (rows,)."""
    count = np.count_nonzero(unwanted)
    if count:
        log.warning("%s: left out %s %s %s.", annotations.origin, f"{count:,}", "row" if count == 1 else "rows", what)
    return ~unwanted


def with_area(annotations: Annotations) -> BoolArray:
    """(rows,) which boxes have a width and a height. Warns of the others."""
    box = annotations.rows.box
    return leave_out(annotations, (box[:, 2] <= 0) | (box[:, 3] <= 0), "with a box of zero or negative size")


def only(annotations: Annotations, wanted: BoolArray) -> Annotations:
    """With only these rows, each of which still knows its place in the file."""
    if wanted.all():
        return annotations
    index = np.flatnonzero(wanted)
    return replace(
        annotations,
        rows=annotations.rows[index],
        ignored=None if annotations.ignored is None else annotations.ignored[index],
        hard=None if annotations.hard is None else annotations.hard[index],
        place=lambda row: annotations.place(int(index[row])),
    )


def counted(truth: Annotations) -> BoolArray:
    """(rows,) those that the file does not mark as ignored."""
    return np.ones(len(truth.rows), np.bool_) if truth.ignored is None else ~truth.ignored


def refuse_detections_as_truth(truth: Annotations) -> None:
    """Refuse truth without any id."""
    rows = truth.rows
    if len(rows) and (rows.identity == NONE).all():
        raise InputError(
            f"{truth.place(0)}: frame {rows.frame[0]} has id -1 or none, and so has every row. "
            "This looks like detections, not truth."
        )


def lone_boxes_as_objects(truth: Annotations, wanted: BoolArray) -> Annotations:
    """With a new id for each wanted row that has none, such as a box that was drawn in CVAT as a shape."""
    identity = truth.rows.identity
    is_lone = wanted & (identity == NONE)
    if not is_lone.any():
        return truth
    identity = identity.copy()
    identity[is_lone] = max(identity.max(), 0) + 1 + np.arange(np.count_nonzero(is_lone))
    return replace(truth, rows=replace(truth.rows, identity=identity))


def with_distinct_ids(annotations: Annotations, wanted: BoolArray, scored_as: IntArray) -> Rows:
    """Its rows, in which no id appears twice in a frame within a class that is scored. A true repeat is refused.

    A file may count ids from 1 in each class. If such classes are scored as one, its objects get new ids.

    Args:
        annotations: With the classes that the file gives.
        wanted: (rows,) those to check.
        scored_as: (rows,) equal for the rows that are scored as one class.
    """
    rows = annotations.rows
    index = np.flatnonzero(wanted)
    if not _has_repeats(rows, index):
        return rows
    refuse_repeated_ids(rows, wanted, annotations.place, per_class=True)
    if not any(_has_repeats(rows, index[scored_as[index] == category]) for category in np.unique(scored_as[index])):
        return rows
    pairs = ranks(rows.identity).astype(np.int64) * len(rows) + ranks(rows.category)
    return replace(rows, identity=ranks(pairs).astype(np.int64) + 1)


def _has_repeats(rows: Rows, index: AnyArray) -> bool:
    key = ranks(rows.identity[index]).astype(np.int64) * (MAX_FRAME + 2) + rows.frame[index]
    return bool((np.diff(np.sort(key)) == 0).any())
