"""The data options, and the reading of those that are more than a word."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tracktune.core.errors import InputError, quoted
from tracktune.core.files import read_text
from tracktune.datasets.class_names import COCO_WORDS
from tracktune.datasets.readers.annotations import Purpose
from tracktune.datasets.readers.columns import MAX_FRAME

MAX_SEQMAP_BYTES = 1 << 20
PATH_OPTIONS = ("path", "frames", "truth", "detections", "second_detections", "class_names", "seqmap")


@dataclass(frozen=True)
class Data:
    """Which data to use: a folder, and what to take from it.

    Wherever a `Data` is accepted, a path alone is too, and means all that is in the folder. Nothing is read or checked
    until the data is used.

    Attributes:
        path: The folder of a data set or of one sequence, or one file or zip of truth.
        format: `custom` for your own data, or a benchmark: `mot15`, `mot17`, `mot20`, `detrac`, `visdrone`,
            `visdrone2018`, `kitti`, `mots` or `kitti-mots`. It decides where files are sought, how they are scored and
            how results are written. With None, it is told from the layout and the truth.
        detectors: The detectors to use, such as `("FRCNN",)`. With none, all are used.
        sequences: The sequences to use, each with or without its detector: `MOT17-02-FRCNN` or `MOT17-02`. With none,
            all are used.
        classes: The classes to track and score, by name or number. With none, all of the truth's, or those that the
            benchmark scores.
        frames: A folder of images or a video, where the layout has none or others are wanted. `{sequence}` in the
            path stands for the sequence's name.
        frame_offset: Added to the frame numbers of detections and results to give those of the truth. With None,
            files are refused if only one of them counts from 0.
        truth: A file or folder of truth, in the place of the layout's. `{sequence}` stands for the sequence's name.
        detections: A file or folder of detections, in the same way.
        size: The images' width and height, as `"1920x1080"` or a pair, where neither frames nor files give them.
        class_names: Names for the class numbers of detections and results, whose classes are then matched to the
            truth's by name: a YOLO `data.yaml`, a file with a name on each line, the word `coco`, or a mapping from
            numbers to names.
        class_map: Entries `"FROM=TO"`. FROM is a class of the detections or results, and TO one of the truth.
        merge_classes: Score the chosen classes as one.
        frame_range: The frames to use: `"301:600"` (both ends included), `half-train`, `half-val`, `all`, or
            `labelled`, which tracks every frame and scores those that have truth.
        seqmap: TrackEval's list of the sequences to use.
        columns: The names of the columns of a table without a header, such as `"frame,x1,y1,x2,y2,score"`. They
            describe the results where results are scored, and else the detections. An entry that begins with
            `truth=`, `detections=` or `results=` describes those files; give several entries in a tuple.
        second_detections: The same detector's output with a looser non-maximum suppression, named as `detections`
            are. `ultralytics-tracktrack` takes from it the boxes that the suppression removed.

    Example:
        >>> data = tracktune.Data("MOT17/train", detectors=("FRCNN",), sequences=("MOT17-02", "MOT17-04"))
        >>> evaluation = tracktune.evaluate(data, "results")
    """

    path: Path | str
    format: str | None = None
    detectors: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    classes: tuple[str | int, ...] = ()
    frames: Path | str | None = None
    frame_offset: int | None = None
    truth: Path | str | None = None
    detections: Path | str | None = None
    size: str | tuple[int, int] | None = None
    class_names: Path | str | Mapping[int, str] | None = None
    class_map: tuple[str, ...] = ()
    merge_classes: bool = False
    frame_range: str | None = None
    seqmap: Path | str | None = None
    columns: str | tuple[str, ...] = ()
    second_detections: Path | str | None = None


def paths_among(options: Mapping[str, object]) -> dict[str, Path | str]:
    """Those of a `Data`'s options that name a file or folder."""
    paths = {key: options.get(key) for key in PATH_OPTIONS}
    if paths["class_names"] in COCO_WORDS:
        del paths["class_names"]
    return {key: path for key, path in paths.items() if path and isinstance(path, Path | str)}


def image_size(size: str | tuple[int, int] | None) -> tuple[int, int] | None:
    """The width and height that `Data.size` gives."""
    if size is None:
        return None
    text = size if isinstance(size, str) else "x".join(map(str, size))
    sides = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX\N{MULTIPLICATION SIGN},]\s*([1-9]\d{0,5})\s*", text)
    if not sides:
        raise InputError(f"--size is {quoted(text)}. Give the width and height in pixels, such as 1920x1080.")
    return int(sides[1]), int(sides[2])


def named_columns(columns: str | tuple[str, ...]) -> dict[Purpose | None, tuple[str, ...]]:
    """The names that `Data.columns` gives, by the files that they describe; None for those that do not say."""
    entries = [columns] if isinstance(columns, str) else list(columns)
    if not any("," in entry for entry in entries):
        entries = [",".join(entries)] if entries else []  # a list of names, not of entries
    by_purpose: dict[Purpose | None, tuple[str, ...]] = {}
    for entry in entries:
        prefix, _, names = entry.rpartition("=")
        if prefix and prefix.strip() not in list(Purpose):
            raise InputError(f"--columns begins with {quoted(prefix)}. Write truth=, detections=, results= or nothing.")
        purpose = Purpose(prefix.strip()) if prefix else None
        if purpose in by_purpose:
            raise InputError("--columns is given twice for the same files. Begin with truth=, detections= or results=.")
        by_purpose[purpose] = tuple(name.strip() for name in names.split(","))
    return by_purpose


def detection_columns(data: Data) -> tuple[str, ...]:
    """The columns of detections that have no header, where no results are read."""
    columns = named_columns(data.columns)
    return columns.get(Purpose.DETECTIONS, columns.get(None, ()))


def read_seqmap(given: Path | str | None) -> dict[str, int | None]:
    """The sequences of one of TrackEval's lists, each with its length if the list has one.

    MOTChallenge's has the header `name` and then a name on each line. KITTI's rows are `0001 empty 000000 000447`.
    """
    if given is None:
        return {}
    path = Path(given).expanduser()
    lengths: dict[str, int | None] = {}
    for line in read_text(path, MAX_SEQMAP_BYTES).splitlines():
        kitti_row = re.fullmatch(r"\s*(\S+)\s+\S+\s+\d+\s+(\d{1,9})\s*", line)
        name = line.split(",")[0].strip(' \t"')
        if kitti_row:
            if not 0 < int(kitti_row[2]) <= MAX_FRAME:
                raise InputError(f"{path}: the length of {kitti_row[1]} must be from 1 to {MAX_FRAME:,}.")
            lengths[kitti_row[1]] = int(kitti_row[2])
        elif name and (lengths or name.lower() != "name"):
            lengths[name] = None
    if not lengths:
        raise InputError(f"{path} lists no sequence. Write the word name, and then a sequence on each line.")
    return lengths
