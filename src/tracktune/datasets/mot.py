"""MOTChallenge boxes: MOT15, MOT16, MOT17 and MOT20, and the data sets that copy their format."""

import logging
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray
from tracktune.core.errors import InputError, listing
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders, sequence_folders
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.table import Layout, Table, write_table

log = logging.getLogger(__name__)

TRUTH = Layout((*columns.BOX_COLUMNS, "flag", "class"), required=6)
DETECTIONS = Layout((*columns.BOX_COLUMNS, "score"), required=7)
RESULTS = Layout((*columns.BOX_COLUMNS, "score"), required=6)
FLAG_COLUMN = 6
"""Of the truth: 0 means ignore."""
VISIBILITY_COLUMN = 8

CLASS_NUMBERS = {
    "pedestrian": 1,
    "person_on_vehicle": 2,
    "car": 3,
    "bicycle": 4,
    "motorbike": 5,
    "non_mot_vehicle": 6,
    "static_person": 7,
    "distractor": 8,
    "occluder": 9,
    "occluder_on_ground": 10,
    "occluder_full": 11,
    "reflection": 12,
    "crowd": 13,
}


def classes_in(table: Table) -> FloatArray | None:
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


class Mot17(Format):
    """MOT16 and MOT17: pedestrians are scored, and output that matches a distractor is left out."""

    rules = Rules("mot17", motmetrics=True)
    class_numbers = CLASS_NUMBERS
    default_classes: tuple[int, ...] = (1,)
    distractors: tuple[int, ...] = (2, 7, 8, 12)
    """The classes that look like pedestrians, so that tracking them is not punished."""

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return sequence_folders(root) or kind_folders(root, truth="gt", detections="det", frames=("frames", "videos"))

    def read_truth(self, path: Path, source: Source) -> Truth:
        table = Table(path, TRUTH)
        rows = columns.box_rows(table, classes_in(table))
        columns.refuse_detections(table, rows, "truth")
        wanted = columns.with_area(table, rows)
        counted = table.column(FLAG_COLUMN, missing=1.0) != 0
        # Ignored boxes may all have id -1.
        columns.refuse_repeated_ids(rows, wanted & (counted | (rows.identity != NONE)), table.place)
        chosen = np.isin(rows.category, (*self.classes, NONE)) if self.classes else np.ones(len(rows), np.bool_)
        scored = counted & chosen
        distractor = np.isin(rows.category, self.distractors) & ~chosen
        passed_over = counted & ~chosen
        if passed_over.any() and scored.any() and not self.classes_were_chosen:
            others = listing(np.unique(rows.category[passed_over]))
            log.warning("%s: only class 1 is scored, not class %s. Choose classes with --class.", path, others)
        order = rows.frame_order(wanted)
        return Truth(rows[order], scored=scored[order], distractor=distractor[order])

    def read_detections(self, path: Path) -> Rows:
        table = Table(path, DETECTIONS)
        rows = columns.box_rows(table, with_ids=False)
        wanted = columns.with_area(table, rows) & self._of_chosen_classes(table)
        return rows[rows.frame_order(wanted)]

    def read_results(self, path: Path) -> Rows:
        table = Table(path, RESULTS)
        rows = columns.box_rows(table)
        wanted = columns.confirmed(table, rows) & columns.with_area(table, rows) & self._of_chosen_classes(table)
        columns.refuse_repeated_ids(rows, wanted, table.place)
        return rows[rows.frame_order(wanted)]

    def _of_chosen_classes(self, table: Table) -> BoolArray:
        """Most detectors write no class, or one class in a numbering of their own; then every row counts."""
        every_row = np.ones(len(table), np.bool_)
        category = classes_in(table) if self.classes else None
        if category is None:
            return every_row
        present = np.unique(category).astype(int)
        if len(present) == 1:
            return every_row
        if not self.classes_were_chosen and (0 in present or 1 not in present):
            raise InputError(
                f"{table.path} has classes {listing(present)} in column 8, which may not be numbered as the "
                "truth's. Name those to use, in either file, with --class, or use all with --format mot15."
            )
        others = ~np.isin(category, (*self.classes, NONE))
        return table.leave_out(others, f"not of class {listing(self.classes)} (choose with --class)")

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        unused = np.full(len(rows), NONE)
        values = [rows.frame, rows.identity, *rows.box.T, rows.score, unused, unused, unused]
        write_table(folder / f"{name}.txt", values)


class Mot15(Mot17):
    """MOT15: every class is scored, and there are no distractors."""

    rules = Rules("mot15", motmetrics=True)
    default_classes = ()
    distractors = ()


class Mot20(Mot17):
    """MOT20: as MOT17, and a non-motorised vehicle is a distractor too."""

    rules = Rules("mot20", motmetrics=True)
    distractors = (2, 6, 7, 8, 12)
