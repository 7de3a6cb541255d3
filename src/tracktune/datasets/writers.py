"""Writes one sequence's results as a benchmark's own evaluator reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, ranks
from tracktune.core.files import replacing, write_text
from tracktune.core.rows import Rows
from tracktune.datasets.readers.detrac_files import MATRICES
from tracktune.datasets.readers.table import write_table

KITTI_TYPES = {1: "Car", 4: "Pedestrian"}


class ClassCells(NamedTuple):
    """What MOT's text has for a class. One of the two may be missing."""

    number: int | None
    name: str | None


@dataclass(frozen=True, kw_only=True)
class Results:
    """A tracker's output on one sequence, and what else a result file may hold."""

    rows: Rows
    """Sorted by frame, and numbered as they are to be in the file."""
    name: str
    """Of the file, without a suffix."""
    length: int
    """Of the sequence, in frames."""
    speed: float
    """Of the tracker, in frames per second."""
    classes: Mapping[int, ClassCells] = field(default_factory=dict)
    """What the detections call each class of the rows, so that the same options read both files."""


def write_mot(results: Results, folder: Path) -> None:
    """Column 8 has the class's number, or else its name, or else -1. A name beside a number is in column 10."""
    rows = results.rows
    present, of_row = np.unique(rows.category, return_inverse=True)
    eighth = []
    tenth = []
    for category in present.tolist():
        number, name = results.classes.get(category, ClassCells(NONE, None))
        eighth.append(name if number is None else number)
        tenth.append(NONE if number is None or name is None else name)
    classes = [np.array(eighth)[of_row], np.full(len(rows), NONE), np.array(tenth)[of_row]]
    write_table(folder / f"{results.name}.txt", [*_first_columns(rows), *classes])


def write_visdrone(results: Results, folder: Path) -> None:
    """MOT's text, with the benchmark's class numbers."""
    rows = results.rows
    unused = np.full(len(rows), NONE)
    write_table(folder / f"{results.name}.txt", [*_first_columns(rows), rows.category, unused, unused])


def _first_columns(rows: Rows) -> list[AnyArray]:
    return [rows.frame, rows.identity, *rows.box.T, rows.score]


def write_kitti(results: Results, folder: Path) -> None:
    """The 17 columns of label_02 and the score. What is not known of an object has the devkit's invalid values."""
    rows = results.rows
    lines = []
    columns = (rows.frame, rows.identity, rows.category, rows.box, rows.score)
    for frame, identity, category, box, score in zip(*(column.tolist() for column in columns), strict=True):
        left, top, width, height = box
        start = f"{frame} {identity} {KITTI_TYPES[category]} -1 -1 -10"
        lines.append(f"{start} {left} {top} {left + width} {top + height} -1 -1 -1 -1000 -1000 -1000 -10 {score}\n")
    write_text(folder / f"{results.name}.txt", "".join(lines))


def write_mots(results: Results, folder: Path) -> None:
    """Frame, id, class, the image's height and width, and the mask's run-length code."""
    rows = results.rows
    row_masks = () if rows.mask is None else rows.mask  # an empty output may have none
    lines = []
    for frame, identity, category, mask in zip(rows.frame, rows.identity, rows.category, row_masks, strict=True):
        height, width = mask["size"]
        lines.append(f"{frame} {identity} {category} {height} {width} {mask['counts'].decode()}\n")
    write_text(folder / f"{results.name}.txt", "".join(lines))


def write_detrac(results: Results, folder: Path) -> None:
    """A matrix of frames by tracks for each side of the box, and a file with the speed."""
    rows = results.rows
    if rows.frame.min(initial=1) < 1:
        rows = rows.shifted(1)  # a matrix has no row for frame 0
    length = max(results.length, int(rows.frame.max(initial=0)))  # a range of frames may begin after the first
    starts = rows.shifted(-1).starts(length).tolist()
    column_of_row = ranks(rows.identity).tolist()
    zeros = ["0"] * (max(column_of_row, default=0) + 1)
    line_count = length if len(rows) else 0  # without tracks, the files are empty
    for part, values in zip(MATRICES, rows.box.T.tolist(), strict=True):
        with replacing(folder / f"{results.name}_{part}.txt") as path, path.open("w") as file:
            for frame in range(line_count):
                cells = zeros.copy()
                for row in range(starts[frame], starts[frame + 1]):
                    cells[column_of_row[row]] = repr(values[row])
                file.write(",".join(cells) + "\n")
    write_text(folder / f"{results.name}_speed.txt", f"{results.speed:.2f}\n")
