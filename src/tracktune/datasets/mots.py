"""MOTS20 and KITTI-MOTS: run-length masks, scored as TrackEval scores them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core import masks
from tracktune.core.arrays import AnyArray
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import columns
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders
from tracktune.datasets.mot import Mot17
from tracktune.datasets.table import Layout, Table

TRACKS = Layout(("frame", "id", "class", "height", "width"), required=5, ends_in_text=True)
DETECTIONS = Layout(("frame", "left", "top", "width", "height", "score", "class", "height", "width"), 9, True)
IGNORE_CLASS = 10
MAX_SIDE = 32_768


class Mots(Format):
    rules = Rules("mots", per_class=True, masks=True, headline="sMOTSA")
    class_numbers = {"car": 1, "pedestrian": 2}  # noqa: RUF012
    default_classes: tuple[int, ...] = (2,)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return Mot17.find(root)

    def read_truth(self, path: Path, source: Source) -> Truth:
        rows = _read_tracks(path, is_truth=True)
        regions, rows = rows[rows.category == IGNORE_CLASS], rows[rows.category != IGNORE_CLASS]
        scored = np.isin(rows.category, self.classes)
        return Truth(rows, scored, np.zeros(len(rows), np.bool_), self.classes, ignored_masks=regions)

    def read_detections(self, path: Path) -> Rows:
        table = Table(path, DETECTIONS)
        found = _masks(table)
        # The mask's own box, since the box columns hold corners in some detectors' files.
        box, category = masks.bounding_boxes(found), columns.class_numbers(table, 6)
        rows = Rows.of(columns.frame_numbers(table), box, table.numbers[:, 5], category, mask=found)
        return rows[columns.frame_order(rows, columns.with_area(table, rows) & np.isin(rows.category, self.classes))]

    def read_results(self, path: Path) -> Rows:
        rows = _read_tracks(path, is_truth=False)
        return rows[np.isin(rows.category, self.classes)]

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        values = zip(rows.frame, rows.identity, rows.category, () if rows.mask is None else rows.mask, strict=True)
        lines = (
            f"{frame} {identity} {category} {mask['size'][0]} {mask['size'][1]} {mask['counts'].decode()}\n"
            for frame, identity, category, mask in values
        )
        write_text(folder / f"{name}.txt", "".join(lines))


class KittiMots(Mots):
    rules = replace(Mots.rules, name="kitti-mots")
    first_frame = 0
    default_classes = (1, 2)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return kind_folders(root, "instances_txt", "detections", "image_02", "training/image_02")


def _masks(table: Table) -> AnyArray:
    last = len(table.layout.columns)
    size = table.numbers[:, last - 2 : last]
    wrong_size = ((size < 1) | (size > MAX_SIDE) | (size != np.floor(size))).any(axis=1)
    table.refuse(wrong_size, f"the image's height and width must be whole numbers from 1 to {MAX_SIDE:,}.")
    table.refuse((size != size[:1]).any(axis=1), "this mask has another image size than the file's first one.")
    sizes = size.astype(int).tolist()
    found = masks.mask_array(
        {"size": shape, "counts": text.encode()} for shape, text in zip(sizes, table.cells(last), strict=True)
    )
    sound = np.fromiter(map(masks.is_sound, found), np.bool_)
    table.refuse(~sound, "the mask is not a COCO run-length code of this height and width. Is the line cut short?")
    return found


def _read_tracks(path: Path, is_truth: bool) -> Rows:
    table = Table(path, TRACKS)
    found, category = _masks(table), columns.class_numbers(table, 2)
    box = masks.bounding_boxes(found)
    rows = Rows.of(columns.frame_numbers(table), box, None, category, columns.identities(table), found)
    wanted = np.ones(len(rows), np.bool_) if is_truth else columns.confirmed(table, rows)
    columns.refuse_repeated_ids(rows, wanted & (rows.category != IGNORE_CLASS), table.place)
    order = columns.frame_order(rows, wanted)
    for frame in masks.overlapping_frames(rows[order]):
        place = table.place(int(np.argmax(rows.frame == frame)))
        raise InputError(f"{place}: masks overlap in frame {frame}. Each pixel may belong to one mask.")
    return rows[order]
