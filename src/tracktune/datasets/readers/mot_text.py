"""MOTChallenge's text without a header, and CVAT's MOT 1.1, which is the same with a file of labels beside it."""

import re
from pathlib import PurePosixPath

import numpy as np

from tracktune.core.arrays import NONE, FloatArray
from tracktune.datasets.readers import class_columns, columns
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.class_columns import Candidate, Classes
from tracktune.datasets.readers.column_names import Certainty, Name
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.table import Layout, Table

LAYOUTS = {
    Purpose.TRUTH: Layout((*columns.BOX_COLUMNS, "flag"), required=6),
    Purpose.DETECTIONS: Layout((*columns.BOX_COLUMNS, "score"), required=7),
    Purpose.RESULTS: Layout((*columns.BOX_COLUMNS, "score"), required=6),
}
VISIBILITY_COLUMN = 8
NAME_COLUMN = 9
CVAT_WIDTH = 9
CVAT_NAME = "gt.txt"
CLASS_WORD = re.compile(r"(?!.*\.(jpe?g|png|bmp|tiff?|webp|mp4|avi|mov|mkv)$)(?!\d{4}-\d\d).*[^\W\d].*", re.IGNORECASE)
"""Has a letter, and is neither a file's name nor a date, which people also add to their rows."""


def read(file: InputFile, request: Request) -> Annotations:
    """Read frame, id, left, top, width, height, and then any score (in truth, the flag) and class."""
    is_truth = request.purpose == Purpose.TRUTH
    table = Table(file, LAYOUTS[request.purpose], check_header=False)
    classes = _classes(table, is_truth)
    rows = columns.box_rows(table, classes.numbers, with_ids=request.purpose != Purpose.DETECTIONS)
    width = table.numbers.shape[1]
    annotations = Annotations(
        origin=str(file),
        format="MOT",
        rows=rows,
        place=table.place,
        has_scores=not is_truth and width > columns.SCORE_COLUMN,
        class_names=classes.names,
        has_class_numbers=classes.are_numbered,
        ignored=rows.score == 0 if is_truth else None,
    )
    # A detector's file may lie in the truth's folder, but its numbers are not those of the labels there.
    # Boxes that CVAT exports without tracks have no ids either, but their file has its name.
    has_cvats_name = PurePosixPath(str(file)).name == CVAT_NAME
    is_from_cvat = width == CVAT_WIDTH and (has_cvats_name or (rows.identity != NONE).any())
    return class_columns.with_labels_beside(annotations, file) if is_truth or is_from_cvat else annotations


def _classes(table: Table, is_truth: bool) -> Classes:
    """CVAT before 2020 wrote the label's name in the place of its number."""
    column = table.words(columns.CLASS_COLUMN)
    if column is None:
        return _numbered_classes(table, is_truth)
    classes = class_columns.of_words(column)
    if all(CLASS_WORD.fullmatch(name[:200]) for name in classes.names.values()):
        return classes
    if is_truth:
        text = column.text(int(column.is_word.argmax()))
        table.refuse(column.is_word, f"column 8 (class) is {text[:40]!r}, not a number.")
    return Classes(class_numbers_in(table), {})


def _numbered_classes(table: Table, is_truth: bool) -> Classes:
    """`track` writes -1 and then the class's name after the number, where the number alone would not tell the class."""
    numbers = class_numbers_in(table)
    column = None if is_truth or numbers is None else table.words(NAME_COLUMN)
    if column is None or (table.column(VISIBILITY_COLUMN, missing=NONE) != NONE).any():
        return Classes(numbers, {})
    if not all(CLASS_WORD.fullmatch(name[:200]) for name in class_columns.of_words(column).names.values()):
        return Classes(numbers, {})
    named = Candidate("column 10", Name("class_name", Certainty.VAGUE), column)
    return Classes(numbers, class_columns.names_of_numbers(table, np.asarray(numbers), named))


def class_numbers_in(table: Table) -> FloatArray | None:
    """(rows,) the classes, or None if the file has none.

    MOT16 and later have class and visibility in columns 8 and 9. MOT15 has world coordinates in 8 to 10, or -1.
    """
    category = table.column(columns.CLASS_COLUMN, missing=NONE)
    if (category == NONE).all() or (category < NONE).any() or (category != np.floor(category)).any():
        return None
    has_third_coordinate = table.numbers.shape[1] >= 10
    if has_third_coordinate:
        visibility = table.column(VISIBILITY_COLUMN, missing=NONE)
        is_no_share = (np.abs(visibility) > 1).any()
        is_all_zeros = not category.any() and not visibility.any()
        if is_no_share or is_all_zeros:
            return None
    return columns.class_numbers(table, columns.CLASS_COLUMN)
