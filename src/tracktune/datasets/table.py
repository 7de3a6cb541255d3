"""Reads a table of numbers as people save it. Every text format comes through here."""

import csv
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable, read_text, replacing

log = logging.getLogger(__name__)

SEPARATORS = (",", ";", "\t", "|", " ")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
COLUMN_NAMES = {
    "frame": r"frame.*",
    "id": r"(track|object|obj|target)?_?id",
    "left": r"(bb_?|bbox_?)?(left|x|x1|x_?min)",
    "top": r"(bb_?|bbox_?)?(top|y|y1|y_?min)",
    "width": r"(bb_?|bbox_?)?(width|w)",
    "height": r"(bb_?|bbox_?)?(height|h)",
    "score": r"score|conf|confidence",
    "class": r"class|class_?id|category",
    "corner or centre": r"(bb_?|bbox_?)?(right|bottom|[xy]2|[xy]_?max|c[xy]|[xy]_?cent(er|re))",
}


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]
    """The columns that are read as numbers. With none, every column is."""
    required: int
    ends_in_text: bool = False
    """Whether one more column, of text, must follow."""

    def __str__(self) -> str:
        return ", ".join((*self.columns[: self.required], *(["rle"] if self.ends_in_text else [])))


class Table:
    """`numbers` is (rows, columns), with NaN where a row stops short."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        check_readable(path)
        plain = None if layout.ends_in_text else _read_plain(path, layout)
        self.numbers = self._convert() if plain is None else plain
        self.refuse(~np.isfinite(self.numbers[:, : layout.required]).all(axis=1), "a number is NaN or infinite.")

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, index: int, missing: float) -> FloatArray:
        if index >= self.numbers.shape[1]:
            return np.full(len(self), missing)
        return np.where(np.isnan(self.numbers[:, index]), missing, self.numbers[:, index])

    def cells(self, index: int) -> list[str]:
        return [cells[index] for _, cells in self._rows]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._rows[row][0]}"

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {cause}")

    def leave_out(self, unwanted: BoolArray, what: str) -> BoolArray:
        """Say how many rows are left out, and return the others."""
        if unwanted.any():
            log.warning(
                "%s: left out %s %s.", self.path, f"{unwanted.sum():,} row{'s' * int(unwanted.sum() > 1)}", what
            )
        return ~unwanted

    @cached_property
    def _rows(self) -> list[tuple[int, list[str]]]:
        """The line number and cells of each data row."""
        rows: list[tuple[int, list[str]]] = []
        separator, heading = "", None
        for number, line in _filled_lines(self.path):
            if not separator:
                if not _looks_like_data(line, self.layout):
                    heading = (number, line)
                    continue
                separator = _separator(line, self.layout)
            rows.append((number, _split(line, separator)))
        if rows and self.layout.columns and rows[0][1] == [str(index) for index in range(len(rows[0][1]))]:
            del rows[0]  # the header that pandas writes for unnamed columns
        if heading:
            self._check_heading(*heading, separator)
        return rows

    def _check_heading(self, number: int, line: str, separator: str) -> None:
        names = [name.lower().strip("<> ").replace(" ", "_") for name in _split(line, separator or _separator(line))]
        meanings = [
            next((key for key, words in COLUMN_NAMES.items() if re.fullmatch(words, name)), "") for name in names
        ]
        if not separator and "frame" not in meanings:
            raise InputError(f"{self.path}, line {number}: expected numbers ({self.layout}), not {line[:60]!r}.")
        if sum(map(bool, meanings)) < 3:
            return
        for index, expected in enumerate(self.layout.columns[: self.layout.required]):
            if index < len(names) and meanings[index] not in ("", expected):
                raise InputError(
                    f"{self.path}, line {number}: the header calls column {index + 1} {names[index]!r}, where the "
                    f"format has {expected}. The columns must be: {self.layout}."
                )

    def _convert(self) -> FloatArray:
        rows, layout = self._rows, self.layout
        width = max((len(cells) for _, cells in rows), default=0)
        numbers = np.full((len(rows), max(width, layout.required)), np.nan)
        decimal_comma = any("," in cell for _, cells in rows for cell in cells)
        for row, (_, cells) in enumerate(rows):
            if len(cells) < layout.required + layout.ends_in_text:
                raise InputError(f"{self.place(row)}: found {len(cells)} columns, but a row needs: {layout}.")
            cells = cells[: len(layout.columns)] if layout.ends_in_text else cells
            numbers[row, : len(cells)] = [self._number(row, at, cell, decimal_comma) for at, cell in enumerate(cells)]
        return numbers

    def _number(self, row: int, column: int, cell: str, decimal_comma: bool) -> float:
        if decimal_comma and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell):
            raise InputError(
                f"{self.place(row)}: {cell} is ambiguous in a file that also has commas in its numbers. "
                "Save the file with one decimal mark and without thousands separators."
            )
        try:
            return float(cell.replace(",", ".") if decimal_comma else cell)
        except ValueError:
            names = self.layout.columns
            if names and (column >= len(names) or (not cell and column >= self.layout.required)):
                return math.nan
            name = f" ({names[column]})" if names else ""
            raise InputError(f"{self.place(row)}: column {column + 1}{name} is {cell[:40]!r}, not a number.") from None


def _read_plain(path: Path, layout: Layout) -> FloatArray | None:
    """A file of nothing but comma-separated numbers, which is nearly every file, is left to Arrow."""
    import pyarrow
    import pyarrow.csv

    with path.open("rb") as file:
        first_line = file.readline().strip()
    names = [str(index) for index in range(first_line.count(b",") + 1)]
    if len(names) < layout.required or first_line == ",".join(names).encode():
        return None
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pyarrow.float64()), null_values=[]
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    numbers = np.empty((len(names), len(table)))
    for values, column in zip(numbers, table.columns, strict=True):
        # Arrow's own `to_numpy` imports pandas, which takes longer than reading the file.
        np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks], out=values)
    return numbers.T


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(path).replace("\N{MINUS SIGN}", "-").split("\n"), start=1):
        if line.strip(',;|" \t\x1a\ufeff') and not line.lstrip().startswith("#"):
            yield number, line.lstrip("\ufeff")


def _looks_like_data(line: str, layout: Layout) -> bool:
    """Titles and headers are mostly words. A row with a typing error is still mostly numbers."""
    words = re.findall(r'[^,;|"\s]+', line)[: max(layout.required, 1)]
    return 2 * sum(bool(NUMBER.fullmatch(word)) for word in words) > len(words)


def _separator(line: str, layout: Layout | None = None) -> str:
    def fit(separator: str) -> int:
        cells = _split(line, separator)
        return sum(bool(NUMBER.fullmatch(cell)) for cell in cells[: layout.required]) if layout else len(cells)

    return max(SEPARATORS, key=fit)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def write_table(path: Path, columns: list[AnyArray]) -> None:
    """Comma-separated, with as many digits as it takes to read back the very same numbers."""
    import pyarrow
    import pyarrow.csv

    def wrap(values: AnyArray) -> pyarrow.Array:
        values = np.ascontiguousarray(values)
        kind = pyarrow.from_numpy_dtype(values.dtype)
        return pyarrow.Array.from_buffers(kind, len(values), [None, pyarrow.py_buffer(values)])

    table = pyarrow.Table.from_arrays([wrap(column) for column in columns], [str(at) for at in range(len(columns))])
    with replacing(path) as temporary:
        pyarrow.csv.write_csv(table, temporary, pyarrow.csv.WriteOptions(include_header=False))
