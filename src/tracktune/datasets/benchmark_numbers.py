"""Tells whether results have a benchmark's own class numbers, which the detector's names and map are not for.

`track` writes those numbers for VisDrone and MOTS, while another tracker may pass on its detector's. The files look
alike, so the truth decides.
"""

from dataclasses import replace

import numpy as np

from tracktune.core.errors import InputError
from tracktune.core.overlaps import box_overlaps, edge_rows
from tracktune.core.rows import Rows
from tracktune.datasets.assembly import Read
from tracktune.datasets.class_choice import ClassChoice
from tracktune.datasets.class_matching import class_map_entries
from tracktune.datasets.class_names import class_number
from tracktune.datasets.data import Data
from tracktune.datasets.fit.agreement import MATCH_IOU
from tracktune.datasets.format import Format
from tracktune.datasets.truth_classes import TruthClasses, classes_in


def have_benchmark_numbers(reads: list[Read], data: Data, preset: Format, classes: TruthClasses | None) -> bool:
    """Whether `track` could have written these results, and they fit no better with the class options than without."""
    files = [read.rows for read in reads if read.rows]
    if any(file.class_names for file in files):
        return False
    numbers = {number for file in files for number in classes_in(file.rows.category)}
    if not numbers or not numbers <= set(preset.class_numbers.values()):
        return False
    if data.class_names is None and numbers & _mapped_away(data, preset):
        return False
    try:
        choice = ClassChoice(data, preset, classes, files)
    except InputError:
        return True
    gain = 0
    for read, file in zip(reads, choice.files, strict=True):
        if read.truth and classes:
            truth = classes.renumbered(read.truth).rows.by_frame()
            rows = file.rows.shifted(data.frame_offset or 0)
            with_options = replace(rows, category=choice.truth_classes_of(file))
            gain += _pairs_of_one_class(with_options, truth) - _pairs_of_one_class(rows, truth)
    return gain <= 0


def _mapped_away(data: Data, preset: Format) -> set[int | None]:
    """The numbers that `--class-map` turns into others, and that nothing turns into."""
    entries = class_map_entries(data)
    benchmark = TruthClasses([], preset, uses_benchmark_names=True)
    return {class_number(old) for old, _ in entries} - {benchmark.number_of(new) for _, new in entries}


def _pairs_of_one_class(rows: Rows, truth: Rows) -> int:
    rows = rows[rows.frame >= 0].by_frame()
    overlaps = box_overlaps(rows.frame, rows.box, truth.frame, truth.box, MATCH_IOU)
    return int(np.count_nonzero(rows.category[edge_rows(overlaps)] == truth.category[overlaps.column]))
