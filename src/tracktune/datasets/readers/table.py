"""Reads a table of numbers as people save it. Every text format comes through here."""

import logging
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable, replacing
from tracktune.datasets.readers.cells import (
    filled_lines,
    looks_like_data,
    separator_of_data,
    separator_of_heading,
    split_cells,
)

log = logging.getLogger(__name__)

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
"""What a header may call each column. The last is of no format: it is there to be refused."""
FEWEST_KNOWN_NAMES = 3
"""A line with fewer of these names is a title, not a header."""
MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
ARROW_BLOCK_BYTES = 1 << 24


@dataclass(frozen=True)
class Layout:
    """The columns of a kind of file. As a string, it lists those that a row needs."""

    columns: tuple[str, ...]
    """The columns that are read as numbers. With none, every column is."""
    required: int
    """How many of them a row must have."""
    ends_in_text: bool = False
    """Whether one more column, of text, must follow."""

    def __str__(self) -> str:
        names = list(self.columns[: self.required])
        if self.ends_in_text:
            names.append("rle")
        return ", ".join(names)


class Table:
    """A file's numbers, and the means to say on which line one is wrong.

    A plain file is read by Arrow. Any other is split in Python, as is a plain one once a line number is needed.

    Attributes:
        numbers: (rows, columns), with NaN where a row stops short. The required columns are finite.
    """

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        self.layout = layout
        check_readable(path)
        plain = None if layout.ends_in_text else _read_plain(path, layout)
        self.numbers = self._convert() if plain is None else plain
        self.refuse(~np.isfinite(self.numbers[:, : layout.required]).all(axis=1), "a number is NaN or infinite.")

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, index: int, missing: float) -> FloatArray:
        """(rows,) an optional column, with `missing` in the rows that lack it."""
        if index >= self.numbers.shape[1]:
            return np.full(len(self), missing)
        return np.where(np.isnan(self.numbers[:, index]), missing, self.numbers[:, index])

    def cells(self, index: int) -> list[str]:
        """A column as the file spells it."""
        return [cells[index] for _, cells in self._rows]

    def place(self, row: int) -> str:
        """The file and line of a row, to begin a message with."""
        line_number, _ = self._rows[row]
        return f"{self.path}, line {line_number}"

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        """Raise an InputError at the first row that is `wrong`, (rows,), if there is one."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {cause}")

    def leave_out(self, unwanted: BoolArray, what: str) -> BoolArray:
        """Say how many rows are left out, and return the others."""
        count = np.count_nonzero(unwanted)
        if count:
            log.warning("%s: left out %s %s %s.", self.path, f"{count:,}", "row" if count == 1 else "rows", what)
        return ~unwanted

    @cached_property
    def _rows(self) -> list[tuple[int, list[str]]]:
        """The line number and cells of each data row."""
        rows: list[tuple[int, list[str]]] = []
        separator = None  # until the first row of data
        heading = None  # the last line before that
        for line_number, line in filled_lines(self.path):
            if separator is None:
                if not looks_like_data(line, self.layout.required):
                    heading = (line_number, line)
                    continue
                separator = separator_of_data(line, self.layout.required)
            rows.append((line_number, split_cells(line, separator)))
        if rows and self.layout.columns:
            _, first_cells = rows[0]
            if first_cells == _numbered_names(len(first_cells)):
                del rows[0]
        if heading:
            self._check_heading(*heading, separator)
        return rows

    def _check_heading(self, line_number: int, line: str, separator: str | None) -> None:
        """Refuse a header that names other columns than the layout's. `separator` is None if no data follows."""
        place = f"{self.path}, line {line_number}"
        cells = split_cells(line, separator or separator_of_heading(line))
        names = [cell.lower().strip("<> ").replace(" ", "_") for cell in cells]
        meanings = [_meaning(name) for name in names]
        if separator is None and "frame" not in meanings:
            raise InputError(f"{place}: expected numbers ({self.layout}), not {line[:60]!r}.")
        if len([meaning for meaning in meanings if meaning]) < FEWEST_KNOWN_NAMES:
            return
        for index, expected in enumerate(self.layout.columns[: self.layout.required]):
            if index < len(names) and meanings[index] not in (None, expected):
                raise InputError(
                    f"{place}: the header calls column {index + 1} {names[index]!r}, where the "
                    f"format has {expected}. The columns must be: {self.layout}."
                )

    def _convert(self) -> FloatArray:
        """The numbers of a file that is not plain."""
        layout = self.layout
        fewest_cells = layout.required + 1 if layout.ends_in_text else layout.required
        width = max((len(cells) for _, cells in self._rows), default=0)
        numbers = np.full((len(self._rows), max(width, layout.required)), np.nan)
        decimal_comma = any("," in cell for _, cells in self._rows for cell in cells)
        for row, (_, cells) in enumerate(self._rows):
            if len(cells) < fewest_cells:
                raise InputError(f"{self.place(row)}: found {len(cells)} columns, but a row needs: {layout}.")
            if layout.ends_in_text:
                cells = cells[: len(layout.columns)]
            values = [self._number(row, column, cell, decimal_comma) for column, cell in enumerate(cells)]
            numbers[row, : len(values)] = values
        return numbers

    def _number(self, row: int, column: int, cell: str, decimal_comma: bool) -> float:
        if decimal_comma and MAYBE_THOUSANDS.fullmatch(cell):
            raise InputError(
                f"{self.place(row)}: {cell} is ambiguous in a file that also has commas in its numbers. "
                "Save the file with one decimal mark and without thousands separators."
            )
        try:
            return float(cell.replace(",", ".") if decimal_comma else cell)
        except ValueError:
            names = self.layout.columns
            is_unread = column >= len(names)
            is_left_empty = not cell and column >= self.layout.required
            if names and (is_unread or is_left_empty):
                return math.nan
            name = f" ({names[column]})" if names else ""
            raise InputError(f"{self.place(row)}: column {column + 1}{name} is {cell[:40]!r}, not a number.") from None


