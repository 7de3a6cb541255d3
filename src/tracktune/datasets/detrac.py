"""UA-DETRAC: XML truth with ignored regions, a folder of detections per detector, and results as matrices."""

import math
from pathlib import Path
from xml.parsers import expat

import numpy as np

from tracktune.core.arrays import ranks, round_half_away
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable, entries, replacing, write_text
from tracktune.core.frame_sources import find_frames
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rows import Rows
from tracktune.core.rules import Matching, Rules
from tracktune.core.sequence import Truth
from tracktune.datasets.format import DEFAULT_DETECTOR, Source, existing, title_of
from tracktune.datasets.mot import Mot15
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.table import Layout, Table

IMAGE_SIZE = (960, 540)
FRAME_RATE = 25.0
MATRICES = ("LX", "LY", "W", "H")
"""A result is a file for each side of the box, with a row for each frame and a column for each track."""
SIDES = ("left", "top", "width", "height")


class Detrac(Mot15):
    """Scored as its toolkit scores, at eleven score thresholds. Detections have MOTChallenge's rows."""

    rules = Rules(
        "detrac",
        new_iou=0.7,
        keep_iou=0.8 * 0.7,
        matching=Matching.GREEDY,
        skip_empty_frames=False,
        switch_after_gap=False,
        thresholds=tuple(tenths / 10 for tenths in range(11)),
        headline="PR-MOTA",
        trims_ignored_ends=True,
    )
    class_numbers = {"vehicle": 1}  # noqa: RUF012

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        folders = _folders_to_search(root)
        truths = {path.stem: path for folder in folders for path in entries(folder, "*.xml")}
        detectors = _detection_files(folders) or {DEFAULT_DETECTOR: {}}
        sources = []
        for detector, detection_files in detectors.items():
            for name in truths | detection_files:
                source = Source(
                    name=name,
                    title=title_of(name, detector),
                    detector=detector,
                    truth=truths.get(name),
                    detections=detection_files.get(name, root / detector / f"{name}_Det_{detector}.txt"),
                    frames=find_frames(*(folder / name for folder in folders)),
                    size=IMAGE_SIZE,
                    rate=FRAME_RATE,
                )
                sources.append(source)
        return sources

    def read_truth(self, path: Path, source: Source) -> Truth:
        document = _Document(path)
        targets = np.array(document.targets).reshape(-1, 2 + len(SIDES))
        box = np.maximum(round_half_away(targets[:, 2:]), 1.0)  # as the toolkit rounds them
        rows = Rows.of(frame=targets[:, 0], box=box, identity=targets[:, 1])
        every_row = np.ones(len(rows), np.bool_)
        columns.refuse_repeated_ids(rows, every_row, lambda row: f"{path}, line {document.target_lines[row]}")

        region_boxes = np.array(document.regions).reshape(-1, len(SIDES))
        edges = round_half_away(np.hstack([region_boxes[:, :2], region_boxes[:, :2] + region_boxes[:, 2:]]))
        regions = IgnoredRegions(edges, frame=None, size=IMAGE_SIZE, raise_to_one=False)
        wanted = regions.between_visible_ends(rows)
        rows = rows[rows.frame_order(wanted)]
        return Truth(
            rows, scored=np.ones(len(rows), np.bool_), distractor=np.zeros(len(rows), np.bool_), regions=regions
        )

    def find_results(self, folder: Path, name: str) -> Path | None:
        return existing(folder / f"{name}_LX.txt") or super().find_results(folder, name)

    def read_results(self, path: Path) -> Rows:
        if not path.name.endswith("_LX.txt"):
            return super().read_results(path)
        stem = path.name.removesuffix("LX.txt")
        tables = [Table(path.with_name(f"{stem}{part}.txt"), Layout((), required=1)) for part in MATRICES]
        for table in tables:
            table.refuse(~np.isfinite(table.numbers).all(axis=1), "a number is missing, NaN or infinite.")
            if table.numbers.shape != tables[0].numbers.shape:
                raise InputError(f"{table.path}: its frames and tracks do not match those of {path.name}.")
        left, top, width, height = (table.numbers for table in tables)
        frame, track = np.nonzero((width > 0) & (height > 0))
        box = np.column_stack([side[frame, track] for side in (left, top, width, height)])
        return Rows.of(frame=frame + 1, box=box, identity=track + 1)

    def result_files(self, name: str) -> list[str]:
        return [f"{name}_{part}.txt" for part in (*MATRICES, "speed")]

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        if rows.frame.min(initial=1) < 1:
            rows = rows.shifted(1)  # a matrix has no row for frame 0
        length = max(length, int(rows.frame.max(initial=0)))  # a range of frames may begin after the first
        starts = rows.shifted(-1).starts(length).tolist()
        column_of_row = ranks(rows.identity).tolist()
        zeros = ["0"] * (max(column_of_row, default=0) + 1)
        line_count = length if len(rows) else 0  # without tracks, the files are empty
        for part, values in zip(MATRICES, rows.box.T.tolist(), strict=True):
            with replacing(folder / f"{name}_{part}.txt") as path, path.open("w") as file:
                for frame in range(line_count):
                    cells = zeros.copy()
                    for row in range(starts[frame], starts[frame + 1]):
                        cells[column_of_row[row]] = repr(values[row])
                    file.write(",".join(cells) + "\n")
        write_text(folder / f"{name}_speed.txt", f"{speed:.2f}\n")


