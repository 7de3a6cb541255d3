"""Checks on the columns that all formats share: frames, ids, boxes and classes."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, ranks
from tracktune.core.errors import InputError
from tracktune.core.indexing import grouped
from tracktune.core.rows import Rows
from tracktune.datasets.table import Table

MAX_FRAME = 5_000_000
MAX_ROWS_PER_FRAME = 10_000
MAX_COORDINATE = 1e7
EXACT_INTEGERS = 2.0**53

BOX_COLUMNS = ("frame", "id", "left", "top", "width", "height")


def whole_numbers(table: Table, values: FloatArray, name: str) -> FloatArray:
    table.refuse(~np.isfinite(values) | (values != np.floor(values)), f"the {name} is not a whole number.")
    return values


def frame_numbers(table: Table) -> FloatArray:
    frames = whole_numbers(table, table.numbers[:, 0], "frame")
    table.refuse(frames < 0, "the frame number is negative.")
    table.refuse(frames > MAX_FRAME, f"the frame number is past the limit of {MAX_FRAME:,}. Number frames from 1.")
    per_frame = np.bincount(frames.astype(np.int64), minlength=1)
    if per_frame.max() > MAX_ROWS_PER_FRAME:
        cause = f"this frame has {per_frame.max():,} rows; the limit is {MAX_ROWS_PER_FRAME:,}."
        table.refuse(frames == per_frame.argmax(), cause)
    return frames


def identities(table: Table) -> AnyArray:
    values = whole_numbers(table, table.numbers[:, 1], "id")
    if np.abs(values).max(initial=0) < EXACT_INTEGERS:
        return values.astype(np.int64)
    exact = np.array([Decimal(cell.replace(",", ".")) for cell in table.cells(1)])
    return exact.astype(np.int64) if np.abs(values).max() < 2.0**62 else np.where(values == NONE, NONE, ranks(exact))


def class_numbers(table: Table, index: int) -> FloatArray:
    classes = whole_numbers(table, table.column(index, NONE), "class")
    table.refuse(np.abs(classes) > 1e9, "the class number is too large.")
    return classes


def box_rows(table: Table, category: FloatArray | None = None, with_ids: bool = True) -> Rows:
    """The table's rows in file order, with frames as the file numbers them."""
    box = table.numbers[:, 2:6]
    table.refuse((np.abs(box) > MAX_COORDINATE).any(axis=1), f"the box is past {MAX_COORDINATE:,.0f} pixels.")
    return Rows.of(frame_numbers(table), box, table.column(6, 1.0), category, identities(table) if with_ids else None)


def with_area(table: Table, rows: Rows) -> BoolArray:
    return table.leave_out((rows.box[:, 2] <= 0) | (rows.box[:, 3] <= 0), "with a box of zero or negative size")


def confirmed(table: Table, rows: Rows) -> BoolArray:
    return table.leave_out(rows.identity == NONE, "with id -1 (unconfirmed)")


def refuse_detections(table: Table, rows: Rows, role: str) -> None:
    if len(rows) and (rows.identity == NONE).all():
        raise InputError(
            f"{table.place(0)}: frame {rows.frame[0]} has id -1, and so has every row. "
            f"This looks like detections, not {role}."
        )


def refuse_repeated_ids(rows: Rows, wanted: BoolArray, place: Callable[[int], str], per_class: bool = False) -> None:
    index = np.flatnonzero(wanted)
    key = ranks(rows.identity[index]).astype(np.int64)
    if per_class:
        key = ranks(key * len(index) + ranks(rows.category[index])).astype(np.int64)
    key = key * (MAX_FRAME + 1) + rows.frame[index]
    if not (np.diff(np.sort(key)) == 0).any():
        return
    order = np.argsort(key, kind="stable")
    row = int(index[order[1:][np.diff(key[order]) == 0].min()])
    raise InputError(
        f"{place(row)}: id {rows.identity[row]} appears twice in frame {rows.frame[row]}. "
        "Each object may have one box per frame."
    )


def frame_order(rows: Rows, wanted: BoolArray) -> AnyArray:
    """The wanted rows by frame, and within a frame in file order."""
    index = np.flatnonzero(wanted)
    return index[grouped(rows.frame[index], int(rows.frame.max(initial=0)) + 1)[0]]
