"""YOLO labels: a file for each frame, with rows of class, centre and size as fractions, and maybe conf and id."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, ints
from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.datasets.readers import cells, columns
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.class_columns import names_on_lines
from tracktune.datasets.readers.collection import Collection
from tracktune.datasets.readers.input_file import decode
from tracktune.datasets.readers.sheet import Sheet

FILE_NAME = re.compile(r"(?P<folder>.*/)?(?P<stem>[^/]*?)(?P<joint>[-_ .]?)(?P<number>[0-9]{1,30})\.txt", re.IGNORECASE)
IMAGE_STEMS = ("", "frame", "frames", "img", "image", "im")
"""Before a number, these name no video."""
CVAT_NAMES = "obj.names"
NAME_FILES = (CVAT_NAMES, "classes.txt")
ROW = "class cx cy w h [conf] [id]"
BARE_WIDTH = 5
FULL_WIDTH = 7
SAMPLED_FILES = 3
TWO_RUNS = "Ultralytics adds to the files that are there, so empty the folder and run it once."


class LabelFile(NamedTuple):
    """The file of one frame."""

    frame: int
    """The number in its name."""
    name: str
    is_of_video: bool
    """Whether it is named as Ultralytics names a video's frames: STEM_N.txt, from 1 and not padded."""


def looks_like_labels(head: bytes) -> bool:
    """Whether a file starts with a class and four fractions, with spaces between them."""
    lines = cells.split_lines(head[:4096].decode(errors="replace"))
    words = next((lines[index].split() for index in cells.filled(lines)), [])
    if len(words) < BARE_WIDTH or cells.count_numbers(words[:BARE_WIDTH]) < BARE_WIDTH:
        return False
    numbers = [float(word.replace(",", ".")) for word in words[:6] if cells.NUMBER.fullmatch(word)]
    has_id_second = len(words) == 6 and numbers[1].is_integer()
    box = numbers[2:6] if has_id_second else numbers[1:5]
    are_fractions = all(abs(value) <= columns.MAX_FRACTION for value in box)
    return are_fractions and (len(words) == BARE_WIDTH or not all(value.is_integer() for value in box))


def label_files(collection: Collection, wanted: str = "") -> dict[str, list[LabelFile]]:
    """The YOLO labels of each video, by frame. Where the files do not name their video, its name is empty.

    If the video `wanted` is there, others may be left out, which saves time in a folder of many.
    """
    videos = _label_files(collection, [name for name in collection.names if wanted in name])
    return videos if not wanted or wanted in videos else _label_files(collection, collection.names)


def _label_files(collection: Collection, names: list[str]) -> dict[str, list[LabelFile]]:
    videos = defaultdict(list)
    for name in names:
        match = FILE_NAME.fullmatch(name)
        if match:
            is_of_images = match["stem"].lower() in IMAGE_STEMS
            is_of_video = match["joint"] == "_" and not match["number"].startswith("0") and not is_of_images
            video = _video_of_folder(match["folder"] or "") if is_of_images else match["stem"]
            videos[video].append(LabelFile(int(match["number"]), name, is_of_video))
    labels = {video: sorted(files) for video, files in videos.items() if _are_labels(collection, files)}
    if len(labels) == 1 and len(names) == len(collection.names):
        ((video, files),) = labels.items()
        return {video if video in PurePosixPath(files[0].name).name else "": files}  # an enclosing folder names nothing
    return labels


def _video_of_folder(folder: str) -> str:
    """In a zip, each video's images may have a folder, with the labels in it or in its folder `labels`."""
    parts = [part for part in folder.split("/") if part and part != "labels" and not part.startswith("obj_")]
    return parts[-1] if parts else ""


def _are_labels(collection: Collection, files: list[LabelFile]) -> bool:
    """Told from the first files that are not empty. Result files such as cam_1.txt have the same names."""
    heads = (collection.head(file.name) for file in files)
    filled_heads = list(islice((head for head in heads if head.strip()), SAMPLED_FILES))
    if not filled_heads:
        return bool(collection.called(CVAT_NAMES))
    return any(looks_like_labels(head) for head in filled_heads)


@dataclass(frozen=True)
class _Labels:
    """The rows of all the files of one video."""

    sheet: Sheet
    frames: FloatArray
    """(rows,) as the files' names have them."""

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.sheet.place(int(wrong.argmax()))}: {cause}")


def read(collection: Collection, videos: dict[str, list[LabelFile]], request: Request) -> Annotations:
    """Read one of the `videos` that `label_files` found."""
    files = videos[choose_sequence(videos, request.sequence, collection.path)]
    is_from_cvat = bool(collection.called(CVAT_NAMES))
    _check_names(collection, files)
    labels = _read_files(collection, files, refuse_doubles=not is_from_cvat)
    numbers = _numbers(labels)
    box, scores, identities = _split_columns(labels, numbers)
    if request.purpose != Purpose.DETECTIONS and identities is None and len(box):
        raise InputError(
            f"{collection.path}: these YOLO labels have no track ids, so they can be detections, but not "
            f"{request.purpose}. Ultralytics writes ids in track mode; from CVAT, export MOT 1.1 or CVAT for video."
        )
    if request.size is None:
        raise InputError(
            f"{collection.path}: YOLO labels need the image size; --size gives it, as in --size 1920x1080."
        )
    box[:, :2] -= box[:, 2:] / 2
    # CVAT calls a video's first frame frame_000000. Other names are those of the user's images.
    is_cvat_video = is_from_cvat and all(re.search(r"(^|/)frame_\d{6}\.txt$", file.name) for file in files)
    first_frame = 1 if is_cvat_video else 0
    has_ids = identities is not None and request.purpose != Purpose.DETECTIONS
    rows = Rows.of(
        frame=columns.checked_frames(labels, labels.frames + first_frame),
        box=columns.in_pixels(labels, box, request.size),
        score=scores,
        category=columns.checked_classes(labels, numbers[:, 0]),
        identity=identities if has_ids else None,
    )
    name_files = collection.called(*NAME_FILES)
    file_frames = np.array([file.frame for file in files], np.float64) + first_frame
    has_gaps = is_cvat_video and len(files) < file_frames[-1] <= columns.MAX_FRAME
    return Annotations(
        origin=str(collection.path),
        format="YOLO",
        rows=rows,
        place=labels.sheet.place,
        counts_from_one=is_cvat_video or all(file.is_of_video for file in files),
        states_boxes=True,
        has_scores=scores is not None,
        class_names=dict(enumerate(names_on_lines(collection.file(name_files[0])))) if name_files else {},
        labelled=ints(file_frames) if has_gaps else None,
    )


