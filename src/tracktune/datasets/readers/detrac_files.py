"""UA-DETRAC's own files: truth in XML, and results as matrices."""

import math
import re
from pathlib import Path
from xml.parsers import expat

import numpy as np

from tracktune.core.errors import InputError
from tracktune.core.files import check_readable
from tracktune.core.rows import Rows
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.table import Layout, Table

FORMAT = "UA-DETRAC"
MATRICES = ("LX", "LY", "W", "H")
"""A result is a file for each side of the box, with a row for each frame and a column for each track."""
SIDES = ("left", "top", "width", "height")


def is_truth(path: Path) -> bool:
    """Whether this is an XML file whose root is <sequence>."""
    return path.suffix.lower() == ".xml" and _root_tag(path) == b"sequence"


def is_cvat(path: Path) -> bool:
    """Whether the root of an XML file is CVAT's <annotations>."""
    return _root_tag(path) == b"annotations"


def _root_tag(path: Path) -> bytes | None:
    tag = re.search(rb"<(?:\w+:)?(\w+)", InputFile(path).head())
    return tag[1] if tag else None


def read_truth(path: Path) -> Annotations:
    """The boxes, not rounded. The ignored regions hold on every frame, and are given on the first."""
    document = _Document(path)
    targets = np.array(document.targets).reshape(-1, 2 + len(SIDES))
    regions = np.array(document.regions).reshape(-1, len(SIDES))
    return Annotations(
        origin=str(path),
        format=FORMAT,
        rows=Rows.of(frame=targets[:, 0], box=targets[:, 2:], identity=targets[:, 1]),
        place=lambda row: f"{path}, line {document.target_lines[row]}",
        states_boxes=True,
        regions=Rows.of(frame=np.ones(len(regions)), box=regions),
    )


def read_matrices(path: Path) -> Annotations:
    """The results in NAME_LX.txt and the three files beside it."""
    stem = path.name.removesuffix("LX.txt")
    files = [InputFile(path.with_name(f"{stem}{part}.txt")) for part in MATRICES]
    tables = [Table(file, Layout((), required=1)) for file in files]
    for file, table in zip(files, tables, strict=True):
        table.refuse(~np.isfinite(table.numbers).all(axis=1), "a number is missing, NaN or infinite.")
        if table.numbers.shape != tables[0].numbers.shape:
            raise InputError(f"{file}: its frames and tracks do not match those of {path.name}.")
    left, top, width, height = (table.numbers for table in tables)
    frame, track = np.nonzero((width > 0) & (height > 0))
    box = np.column_stack([side[frame, track] for side in (left, top, width, height)])
    return Annotations(
        origin=str(path),
        format=FORMAT,
        rows=Rows.of(frame=frame + 1, box=box, identity=track + 1),
        place=lambda row: tables[0].place(int(frame[row])),
        states_boxes=True,
    )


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
