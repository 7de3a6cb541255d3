"""The cells of a text table, column by column. Arrow does the splitting and converting, so any spelling is quick."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray, IntArray
from tracktune.core.errors import InputError
from tracktune.datasets.readers.cells import numbered_names

MISSING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "None", "null", "NULL"})
"""What programs write where they have no value."""
WITH_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
MAYBE_THOUSANDS = r"^-?[1-9]\d{0,2}[%s]\d{3}$"
MOST_PADDING = 50_000_000
"""How many empty cells may be added to make all rows as long as the longest."""


class Words(NamedTuple):
    """A column as its distinct texts. A text may be there twice."""

    texts: list[str]
    of_row: IntArray
    """(rows,) which of the texts each row has."""


class Column(ABC):
    """One column of a table, which may hold numbers, words, or both."""

    @property
    @abstractmethod
    def words(self) -> Words:
        """The cells as they are spelt."""

    @abstractmethod
    def _plain_numbers(self) -> FloatArray | None:
        """The quick way: (rows,) the numbers, or None if some cell is not one."""

    def _number(self, text: str) -> float:
        return float(text)

    @property
    def numbers(self) -> FloatArray:
        """(rows,) with NaN for words and missing values."""
        numbers, _ = self._converted
        return numbers

    @property
    def is_word(self) -> BoolArray:
        """(rows,) the cells that are neither numbers nor missing."""
        _, is_word = self._converted
        return is_word

    def text(self, row: int) -> str:
        """One cell as it is spelt."""
        return self.words.texts[int(self.words.of_row[row])]

    def texts(self) -> list[str]:
        """Every cell as it is spelt."""
        texts, of_row = self.words
        return [texts[position] for position in of_row.tolist()]

    @abstractmethod
    def of_rows(self, rows: AnyArray) -> "Column":
        """The cells of the rows with these int64 indices."""

    @cached_property
    def _converted(self) -> tuple[FloatArray, BoolArray]:
        plain = self._plain_numbers()
        if plain is not None:
            return plain, np.zeros(len(plain), np.bool_)
        texts, index = self.words
        numbers = np.full(len(texts), np.nan)
        is_word = np.zeros(len(texts), np.bool_)
        for position, text in enumerate(texts):
            try:
                numbers[position] = self._number(text)
            except ValueError:
                is_word[position] = text not in MISSING
        return numbers[index], is_word[index]


class TextColumn(Column):
    """A column of a text file, held as an Arrow array of strings."""

    def __init__(self, cells: Any, decimal_comma: bool) -> None:
        self._cells = cells
        self._decimal_comma = decimal_comma

    @cached_property
    def words(self) -> Words:
        encoded = self._cells.dictionary_encode()
        return Words(encoded.dictionary.to_pylist(), _to_numpy(encoded.indices))

    def _plain_numbers(self) -> FloatArray | None:
        import pyarrow.compute  # here, since it is slow to import

        cells = pyarrow.compute.replace_substring(self._cells, ",", ".") if self._decimal_comma else self._cells
        try:
            # A cast that fails takes long to do so, so the first cells are tried alone.
            cells[:100].cast(pyarrow.float64())
            return _to_numpy(cells.cast(pyarrow.float64()))
        except pyarrow.ArrowInvalid:
            return None

    def of_rows(self, rows: AnyArray) -> "TextColumn":
        return TextColumn(self._cells.take(to_arrow(rows)), self._decimal_comma)

    def _number(self, text: str) -> float:
        return float(text.replace(",", ".") if self._decimal_comma else text)


class Sheet:
    """Rows of text as columns of cells. Rows that stop short get empty cells.

    Attributes:
        widths: (rows,) how many cells each row has, up to its last that is not empty.
        columns: As many as the widest row has.
    """

    def __init__(self, lines: list[str], separator: str, place_of_line: Callable[[int], str]) -> None:
        """Split `lines`, none of them empty. `place_of_line` gives the file and line for an index into them."""
        import pyarrow.compute  # here, since it is slow to import

        self._place_of_line = place_of_line
        self._first_lines: list[int] | None = None  # of each row, where a quoted cell may span lines
        arrays = [pyarrow.compute.utf8_trim_whitespace(cells) for cells in self._split(lines, separator)]
        self.widths = np.zeros(len(arrays[0]) if arrays else 0, np.int32)
        for number, cells in enumerate(arrays, start=1):
            self.widths[_to_numpy(pyarrow.compute.binary_length(cells)) > 0] = number
        self._arrays = arrays[: self.widths.max(initial=0)]
        self._with_commas = [cells for cells in self._arrays if _has_decimal_comma(cells)]
        self.columns = [TextColumn(cells, decimal_comma=bool(self._with_commas)) for cells in self._arrays]

    @classmethod
    def of_lines(cls, lines: list[str], indices: list[int], separator: str, origin: object) -> "Sheet":
        """The rows on the lines with these indices, of all the lines of a file that messages call `origin`."""
        line_numbers = np.array(indices) + 1
        return cls([lines[index] for index in indices], separator, lambda row: f"{origin}, line {line_numbers[row]}")

    def __len__(self) -> int:
        return len(self.widths)

    def place(self, row: int) -> str:
        """The file and line of a row, to begin a message with."""
        return self._place_of_line(row if self._first_lines is None else self._first_lines[row])

    def refuse_thousands(self, indices: list[int]) -> None:
        """Refuse a number in these columns whose point or comma may separate thousands."""
        if not self._with_commas:
            return
        marks = ".," if self._commas_may_separate_thousands() else "."
        for index in indices:
            doubtful = _matches(self._arrays[index], MAYBE_THOUSANDS % marks)
            if doubtful.any():
                row = int(doubtful.argmax())
                raise InputError(
                    f"{self.place(row)}: {self.columns[index].text(row)} is ambiguous in a file that has commas in its "
                    "numbers. Save the file with one decimal mark and without thousands separators."
                )

    def _commas_may_separate_thousands(self) -> bool:
        """They may if each stands before three digits, and other numbers of the same column have none."""
        some_have_none = False
        for cells in self._with_commas:
            has_comma = _matches(cells, ",")
            if (has_comma != _matches(cells, MAYBE_THOUSANDS % ",")).any():
                return False
            some_have_none = some_have_none or not has_comma.all()
        return some_have_none

    def _split(self, lines: list[str], separator: str) -> list[Any]:
        if not lines:
            return []
        text = "\n".join(lines)
        if separator == " " and any(gap in f"\n{text}" for gap in ("  ", "\t", "\n ", "\xa0")):
            lines = [" ".join(line.split()) for line in lines]
            text = "\n".join(lines)
        if '"' in text:
            return self._split_quoted(lines, text, separator)
        counts = [line.count(separator) for line in lines]
        most = max(counts)
        if min(counts) < most:
            self._check_padding(counts)
            text = "\n".join([line + separator * (most - count) for line, count in zip(lines, counts, strict=True)])
        return _read_cells(text, separator, width=most + 1)

    def _split_quoted(self, lines: list[str], text: str, separator: str) -> list[Any]:
        import pyarrow  # here, since it is slow to import

        reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
        try:
            rows = [next(reader)]
            if separator == " " or f'{separator} "' not in text:  # Arrow takes a quote after a space for text
                try:
                    arrays = _read_cells(text, separator, width=len(rows[0]))
                    if len(arrays[0]) == len(lines):
                        return arrays
                except pyarrow.ArrowInvalid:
                    pass
            # The rows differ in length, or a cell spans lines.
            self._first_lines = [0, reader.line_num]
            for cells in reader:
                rows.append(cells)
                self._first_lines.append(reader.line_num)
        except csv.Error:
            start = self._first_lines[-1] if self._first_lines else 0
            raise InputError(f"{self._place_of_line(start)}: a cell is too long, or a quote is not closed.") from None
        if self._first_lines[-2] < len(lines) - 1 and rows[-1][-1].endswith("\n"):
            raise InputError(f"{self.place(len(rows) - 1)}: a quote is not closed.")
        widths = [len(cells) for cells in rows]
        self._check_padding(widths)
        width = max(widths)
        padded = io.StringIO()
        csv.writer(padded).writerows(cells + [""] * (width - len(cells)) for cells in rows)
        return _read_cells(padded.getvalue(), ",", width)

    def _check_padding(self, widths: list[int]) -> None:
        most = max(widths)
        if most * len(widths) - sum(widths) > MOST_PADDING:
            raise InputError(f"{self.place(widths.index(most))}: this row has far more columns than the others.")


def _read_cells(text: str, separator: str, width: int) -> list[Any]:
    """An Arrow array of strings for each column. Raises ArrowInvalid unless every row has `width` cells."""
    import pyarrow.csv  # here, since it is slow to import

    content = f"{text}\n".encode()
    names = numbered_names(width)
    table = pyarrow.csv.read_csv(
        pyarrow.BufferReader(content),
        read_options=pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        parse_options=pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
    )
    return [column.combine_chunks() for column in table.columns]


def _has_decimal_comma(cells: Any) -> bool:
    _, _, characters = cells.buffers()
    return (
        characters is not None and b"," in characters.to_pybytes() and bool(_matches(cells, WITH_DECIMAL_COMMA).any())
    )


def _matches(cells: Any, pattern: str) -> BoolArray:
    import pyarrow.compute  # here, since it is slow to import

    return _to_numpy(pyarrow.compute.match_substring_regex(cells, pattern).cast(pyarrow.uint8())).astype(np.bool_)


def to_arrow(values: AnyArray) -> Any:
    """An Arrow array of (n,) numbers. `pyarrow.array` would import pandas."""
    import pyarrow  # here, since it is slow to import

    values = np.ascontiguousarray(values)
    kind = pyarrow.from_numpy_dtype(values.dtype)
    return pyarrow.Array.from_buffers(kind, len(values), [None, pyarrow.py_buffer(values)])


def _to_numpy(values: Any) -> AnyArray:
    # Arrow's own `to_numpy` imports pandas, which takes longer than reading most files.
    return np.array(np.from_dlpack(values))
