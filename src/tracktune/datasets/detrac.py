"""UA-DETRAC: XML truth with ignored regions, a folder of detections per detector, and results as matrices."""

import math
from pathlib import Path
from xml.parsers import expat

import numpy as np

from tracktune.core.arrays import BoolArray, ranks, round_half_away
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable, entries, replacing, write_text
from tracktune.core.frames import find_frames
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rows import Rows
from tracktune.core.rules import Matching, Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import columns
from tracktune.datasets.format import DEFAULT_DETECTOR, Source, existing, title_of
from tracktune.datasets.mot import Mot15
from tracktune.datasets.table import Layout, Table

IMAGE_SIZE = (960, 540)
MATRICES = ("LX", "LY", "W", "H")
SIDES = ("left", "top", "width", "height")


class Detrac(Mot15):
    rules = Rules(
        "detrac",
        new_iou=0.7,
        keep_iou=0.8 * 0.7,
        matching=Matching.GREEDY,
        skip_empty_frames=False,
        switch_after_gap=False,
        thresholds=tuple(tenths / 10 for tenths in range(11)),
        headline="PR-MOTA",
    )
    class_numbers = {"vehicle": 1}  # noqa: RUF012

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        folders = [root, *(path for path in entries(root) if path.is_dir())]
        folders += [path for folder in folders[1:] for path in entries(folder) if path.is_dir()]
        folders = [folder for folder in folders if not folder.name.startswith("MVI_")]
        truths = {path.stem: path for folder in folders for path in entries(folder, "*.xml")}
        found: dict[str, dict[str, Path]] = {}
        for path in (path for folder in folders for path in entries(folder, "*_Det_*.txt")):
            name, _, detector = path.stem.rpartition("_Det_")
            found.setdefault(detector, {})[name] = path
        sources = []
        for detector, paths in (found or {DEFAULT_DETECTOR: {}}).items():
            for name in {**truths, **paths}:
                frames = find_frames(*(folder / name for folder in folders))
                path = paths.get(name, root / detector / f"{name}_Det_{detector}.txt")
                title = title_of(name, detector)
                sources.append(
                    Source(name, title, detector, truths.get(name), path, frames, size=IMAGE_SIZE, rate=25.0)
                )
        return sources

    def read_truth(self, path: Path, source: Source) -> Truth:
        document = _Document(path)
        targets, regions = np.array(document.targets).reshape(-1, 7), np.array(document.regions).reshape(-1, 4)
        rows = Rows.of(targets[:, 0], np.maximum(round_half_away(targets[:, 2:6]), 1.0), identity=targets[:, 1])
        everything = np.ones(len(rows), np.bool_)
        columns.refuse_repeated_ids(rows, everything, lambda row: f"{path}, line {int(targets[row, 6])}")
        edges = round_half_away(np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:]]))
        ignored = IgnoredRegions(edges, None, IMAGE_SIZE, raise_to_one=False)
        rows = rows[columns.frame_order(rows, _between_visible_ends(rows, ~ignored.cover(rows)))]
        return Truth(rows, np.ones(len(rows), np.bool_), np.zeros(len(rows), np.bool_), regions=ignored)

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
        frame, track = np.nonzero((tables[2].numbers > 0) & (tables[3].numbers > 0))
        box = np.column_stack([table.numbers[frame, track] for table in tables])
        return Rows.of(frame + 1, box, identity=track + 1)

    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        if rows.frame.min(initial=1) < 1:
            rows = rows.shifted(1)  # a matrix has no row for frame 0
        starts, column = rows.shifted(-1).starts(length).tolist(), ranks(rows.identity).tolist()
        zeros = ["0"] * (max(column, default=0) + 1)
        for part, values in zip(MATRICES, rows.box.T.tolist(), strict=True):
            with replacing(folder / f"{name}_{part}.txt") as path, path.open("w") as file:
                for frame in range(length if len(rows) else 0):
                    cells = zeros.copy()
                    for row in range(starts[frame], starts[frame + 1]):
                        cells[column[row]] = repr(values[row])
                    file.write(",".join(cells) + "\n")
        write_text(folder / f"{name}_speed.txt", f"{speed:.2f}\n")


def _between_visible_ends(rows: Rows, visible: BoolArray) -> BoolArray:
    """The toolkit trims a track's ignored ends, and keeps the ignored boxes in between."""
    track = ranks(rows.identity)
    first, last = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
    np.minimum.at(first, track[visible], rows.frame[visible].astype(np.float64))
    np.maximum.at(last, track[visible], rows.frame[visible].astype(np.float64))
    return (rows.frame >= first[track]) & (rows.frame <= last[track])


class _Document:
    """The boxes of an annotation file. expat, unlike ElementTree, knows the line of each element."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.targets: list[tuple[float, ...]] = []
        """Frame, id, the four sides, line."""
        self.regions: list[list[float]] = []
        self._open: list[str] = []
        self._frame = self._identity = math.nan
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._enter
        self._parser.EndElementHandler = lambda _: self._open.pop()
        check_readable(path)
        try:
            self._parser.Parse(path.read_bytes(), True)
        except expat.ExpatError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid XML ({expat.ErrorString(error.code)}).") from None

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if not self._open and tag != "sequence":
            raise self._error(f"the root element is <{tag}>. A UA-DETRAC annotation file has <sequence>.")
        if tag == "frame":
            self._frame = self._number(tag, attributes, "num", columns.MAX_FRAME, whole=True)
        elif tag == "target":
            self._identity = self._number(tag, attributes, "id", columns.EXACT_INTEGERS, whole=True)
        elif tag == "box":
            box = [self._number(tag, attributes, side, columns.MAX_COORDINATE) for side in SIDES]
            if self._open[-1] == "ignored_region":
                self.regions.append(box)
            elif self._open[-1] == "target" and "frame" in self._open:
                self.targets.append((self._frame, self._identity, *box, self._parser.CurrentLineNumber))
            else:
                raise self._error("this <box> is neither in <ignored_region> nor in a <target> of a <frame>.")
        self._open.append(tag)

    def _number(self, tag: str, attributes: dict[str, str], name: str, limit: float, whole: bool = False) -> float:
        if name not in attributes:
            raise self._error(f"<{tag}> has no attribute {name}.")
        try:
            value = float(attributes[name])
        except ValueError:
            value = math.nan
        if not abs(value) <= limit or (whole and (value < 0 or not value.is_integer())):
            kind = "a whole number from 0" if whole else "a number"
            raise self._error(f"{name} of <{tag}> is {attributes[name][:40]!r}. It must be {kind} up to {limit:,.0f}.")
        return value

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self._parser.CurrentLineNumber}: {cause}")
