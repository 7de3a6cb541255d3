"""MOTChallenge boxes: MOT15, MOT16, MOT17 and MOT20, and the data sets that copy their format."""

import logging
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray
from tracktune.core.errors import InputError, listing
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import columns
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders, sequence_folders
from tracktune.datasets.table import Layout, Table, write_table

log = logging.getLogger(__name__)

TRUTH = Layout((*columns.BOX_COLUMNS, "flag", "class"), required=6)
DETECTIONS = Layout((*columns.BOX_COLUMNS, "score"), required=7)
RESULTS = Layout((*columns.BOX_COLUMNS, "score"), required=6)

CLASS_NAMES = (
    *("pedestrian", "person_on_vehicle", "car", "bicycle", "motorbike", "non_mot_vehicle", "static_person"),
    *("distractor", "occluder", "occluder_on_ground", "occluder_full", "reflection", "crowd"),
)


def classes_in(table: Table) -> FloatArray | None:
    """Column 8, unless it holds -1 or a world coordinate."""
    category, visibility = table.column(7, NONE), table.column(8, NONE)
    if (category == NONE).all() or (category < NONE).any() or (category != np.floor(category)).any():
        return None
    has_third_coordinate = table.numbers.shape[1] >= 10
    if has_third_coordinate and ((np.abs(visibility) > 1).any() or not (category.any() or visibility.any())):
        return None
    return columns.class_numbers(table, 7)


class Mot17(Format):
    rules = Rules("mot17", motmetrics=True)
    class_numbers = {name: number for number, name in enumerate(CLASS_NAMES, start=1)}  # noqa: RUF012
    default_classes: tuple[int, ...] = (1,)
    distractors: tuple[int, ...] = (2, 7, 8, 12)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return sequence_folders(root) or kind_folders(root, "gt", "det", "frames", "videos")

    def read_truth(self, path: Path, source: Source) -> Truth:
        table = Table(path, TRUTH)
        rows = columns.box_rows(table, classes_in(table))
        columns.refuse_detections(table, rows, "truth")
        wanted, counted = columns.with_area(table, rows), table.column(6, 1.0) != 0
        columns.refuse_repeated_ids(rows, wanted & (counted | (rows.identity != NONE)), table.place)
        chosen = np.isin(rows.category, (*self.classes, NONE)) if self.classes else np.ones(len(rows), np.bool_)
        distractor = np.isin(rows.category, self.distractors) & ~chosen
        others = counted & ~chosen
        if others.any() and (counted & chosen).any() and not self.classes_were_chosen:
            found = listing(np.unique(rows.category[others]))
            log.warning("%s: only class 1 is scored, not class %s. Choose classes with --class.", path, found)
        order = columns.frame_order(rows, wanted)
        return Truth(rows[order], (counted & chosen)[order], distractor[order])

    def read_detections(self, path: Path) -> Rows:
        table = Table(path, DETECTIONS)
        rows = columns.box_rows(table, with_ids=False)
        return rows[columns.frame_order(rows, columns.with_area(table, rows) & self._of_chosen_classes(table))]

    def read_results(self, path: Path) -> Rows:
        table = Table(path, RESULTS)
        rows = columns.box_rows(table)
        wanted = columns.confirmed(table, rows) & columns.with_area(table, rows) & self._of_chosen_classes(table)
        columns.refuse_repeated_ids(rows, wanted, table.place)
        return rows[columns.frame_order(rows, wanted)]

    def _of_chosen_classes(self, table: Table) -> BoolArray:
        """Most detectors write no class, or one class in a numbering of their own; then every row counts."""
        category = classes_in(table) if self.classes else None
        if category is None or len(found := np.unique(category)) == 1:
            return np.ones(len(table), np.bool_)
        if not self.classes_were_chosen and (0 in found or 1 not in found):
            raise InputError(
                f"{table.path} has classes {listing(found.astype(int))} in column 8, which may not be numbered as the "
                "truth's. Name those to use, in either file, with --class, or use all with --format mot15."
            )
        others = ~np.isin(category, (*self.classes, NONE))
        return table.leave_out(others, f"not of class {listing(self.classes)} (choose with --class)")

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        unused = np.full(len(rows), NONE)
        write_table(
            folder / f"{name}.txt", [rows.frame, rows.identity, *rows.box.T, rows.score, unused, unused, unused]
        )


class Mot15(Mot17):
    rules = Rules("mot15", motmetrics=True)
    default_classes = ()
    distractors = ()


class Mot20(Mot17):
    rules = Rules("mot20", motmetrics=True)
    distractors = (2, 6, 7, 8, 12)
