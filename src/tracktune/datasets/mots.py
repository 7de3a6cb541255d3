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
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders
from tracktune.datasets.mot import Mot17
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.table import Layout, Table

TRACKS = Layout(("frame", "id", "class", "height", "width"), required=5, ends_in_text=True)
"""Of truth and results. The height and width are the image's."""
DETECTIONS = Layout(
    ("frame", "left", "top", "width", "height", "score", "class", "height", "width"), required=9, ends_in_text=True
)
IGNORE_CLASS = 10
MAX_SIDE = 32_768


class Mots(Format):
    """MOTS20: masks of pedestrians, in MOT17's layouts. Output mostly inside an ignore region is left out."""

    rules = Rules("mots", per_class=True, class_vote=True, masks=True, headline="sMOTSA")
    class_numbers = {"car": 1, "pedestrian": 2}  # noqa: RUF012
    default_classes: tuple[int, ...] = (2,)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return Mot17.find(root)

    def read_truth(self, path: Path, source: Source) -> Truth:
        rows = _read_tracks(path, is_truth=True)
        is_region = rows.category == IGNORE_CLASS
        objects = rows[~is_region]
        return Truth(
            objects,
            scored=np.isin(objects.category, self.classes),
            distractor=np.zeros(len(objects), np.bool_),
            classes=self.classes,
            ignored_masks=rows[is_region],
        )

    def read_detections(self, path: Path) -> Rows:
        table = Table(path, DETECTIONS)
        mask = _read_masks(table)
        category = columns.class_numbers(table, DETECTIONS.columns.index("class"))
        rows = Rows.of(
            frame=columns.frame_numbers(table),
            box=masks.bounding_boxes(mask),  # the box columns hold corners in some detectors' files
            score=table.numbers[:, DETECTIONS.columns.index("score")],
            category=category,
            mask=mask,
        )
        wanted = columns.with_area(table, rows) & np.isin(rows.category, self.classes)
        return rows[rows.frame_order(wanted)]

    def read_results(self, path: Path) -> Rows:
        rows = _read_tracks(path, is_truth=False)
        return rows[np.isin(rows.category, self.classes)]

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        row_masks = () if rows.mask is None else rows.mask  # an empty output may have none
        lines = []
        for frame, identity, category, mask in zip(rows.frame, rows.identity, rows.category, row_masks, strict=True):
            height, width = mask["size"]
            lines.append(f"{frame} {identity} {category} {height} {width} {mask['counts'].decode()}\n")
        write_text(folder / f"{name}.txt", "".join(lines))


class KittiMots(Mots):
    """KITTI-MOTS: cars too, in KITTI's own layout, with frames counted from 0."""

    rules = replace(Mots.rules, name="kitti-mots")
    first_frame = 0
    default_classes = (1, 2)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return kind_folders(
            root, truth="instances_txt", detections="detections", frames=("image_02", "training/image_02")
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


def _read_tracks(path: Path, is_truth: bool) -> Rows:
    table = Table(path, TRACKS)
    mask = _read_masks(table)
    category = columns.class_numbers(table, TRACKS.columns.index("class"))
    rows = Rows.of(
        frame=columns.frame_numbers(table),
        box=masks.bounding_boxes(mask),
        category=category,
        identity=columns.identities(table),
        mask=mask,
    )
    wanted = np.ones(len(rows), np.bool_) if is_truth else columns.confirmed(table, rows)
    columns.refuse_repeated_ids(rows, wanted & (rows.category != IGNORE_CLASS), table.place)
    sorted_rows = rows[rows.frame_order(wanted)]
    overlapping = masks.overlapping_frames(sorted_rows)
    if overlapping:
        frame = overlapping[0]
        place = table.place(int(np.argmax(rows.frame == frame)))
        raise InputError(f"{place}: masks overlap in frame {frame}. Each pixel may belong to one mask.")
    return sorted_rows