def _check_names(collection: Collection, files: list[LabelFile]) -> None:
    if len(files) == 1 and files[0].name.rpartition("/")[2] == "image0.txt":
        raise InputError(
            f"{collection.file(files[0].name)}: this file has the boxes of all frames, without frame numbers, as "
            "Ultralytics writes them when it is called on one array at a time. Give it the video as its source."
        )
    for file, following in pairwise(files):
        if file.frame == following.frame:
            raise InputError(f"{collection.path}: both {file.name} and {following.name} are frame {file.frame}.")


def _read_files(collection: Collection, files: list[LabelFile], refuse_doubles: bool) -> _Labels:
    all_lines: list[str] = []
    counts = []
    for file, content in zip(files, collection.read_all([file.name for file in files]), strict=True):
        lines = decode(content, f"{collection.path}/{file.name}").splitlines()
        all_lines += lines
        counts.append(len(lines))
    ends = np.cumsum(counts)
    indices = np.array(cells.filled(all_lines), np.int64)
    file_of_row = np.searchsorted(ends, indices, side="right")

    def place(row: int) -> str:
        number = file_of_row[row]
        line = indices[row] - (ends[number] - counts[number]) + 1
        return f"{collection.file(files[number].name)}, line {line}"

    rows = [all_lines[index] for index in indices.tolist()]
    if refuse_doubles:
        row_ends = np.searchsorted(indices, ends).tolist()
        for start, end in zip([0, *row_ends], row_ends, strict=False):
            if len(set(rows[start:end])) < end - start:
                repeated = next(row for row in range(start, end) if rows[row] in rows[start:row])
                raise InputError(f"{place(repeated)}: this row is in the file twice. {TWO_RUNS}")
    frames = np.array([file.frame for file in files], np.float64)[file_of_row]
    return _Labels(Sheet(rows, " ", place), frames)


def _numbers(labels: _Labels) -> FloatArray:
    """(rows, 7) with NaN where a row stops short."""
    sheet = labels.sheet
    labels.refuse(sheet.widths < BARE_WIDTH, f"this row is too short. A YOLO label is: {ROW}.")
    labels.refuse(
        sheet.widths > FULL_WIDTH,
        f"this row is longer than {ROW}. The labels of segment, pose and OBB models are not read, since they do not "
        "say where their points end. Use a detection model, or write `result.boxes` to a CSV file with a header.",
    )
    numbers = np.full((len(sheet), FULL_WIDTH), np.nan)
    for index, column in enumerate(sheet.columns):
        wrong = (sheet.widths > index) & ~np.isfinite(column.numbers)
        labels.refuse(wrong, f"column {index + 1} is not a finite number. A YOLO label is: {ROW}.")
        numbers[:, index] = column.numbers
    return numbers


def _split_columns(labels: _Labels, numbers: FloatArray) -> tuple[FloatArray, FloatArray | None, FloatArray | None]:
    """The boxes, (rows, 4), and any scores and ids, (rows,).

    A run writes conf in all rows or in none. A tracker writes no id on a frame where it has no track, so one run has
    rows of 6 and 7 columns, or of 5 and 6.
    """
    widths = labels.sheet.widths
    second = numbers[:, 1]
    sixth = numbers[:, 5]
    if len(widths) and (widths == 6).all() and _is_whole(second).all() and not _is_whole(sixth).all():
        return numbers[:, 2:6].copy(), None, _identities(labels, second)  # JDE and FairMOT: class id cx cy w h
    box = numbers[:, 1:5].copy()
    has_conf = (widths == FULL_WIDTH).any() or not _is_whole(sixth[widths > BARE_WIDTH]).all()
    if not has_conf:
        return box, None, _identities(labels, sixth) if (widths > BARE_WIDTH).any() else None
    labels.refuse(~((sixth >= 0) & (sixth <= 1)), f"this row has no conf in column 6, but others have. {TWO_RUNS}")
    return box, sixth, _identities(labels, numbers[:, 6]) if (widths == FULL_WIDTH).any() else None


def _identities(labels: _Labels, values: FloatArray) -> FloatArray:
    identities = columns.whole_numbers(labels, np.where(np.isnan(values), NONE, values), "id")
    labels.refuse(np.abs(identities) >= columns.EXACT_INTEGERS, "the id is too large.")
    return identities


def _is_whole(values: FloatArray) -> BoolArray:
    return np.equal(values, np.floor(values))