def _folders_to_search(root: Path) -> list[Path]:
    """The root and two levels below it, as the downloads unpack. MVI_* folders hold a sequence's frames."""
    children = [path for path in entries(root) if path.is_dir()]
    grandchildren = [path for child in children for path in entries(child) if path.is_dir()]
    return [folder for folder in (root, *children, *grandchildren) if not folder.name.startswith("MVI_")]


def _detection_files(folders: list[Path]) -> dict[str, dict[str, Path]]:
    """The files NAME_Det_DETECTOR.txt, by detector and then by name."""
    files: dict[str, dict[str, Path]] = {}
    for folder in folders:
        for path in entries(folder, "*_Det_*.txt"):
            name, _, detector = path.stem.rpartition("_Det_")
            files.setdefault(detector, {})[name] = path
    return files


class _Document:
    """The boxes of an annotation file. expat, unlike ElementTree, knows the line of each element."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.targets: list[tuple[float, ...]] = []
        """Frame, id, and the four sides."""
        self.target_lines: list[int] = []
        self.regions: list[list[float]] = []
        self._open_tags: list[str] = []
        self._frame = math.nan
        self._identity = math.nan
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._enter
        self._parser.EndElementHandler = lambda _: self._open_tags.pop()
        check_readable(path)
        try:
            self._parser.Parse(path.read_bytes(), True)
        except expat.ExpatError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid XML ({expat.ErrorString(error.code)}).") from None

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]  # without a namespace
        if not self._open_tags and tag != "sequence":
            raise self._error(f"the root element is <{tag}>. A UA-DETRAC annotation file has <sequence>.")
        if tag == "frame":
            self._frame = self._number(tag, attributes, "num", columns.MAX_FRAME, whole=True)
        elif tag == "target":
            self._identity = self._number(tag, attributes, "id", columns.EXACT_INTEGERS, whole=True)
        elif tag == "box":
            box = [self._number(tag, attributes, side, columns.MAX_COORDINATE) for side in SIDES]
            if self._open_tags[-1] == "ignored_region":
                self.regions.append(box)
            elif self._open_tags[-1] == "target" and "frame" in self._open_tags:
                self.targets.append((self._frame, self._identity, *box))
                self.target_lines.append(self._parser.CurrentLineNumber)
            else:
                raise self._error("this <box> is neither in <ignored_region> nor in a <target> of a <frame>.")
        self._open_tags.append(tag)

    def _number(self, tag: str, attributes: dict[str, str], name: str, limit: float, whole: bool = False) -> float:
        if name not in attributes:
            raise self._error(f"<{tag}> has no attribute {name}.")
        try:
            value = float(attributes[name])
        except ValueError:
            value = math.nan
        is_in_range = abs(value) <= limit  # NaN is not
        if not is_in_range or (whole and (value < 0 or not value.is_integer())):
            kind = "a whole number from 0" if whole else "a number"
            raise self._error(f"{name} of <{tag}> is {attributes[name][:40]!r}. It must be {kind} up to {limit:,.0f}.")
        return value

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self._parser.CurrentLineNumber}: {cause}")
