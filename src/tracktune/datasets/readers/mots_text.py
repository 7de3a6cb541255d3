"""MOTS20's and KITTI-MOTS' text, in which each row ends in a run-length mask."""

import re
from pathlib import Path, PurePosixPath

import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import NONE, AnyArray
from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.collection import open_collection
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.table import Layout, Table

TRACKS = Layout(("frame", "id", "class", "height", "width"), required=5, ends_in_text=True)
"""Of truth and results. The height and width are the image's."""
DETECTIONS = Layout(
    ("frame", "left", "top", "width", "height", "score", "class", "height", "width"), required=9, ends_in_text=True
)
IGNORE_CLASS = 10
MAX_SIDE = 32_768
# Five or nine numbers, then a run-length code. That is no plain word, as a class's name in a table is.
MASK_ROW = re.compile(
    rb"^(?:[-\d.e+]+[ \t,]+){5}(?:(?:[-\d.e+]+[ \t,]+){4})?(?=\S*[<-df-o])(?![A-Za-z_]+\r?$)[0-o]{4,}\r?$", re.MULTILINE
)
SAMPLE_BYTES = 1 << 14
"""How much of a file is searched for such a row."""


def has_masks(path: Path) -> bool:
    """Whether a file starts with such rows."""
    if path.suffix.lower() not in (".txt", ".csv") or not path.is_file():
        return False
    return MASK_ROW.search(InputFile(path).head()[:SAMPLE_BYTES]) is not None


def read(path: Path, request: Request) -> Annotations:
    """Read a file, or the sequence's file in a zip."""
    with open_collection(path) as files:
        if files is None:
            return _read_file(InputFile(path), request)
        members = {PurePosixPath(name).stem: name for name in files.names}
        return _read_file(files.file(members[choose_sequence(members, request.sequence, path)]), request)


def _read_file(file: InputFile, request: Request) -> Annotations:
    has_scores = request.purpose == Purpose.DETECTIONS
    layout = DETECTIONS if has_scores else TRACKS
    table = Table(file, layout)
    mask = _read_masks(table)
    rows = Rows.of(
        frame=columns.frame_numbers(table),
        box=masks.bounding_boxes(mask),  # the box columns hold corners in some detectors' files
        score=table.numbers[:, layout.columns.index("score")] if has_scores else None,
        category=columns.class_numbers(table, layout.columns.index("class")),
        identity=None if has_scores else columns.identities(table),
        mask=mask,
    )
    if not has_scores:
        _refuse_overlaps(table, rows, request.purpose)
    return Annotations(
        origin=str(file), format="MOTS", rows=rows, place=table.place, states_boxes=True, has_scores=has_scores
    )


def _read_masks(table: Table) -> AnyArray:
    """(rows,) from the last three columns: the image's height and width, and the run-length code."""
    code_column = len(table.layout.columns)
    size = table.numbers[:, code_column - 2 : code_column]
    wrong_size = ((size < 1) | (size > MAX_SIDE) | (size != np.floor(size))).any(axis=1)
    table.refuse(wrong_size, f"the image's height and width must be whole numbers from 1 to {MAX_SIDE:,}.")
    table.refuse((size != size[:1]).any(axis=1), "this mask has another image size than the file's first one.")
    sizes = size.astype(int).tolist()
    codes = table.cells(code_column)
    mask = masks.mask_array({"size": shape, "counts": code.encode()} for shape, code in zip(sizes, codes, strict=True))
    sound = np.fromiter(map(masks.is_sound, mask), np.bool_)
    table.refuse(~sound, "the mask is not a COCO run-length code of this height and width. Is the line cut short?")
    return mask


def _refuse_overlaps(table: Table, rows: Rows, purpose: Purpose) -> None:
    """Results without an id are left out later, so they may overlap."""
    wanted = None if purpose == Purpose.TRUTH else rows.identity != NONE
    overlapping = masks.overlapping_frames(rows[rows.frame_order(wanted)])
    if overlapping:
        frame = overlapping[0]
        place = table.place(int(np.argmax(rows.frame == frame)))
        raise InputError(f"{place}: masks overlap in frame {frame}. Each pixel may belong to one mask.")
