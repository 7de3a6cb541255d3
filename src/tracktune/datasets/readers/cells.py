"""Splits a line that may come from a spreadsheet or an editor into cells, and tells data from titles."""

import csv
import re

SEPARATORS = (",", ";", "\t", "|", " ")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
BYTE_ORDER_MARK = "\ufeff"
FILLERS = ',;|" \t\x1a' + BYTE_ORDER_MARK
"""A line of only these is empty. \\x1a ends a file under DOS."""


def split_lines(text: str) -> list[str]:
    """The lines, however they end, without the byte order marks of files that were joined."""
    text = text.replace("\N{MINUS SIGN}", "-").replace(BYTE_ORDER_MARK, "")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def filled(lines: list[str]) -> list[int]:
    """The indices of the lines that are neither empty nor comments."""
    return [index for index, line in enumerate(lines) if line.strip(FILLERS) and not is_comment(line)]


def is_comment(line: str) -> bool:
    """Whether it starts with #, after any spaces."""
    return line.lstrip().startswith("#")


def looks_like_data(line: str, required: int) -> bool:
    """Whether most of the first `required` words are numbers.

    Titles and headers are mostly words. A row with a typing error is still mostly numbers.
    """
    words = words_of(line)[: max(required, 1)]
    return count_numbers(words) > len(words) / 2


def words_of(line: str) -> list[str]:
    """What stands between separators of any kind."""
    return re.findall(r'[^,;|"\s]+', line)


def separator_of_data(line: str, required: int | None = None) -> str:
    """The separator that makes numbers of the most of the first `required` cells, or of all."""
    return max(SEPARATORS, key=lambda separator: count_numbers(split_cells(line, separator)[:required]))


def separator_of_heading(line: str) -> str:
    """The separator that gives the most cells."""
    return max(SEPARATORS, key=lambda separator: len(split_cells(line, separator)))


def split_cells(line: str, separator: str) -> list[str]:
    """The cells without their quotes and spaces, and without the empty ones at the end."""
    if separator == " ":
        line = " ".join(line.split())
    if '"' in line and len(line) <= csv.field_size_limit():  # a longer line keeps its quotes, and is refused for them
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def count_numbers(words: list[str]) -> int:
    """How many are numbers, with either decimal mark."""
    return len([word for word in words if NUMBER.fullmatch(word)])


def numbered_names(count: int) -> list[str]:
    """0, 1, 2, ...: also the header that pandas writes for unnamed columns, which is no row of data."""
    return [str(index) for index in range(count)]
