"""Checks on the columns that all formats share: frames, ids, boxes and classes."""

from collections.abc import Callable
from decimal import Decimal
from typing import Protocol

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, ranks
from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.datasets.readers.table import Table

MAX_FRAME = 5_000_000
MAX_ROWS_PER_FRAME = 10_000
MAX_COORDINATE = 1e7
MAX_FRACTION = 3
"""Of the image's size. A tracker's box may lie outside the image."""
MAX_CLASS = 1e9
EXACT_INTEGERS = 2.0**53
"""Below this, a float64 holds every whole number."""
SAFE_INT64 = 2.0**62
"""A number that is below this as a float64 fits an int64, however it was rounded."""

BOX_COLUMNS: tuple[str, ...] = ("frame", "id", "left", "top", "width", "height")
FRAME_COLUMN = 0
ID_COLUMN = 1
SCORE_COLUMN = 6
CLASS_COLUMN = 7


class Refusing(Protocol):
    """Rows that can say where one of them stands in its file."""

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        """Raise an InputError at the first row that is `wrong`, (rows,), if there is one."""


def whole_numbers(table: Refusing, values: FloatArray, name: str) -> FloatArray:
    """Return a column, (rows,), after refusing the first value that is not whole. `name` is for the message."""
    table.refuse(~np.isfinite(values) | (values != np.floor(values)), f"the {name} is not a whole number.")
    return values


def frame_numbers(table: Table) -> FloatArray:
    """(rows,) the frames as the file numbers them."""
    return checked_frames(table, table.numbers[:, FRAME_COLUMN])


def checked_frames(table: Refusing, values: FloatArray) -> FloatArray:
    """Return frame numbers, (rows,), after refusing those that are not whole or would take too much memory."""
    frames = whole_numbers(table, values, "frame")
    table.refuse(frames < 0, "the frame number is negative.")
    table.refuse(frames > MAX_FRAME, f"the frame number is past the limit of {MAX_FRAME:,}. Number frames from 1.")
    per_frame = np.bincount(frames.astype(np.int64), minlength=1)
    if per_frame.max() > MAX_ROWS_PER_FRAME:
        cause = f"this frame has {per_frame.max():,} rows; the limit is {MAX_ROWS_PER_FRAME:,}."
        table.refuse(frames == per_frame.argmax(), cause)
    return frames


def identities(table: Table) -> AnyArray:
    """(rows,) the ids of the second column."""
    return checked_identities(table, table.numbers[:, ID_COLUMN], lambda: table.cells(ID_COLUMN))


def checked_identities(table: Refusing, values: FloatArray, cells: Callable[[], list[str]]) -> AnyArray:
    """(rows,) int64 ids. Where some are too large for that, all are renumbered in their order; -1 stays -1.

    `cells` gives the ids as the file spells them.
    """
    values = whole_numbers(table, values, "id")
    largest = np.abs(values).max(initial=0)
    if largest < EXACT_INTEGERS:
        return values.astype(np.int64)
    # As floats, neighbouring ids may have become one, so the text is read again.
    spelt = zip(values.tolist(), cells(), strict=True)
    exact = np.array([Decimal(NONE if value == NONE else cell.replace(",", ".")) for value, cell in spelt])
    if largest < SAFE_INT64:
        return exact.astype(np.int64)
    return np.where(values == NONE, NONE, ranks(exact))


def class_numbers(table: Table, index: int) -> FloatArray:
    """(rows,) the classes in the column of this index, with NONE where a row has none."""
    return checked_classes(table, table.column(index, missing=NONE))


def checked_classes(table: Refusing, values: FloatArray) -> FloatArray:
    """Return class numbers, (rows,), after refusing those that are not whole or too large."""
    classes = whole_numbers(table, values, "class")
    table.refuse(np.abs(classes) > MAX_CLASS, "the class number is too large.")
    return classes


def check_coordinates(table: Refusing, box: FloatArray) -> None:
    """Refuse the first of the boxes, (rows, 4), that is far outside any image."""
    table.refuse((np.abs(box) > MAX_COORDINATE).any(axis=1), f"the box is past {MAX_COORDINATE:,.0f} pixels.")


def in_pixels(table: Refusing, box: FloatArray, size: tuple[int, int]) -> FloatArray:
    """(rows, 4) boxes that were given as fractions of the image's width and height."""
    table.refuse(
        (np.abs(box) > MAX_FRACTION).any(axis=1), "the box should be in fractions of the image, 0 to 1, but is not."
    )
    pixels: FloatArray = box * np.tile(size, 2)
    check_coordinates(table, pixels)
    return pixels


def box_rows(table: Table, category: FloatArray | None = None, with_ids: bool = True) -> Rows:
    """The table's rows in file order, with frames as the file numbers them."""
    box = table.numbers[:, 2:6]
    check_coordinates(table, box)
    return Rows.of(
        frame=frame_numbers(table),
        box=box,
        score=table.column(SCORE_COLUMN, missing=1.0),
        category=category,
        identity=identities(table) if with_ids else None,
    )


def with_area(table: Table, rows: Rows) -> BoolArray:
    """(rows,) which boxes have a width and a height. Warns of the others."""
    return table.leave_out((rows.box[:, 2] <= 0) | (rows.box[:, 3] <= 0), "with a box of zero or negative size")


def refuse_repeated_ids(rows: Rows, wanted: BoolArray, place: Callable[[int], str], per_class: bool = False) -> None:
    """Refuse the first row whose id is already in its frame.

    Args:
        rows: In file order.
        wanted: (rows,) those to check.
        place: Gives the file and line of a row.
        per_class: Whether two classes may use the same id.
    """
    index = np.flatnonzero(wanted)
    # One number for each id, class and frame, so that sorting brings repeats together.
    key = ranks(rows.identity[index]).astype(np.int64)
    if per_class:
        key = ranks(key * len(index) + ranks(rows.category[index])).astype(np.int64)
    key = key * (MAX_FRAME + 1) + rows.frame[index]
    if not (np.diff(np.sort(key)) == 0).any():
        return
    order = np.argsort(key, kind="stable")
    repeats = order[1:][np.diff(key[order]) == 0]
    row = int(index[repeats.min()])
    raise InputError(
        f"{place(row)}: id {rows.identity[row]} appears twice in frame {rows.frame[row]}. "
        "Each object may have one box per frame."
    )