def _meaning(name: str) -> str | None:
    """The column that a header's name stands for."""
    for column, spellings in COLUMN_NAMES.items():
        if re.fullmatch(spellings, name):
            return column
    return None


def _numbered_names(count: int) -> list[str]:
    """0, 1, 2, ...: also the header that pandas writes for unnamed columns, which is no row of data."""
    return [str(index) for index in range(count)]


def _read_plain(path: Path, layout: Layout) -> FloatArray | None:
    """A file of nothing but comma-separated numbers, which is nearly every file, is left to Arrow; else None."""
    import pyarrow  # here, since it is slow to import
    import pyarrow.csv

    with path.open("rb") as file:
        first_line = file.readline().strip()
    names = _numbered_names(first_line.count(b",") + 1)
    if len(names) < layout.required or first_line == ",".join(names).encode():
        return None
    read_options = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=ARROW_BLOCK_BYTES)
    convert_options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.float64()), null_values=[])
    try:
        table = pyarrow.csv.read_csv(path, read_options=read_options, convert_options=convert_options)
    except pyarrow.ArrowInvalid:
        return None
    numbers = np.empty((len(names), len(table)))
    for values, column in zip(numbers, table.columns, strict=True):
        # Arrow's own `to_numpy` imports pandas, which takes longer than reading the file.
        np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks], out=values)
    return numbers.T


def write_table(path: Path, columns: list[AnyArray]) -> None:
    """Write columns, each (rows,), with commas, and with the digits it takes to read back the very same numbers."""
    import pyarrow  # here, since it is slow to import
    import pyarrow.csv

    def wrap(values: AnyArray) -> pyarrow.Array:
        # `pyarrow.array` would import pandas.
        values = np.ascontiguousarray(values)
        kind = pyarrow.from_numpy_dtype(values.dtype)
        return pyarrow.Array.from_buffers(kind, len(values), [None, pyarrow.py_buffer(values)])

    table = pyarrow.Table.from_arrays([wrap(column) for column in columns], names=_numbered_names(len(columns)))
    with replacing(path) as temporary:
        pyarrow.csv.write_csv(table, temporary, pyarrow.csv.WriteOptions(include_header=False))
