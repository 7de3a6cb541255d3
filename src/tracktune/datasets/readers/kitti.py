"""KITTI's tracking text, as in label_02. Results and detections have the same columns, and then a score."""

import re
from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray
from tracktune.core.errors import InputError, quoted
from tracktune.core.rows import Rows
from tracktune.datasets.readers import cells, class_columns, columns
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.sheet import Sheet

FORMAT = "KITTI"
COLUMNS = ("frame", "id", "type", "truncated", "occluded", "alpha", "left", "top", "right", "bottom")
WIDTH = 17
"""Those, and seven for the box in 3D."""
SCORE_COLUMN = 17
REGION_TYPE = "dontcare"
MOST_OCCLUDED = 2
"""`largely occluded`; 3 is `unknown`."""
MOST_EMPTY_LINES = 100
LETTER = re.compile(r"[^\W\d]")


def looks_like_kitti(head: bytes) -> bool:
    """Whether the first row of a file has two numbers, a word, and 14 or 15 more numbers."""
    lines = cells.split_lines(head.decode(errors="replace"))
    first_row = next((lines[index] for index in cells.filled(lines[:MOST_EMPTY_LINES])), "")
    words = cells.split_cells(first_row, cells.separator_of_data(first_row))
    if len(words) not in (WIDTH, WIDTH + 1) or not LETTER.match(words[2]):
        return False
    return cells.count_numbers(words[:2] + words[3:]) == len(words) - 1


def read(file: InputFile, request: Request) -> Annotations:
    """Read a file that `looks_like_kitti`. The truth's DontCare rows become its regions."""
    table = _Cells(file)
    corners = np.column_stack([table.numbers(name) for name in COLUMNS[-4:]])
    columns.check_coordinates(table, corners)
    types = table.sheet.columns[COLUMNS.index("type")]
    table.refuse(~types.is_word, "column 3 (type) should be a word, such as Car.")
    classes = class_columns.of_words(types)
    identity = columns.checked_identities(table, table.numbers("id"), table.sheet.columns[1].texts)
    has_scores = request.purpose != Purpose.TRUTH and len(table.sheet.columns) > SCORE_COLUMN
    rows = Rows.of(
        frame=columns.checked_frames(table, table.numbers("frame")) + 1,
        box=np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]),
        score=table.numbers("score") if has_scores else None,
        category=classes.numbers,
        identity=None if request.purpose == Purpose.DETECTIONS else np.maximum(identity, NONE),
    )
    region_classes = [number for number, name in classes.names.items() if name.lower() == REGION_TYPE]
    is_region = np.isin(rows.category, region_classes)
    objects = np.flatnonzero(~is_region)
    annotations = Annotations(
        origin=str(file),
        format=FORMAT,
        rows=rows[objects],
        place=lambda row: table.sheet.place(int(objects[row])),
        counts_from_one=True,
        states_boxes=True,
        has_scores=has_scores,
        class_names={number: name for number, name in classes.names.items() if number not in region_classes},
        has_class_numbers=False,
    )
    if request.purpose != Purpose.TRUTH:
        return annotations
    # TrackEval cuts both to whole numbers.
    is_hard = (table.numbers("truncated") >= 1) | (table.numbers("occluded") >= MOST_OCCLUDED + 1)
    regions = Rows.of(frame=rows.frame[is_region], box=rows.box[is_region])
    return replace(annotations, hard=is_hard[objects], regions=regions or None)


class _Cells:
    """The file's cells, with every row checked for its length."""

    def __init__(self, file: InputFile) -> None:
        lines = cells.split_lines(file.read_text())
        indices = cells.filled(lines)
        self.sheet = Sheet.of_lines(lines, indices, cells.separator_of_data(lines[indices[0]]), origin=file)
        width = self.sheet.widths[0]
        self.refuse(self.sheet.widths != width, f"this row does not have the {width} columns of the first.")

    def numbers(self, name: str) -> FloatArray:
        index = SCORE_COLUMN if name == "score" else COLUMNS.index(name)
        column = self.sheet.columns[index]
        wrong = ~np.isfinite(column.numbers)
        if wrong.any():
            text = quoted(column.text(int(wrong.argmax())))
            self.refuse(wrong, f"column {index + 1} ({name}) is {text}, not a finite number.")
        return column.numbers

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.sheet.place(int(wrong.argmax()))}: {cause}")
