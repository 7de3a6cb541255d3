"""Finds a text table's header among its titles and comments, and where its rows start."""

import re
from typing import NamedTuple

from tracktune.datasets.readers import cells
from tracktune.datasets.readers.column_names import understand

MOT_COLUMNS = 6
FEWEST_NUMBERS = 5
"""A frame and a box."""
FEWEST_KNOWN_NAMES = 3
"""A line with fewer of these names is a title, unless it has a cell for each column."""
MOST_TITLE_LINES = 200
COMMENT_START = re.compile(r"\s*#+ *(\w+: *)?")
PLACEHOLDER = re.compile(r"(column|col|field|var|v|x|c|_c|f|unnamed:)?[ _]?\d*", re.IGNORECASE)
"""What programs call the columns that have no names."""


class Header(NamedTuple):
    """The names of a table's columns."""

    names: list[str]
    line: int
    """Its index among the file's lines."""
    separator: str


def find_header(lines: list[str]) -> Header | None:
    """The header, if one stands before the first row. NumPy writes it as a comment."""
    before_rows = []
    row_separator = None
    for index, line in enumerate(lines[:MOST_TITLE_LINES]):
        if not cells.is_comment(line) and _is_row(line):
            row_separator = cells.separator_of_data(line)
            break
        if line.strip(cells.FILLERS):
            before_rows.append(index)
    headers = [_as_header(lines[index], index) for index in reversed(before_rows)]
    for header in sorted(headers, key=lambda header: -_count_known(header.names)):
        is_like_the_rows = header.separator == row_separator and not cells.is_comment(lines[header.line])
        known = _count_known(header.names)
        is_prose = header.separator == " " and known <= len(header.names) / 2
        if known >= FEWEST_NUMBERS or (known >= FEWEST_KNOWN_NAMES and is_like_the_rows and not is_prose):
            return header
    if headers and row_separator and not cells.is_comment(lines[headers[0].line]):
        return _with_unknown_names(lines[headers[0].line], headers[0].line, row_separator)
    return None


def _is_row(line: str) -> bool:
    if cells.looks_like_data(line, MOT_COLUMNS):
        return True
    return any(cells.count_numbers(cells.split_cells(line, mark)) >= FEWEST_NUMBERS for mark in ",;\t|")


def _as_header(line: str, index: int) -> Header:
    """The line, split by the separator that gives the most known names."""
    comment_start = COMMENT_START.match(line)
    if comment_start and line.lstrip()[1:2] not in (",", ";", "\t"):  # else # is the name of a column of row numbers
        line = line[comment_start.end() :]
    headers = [Header(cells.split_cells(line, separator), index, separator) for separator in cells.SEPARATORS]
    return max(headers, key=lambda header: _count_known(header.names))


def _with_unknown_names(line: str, index: int, separator: str) -> Header | None:
    """The line just above the rows as a header, if it has a name for each column."""
    names = cells.split_cells(line, separator)
    if len([name for name in names if name]) < MOT_COLUMNS or all(PLACEHOLDER.fullmatch(name) for name in names):
        return None
    starts_like_a_header = _count_known(names[:2]) == 2
    if separator == " " and not starts_like_a_header:
        return None
    return Header(names, index, separator)


def _count_known(names: list[str]) -> int:
    return len([name for name in names[:1000] if understand(name)])
