"""Reads a table of numbers as people save it. Every text format comes through here."""

import logging
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.files import replacing
from tracktune.datasets.readers.cells import (
    filled,
    looks_like_data,
    numbered_names,
    separator_of_data,
    separator_of_heading,
    split_cells,
    split_lines,
)
from tracktune.datasets.readers.column_names import understand
from tracktune.datasets.readers.header import FEWEST_KNOWN_NAMES
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.sheet import Column, Sheet, to_arrow

log = logging.getLogger(__name__)

ARROW_BLOCK_BYTES = 1 << 24
NEEDS_QUOTES = re.compile(r'[,"\r\n]')
MOST_COLUMNS = 10
"""No layout looks at more."""
SAME_COLUMNS = {"x": "left", "y": "top", "flag": "score", "ignore": "score", "class_name": "class"}
"""Meanings that a layout has under another name."""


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

    A plain file goes straight to numbers. Any other is split into cells, as is a plain one for a line number.

    Attributes:
        numbers: (rows, columns), with NaN where a row stops short. The required columns are finite.
    """

    def __init__(self, path: Path | InputFile, layout: Layout, check_header: bool = True) -> None:
        """Read a file. With `check_header`, any header must name the layout's columns."""
        self._check_header = check_header
        self.path = path if isinstance(path, InputFile) else InputFile(path)
        self.layout = layout
        plain = None if layout.ends_in_text else _read_plain(self.path, layout)
        self._is_plain = plain is not None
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
        return self._sheet.columns[index].texts() if len(self) else []

    def words(self, index: int) -> Column | None:
        """A column after those of the layout, if it is there and has words in it."""
        if self._is_plain or index >= len(self._sheet.columns):
            return None
        column = self._sheet.columns[index]
        return column if column.is_word.any() else None

    def place(self, row: int) -> str:
        """The file and line of a row, to begin a message with."""
        return self._sheet.place(row)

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
    def _sheet(self) -> Sheet:
        """The cells of the data rows."""
        lines = split_lines(self.path.read_text())
        indices = filled(lines)
        required = self.layout.required
        start = next(
            (place for place, index in enumerate(indices) if looks_like_data(lines[index], required)), len(indices)
        )
        separator = separator_of_data(lines[indices[start]], required) if start < len(indices) else None
        if start > 0:
            self._check_heading(indices[start - 1] + 1, lines[indices[start - 1]], separator)
        if separator and self.layout.columns:
            first_cells = split_cells(lines[indices[start]], separator)
            if first_cells == numbered_names(len(first_cells)):
                start += 1
        return Sheet.of_lines(lines, indices[start:], separator or ",", origin=self.path)

    def _check_heading(self, line_number: int, line: str, separator: str | None) -> None:
        """Refuse a header that names other columns than the layout's. `separator` is None if no data follows."""
        place = f"{self.path}, line {line_number}"
        cells = split_cells(line, separator or separator_of_heading(line))
        names = [cell.lower().strip("<> ").replace(" ", "_") for cell in cells]
        meanings = [SAME_COLUMNS.get(name.meaning, name.meaning) if name else None for name in map(understand, names)]
        if separator is None and "frame" not in meanings:
            raise InputError(f"{place}: expected numbers ({self.layout}), not {line[:60]!r}.")
        if not self._check_header or len([meaning for meaning in meanings if meaning]) < FEWEST_KNOWN_NAMES:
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
        sheet = self._sheet
        too_short = sheet.widths < (layout.required + 1 if layout.ends_in_text else layout.required)
        if too_short.any():
            row = int(too_short.argmax())
            raise InputError(f"{self.place(row)}: found {sheet.widths[row]} columns, but a row needs: {layout}.")
        width = len(sheet.columns)
        if layout.columns:
            width = min(width, len(layout.columns) if layout.ends_in_text else MOST_COLUMNS)
        sheet.refuse_thousands(list(range(width)))
        numbers = np.full((max(width, layout.required), len(sheet)), np.nan)
        for index, column in enumerate(sheet.columns[:width]):
            numbers[index] = column.numbers
            if index < len(layout.columns) or not layout.columns:
                self._refuse_words(index, column)
        return numbers.T

    def _refuse_words(self, index: int, column: Column) -> None:
        is_required = index < self.layout.required
        wrong = np.isnan(column.numbers) if is_required else column.is_word
        if not wrong.any():
            return
        row = int(wrong.argmax())
        text = column.text(row)
        if text.lower() != "nan":
            name = f" ({self.layout.columns[index]})" if self.layout.columns else ""
            raise InputError(f"{self.place(row)}: column {index + 1}{name} is {text[:40]!r}, not a number.")


def _read_plain(source: InputFile, layout: Layout) -> FloatArray | None:
    """A file of nothing but comma-separated numbers, which is nearly every file, is left to Arrow; else None."""
    import pyarrow  # here, since it is slow to import
    import pyarrow.csv

    with source.open() as file:
        first_line = file.readline().strip()
    names = numbered_names(first_line.count(b",") + 1)
    if len(names) < layout.required or first_line == ",".join(names).encode():
        return None
    read_options = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=ARROW_BLOCK_BYTES)
    convert_options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.float64()), null_values=[])
    try:
        with source.open() as file:
            content = pyarrow.BufferReader(file.read()) if source.member else pyarrow.OSFile(os.fsencode(source.path))
        with content:
            table = pyarrow.csv.read_csv(content, read_options=read_options, convert_options=convert_options)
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

    arrays = []
    quoting = "none"
    for column in columns:
        if column.dtype.kind != "U":
            arrays.append(to_arrow(column))
            continue
        words = column.tolist()
        arrays.append(pyarrow.array(words))
        if any(NEEDS_QUOTES.search(word) for word in set(words)):
            quoting = "needed"  # Arrow then quotes every word
    table = pyarrow.Table.from_arrays(arrays, names=numbered_names(len(columns)))
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    with replacing(path) as temporary:
        pyarrow.csv.write_csv(table, temporary, options)
